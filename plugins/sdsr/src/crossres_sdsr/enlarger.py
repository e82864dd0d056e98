"""The best linear guess of a large face, learned separately for each part of the picture."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from crossres import Images, Shape, State
from crossres.numerics.pixels import flatten, shape_of, to_grey, to_images
from crossres.numerics.resize import resize, resize_matrix
from crossres_sdsr.variation import Copies

Region = tuple[slice, slice, slice]

_CELLS = 8
_MARGIN = 2
_RIDGE = 5e-5


def fit_enlarger(copies: Copies, trust: float) -> State:
    """Regress each cell of the large picture on the small pixels in and around it.

    The result is `trust` times that regression, and the rest bicubic interpolation.
    """
    shape, small = shape_of(copies.high), shape_of(copies.low)
    state = {"shape": np.array(shape)}
    rows, columns = (resize_matrix(*sides) for sides in zip(small, shape, strict=True))
    for cell, (inside, around) in enumerate(_cells(small, shape)):
        x = flatten(copies.low[around]).astype(np.float64)
        y = flatten(to_images(copies.high[inside]))
        middle = x.mean(axis=0)
        x -= middle
        bicubic = np.kron(rows[inside[1], around[1]], columns[inside[2], around[2]]).T
        ridge = _RIDGE * len(x)
        weights = np.linalg.solve(x.T @ x + ridge * np.eye(len(middle)), x.T @ y + ridge * bicubic)
        offset = trust * (y.mean(axis=0) - middle @ weights)
        weights = trust * weights + (1 - trust) * bicubic
        state[f"cell{cell}"] = np.vstack([weights, offset], dtype=np.float32)
    return state


def enlarge(state: State, low: Images) -> Images:
    """Return large pictures, not clipped. Colour is interpolated, and only the luma is learned."""
    height, width = state["shape"].tolist()
    grey = to_grey(low)
    high = np.empty((len(low), height, width, 1), np.float32)
    for cell, (inside, around) in enumerate(_cells(shape_of(low), (height, width))):
        weights = state[f"cell{cell}"]
        values = flatten(grey[around]) @ weights[:-1] + weights[-1]
        high[inside] = values.reshape(high[inside].shape)
    return high if low.shape[3] == 1 else high + resize(low - grey, (height, width))


def _cells(small: Shape, shape: Shape) -> Iterator[tuple[Region, Region]]:
    for rows, columns in product(*map(_spans, small, shape)):
        yield (slice(None), rows[0], columns[0]), (slice(None), rows[1], columns[1])


def _spans(low: int, high: int) -> list[tuple[slice, slice]]:
    # Cells of at most 12 pixels keep the weights linear in the size of the picture.
    edges = np.linspace(0, high, min(max(_CELLS, -(-high // 12)), high) + 1).astype(int).tolist()
    return [
        (slice(a, b), slice(max(a * low // high - _MARGIN, 0), -(-b * low // high) + _MARGIN))
        for a, b in pairwise(edges)
    ]
