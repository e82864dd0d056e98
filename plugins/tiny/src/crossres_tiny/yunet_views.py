"""Running YuNet on a view of a picture: shrunken, enlarged, turned, tiled or close up."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image

from crossres.frames import Square, cut
from crossres.numerics.pixels import Bytes, to_pillow
from crossres_tiny.yunet_network import PIXEL, Detection, find

OVERVIEW = 640
"""The longer side of the first view of a picture."""

_TILE, _TILE_OVERLAP = 1536, 192


def overview(picture: Bytes) -> float:
    """Return the zoom of the first view."""
    return min(1, OVERVIEW / max(picture.shape[:2]))


def zoomed(picture: Bytes, zoom: float) -> Bytes:
    """Return a picture resized by a factor."""
    if zoom == 1:
        return picture
    height, width = picture.shape[:2]
    size = max(1, int(width * zoom)), max(1, int(height * zoom))
    box = 0, 0, min(width, size[0] / zoom), min(height, size[1] / zoom)
    kernel = Image.Resampling.BILINEAR if zoom > 1 else Image.Resampling.BICUBIC
    return np.atleast_3d(np.asarray(to_pillow(picture).resize(size, kernel, box, reducing_gap=3)))


def seen(picture: Bytes, zoom: float, lowest_score: float, turns: int = 0) -> list[Detection]:
    """Return what is found in a resized and turned view, as places in the picture."""
    view = zoomed(picture, zoom)
    right, bottom = view.shape[1] - 1, view.shape[0] - 1
    back = [(1, 0), (1j, right), (-1, complex(right, bottom)), (-1j, 1j * bottom)][turns]
    found = find(np.rot90(view, turns), lowest_score)
    return [face.mapped(*back).mapped(1 / zoom, PIXEL / zoom - PIXEL) for face in found]


def tiled(picture: Bytes, zoom: float, lowest_score: float, turns: int = 0) -> list[Detection]:
    """Do the same for small faces alone, surest first. Tiles bound the memory."""
    side, step = round(_TILE / zoom), round((_TILE - _TILE_OVERLAP) / zoom)
    starts = (range(0, max(1, length - side + step), step) for length in picture.shape[:2])
    found = [
        face.mapped(1, complex(left, top))
        for top, left in itertools.product(*starts)
        for face in seen(picture[top : top + side, left : left + side], zoom, lowest_score, turns)
        if face.width * zoom < _TILE_OVERLAP / 1.5
    ]
    return sorted(found, key=lambda face: -face.score)


def close_up(
    picture: Bytes, face: Detection, around: Square, side: int, lowest_score: float
) -> Detection | None:
    """Look for a face again, in a square around it that is cut at `side`."""
    return next(close_ups(cut(picture, around, side), face, around, lowest_score))


def close_ups(
    view: Bytes, face: Detection, around: Square, lowest_score: float
) -> Iterator[Detection | None]:
    """Yield that look, given the cut of the square, and then one at each quarter turn."""
    side = len(view)
    for turns in range(4):
        step = around.across * 1j**turns / side
        corner = around.centre - PIXEL + step * PIXEL * (1 - side)
        found = (f.mapped(step, corner) for f in find(np.rot90(view, turns), lowest_score))
        yield next((f for f in found if abs(f.centre - face.centre) < face.width / 2), None)
