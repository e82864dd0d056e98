"""Likelihood ratios, and their cost Cllr (Brümmer and du Preez, 2006).

A ratio says how much likelier a score is for the same person than for two people. All ratios here
are powers of ten. Cllr is 1 for ratios that say nothing, and 0 for ones that are right and certain.
"""

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.pixels import Array

_NEWTON_STEPS = 30


def cllr(mated: Array, impostor: Array) -> float:
    """Return the mean cost in bits of the ratios of one person's pairs, and of two people's."""
    costs = (np.logaddexp(0, np.log(10) * r.astype(float)).mean() for r in (-mated, impostor))
    return float(sum(costs) / (2 * np.log(2)))


def minimum_cllr(mated: Array, impostor: Array) -> float:
    """Return the Cllr that is left after the best map of the ratios that keeps their order."""
    from scipy.optimize import isotonic_regression

    levels, places = np.unique(np.concatenate([mated, impostor]), return_inverse=True)
    same, different = (
        np.bincount(own, minlength=len(levels)) / len(own) for own in np.split(places, [len(mated)])
    )
    share = isotonic_regression(same / (same + different), weights=same + different).x
    bits = same @ np.log2(np.where(same > 0, share, 1))
    bits += different @ np.log2(np.where(different > 0, 1 - share, 1))
    return float(abs(bits) / 2)


def logistic_weights(
    features: Array, same: NDArray[np.bool_], weights: Array, penalty: float = 1e-4
) -> Array:
    """Return the coefficients that turn (n, d) features into ratios of the least Cllr.

    This is logistic regression in which each of the two classes has half of the weight. The
    `penalty` keeps the coefficients finite where a few pairs can be told apart without error.
    """
    weights = weights / np.where(same, weights[same].sum(), weights[~same].sum()) / 2
    found, ridge = np.zeros(features.shape[1]), penalty * np.eye(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(features @ found / 2)) / 2
        slope = features.T @ (weights * (chance - same)) + ridge @ found
        curvature = (features.T * (weights * chance * (1 - chance))) @ features + ridge
        found -= (step := np.linalg.solve(curvature, slope))
        if np.abs(step).max() < 1e-7:
            break
    return np.asarray(found / np.log(10))


def cross_validated_ratios(scores: Array, same: NDArray[np.bool_], folds: Array) -> Array:
    """Turn each fold's scores into ratios, by a logistic map that is fitted on the other folds.

    A failure (-inf) gets the ratio 1, and so does a fold whose others lack one kind of pair.
    """
    ratios, known, values = np.zeros(len(scores)), np.isfinite(scores), scores.astype(float)
    for fold in np.unique(folds):
        held, rest = known & (folds == fold), known & (folds != fold)
        if len(set(same[rest].tolist())) == 2 and (spread := values[rest].std()) > 0:
            standard = (np.where(known, values, 0) - values[rest].mean()) / spread
            features = np.column_stack([standard, np.ones(len(scores))])
            fitted = logistic_weights(features[rest], same[rest], np.ones(rest.sum()))
            ratios[held] = features[held] @ fitted
    return ratios
