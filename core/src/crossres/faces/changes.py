"""Where a video's picture has changed. Most footage shows an empty room, which needs no search."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from crossres.faces.video import Still
from crossres.numerics.pixels import Array

_CELLS = 4  # Along a block's side. A cell is one pixel of a glance.
_GLANCE = 480  # The longer side of a glance, at most.
_LEAST_CHANGE, _NOISE = 5, 3
"""A cell has changed if it differs by some grey levels, and by a multiple of its own noise."""
_MOST_NOISE, _NOISE_LOOKS = 5, 100
_MARGIN = 2  # Blocks.
_MOST_OF_THE_FRAME, _MOST_REGIONS = 0.6, 12
_REFRESH_SECONDS = 10.0
_PIXELS_A_SECOND, _PIXELS_A_REGION = 1_500_000, 60_000
"""The budget for full searches, and what each region costs besides its own pixels."""
_SAVED_SECONDS, _LONGEST_WAIT = 0.5, 1.5


class Region(NamedTuple):
    """Part of a frame, as fractions of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        """Its share of the frame."""
        return (self.right - self.left) * (self.bottom - self.top)

    def pixels(self, width: int, height: int) -> tuple[slice, slice]:
        """Return its rows and its columns in a picture of this size."""
        return (
            slice(round(self.top * height), round(self.bottom * height)),
            slice(round(self.left * width), round(self.right * width)),
        )


WHOLE = Region(0, 0, 1, 1)


class Change(NamedTuple):
    """Where a frame has `moved` since the last one, and where it is `due` for a full search."""

    moved: list[Region]
    due: list[Region]


@attrs.define
class Changes:
    """Compares each part of a frame with how it looked when it last changed.

    So a slow change adds up until it is noticed. What has changed is due for a search as soon as a
    budget of pixels allows, which bounds the cost of rain, leaves and crowds. Every ten seconds all
    of the frame is due, which finds someone who stands still and was missed.
    """

    _reference: Array = attrs.Factory(lambda: np.empty((0, 0)))
    _last: Array = attrs.Factory(lambda: np.empty((0, 0)))
    _owed: Array = attrs.Factory(lambda: np.empty((0, 0), bool))
    _noise: Array = attrs.Factory(lambda: np.empty((0, 0)))
    _looks: int = 0
    _refreshed: float = -math.inf
    _paid_until: float = -math.inf

    def next(self, time: float, still: Still, *, thrifty: bool = True) -> Change:
        """Take in the next frame. Unless it is `thrifty`, all that has moved is due at once."""
        block = _CELLS * max(2, max(still.size) / _GLANCE)
        columns, rows = (max(1, round(length / block)) for length in still.size)
        glance = still.glance(_CELLS * columns, _CELLS * rows).astype(np.int16)
        if glance.shape != self._last.shape:
            self._reference, self._owed = glance.copy(), np.zeros((rows, columns), bool)
            self._noise, self._looks = np.zeros(glance.shape, np.float32), _NOISE_LOOKS // 10
            self._paid_until, changed = time, ~self._owed
        else:
            least = _LEAST_CHANGE + _NOISE * self._noise
            changed = _changed_blocks(np.abs(glance - self._reference) > least)
            # Edges and leaves flicker more than walls do. A passer-by must not count for much.
            flicker = np.minimum(np.abs(glance - self._last), _MOST_NOISE)
            self._looks = min(self._looks + 1, _NOISE_LOOKS)
            self._noise += (flicker - self._noise) / self._looks
        self._last, moved = glance, _regions(changed)
        for part in (region.pixels(*glance.shape[::-1]) for region in moved):
            self._reference[part] = glance[part]
        self._owed |= changed | (time >= self._refreshed + _REFRESH_SECONDS)
        if thrifty and time < self._paid_until:
            return Change(moved, [])

        due, self._owed = _regions(self._owed), np.zeros_like(changed)
        self._refreshed = time if due == [WHOLE] else self._refreshed
        pixels = sum(region.area * math.prod(still.size) + _PIXELS_A_REGION for region in due)
        self._paid_until = max(self._paid_until, time - _SAVED_SECONDS) + pixels / _PIXELS_A_SECOND
        self._paid_until = min(self._paid_until, time + _LONGEST_WAIT)
        return Change(moved, due)


def _changed_blocks(cells: Array) -> Array:
    by_rows = cells.reshape(-1, _CELLS, cells.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.asarray(by_rows.reshape(len(by_rows), -1, _CELLS).sum(axis=2) >= 2)


def _regions(changed: Array) -> list[Region]:
    """Return boxes that hold some blocks with a margin, and that do not overlap."""
    if not changed.any():
        return []
    rows, columns = changed.shape
    regions = [
        Region(across.start / columns, down.start / rows, across.stop / columns, down.stop / rows)
        for down, across in _boxes(changed, slice(0, rows), slice(0, columns))
    ]
    whole = sum(region.area for region in regions) > _MOST_OF_THE_FRAME
    return [WHOLE] if whole or len(regions) > _MOST_REGIONS else regions


def _boxes(changed: Array, rows: slice, columns: slice) -> list[tuple[slice, slice]]:
    """Cut a box along every wide band of unchanged rows or columns, and its parts again."""
    part = changed[rows, columns]
    downs, acrosses = _runs(part.max(axis=1), rows), _runs(part.max(axis=0), columns)
    if len(downs) == len(acrosses) == 1:
        return [(downs[0], acrosses[0])]
    return [box for down in downs for across in acrosses for box in _boxes(changed, down, across)]


def _runs(changed: Array, within: slice) -> list[slice]:
    """Return the stretches of changed rows or columns, each with its margin."""
    places = within.start + np.flatnonzero(changed)
    runs = np.split(places, 1 + np.flatnonzero(np.diff(places) > 2 * _MARGIN + 1))
    return [
        slice(
            max(within.start, int(run[0]) - _MARGIN), min(within.stop, int(run[-1]) + 1 + _MARGIN)
        )
        for run in runs
        if len(run)
    ]
