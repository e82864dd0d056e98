"""What the super-resolution methods share: whole magnifications, and work on luminance alone."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from crossres import Array, Degradation, Images, Shape, Training, Unsupported
from crossres.numerics.pixels import shape_of, to_grey
from crossres.numerics.resize import resize, resize_matrix

Planes: TypeAlias = NDArray[np.float32]
"""(..., height, width) luminance, nominally 0..1."""


def magnification(low: Shape, high: Shape) -> int:
    """Return the whole factor between two shapes, or raise `Unsupported`."""
    scale = high[0] // low[0]
    if scale < 2 or (low[0] * scale, low[1] * scale) != tuple(high):
        raise Unsupported(
            f"needs a whole magnification of 2 or more, the same along both axes, and "
            f"{low[0]}x{low[1]} to {high[0]}x{high[1]} is not one; "
            "choose a probe size that divides the large size"
        )
    return scale


def scale_of(train: Training) -> int:
    """Return the whole magnification of the training pairs, or raise `Unsupported`."""
    return magnification(shape_of(train.low), shape_of(train.high))


def require_shapes(fitted: tuple[Shape, Shape], low: Images, shape: Shape) -> None:
    """Raise `Unsupported` unless the small and large shapes are those of the training pairs."""
    if fitted != (shape_of(low), tuple(shape)):
        sizes = [f"{height}x{width}" for height, width in (*fitted, shape_of(low), shape)]
        raise Unsupported("was fitted for {} to {}, not {} to {}; fit it again".format(*sizes))


def draw_faces(train: Training, count: int, rng: np.random.Generator) -> tuple[Planes, Planes]:
    """Return the small and large luminance of at most `count` random pairs, enrolled ones first."""
    rows = np.lexsort((rng.random(len(train.high)), ~train.gallery))[:count]
    return to_grey(train.low[rows])[..., 0], to_grey(train.high[rows])[..., 0]


def draw_pixels(train: Training, pixels: int, rng: np.random.Generator) -> tuple[Planes, Planes]:
    """Return random pairs that hold about `pixels` large pixels, with mirror images if short."""
    count = max(1, pixels // int(np.prod(shape_of(train.high))))
    low, high = draw_faces(train, count, rng)
    # Of the shrinking kernels only this one is off centre, so its mirrored pairs are not true ones.
    spare = 0 if train.degradation.kernel == "nearest" else count - len(low)
    low, high = (np.concatenate([planes, planes[:spare, :, ::-1]]) for planes in (low, high))
    return low, high


def enlarge(planes: Planes, scale: int) -> Planes:
    """Enlarge bicubically, without clipping."""
    height, width = planes.shape[-2:]
    large = resize(planes.reshape(-1, height, width, 1), (height * scale, width * scale))
    return large.reshape(*planes.shape[:-2], *shape_of(large))


def pad(planes: Planes, margin: int) -> Planes:
    """Repeat the border pixels outwards."""
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(margin, margin)] * 2, mode="edge")


def with_chroma(luminance: Array, low: Images) -> Images:
    """Colour (n, height, width) luminance with the bicubic chroma of `low`, and clip it."""
    chroma = resize(low - to_grey(low), shape_of(luminance))
    return np.asarray(np.clip(luminance[..., None] + chroma, 0, 1), np.float32)


def on_luminance(
    guess: Callable[[Planes], Planes], low: Images, shape: Shape, scale: int
) -> Images:
    """Enlarge each picture's luminance with `guess`, and its chroma bicubically.

    Pictures go one at a time, so that neither memory nor rounding depends on the batch.
    """
    wanted = magnification(shape_of(low), shape)
    if wanted != scale:
        raise Unsupported(f"was fitted to magnify by {scale}, not {wanted}; fit it again")
    return with_chroma(np.stack([guess(to_grey(picture)[..., 0]) for picture in low]), low)


def back_project(
    high: Planes, low: Planes, degradation: Degradation, rounds: int, blur: Array | None = None
) -> Planes:
    """Repeat ``high += blur(enlarge(low - shrink(high)))``, for one picture.

    `blur` is a filter applied along both axes. Every step is linear and separable, so the rounds
    run on the small grid and only their sum is enlarged.
    """
    from scipy.ndimage import correlate1d

    down = [degradation.matrix(*sides) for sides in zip(high.shape, low.shape, strict=True)]
    up = [resize_matrix(*sides) for sides in zip(low.shape, high.shape, strict=True)]
    if blur is not None:
        up = [correlate1d(matrix, blur, axis=0, mode="reflect") for matrix in up]
    rows, columns = down[0] @ up[0], down[1] @ up[1]
    error = low - down[0] @ high @ down[1].T
    total = np.zeros_like(error)
    for _ in range(rounds):
        total += error
        error -= rows @ error @ columns.T
    return high + up[0] @ total @ up[1].T
