"""Error rates at a threshold. A score at or above it is accepted; a failure (-inf) never is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.pixels import Array

DET_RATES = np.geomspace(1e-6, 1, 97)
"""The false-accept rates at which DET curves are stored."""


def supports(impostors: int, rate: float) -> bool:
    """Tell whether so many impostor trials can show an error rate as low as `rate`."""
    return _allowed(impostors, rate) >= 1


class Impostors(NamedTuple):
    """All that error rates need of the impostors' scores. The counts of several parts add up.

    Attributes
    ----------
    at_least, above
        For each genuine score, how many impostors reach it, and how many exceed it.
    scored, total
        How many have a score, and how many there are.
    """

    at_least: Array
    above: Array
    scored: Array
    total: Array


def count_impostors(genuine: Array, impostor: Array) -> Impostors:
    """Count impostors' scores, in an array of any shape, against the genuine ones."""
    rising = np.sort(impostor, axis=None)
    at_least, above = (
        len(rising) - np.searchsorted(rising, genuine, side) for side in ("left", "right")
    )
    scored = len(rising) - np.searchsorted(rising, rising.dtype.type(-np.inf), "right")
    return Impostors(at_least, above, np.array(scored), np.array(len(rising)))


def passed_by(genuine: Array, impostors: Impostors) -> Array:
    """Return how many impostors a threshold must accept to accept each genuine score.

    For a failure, that is more than there are.
    """
    return np.where(np.isfinite(genuine), impostors.at_least, impostors.total + 1)


def threshold_at(impostor: Array, rate: float) -> float:
    """Return the lowest threshold that accepts at most `rate` of the impostors."""
    falling = np.append(np.sort(impostor)[::-1].astype(np.float64), -np.inf)
    return float(np.nextafter(falling[_allowed(len(impostor), rate)], np.inf))


def accepted(scores: Array, threshold: float) -> NDArray[np.bool_]:
    """Tell which scores reach `threshold`, without rounding it to their precision."""
    return scores.astype(np.float64) >= threshold


def miss_rates(passed: Array, impostors: int, rates: Array) -> NDArray[np.float64]:
    """Return the share of genuine scores rejected at each rate, NaN where it has no support.

    `passed` is what `passed_by` returns.
    """
    allowed = np.array([_allowed(impostors, rate) for rate in rates])
    missed = len(passed) - np.searchsorted(np.sort(passed), allowed, "right")
    return np.where(allowed >= 1, missed / len(passed), np.nan)


def equal_error_rate(genuine: Array, impostors: Impostors) -> float:
    """Return the rate at which FMR and FNMR cross, interpolated between thresholds."""
    levels, places, counts = np.unique(genuine, return_index=True, return_counts=True)
    upto, scored = counts.cumsum(), np.isfinite(levels)
    # The curve's corners: below every score, at and just above each genuine one, and above all.
    rejected = np.column_stack([upto - counts, upto])[scored]
    passed = np.column_stack([impostors.at_least[places], impostors.above[places]])[scored]
    fnmr = np.r_[counts[~scored].sum(), rejected.ravel(), len(genuine)] / len(genuine)
    fmr = np.r_[impostors.scored, passed.ravel(), 0] / impostors.total
    after = int(np.argmax(fnmr >= fmr))
    if after == 0:  # Failures alone miss more mates than there are impostors to accept.
        return float(fnmr[0])
    around = slice(after - 1, after + 1)
    return float(np.interp(0, (fnmr - fmr)[around], fnmr[around]))


def cross_validated_decisions(
    scores: Array, same: NDArray[np.bool_], folds: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Tell which pairs are decided rightly at the best threshold of the other folds."""
    right = np.empty(len(scores), dtype=bool)
    for fold in np.unique(folds):
        held = folds == fold
        levels, rejected, passed = _error_counts(scores[~held & same], scores[~held & ~same])
        best = int(np.argmin(rejected + passed))
        threshold = (levels[best] + levels[max(best - 1, 0)]) / 2
        right[held] = accepted(scores[held], threshold) == same[held]
    return right


def _error_counts(genuine: Array, impostor: Array) -> tuple[Array, Array, Array]:
    """Return every distinct threshold, with its false rejects and false accepts."""
    scores = np.concatenate([genuine, impostor])
    levels = np.append(np.unique(scores[np.isfinite(scores)]).astype(np.float64), np.inf)
    rejected = np.searchsorted(np.sort(genuine), levels)
    return levels, rejected, len(impostor) - np.searchsorted(np.sort(impostor), levels)


def _allowed(impostors: int, rate: float) -> int:
    return int(impostors * rate + 1e-9)
