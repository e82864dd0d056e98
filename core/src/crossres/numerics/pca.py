"""Principal components of pictures, without ever forming a pixels x pixels matrix."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.pixels import Images, flatten


class Components(NamedTuple):
    """A matrix as ``(scores * lengths) @ axes``, longest component first.

    Attributes
    ----------
    scores : (n, rank)
        Orthonormal columns.
    lengths : (rank,)
        The singular values.
    axes : (rank, pixels)
        Orthonormal rows.
    """

    scores: NDArray[np.float64]
    lengths: NDArray[np.float64]
    axes: NDArray[np.float64]

    def holding(self, variance: float) -> "Components":
        """Return the fewest leading components that hold a share of the variance."""
        energy = self.lengths**2
        beyond = np.cumsum(energy[::-1])
        kept = np.count_nonzero(beyond > (1 - variance) * energy.sum())
        return Components(self.scores[:, :kept], self.lengths[:kept], self.axes[:kept])


def mean_picture(images: Images) -> NDArray[np.float64]:
    """Return the (height, width, channels) mean."""
    return np.asarray(images.mean(axis=0, dtype=np.float64))


def principal_components(images: Images) -> Components:
    """Return the components of the centred pictures. Pictures that are all alike have none."""
    return decompose(flatten(images - mean_picture(images)))


def decompose(rows: NDArray[Any]) -> Components:
    """Return the singular value decomposition of float64 `rows`, which it overwrites.

    Components no larger than the rounding of float32 pixels in 0..1 are left out.
    """
    from scipy.linalg import svd

    # LAPACK works in place on the transpose, which is in Fortran order.
    axes, lengths, scores = svd(rows.T, full_matrices=False, overwrite_a=True, check_finite=False)
    rank = np.count_nonzero(lengths > np.finfo(np.float32).eps * np.sqrt(max(rows.shape)))
    return Components(scores[:rank].T, lengths[:rank], axes[:, :rank].T)
