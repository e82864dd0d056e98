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
    """For each search of a stranger: what its threshold depends on, its best score, its state."""

    terms: Array
    tops: Array
    states: Array

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Strangers":
        """Gather those of some galleries."""
        parts = []
        for search in searches:
            own = search.strangers
            traits = np.tile(search.traits, (own.sum(), 1))
            terms = np.hstack([shares(SIZES, search.sizes[own]).T, traits])
            parts.append((terms, search.scores[own].max(axis=1), search.states[own]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Levels(NamedTuple):
    """What was fitted for galleries of one size.

    `coefficients` have a row for each rate, and hold for the large sets. `margins` are what the
    small sets need besides, if any took part.
    """

    coefficients: Array
    margins: Array | None
    least_traits: Array

    @classmethod
    def of(cls, large: Sequence[Strangers], small: Sequence[Strangers]) -> "Levels":
        """Fit them to some sets, each of which counts the same."""
        sets = [*large, *small]
        terms, tops, _ = map(np.concatenate, zip(*sets, strict=True))
        weights = np.concatenate([np.full(len(s.tops), 1 / len(s.tops) / len(sets)) for s in sets])
        coefficients, margins = [], []
        for rate in RATES:
            found = quantile_regression(terms, tops, weights, 1 - rate)
            # The shares of the sizes add up to 1, so this raises every threshold alike.
            found[: len(SIZES)] += _lacking(large, found, rate, LARGE_SET)
            coefficients.append(found)
            margins.append(_lacking(small, found, rate, SMALL_SET))
        traits = [np.quantile(s.terms[:, len(SIZES) :], _LEAST_TRAITS, axis=0) for s in sets]
        return cls(
            np.array(coefficients), np.array(margins) if small else None, np.min(traits, axis=0)
        )


def as_shipped(levels: Sequence[Levels]) -> dict[str, Any]:
    """Join those of each of `PEOPLE`. The small sets' last margins fade out beyond their size."""
    known = [own.margins for own in levels if own.margins is not None]
    last = PEOPLE[len(known) - 1]
    fading = np.interp(np.log(PEOPLE[len(known) :]), np.log([last, _NO_MARGIN_FROM]), [1, 0])
    coefficients = np.array([own.coefficients for own in levels])
    coefficients[..., : len(SIZES)] += np.vstack([known, np.outer(fading, known[-1])])[..., None]
    return {"coefficients": coefficients, "least_traits": [own.least_traits for own in levels]}


def quantile_regression(terms: Array, values: Array, weights: Array, quantile: float) -> Array:
    """Minimise the pinball loss, smoothed to have a gradient. No trait's slope is negative."""
    offsets = np.where(np.arange(terms.shape[1]) < len(SIZES), 0, weights @ terms)
    centred = terms - offsets

    def loss(coefficients: Array) -> tuple[float, Array]:
        residuals = (values - centred @ coefficients) / _SMOOTHING
        cost = weights @ (quantile * residuals + np.logaddexp(0, -residuals))
        return cost, centred.T @ (weights * (expit(-residuals) - quantile)) / _SMOOTHING

    traits = terms.shape[1] - len(SIZES)
    start = np.repeat([np.quantile(values, quantile), 0], [len(SIZES), traits])
    bounds = [(None, None)] * len(SIZES) + [(0, None)] * traits
    found: Array = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    found[: len(SIZES)] -= offsets @ found
    return found


def _lacking(
    sets: Sequence[Strangers], coefficients: Array, rate: float, allowed: tuple[float, float]
) -> float:
    """Return by how much some thresholds are too low for any set or state, or 0."""
    (in_set, in_state), lacking = allowed, [0.0]
    for terms, tops, states in sets:
        above = tops - terms @ coefficients
        lacking.append(np.quantile(above, 1 - in_set * rate))
        lacking += [np.quantile(above[states == s], 1 - in_state * rate) for s in np.unique(states)]
    return float(max(lacking))
