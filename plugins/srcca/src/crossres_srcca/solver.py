"""The closed form of SRCCA, with one decomposition a side for every alpha.

With centred pictures X as rows and the Laplacian L, each side gets a basis W in which both parts
of its constraint are diagonal: ``W X' X W' = I`` and ``W L' L W' = diag(roughness)``. Whitening
for any alpha is then a scaling, and a pair of alphas costs one SVD whose sides are at most the
number of pictures. Weights outside the basis cannot correlate with anything.
"""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from crossres import Array, Images, Training
from crossres.numerics.coupled import Coupled, centres, ordered_maps
from crossres.numerics.pca import decompose, mean_picture, principal_components
from crossres.numerics.pixels import flatten
from crossres_srcca import laplacian

_NO_CORRELATION = 1e-8


class Basis(NamedTuple):
    """(rank, pixels) weights, their orthonormal (n, rank) training scores, and their penalties."""

    weights: Array
    scores: Array
    roughness: Array


def plain_basis(images: Images, variance: float) -> Basis:
    """Whiten a side that has no penalty, within the span of its principal components."""
    scores, lengths, axes = principal_components(images).holding(variance)
    axes /= lengths[:, None]
    return Basis(axes, scores, np.zeros(len(lengths)))


def smooth_basis(images: Images) -> Basis:
    """Whiten a side with the smoothest weights that give each pattern of scores."""
    shape, channels = images.shape[1:], images.shape[3]
    spectra = flatten(laplacian.to_spectrum(images - mean_picture(images)))
    # Constant weights, one a channel, cost nothing: fit them first and take them out of the rest.
    free = decompose(spectra[:, :channels].copy())
    free_weights = free.axes / free.lengths[:, None]
    # Dividing by the eigenvalues turns the penalty into a plain ridge.
    scale = laplacian.eigenvalues(shape).flatten()
    scale[:channels] = np.inf
    spectra /= scale
    explained = free.scores.T @ spectra
    # A row at a time, and then freed, so that two copies of the pictures are the most in memory.
    for row in range(len(spectra)):
        spectra[row] -= free.scores[row] @ explained
    rest = decompose(spectra)
    del spectra

    weights = np.zeros((len(free.lengths) + len(rest.lengths), len(scale)))
    constant, varying = np.split(weights, [len(free.lengths)])
    constant[:, :channels] = free_weights
    np.divide(rest.axes, scale, out=varying)
    varying[:, :channels] = -(rest.axes @ explained.T) @ free_weights
    varying /= rest.lengths[:, None]
    return Basis(
        flatten(laplacian.from_spectrum(weights.reshape(len(weights), *shape))),
        np.hstack([free.scores, rest.scores]),
        np.concatenate([np.zeros(len(constant)), rest.lengths**-2]),
    )


class Solve(Protocol):
    """Returns a `Coupled` state with its ``correlations``.

    A side whose alpha is 0 is first cut to the principal components that hold `variance`.
    """

    def __call__(
        self, setting: Coupled, alpha_x: float, alpha_y: float, variance: float = 1.0
    ) -> dict[str, Array]: ...


def solver(settings: Iterable[Coupled], train: Training) -> Solve:
    """Return a solver for any of `settings`, whose memory does not grow with their number."""
    means = centres(train)
    widest = max(setting.dimensions or len(train.low) for setting in settings)
    # Two bases a side, since a grid may pass through alpha = 0 again and again.
    low_basis, high_basis = (lru_cache(2)(partial(_basis, x)) for x in (train.low, train.high))

    @lru_cache(4)
    def overlap(cut_x: float | None, cut_y: float | None) -> tuple[Array, int]:
        cosines = low_basis(cut_x).scores.T @ high_basis(cut_y).scores
        return cosines, int(np.count_nonzero(np.linalg.svdvals(cosines) > _NO_CORRELATION))

    @lru_cache(1)
    def solution(alpha_x: float, alpha_y: float, variance: float) -> tuple[dict[str, Array], int]:
        cut_x, cut_y = (None if alpha else variance for alpha in (alpha_x, alpha_y))
        x, y = low_basis(cut_x), high_basis(cut_y)
        cosines, rank = overlap(cut_x, cut_y)
        scale_x, scale_y = _whitening(x, alpha_x), _whitening(y, alpha_y)
        left, values, right = np.linalg.svd(scale_x[:, None] * cosines * scale_y, False)
        mixes = left.T[:rank] * scale_x, right[:rank] * scale_y
        low_map, high_map = ordered_maps(values[:rank], mixes, (x.weights, y.weights), widest)
        return {"low_map": low_map, "high_map": high_map, "correlations": values}, rank

    def solve(
        setting: Coupled, alpha_x: float, alpha_y: float, variance: float = 1.0
    ) -> dict[str, Array]:
        rows, rank = solution(alpha_x, alpha_y, variance)
        kept = setting.kept(train, rank, 1.0 if alpha_x and alpha_y else variance)
        return means | {key: array[:kept] for key, array in rows.items()}

    return solve


def _basis(images: Images, variance: float | None) -> Basis:
    return smooth_basis(images) if variance is None else plain_basis(images, variance)


def _whitening(basis: Basis, alpha: float) -> Array:
    """Return ``1 / sqrt(1 + alpha * roughness)``, which no finite alpha overflows."""
    return np.asarray(1 / np.hypot(1, np.sqrt(alpha) * np.sqrt(basis.roughness)))
