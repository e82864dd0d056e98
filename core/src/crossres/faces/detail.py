"""Faces that a player or an editor has enlarged, and the size at which they were captured."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from crossres.frames import Square, outline
from crossres.numerics.pixels import Array, Bytes, to_pillow

_LEAST_SIDE = 20
_ENOUGH_DETAIL = 36  # A face that was captured at this size or more loses nothing when enlarged.
_MEASURED_AT = 96
_FAINT = 0.02  # Of the strength of a face's coarse detail.
_CLEARLY, _SPILL = 0.7, 0.8  # Interpolation spills detail a little beyond what was captured.
_LEAST_CAPTURED = 8


class Grid(NamedTuple):
    """The captured pixels of an enlarged face: their side, and a corner of one if they show."""

    side: float
    corner: complex | None = None


def enlargement(picture: Bytes, square: Square) -> Grid | None:
    """Return how a small face has been enlarged, if it shows any sign of that."""
    left, top, *sides = outline(square, picture.shape)
    if (side := min(sides)) < _LEAST_SIDE:
        return None
    grey = to_pillow(picture[top : top + side, left : left + side]).convert("L")
    grid = _of_blocks(np.asarray(grey, np.float32), complex(left, top)) or Grid(_of_blur(grey))
    if grid.side == 1 or square.side >= _ENOUGH_DETAIL * grid.side:
        return None
    return grid._replace(side=min(grid.side, square.side / _LEAST_CAPTURED))


def as_captured(picture: Bytes, square: Square) -> tuple[Bytes, Square]:
    """Return a face's surroundings at the size at which they were captured, and its place there."""
    if not (grid := enlargement(picture, square)):
        return picture, square
    starts, counts = [], []
    for middle, corner, length in (
        (square.centre.real, (grid.corner or 0).real, picture.shape[1]),
        (square.centre.imag, (grid.corner or 0).imag, picture.shape[0]),
    ):
        first = max(0, middle - square.side)
        starts.append(first + (corner - first) % grid.side)
        counts.append(int((min(length, middle + square.side) - starts[-1]) / grid.side))
    (left, top), (columns, rows) = starts, counts
    box = left, top, left + columns * grid.side - 1e-6, top + rows * grid.side - 1e-6
    kernel = Image.Resampling.LANCZOS if grid.corner is None else Image.Resampling.BOX
    small = np.atleast_3d(np.asarray(to_pillow(picture).resize((columns, rows), kernel, box)))
    return small, square.mapped(1 / grid.side, -complex(left, top) / grid.side)


def _of_blocks(levels: Array, corner: complex) -> Grid | None:
    """Return the blocks of a face at `corner`, if most rows and columns repeat their neighbours."""
    sides, middles = [], []
    for axis in (1, 0):
        steps = np.abs(np.diff(levels, axis=axis)).mean(axis=1 - axis)
        reach = max(2, len(steps) // 12)
        nearby = sliding_window_view(np.pad(steps, reach, "edge"), 2 * reach + 1).max(axis=1)
        edges = 1 + np.flatnonzero(steps > 0.3 * nearby)
        if len(edges) < _LEAST_CAPTURED - 2:
            return None
        gaps = np.diff(edges)  # An edge between two like blocks is missed, and leaves a double one.
        sides.append(float(gaps[gaps < 1.6 * np.median(gaps) + 0.5].mean()))
        middles.append(edges[len(edges) // 2])
    if min(sides) <= max(1.4, 0.75 * max(sides)):
        return None
    return Grid(float(np.mean(sides)), corner + complex(*middles))


def _of_blur(grey: Image.Image) -> float:
    """Return the factor that the finest detail implies.

    The power of a sharp picture falls with the square of the frequency, and that of an enlarged one
    ends where its captured pixels did.
    """
    side = min(grey.width, _MEASURED_AT)
    levels = np.asarray(grey.resize((side, side), Image.Resampling.LANCZOS), np.float32)
    window = np.sqrt(np.hanning(side + 2)[1:-1])
    power = np.abs(np.fft.rfft2((levels - levels.mean()) * window * window[:, None])) ** 2
    cycles = np.hypot(np.fft.fftfreq(side, 1 / side)[:, None], np.arange(side // 2 + 1)).ravel()
    rings = np.rint(cycles).astype(int)
    strength = (np.bincount(rings, power.ravel() * cycles**2) / np.bincount(rings))[: side // 2 + 1]
    present = np.convolve(strength, np.ones(3) / 3, "same") > _FAINT * strength[2:6].mean()
    # The first gap ends it. Beyond that, interpolation leaves echoes of the same detail.
    finest = 2 * (3 + np.append(present[4:], False).argmin())
    return float(grey.width / (_SPILL * finest)) if finest < _CLEARLY * side else 1.0
