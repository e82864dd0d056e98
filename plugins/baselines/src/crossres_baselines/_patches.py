"""Cutting pictures into overlapping square patches, and putting patches together again."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crossres import Array
from crossres_baselines._luminance import Planes, pad


def cut(planes: Planes, side: int, stride: int = 1, dilation: int = 1) -> Array:
    """Return a (..., rows, columns, side, side) view of patches, one around each cell of a grid.

    Cells are `stride` pixels wide, and a patch's pixels are `dilation` apart. Its span must exceed
    the stride by an even number. Beyond the border, pixels are repeated.
    """
    span = (side - 1) * dilation + 1
    windows = sliding_window_view(pad(planes, (span - stride) // 2), (span, span), axis=(-2, -1))
    return windows[..., ::stride, ::stride, ::dilation, ::dilation]


def paste(patches: Array, stride: int) -> Planes:
    """Average (rows, columns, side, side) patches where they overlap: the inverse of `cut`."""
    rows, columns, side, _ = patches.shape
    margin = (side - stride) // 2
    total = overlap_add(patches, stride)
    down, across = (
        np.bincount(np.add.outer(np.arange(count) * stride, np.arange(side)).ravel())
        for count in (rows, columns)
    )
    mean: Array = total / np.outer(down, across).astype(np.float32)
    return mean[margin : margin + rows * stride, margin : margin + columns * stride]


def as_rows(patches: Array) -> Array:
    """Return one row for each (side, side) patch."""
    return patches.reshape(-1, patches.shape[-2] * patches.shape[-1])


def centred(rows: Array) -> Array:
    """Remove each row's mean."""
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def draw_places(weights: Array, count: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """Return an index of `count` distinct random places, or all. Heavier ones are likelier."""
    keys = rng.exponential(size=weights.size) / (weights.ravel().astype(np.float64) + 1e-30)
    count = min(count, len(keys))
    return np.unravel_index(np.sort(np.argpartition(keys, count - 1)[:count]), weights.shape)


def ridge(gram: Array, moments: Array, share: float) -> Array:
    """Solve normal equations, with a `share` of the mean diagonal of `gram` added to it."""
    gram = gram.astype(np.float64)
    gram[np.diag_indices_from(gram)] += share * gram.diagonal().mean() + 1e-12
    return np.linalg.solve(gram, moments).astype(np.float32)


def overlap_add(patches: Array, stride: int) -> Array:
    """Sum (rows, columns, side, side) patches, laid `stride` apart, into one picture."""
    rows, columns, side, _ = patches.shape
    cells = -(-side // stride)
    total = np.zeros((rows + cells - 1, stride, columns + cells - 1, stride), patches.dtype)
    for down, across in np.ndindex(cells, cells):
        cell = patches[:, :, down * stride :, across * stride :][:, :, :stride, :stride]
        height, width = cell.shape[2:]
        total[down : down + rows, :height, across : across + columns, :width] += cell.swapaxes(1, 2)
    picture = total.reshape(len(total) * stride, -1)
    return picture[: (rows - 1) * stride + side, : (columns - 1) * stride + side]
