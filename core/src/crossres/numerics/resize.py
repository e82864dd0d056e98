"""Antialiased resizing of whole batches, equal to Pillow's on float pictures."""

from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crossres.numerics.pixels import Images, Shape, shape_of

Kernel: TypeAlias = Literal["nearest", "box", "bilinear", "bicubic", "lanczos"]


@lru_cache(maxsize=128)
def resize_matrix(source: int, target: int, kernel: Kernel = "bicubic") -> NDArray[np.float32]:
    """Return the read-only (target, source) matrix that resizes one axis."""
    identity = Image.fromarray(np.eye(source, dtype=np.float32))
    return np.asarray(identity.resize((source, target), Image.Resampling[kernel.upper()]))


def separable(images: Images, rows: NDArray[np.float32], columns: NDArray[np.float32]) -> Images:
    """Apply one (new, old) matrix along the height and another along the width."""
    planes = np.ascontiguousarray(images.transpose(0, 3, 1, 2), dtype=np.float32)
    return np.ascontiguousarray((rows @ planes @ columns.T).transpose(0, 2, 3, 1))


def resize(images: Images, shape: Shape, kernel: Kernel = "bicubic") -> Images:
    """Resize to `shape`. The result is not clipped: bicubic and Lanczos overshoot 0..1."""
    height, width = shape_of(images)
    if (height, width) == tuple(shape):
        return images
    rows, columns = resize_matrix(height, shape[0], kernel), resize_matrix(width, shape[1], kernel)
    return separable(images, rows, columns)
