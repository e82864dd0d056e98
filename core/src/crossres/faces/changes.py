"""Where a video's picture has changed. Most footage shows an empty room, which needs no search."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from crossres.faces.video import Still
from crossres.numerics.pixels import Array

_CELLS = 4  # Along a block's side. A cell is one pixel of a glance.
_GLANCE = 480  # The longer side of a glance, at most.
_LEAST_CHANGE, _MOST_CHANGE, _NOISE = 5, 14, 4
"""A cell has changed if it differs by some grey levels, and by a multiple of the noise."""
_MARGIN = 2  # Blocks.
_MOST_OF_THE_FRAME, _MOST_REGIONS = 0.6, 12
_REFRESH_SECONDS = 10.0


class Region(NamedTuple):
    """Part of a frame, as fractions of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def pixels(self, width: int, height: int) -> tuple[slice, slice]:
        """Return its rows and its columns in a picture of this size."""
        return (
            slice(round(self.top * height), round(self.bottom * height)),
            slice(round(self.left * width), round(self.right * width)),
        )


WHOLE = Region(0, 0, 1, 1)


@attrs.define
class Changes:
    """Compares each part of a frame with how it looked when it was last searched.

    So a slow change adds up until it is noticed. Every ten seconds the whole frame counts as
    changed, which finds someone who stands still and was missed.
    """

    _searched: Array = attrs.Factory(lambda: np.empty((0, 0)))
    _last: Array = attrs.Factory(lambda: np.empty((0, 0)))
    _refreshed: float = -math.inf

    def regions(self, time: float, still: Still) -> list[Region]:
        """Return the parts of the next frame that are to be searched. No two overlap."""
        block = _CELLS * max(2, max(still.size) / _GLANCE)
        columns, rows = (max(1, round(length / block)) for length in still.size)
        glance = still.glance(_CELLS * columns, _CELLS * rows).astype(np.int16)
        last, self._last = self._last, glance.copy()
        if glance.shape == last.shape and time < self._refreshed + _REFRESH_SECONDS:
            # Against an older frame, a change of the light would pass for noise, and hide people.
            noise = np.median(np.abs(glance[::4, ::4] - last[::4, ::4]))
            least = min(_LEAST_CHANGE + _NOISE * noise, _MOST_CHANGE)
            boxes = _boxes(_changed_blocks(np.abs(glance - self._searched) > least))
            area = sum((r.stop - r.start) * (c.stop - c.start) for r, c in boxes)
            if area < _MOST_OF_THE_FRAME * rows * columns and len(boxes) <= _MOST_REGIONS:
                regions = [
                    Region(c.start / columns, r.start / rows, c.stop / columns, r.stop / rows)
                    for r, c in boxes
                ]
                for part in (region.pixels(*glance.shape[::-1]) for region in regions):
                    self._searched[part] = glance[part]
                return regions
        self._searched, self._refreshed = glance, time
        return [WHOLE]


def _changed_blocks(cells: Array) -> Array:
    by_rows = cells.reshape(-1, _CELLS, cells.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.asarray(by_rows.reshape(len(by_rows), -1, _CELLS).sum(axis=2) >= 2)


def _boxes(changed: Array) -> list[tuple[slice, slice]]:
    """Return the rows and columns of boxes that hold the changed blocks, with a margin."""
    if not changed.any():
        return []
    from scipy import ndimage

    covered = ndimage.maximum_filter(changed, 2 * _MARGIN + 1)
    while True:
        boxes: list[tuple[slice, slice]] = ndimage.find_objects(ndimage.label(covered)[0])
        if all(covered[box].all() for box in boxes):
            return boxes
        for box in boxes:
            covered[box] = True
