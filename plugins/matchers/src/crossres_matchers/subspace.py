"""What `eigenfaces` and `fisherfaces` share: a linear projection of pixels."""

import math

import numpy as np

from crossres import Array, Images, State, Unsupported
from crossres_matchers.embedding import EmbeddingMatcher
from crossres_matchers.pixels import pixel_rows

_NOISE = 1e-10  # Variance that the rounding of unit-length rows can cause.


class SubspaceMatcher(EmbeddingMatcher):
    """A matcher whose state is a ``mean`` row of pixels and a (pixels, d) ``basis``."""

    __slots__ = ()

    def embed(self, state: State, images: Images) -> Array:
        rows = pixel_rows(images, math.isqrt(len(state["mean"])))
        return np.asarray((rows - state["mean"]) @ state["basis"])


def principal_axes(centred: Array, count: int) -> Array:
    """Return up to `count` principal axes as columns, and no more than the rows span."""
    from scipy.linalg import eigh

    few_rows = len(centred) < centred.shape[1]
    scatter = centred @ centred.T if few_rows else centred.T @ centred
    size = len(scatter)
    variances, axes = eigh(scatter, subset_by_index=(max(size - count, 0), size - 1))
    spanned = np.flatnonzero(variances > _NOISE * len(centred))[::-1]
    if not len(spanned):
        raise Unsupported("it needs at least two different training pictures")
    variances, axes = variances[spanned], axes[:, spanned]
    return np.asarray(centred.T @ axes / np.sqrt(variances) if few_rows else axes)
