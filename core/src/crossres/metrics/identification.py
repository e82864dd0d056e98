"""Ranks over people. A tie counts against the probe, and a failure (-inf) is a miss."""

import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array

MISS = np.iinfo(np.int32).max
"""The rank of a probe whose mate has no score."""


def best_by_person(scores: Array, owners: NDArray[np.int64]) -> Array:
    """Reduce (p, g) scores to each person's best. `owners` is sorted, one entry a column."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if len(starts) == len(owners):
        return scores
    return np.asarray(np.maximum.reduceat(scores, starts, axis=1))


def mate_scores(scores: Array, mates: NDArray[np.int64]) -> Array:
    """Return each probe's score for its own person, or -inf where `mates` is -1."""
    return np.where(mates >= 0, scores[np.arange(len(mates)), mates], -np.inf)


def ranks(scores: Array, mates: NDArray[np.int64]) -> NDArray[np.int32]:
    """Return how many people score at least as high as each probe's mate, the mate included."""
    own = mate_scores(scores, mates)
    return np.where(np.isfinite(own), (scores >= own[:, None]).sum(axis=1), MISS).astype(np.int32)


def cmc(mated_ranks: Array, people: int) -> NDArray[np.float64]:
    """Return the share of probes found within rank 1, 2 ... `people`."""
    counts = np.bincount(np.minimum(mated_ranks, people + 1), minlength=people + 2)
    return np.asarray(np.cumsum(counts[1:-1]) / len(mated_ranks))
