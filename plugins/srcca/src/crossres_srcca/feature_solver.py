"""SRCCA between a matcher's features, which lie on no grid.

On pixels, the paper's penalty keeps a map's answer from bending as the face moves: w' L x is the
second difference of that answer under shifts of x. The same can be asked of any features f. With
each picture shifted one step in the four directions, and ``d = sum of f(shifted) - 4 f(x)``, a
side's constraint is::

    w' (C + ridge c I + alpha c D / mean(diag D)) w = 1

where C is the scatter of the features, c the mean of its diagonal, and D the scatter of d. Each
pair of variates is then weighted by the square root of its correlation.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from crossres import Array, Embedder, Images, State
from crossres.coupling import Pairs, features
from crossres.numerics.coupled import Coupled, centres
from crossres.numerics.pixels import flatten

_NO_CORRELATION = 1e-8


def feature_solver(pairs: Pairs, matcher: Embedder) -> Callable[..., State]:
    """Return a function of a setting, its ridge and its two alphas, which returns its state."""
    means, pictures = centres(pairs), (pairs.pictures.low, pairs.pictures.high)
    x, y = flatten(pairs.low - means["low_mean"]), flatten(pairs.high - means["high_mean"])
    scatters, joint = (x.T @ x, y.T @ y), x.T @ y

    @cache
    def roughness(side: int) -> Array:
        step = max(1, round(pictures[side].shape[1] / pictures[0].shape[1]))  # One small pixel.
        bends = bending(matcher, pictures[side], step)
        scatter = bends.T @ bends
        return np.asarray(scatter / (np.diag(scatter).mean() or 1))

    def whitening(side: int, ridge: float, alpha: float) -> Array:
        scatter = scatters[side]
        penalty = ridge * np.eye(len(scatter)) + (alpha * roughness(side) if alpha else 0)
        values, vectors = np.linalg.eigh(scatter + (np.diag(scatter).mean() or 1) * penalty)
        return np.asarray(vectors / np.sqrt(values))

    @lru_cache(1)
    def solution(ridge: float, alpha_x: float, alpha_y: float) -> dict[str, Array]:
        low, high = whitening(0, ridge, alpha_x), whitening(1, ridge, alpha_y)
        left, values, right = np.linalg.svd(low.T @ joint @ high)
        weights = np.sqrt(values)[:, None]
        maps = {"low_map": weights * (low @ left).T, "high_map": weights * (right @ high.T)}
        return maps | {"correlations": values}

    def solve(setting: Coupled, ridge: float, alpha_x: float, alpha_y: float) -> State:
        rows = solution(ridge, alpha_x, alpha_y)
        kept = setting.kept(pairs, int(np.count_nonzero(rows["correlations"] > _NO_CORRELATION)))
        return means | {key: array[:kept] for key, array in rows.items()}

    return solve


def bending(matcher: Embedder, images: Images, step: int) -> Array:
    """Return the Laplacian of each picture's features, under shifts of so many pixels."""
    padded = np.pad(images, [(0, 0), (step, step), (step, step), (0, 0)], mode="edge")
    height, width = images.shape[1:3]
    total = -4 * features(matcher, images).astype(np.float64)
    for top, left in ((0, step), (2 * step, step), (step, 0), (step, 2 * step)):
        total += features(matcher, padded[:, top : top + height, left : left + width])
    return flatten(total)
