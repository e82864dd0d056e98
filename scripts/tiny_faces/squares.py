"""Cutting and resizing batches of pictures in torch, each with a square or a size of its own.

Pictures are (n, 3, side, side) levels of 0 to 255. Places are complex, as in `crossres.frames`.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from crossres.numerics.resize import Kernel, resize_matrix

KERNELS: tuple[Kernel, ...] = ("bicubic", "box", "bilinear", "lanczos")
CANVAS = 64
"""A small picture of any side lies in the middle of so many pixels, and its edges repeat."""


class Squares(NamedTuple):
    """A `crossres.frames.Square` for each picture, as tensors of (n, 1, 1, 1)."""

    centre: Any
    across: Any

    def places(self, side: int, used: Any = None) -> Any:
        """Return where the pixels of a cut lie. The square fills `used` of them, in the middle."""
        if used is None:
            return self.centre + self.across * grid(side, self.centre.device) / side
        steps = grid(side, self.centre.device) + (side - used) % 2 * (0.5 + 0.5j)
        return self.centre + self.across * steps / used


@cache
def grid(side: int, device: Any) -> Any:
    """Return the places of a picture's pixels, measured from its centre."""
    steps = torch.arange(side, device=device) + 0.5 - side / 2
    return steps + 1j * steps[:, None]


def sampled(pictures: Any, places: Any, within: Squares | None = None) -> Any:
    """Return the levels at some places. Beyond an upright square `within`, its edges repeat."""
    pairs = torch.view_as_real(places[:, 0])
    if within is not None:
        centre, reach = torch.view_as_real(within.centre[:, 0]), (within.across.real - 1) / 2
        pairs = pairs.clamp(centre - reach, centre + reach)
    fractions = 2 * pairs / pictures.shape[-1] - 1
    return functional.grid_sample(pictures, fractions, "bicubic", "border", align_corners=False)


def shrunk(pictures: Any, sides: Any, kernels: Any = 0) -> Any:
    """Resize each picture to a side of its own, on the canvas. `kernels` are places in KERNELS."""
    matrices = _shrinking(pictures.shape[-1], pictures.device)[kernels, sides.long() - 1][:, 0, 0]
    return matrices @ pictures @ matrices.mT


def enlarged(canvases: Any, sides: Any, side: int) -> Any:
    """Resize the small pictures on some canvases to one side."""
    matrices = _enlarging(side, canvases.device)[sides.long() - 1][:, 0, 0]
    return matrices @ canvases @ matrices.mT


def eight_bits(levels: Any) -> Any:
    """Return levels as a file would hold them."""
    return levels.round().clamp(0, 255)


@cache
def _shrinking(source: int, device: Any) -> Any:
    matrices = [
        [
            np.pad(resize_matrix(source, side, kernel), [_margins(side), (0, 0)], mode="edge")
            for side in range(1, CANVAS + 1)
        ]
        for kernel in KERNELS
    ]
    return torch.tensor(np.array(matrices), device=device)


@cache
def _enlarging(target: int, device: Any) -> Any:
    matrices = [
        np.pad(resize_matrix(side, target), [(0, 0), _margins(side)])
        for side in range(1, CANVAS + 1)
    ]
    return torch.tensor(np.array(matrices), device=device)


def _margins(side: int) -> tuple[int, int]:
    return (CANVAS - side) // 2, (CANVAS - side + 1) // 2
