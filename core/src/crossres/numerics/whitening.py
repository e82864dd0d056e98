"""A metric that discounts the ways in which one person's pictures differ."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import factor
from crossres.numerics.pixels import Array, State

_MOST_AXES = 256
# Longer features than this have their scatter estimated from about this many rows.
_MOST_ROWS = 1024
# Repeat pictures at which their scatter gets half its full weight.
_HALF_TRUST = 30
# People who are taken to be half typical of all faces.
_HALF_TYPICAL = 6


class Whitening(NamedTuple):
    """Centres features, and shrinks them along some orthonormal axes."""

    centre: Array
    axes: Array
    scales: Array

    def __call__(self, features: Array) -> Array:
        """Return (n, d) whitened features at unit length, so that products are cosines."""
        return unit_rows(self.stretch(features - self.centre))

    def stretch(self, rows: Array, power: int = 1) -> Array:
        """Scale centred rows along the axes. A `power` of -1 undoes that."""
        return np.asarray(rows + (rows @ self.axes.T * (self.scales**power - 1)) @ self.axes)

    def as_state(self, name: str) -> dict[str, Array]:
        """Return entries for a method's state, which `from_state` reads back."""
        return {f"{name}_{key}": value for key, value in self._asdict().items()}

    @classmethod
    def from_state(cls, state: State, name: str) -> Self:
        """Return the whitening that `as_state` put in a state."""
        return cls(*(state[f"{name}_{key}"] for key in cls._fields))


def fit_whitening(
    means: Array, varied: Array, subjects: NDArray[np.int64], *, ridge: float, between: float
) -> Whitening:
    """Whiten the scatter within a person, along its largest axes.

    Parameters
    ----------
    means : (pictures, d)
        The mean features of each picture's copies.
    varied : (n, d)
        Differences between copies and those means.
    subjects : (pictures,)
        People with several pictures show real changes of pose and light, which join the scatter.
    ridge
        Added to the scatter's eigenvalues, as a share of their mean.
    between
        The share of the scatter between pictures that stands in for real changes where those are
        too few: one picture a person cannot tell a person from the light that they stood in.
    """
    _, person, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    people = np.zeros((len(counts), means.shape[1]), means.dtype)
    np.add.at(people, person, means)
    people /= counts[:, None]
    repeated = counts[person] > 1
    spare = len(means) - len(counts)
    trust = spare / (spare + _HALF_TRUST)
    real = means[repeated] - people[person[repeated]]
    parts = [
        _weighted(varied, 1),
        _weighted(real, trust * len(real) / max(spare, 1)),
        _weighted(means - means.mean(axis=0), between * (1 - trust)),
    ]
    coordinates, axes = factor(np.concatenate(parts))
    variances = np.square(coordinates).sum(axis=0)
    floor = ridge * variances.sum() / min(means.shape[1], _MOST_AXES)
    scales = np.sqrt(floor / (variances + floor))
    values = (centre_of(means, subjects), axes[-_MOST_AXES:], scales[-_MOST_AXES:])
    return Whitening(*(value.astype(np.float32) for value in values))


def generality(subjects: Array) -> float:
    """Return how far, from 0 to 1, to take these people as typical of all faces.

    What is learned from a handful would make every stranger resemble them.
    """
    people = len(np.unique(subjects))
    return people**2 / (people**2 + float(_HALF_TYPICAL) ** 2)


def centre_of(features: Array, subjects: Array) -> Array:
    """Return the mean of many rows, shrunk for few people: a face less its own mean is nothing."""
    return np.asarray(features.mean(axis=0) * generality(subjects))


def _weighted(rows: Array, weight: float) -> Array:
    """Return rows whose product with themselves is `weight` times the scatter of `rows`."""
    if rows.shape[1] > _MOST_ROWS:
        rows = rows[:: max(-(-2 * len(rows) // _MOST_ROWS), 1)]
    return np.asarray(rows * np.sqrt(weight / max(len(rows), 1)))
