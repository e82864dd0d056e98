"""What the methods that compare a probe with copies of the gallery share."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from crossres import Array, Projector, State

PRIOR_PEOPLE = 5
"""A mean of people is shrunk as if so many average ones were among them."""

_FULL_WEIGHT = 32


class ProbeNetwork(Projector, Protocol):
    """A projector that learns nothing, and puts small faces into a matcher's own space."""

    def weigh(self, state: State, probes: Array) -> Array:
        """Return how much each of its outputs counts in a track."""


def shares(knots: Sequence[float], values: Array | float) -> Array:
    """Return the (knots, ...) parts that some knots have in values between them, in the logarithm.

    A value beyond the knots belongs wholly to the nearest.
    """
    return np.array([np.interp(np.log(values), np.log(knots), row) for row in np.eye(len(knots))])


def frame_weight(size: Array | int) -> Array:
    """Return how much a frame counts in its track, so that small ones do not drown a larger one."""
    return np.asarray(np.minimum(1, size / _FULL_WEIGHT) ** 4)


def unit_embeddings(features: Array, width: int) -> Array:
    """Scale features so that their first `width`, which are the embedding, have length 1."""
    lengths = np.linalg.norm(features[..., :width], axis=-1, keepdims=True)
    return np.asarray(features / np.where(lengths > 0, lengths, 1))
