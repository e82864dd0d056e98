"""Fitting the likelihood ratios, and finding how far the data support them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from calibration.searches import Search
from crossres import Array
from crossres.recognition.metrics.evidence import logistic_weights
from crossres.storage.digest import seeded
from crossres_tiny.calibration import SIZES
from crossres_tiny.evidence import Conditions
from crossres_tiny.features import shares

_IMPOSTORS = 300  # Pairs of two people that are kept of each gallery.
_RANGE = 0.01, 0.99  # The quantiles beyond which a condition counts no further.
_STEP = 0.1


class Pairs(NamedTuple):
    """Comparisons of one set, in galleries of one size. Each kind of pair weighs 1 in all."""

    conditions: Array
    scores: Array
    same: Array
    weights: Array

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Pairs":
        """Keep every pair of one person, and some of the others."""
        parts = []
        for number, search in enumerate(searches):
            rng, (probes, people) = seeded("pairs", number), search.same.shape
            drawn = np.column_stack([rng.integers(n, size=_IMPOSTORS) for n in (probes, people)])
            rows, columns = np.vstack([np.argwhere(search.same), drawn[~search.same[*drawn.T]]]).T
            cells = (
                shares(SIZES, search.sizes[rows]).argmax(axis=0).astype(str) + search.states[rows]
            )
            conditions = np.transpose(search.conditions)[rows]
            parts.append(
                (conditions, search.scores[rows, columns], search.same[rows, columns], cells)
            )
        conditions, scores, same, cells = map(np.concatenate, zip(*parts, strict=True))
        # Both kinds weigh the same at each size and state, so that these alone are no evidence.
        cell = np.unique(cells, return_inverse=True)[1]
        counts = np.bincount(2 * cell + same, minlength=2 * cell.max() + 2).reshape(-1, 2)
        weights = counts.sum(axis=1)[cell] / counts[cell, same.astype(int)] / len(cell)
        return cls(conditions, scores, same, weights * (counts.min(axis=1) > 0)[cell])


def fit_ratios(groups: Sequence[Pairs], people: Sequence[int]) -> dict[str, Any]:
    """Return the lines, the conditions' ranges, and the bounds. `people` counts each set's."""
    conditions, scores, same, weights = map(np.concatenate, zip(*groups, strict=True))
    least, most = np.quantile(conditions, _RANGE, axis=0)
    terms = Conditions(*conditions.T).terms(least, most)
    features = np.hstack([terms, terms * scores[:, None]])
    intercept, slope = np.split(logistic_weights(features, same, weights, penalty=1e-9), 2)
    ratios = terms @ intercept + terms @ slope * scores
    pairs = sum(count * (count - 1) // 2 for count in people)
    bounds = [
        -supported(-ratios, ~same, weights, sum(people)),
        supported(ratios, same, weights, pairs),
    ]
    return {"intercept": intercept, "slope": slope, "least": least, "most": most, "bounds": bounds}


def supported(ratios: Array, true: Array, weights: Array, independent: int) -> float:
    """Return the largest ratio that is still of use, as a power of ten (Vergeer et al., 2016).

    Pairs that reach a ratio must be at least that many times likelier where it is `true` than
    where it misleads, with one more misleading pair among so many `independent` ones.
    """

    def share(kind: Array, level: float) -> float:
        return float(np.average(ratios[kind] >= level, weights=weights[kind]))

    levels = np.arange(1, 1 / _STEP, _STEP)
    holds = [share(true, x) >= 10**x * (share(~true, x) + 1 / independent) for x in levels]
    return float(levels[np.argmin(holds)] - _STEP)
