"""Fitting the thresholds: the score that a share of strangers reach, by the gallery's traits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from calibration.searches import Search
from crossres import Array
from crossres_tiny.calibration import SIZES
from crossres_tiny.features import shares
from crossres_tiny.thresholds import PEOPLE, RATES

LARGE_SET, SMALL_SET = (1.25, 1.75), (0.5, 0.8)
"""How many times the rate may pass in a set, and in any one of its states.

A few dozen people hold only a few pairs of lookalikes, who make most of their false matches.
Another such set can have several times the rate, so these must stay well below it.
"""

_NO_MARGIN_FROM = 300  # People.
_SMOOTHING = 0.003  # In units of the score.
_LEAST_TRAITS = 0.05  # The quantile of the galleries that were drawn.


class Strangers(NamedTuple):
    """For each search of a stranger: its parts of `SIZES`, the traits, best score and state."""

    parts: Array
    traits: Array
    tops: Array
    states: Array

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Strangers":
        """Gather those of some galleries."""
        rows = []
        for search in searches:
            own = search.strangers
            parts, traits = (
                shares(SIZES, search.sizes[own]).T,
                np.tile(search.traits, (own.sum(), 1)),
            )
            rows.append((parts, traits, search.scores[own].max(axis=1), search.states[own]))
        return cls(*map(np.concatenate, zip(*rows, strict=True)))

    def above(self, coefficients: Array) -> Array:
        """Return how far each best score lies above the threshold of some (sizes, 3) lines."""
        levels = coefficients[:, 0] + self.traits @ coefficients[:, 1:].T
        return np.asarray(self.tops - (self.parts * levels).sum(axis=1))


class Levels(NamedTuple):
    """What was fitted for galleries of one size.

    Attributes
    ----------
    coefficients : (rates, sizes, 3)
        The constant and the slope of each trait. They hold for the large sets.
    margins : (rates,)
        What the small sets need besides, if any took part.
    """

    coefficients: Array
    margins: Array | None
    least_traits: Array

    @classmethod
    def of(cls, large: Sequence[Strangers], small: Sequence[Strangers]) -> "Levels":
        """Fit them to some sets, each of which counts the same."""
        sets = [*large, *small]
        parts, traits, tops, _ = map(np.concatenate, zip(*sets, strict=True))
        weights = np.concatenate([np.full(len(s.tops), 1 / len(s.tops) / len(sets)) for s in sets])
        coefficients, margins = [], []
        for rate in RATES:
            found = quantile_regression(parts, traits, tops, weights, 1 - rate)
            found[:, 0] += _lacking(large, found, rate, LARGE_SET)
            coefficients.append(found)
            margins.append(_lacking(small, found, rate, SMALL_SET))
        least = np.min([np.quantile(own.traits, _LEAST_TRAITS, axis=0) for own in sets], axis=0)
        return cls(np.array(coefficients), np.array(margins) if small else None, least)


def as_shipped(levels: Sequence[Levels]) -> dict[str, Any]:
    """Join those of each of `PEOPLE`. The small sets' last margins fade out beyond their size."""
    known = [own.margins for own in levels if own.margins is not None]
    last = PEOPLE[len(known) - 1]
    fading = np.interp(np.log(PEOPLE[len(known) :]), np.log([last, _NO_MARGIN_FROM]), [1, 0])
    coefficients = np.array([own.coefficients for own in levels])
    coefficients[..., 0] += np.vstack([known, np.outer(fading, known[-1])])[..., None]
    return {"coefficients": coefficients, "least_traits": [own.least_traits for own in levels]}


def quantile_regression(
    parts: Array, traits: Array, values: Array, weights: Array, quantile: float
) -> Array:
    """Return a constant and the traits' slopes for each size. No slope is negative.

    It minimises the pinball loss, smoothed so that it has a gradient.
    """
    means, sizes = weights @ traits, parts.shape[1]
    own = np.column_stack([np.ones(len(values)), traits - means])
    terms = (parts[:, :, None] * own[:, None]).reshape(len(values), -1)

    def loss(coefficients: Array) -> tuple[float, Array]:
        residuals = (values - terms @ coefficients) / _SMOOTHING
        cost = weights @ (quantile * residuals + np.logaddexp(0, -residuals))
        return cost, terms.T @ (weights * (expit(-residuals) - quantile)) / _SMOOTHING

    start = [np.quantile(values, quantile), *0 * means] * sizes
    bounds = [(None, None), *[(0, None)] * len(means)] * sizes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.reshape(sizes, -1)
    found[:, 0] -= found[:, 1:] @ means
    return np.asarray(found)


def _lacking(
    sets: Sequence[Strangers], coefficients: Array, rate: float, allowed: tuple[float, float]
) -> float:
    """Return by how much some thresholds are too low for any set or state, or 0."""
    (in_set, in_state), lacking = allowed, [0.0]
    for strangers in sets:
        above, states = strangers.above(coefficients), strangers.states
        lacking.append(np.quantile(above, 1 - in_set * rate))
        lacking += [np.quantile(above[states == s], 1 - in_state * rate) for s in np.unique(states)]
    return float(max(lacking))
