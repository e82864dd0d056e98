"""A face that the user has marked with a box, and following it where no detector can."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crossres.errors import ConfigError, InputError
from crossres.frames import ARCFACE, Square, cut
from crossres.methods.finders import CheckedAligner
from crossres.numerics.pixels import Array, Bytes, normalised
from crossres.recognition.footage.looks import Look

_PATTERN, _SEARCHED = 12, 3
"""A face is remembered at this side, and sought in a square so many times as large."""
_ALIKE, _SAME = 0.6, 0.8  # Correlations that suffice with landmarks, and without.
_LOST_AFTER = 1.0  # Seconds.


@attrs.frozen
class Mark:
    """A box around a face, as a viewer shows the picture. In a video it is at `time`."""

    left: float
    top: float
    width: float
    height: float
    time: float = 0.0

    @classmethod
    def of(cls, given: str | Sequence[float]) -> Self:
        """Read ``X,Y,W,H`` or ``X,Y,W,H@TIME``, or four or five numbers."""
        try:
            if isinstance(given, str):
                box, at, time = given.partition("@")
                numbers = [float(part) for part in re.split(r"[,;\s]+", box.strip("()[] "))]
                clock = enumerate(reversed(time.split(":") if at else ["0"]))
                numbers.append(sum(60**place * float(part) for place, part in clock))
            else:
                numbers = [*map(float, given), *[0.0] * (len(given) == 4)]
            mark = cls(*numbers) if len(numbers) == 5 and all(map(math.isfinite, numbers)) else None
        except (TypeError, ValueError):
            mark = None
        if not mark or min(mark.width, mark.height) < 4 or mark.time < 0:
            raise ConfigError(
                f"box is {given!r}; give the left, top, width and height of a face of at least 4 "
                "pixels, as in 120,45,16,18. In a video, add the time, as in 120,45,16,18@1:02.5"
            )
        return mark

    def square(self, picture: Bytes, scale: tuple[float, float]) -> Square:
        """Return its square in a picture. `scale` turns that picture's x and y into a viewer's."""
        (across, down), (height, width) = scale, picture.shape[:2]
        centre = complex((self.left + self.width / 2) / across, (self.top + self.height / 2) / down)
        square = Square(centre, max(4, self.width / across, self.height / down))
        if not square.fits(picture):
            raise InputError(
                f"the box {self.left:g},{self.top:g},{self.width:g},{self.height:g} lies outside "
                f"its {across * width:.0f} x {down * height:.0f} pixels"
            )
        return square


def followed(mark: Mark, looks: Iterable[Look], aligner: CheckedAligner | None) -> Iterator[Look]:
    """Yield looks with the marked face alone, from the first one until that face is lost."""
    square, pattern, seen_at = None, np.empty(0), mark.time
    for look in looks:
        if square is None:
            square, alike = mark.square(look.picture, look.scale), 1.0
            moved = square
        else:
            moved, alike = _most_alike(look.picture, square, pattern)
        face = aligner.refine(look.picture, moved) if aligner and alike > _ALIKE else None
        if face or alike > _SAME:
            found = ARCFACE.square(face) if face else moved
            # An aligner's size is noisy, and would drift if it were taken whole at each look.
            square = Square(found.centre, math.sqrt(abs(found.across) * abs(square.across)))
            pattern, seen_at = _grey(look.picture, square, _PATTERN), look.time
            yield look._replace(faces=[ARCFACE.face(square)], seen=())
        elif look.time > seen_at + _LOST_AFTER:
            return


def _most_alike(picture: Bytes, square: Square, pattern: Array) -> tuple[Square, float]:
    """Return the square nearby that correlates best with a face's last look, and how well."""
    area = _grey(picture, Square(square.centre, _SEARCHED * square.across), _SEARCHED * _PATTERN)
    windows = sliding_window_view(area, pattern.shape)
    alike = normalised(windows.reshape(-1, *pattern.shape)) @ normalised(pattern[None])[0]
    down, across = np.array(divmod(int(alike.argmax()), len(windows))) - len(windows) // 2
    centre = square.centre + square.across * complex(across, down) / _PATTERN
    inside = Square(centre, square.across).fits(picture)
    return Square(centre, square.across), float(alike.max()) if inside else 0.0


def _grey(picture: Bytes, square: Square, side: int) -> Array:
    return np.asarray(cut(picture, square, side).mean(axis=2), np.float32)
