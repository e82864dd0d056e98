"""Ranks over people. A tie counts against the probe, and a failure (-inf) is a miss."""

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.pixels import Array, Rows

MISS = np.iinfo(np.int32).max
"""The rank of a probe whose mate has no score."""


def best_by_person(scores: Array, owners: NDArray[np.int64]) -> Array:
    """Reduce (p, g) scores to each person's best. `owners` is sorted, one entry a column."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if len(starts) == len(owners):
        return scores
    return np.asarray(np.maximum.reduceat(scores, starts, axis=1))


def rank_mates(
    probes: Rows, genuine: Array, ahead: Rows, count: int
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Return the rank of each of `count` probes' first mate, and its average precision.

    Average precision is TinyFace's: the area under the curve of precision against recall, by the
    trapezoid rule. scikit-learn's takes steps instead, and is a little higher.

    Parameters
    ----------
    probes, genuine, ahead
        For each mate of each probe: the probe, the score, and how many others score as high.
    """
    order = np.lexsort((-genuine, probes))
    probes, scored = probes[order], np.isfinite(genuine[order])
    found = np.arange(1, len(probes) + 1) - np.searchsorted(probes, probes)
    places = found + ahead[order]
    ranks = np.full(count, MISS, np.int32)
    ranks[probes[scored & (found == 1)]] = places[scored & (found == 1)]
    before = np.where(places > 1, (found - 1) / np.maximum(places - 1, 1), 1)
    areas = np.bincount(probes, scored * (before + found / places) / 2, count)
    return ranks, areas / np.maximum(np.bincount(probes, minlength=count), 1)


def cmc(mated_ranks: Array, people: int) -> NDArray[np.float64]:
    """Return the share of probes found within rank 1, 2 ... `people`."""
    counts = np.bincount(np.minimum(mated_ranks, people + 1), minlength=people + 2)
    return np.asarray(np.cumsum(counts[1:-1]) / len(mated_ranks))
