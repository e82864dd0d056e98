"""Undoing what recorders do to a picture: pixels that are not square, and interlacing."""

import math
import re
from typing import Self

import attrs
import numpy as np
from PIL import ExifTags, Image

from crossres.errors import ConfigError
from crossres.numerics.pixels import Array, Bytes, to_pillow

_SCREENS = (16 / 9, 4 / 3, 9 / 16, 3 / 4)
_MOST_STRETCH = 4.0
_NEARLY_SQUARE = 0.05

_RECORDED_SHAPES = {
    **dict.fromkeys([(640, 720), (944, 1080), (960, 1080), (960, 1088)], 16 / 9),
    **dict.fromkeys([(1152, 1296), (1280, 1440), (1344, 1520), (1920, 2160)], 16 / 9),
    **dict.fromkeys([(1024, 1536), (1280, 1944), (1296, 1944), (352, 480), (352, 576)], 4 / 3),
    **{(width, height): 4 / 3 for width in (640, 704, 720, 960) for height in (240, 288)},
}
"""The sizes at which recorders keep half of the columns or rows, with each scene's true shape."""

_MOST_INTERLACED_ROWS = 1088
_BLOCK = 16


@attrs.frozen
class Aspect:
    """The true shape of a picture, as a user gives it: that of the screen, or that of one pixel."""

    ratio: float

    @classmethod
    def of(cls, given: str | float) -> Self:
        """Read ``16:9``, ``2``, ``1/2`` or ``0,5``, or raise `ConfigError`."""
        try:
            width, height, *rest = (*re.split("[:/x]", str(given).lower().replace(",", ".")), "1")
            ratio = math.nan if len(rest) > 1 else float(width) / float(height)
        except (ValueError, ZeroDivisionError):
            ratio = math.nan
        if not 1 / _MOST_STRETCH <= ratio <= _MOST_STRETCH:
            raise ConfigError(
                f"aspect is {given!r}; give the screen's shape, such as 16:9 or 4:3, or how many "
                f"times as wide as high a pixel is, from {1 / _MOST_STRETCH} to {_MOST_STRETCH:g}"
            )
        return cls(ratio)

    def pixel_shape(self, width: int, height: int) -> float:
        """Return how many times as wide as high the pixels of a picture of this size are."""
        of_screen = any(math.isclose(self.ratio, screen, rel_tol=0.005) for screen in _SCREENS)
        return _limited(self.ratio * height / width) if of_screen else self.ratio


def tagged_pixel_shape(image: Image.Image) -> float:
    """Return the shape of a pixel that a file states, as the picture stands upright."""
    tags = image.info
    # With no unit, JFIF gives a pixel's width and height. Every other pair is of densities.
    if tags.get("jfif_unit") == 0:
        width, height = tags["jfif_density"]
    elif "aspect" in tags:  # FFmpeg fills in PNG's densities as it does JFIF's.
        width, height = tags["aspect"]
    else:
        height, width = tags.get("dpi") or tags.get("resolution") or (1, 1)
    shape = float(width) / float(height) if width > 0 and height > 0 else 1.0
    sideways = shape != 1 and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
    return 1 / shape if sideways else shape


def likely_pixel_shapes(width: int, height: int, tagged: float = 1.0) -> list[float]:
    """Return the shapes that a picture's pixels may have, square last. Its faces have to decide.

    Programs disagree on which way round a tag is meant, and many recorders write none.
    """
    shapes = [tagged, 1 / tagged] if 1 / _MOST_STRETCH <= tagged <= _MOST_STRETCH else []
    if screen := _RECORDED_SHAPES.get((width, height)):
        shapes += [screen * height / width] * (abs(tagged - 1) <= _NEARLY_SQUARE)
    return [*(shape for shape in shapes if abs(shape - 1) > _NEARLY_SQUARE), 1.0]


def stretched_size(width: int, height: int, pixel_shape: float) -> tuple[int, int]:
    """Return the size at which a picture's pixels are square. No side shrinks."""
    shape = _limited(pixel_shape)
    return round(width * max(1, shape)), round(height * max(1, 1 / shape))


def restored(picture: Bytes, pixel_shape: float = 1.0) -> Bytes:
    """Return a picture without the combs of interlacing, and with square pixels."""
    picture = deinterlaced(picture)
    height, width = picture.shape[:2]
    if (size := stretched_size(width, height, pixel_shape)) == (width, height):
        return picture
    return np.atleast_3d(np.asarray(to_pillow(picture).resize(size, Image.Resampling.BICUBIC)))


def deinterlaced(picture: Bytes) -> Bytes:
    """Where something moved between the even rows and the odd ones, keep the even ones alone.

    In any other picture, a row is more like its neighbours than like the rows beyond them.
    """
    if not 2 * _BLOCK < len(picture) <= _MOST_INTERLACED_ROWS or picture.shape[1] < _BLOCK:
        return picture
    # Columns are added in pairs, or the chequered dither of a GIF would look like combs.
    green = picture[:, : picture.shape[1] // 2 * 2, picture.shape[2] // 2]
    levels = green[:, ::2].astype(np.int16) + green[:, 1::2]
    next_row, next_but_one = (np.abs(levels[2:] - levels[2 - n : -n]) for n in (1, 2))
    combed = _block_means(next_row) > 1.4 * _block_means(next_but_one) + 3
    if combed.sum() < 2:
        return picture
    # The middle of a moving face can be too smooth to show combs.
    rows, columns = combed.shape
    padded = np.pad(combed, 2)
    near = np.any([padded[y : y + rows + 2, x : x + columns + 2] for y, x in np.ndindex(3, 3)], 0)
    near = near[1:, 1:].repeat(_BLOCK // 2, axis=0).repeat(_BLOCK, axis=1)
    mended = picture.copy()
    odd, above, below = mended[1:-1:2], picture[:-2:2], picture[2::2]
    place = np.nonzero(near[: len(odd), : odd.shape[1]])
    odd[place] = (above[place].astype(np.uint16) + below[place] + 1) // 2
    return mended


def _block_means(values: Array) -> Array:
    """Average blocks of an array that has one column for every two of its picture."""
    rows, columns = len(values) // _BLOCK, values.shape[1] // (_BLOCK // 2)
    by_rows = (
        values[: rows * _BLOCK, : columns * _BLOCK // 2].reshape(rows, _BLOCK, -1).sum(1, np.int16)
    )
    return np.asarray(by_rows.reshape(rows, columns, -1).sum(axis=2) / (_BLOCK * _BLOCK // 2))


def _limited(shape: float) -> float:
    return min(max(shape, 1 / _MOST_STRETCH), _MOST_STRETCH)
