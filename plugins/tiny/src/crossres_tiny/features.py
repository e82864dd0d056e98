"""What the methods that compare a probe with copies of the gallery share."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from crossres import Array, Projector, State

LARGE = 48
"""From this side on, the matcher itself embeds a probe, and no copy takes part in its score."""

_FULL_WEIGHT = 32


class ProbeNetwork(Projector, Protocol):
    """A projector that learns nothing, and puts small faces into a matcher's own space."""

    def weigh(self, state: State, probes: Array) -> Array:
        """Return how much each of its outputs counts in a track."""


def shares(sides: Sequence[int], size: Array | int) -> list[Array]:
    """Return the part that each of some sides, and then `LARGE`, has in a probe's score."""
    knots = np.log([*sides, LARGE])
    return [np.interp(np.log(size), knots, row) for row in np.eye(len(knots))]


def frame_weight(size: int) -> float:
    """Return how much a frame counts in its track, so that small ones do not drown a larger one."""
    return min(1, size / _FULL_WEIGHT) ** 4


def unit_embeddings(features: Array, width: int) -> Array:
    """Scale features so that their first `width`, which are the embedding, have length 1."""
    lengths = np.linalg.norm(features[..., :width], axis=-1, keepdims=True)
    return np.asarray(features / np.where(lengths > 0, lengths, 1))
