"""Error rates at a threshold. A score at or above it is accepted; a failure (-inf) never is."""

import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array

DET_RATES = np.geomspace(1e-6, 1, 97)
"""The false-accept rates at which DET curves are stored."""


def supports(impostors: int, rate: float) -> bool:
    """Tell whether so many impostor trials can show an error rate as low as `rate`."""
    return _allowed(impostors, rate) >= 1


def thresholds_at(impostor: Array, rates: Array) -> NDArray[np.float64]:
    """Return the lowest thresholds that accept at most each of `rates` of the impostors."""
    falling = np.append(np.sort(impostor)[::-1], -np.inf).astype(np.float64)
    return np.nextafter(falling[[_allowed(len(impostor), rate) for rate in rates]], np.inf)


def threshold_at(impostor: Array, rate: float) -> float:
    """Return the lowest threshold that accepts at most `rate` of the impostors."""
    return float(thresholds_at(impostor, np.array([rate]))[0])


def accepted(scores: Array, threshold: float) -> NDArray[np.bool_]:
    """Tell which scores reach `threshold`, without rounding it to their precision."""
    return scores.astype(np.float64) >= threshold


def miss_rates(genuine: Array, impostor: Array, rates: Array) -> NDArray[np.float64]:
    """Return the share of genuine scores rejected at each rate, NaN where it has no support."""
    rising = np.sort(genuine).astype(np.float64)
    missed = np.searchsorted(rising, thresholds_at(impostor, rates)) / len(genuine)
    return np.where([supports(len(impostor), rate) for rate in rates], missed, np.nan)


def equal_error_rate(genuine: Array, impostor: Array) -> float:
    """Return the rate at which FMR and FNMR cross, interpolated between thresholds."""
    _, rejected, passed = _error_counts(genuine, impostor)
    fnmr, fmr = rejected / len(genuine), passed / len(impostor)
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
    levels = np.append(np.unique(scores[np.isfinite(scores)]), np.inf).astype(np.float64)
    rejected = np.searchsorted(np.sort(genuine), levels)
    return levels, rejected, len(impostor) - np.searchsorted(np.sort(impostor), levels)


def _allowed(impostors: int, rate: float) -> int:
    return int(impostors * rate + 1e-9)
