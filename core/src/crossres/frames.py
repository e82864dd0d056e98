"""Frames, and cutting a face out of a picture in one of them.

A frame says where each landmark lies in a crop. Every face network expects the frame that it was
trained in. Positions here are complex numbers x + iy, with pixel (0, 0) covering 0..1.
"""

import math
from typing import Any, Self

import attrs
import numpy as np
from PIL import Image

from crossres.numerics.pixels import Bytes, to_bytes, to_images, to_pillow
from crossres.numerics.resize import resize
from crossres.records import Face

_MIDDLE = 0.5 + 0.5j
_BICUBIC = Image.Resampling.BICUBIC
_OVERSAMPLING = 4
_NEARLY_UPRIGHT = 0.87  # The cosine of 30 degrees.
_FINE_UP_TO = 1.4  # A face that shrinks by more than this needs antialiasing.


@attrs.frozen
class Square:
    """A square in a picture. `across` runs along its top edge, so it holds its side and tilt."""

    centre: complex
    across: complex

    @classmethod
    def central(cls, picture: Bytes) -> Self:
        """Return the largest central square of a picture."""
        height, width = picture.shape[:2]
        side = min(height, width)
        return cls(complex((width - side) // 2, (height - side) // 2) + side * _MIDDLE, side)

    @property
    def side(self) -> int:
        """How many of the picture's pixels it spans."""
        return max(1, round(abs(self.across)))

    def mapped(self, factor: complex, shift: complex) -> "Square":
        """Return it where each place z moves to ``factor * z + shift``."""
        return Square(factor * self.centre + shift, factor * self.across)

    def placing(self, side: int) -> tuple[complex, complex]:
        """Return the factor and the shift that lead from its cut at `side` back to the picture."""
        return self.across / side, self.centre - self.across * _MIDDLE

    def snapped(self) -> "Square":
        """Return it upright and on whole pixels if it is nearly upright, which is quick to cut."""
        if self.across.real < _NEARLY_UPRIGHT * abs(self.across):
            return self
        corner = self.centre - self.side * _MIDDLE
        return Square(
            complex(round(corner.real), round(corner.imag)) + self.side * _MIDDLE, self.side
        )

    def as_box(self) -> Face:
        """Return an upright square as a face without landmarks."""
        corner = self.centre - self.across * _MIDDLE
        return Face(box=(corner.real, corner.imag, self.side, self.side))

    def fits(self, picture: Bytes) -> bool:
        """Tell whether it could be a face in this picture."""
        height, width = picture.shape[:2]
        inside = 0 <= self.centre.real <= width and 0 <= self.centre.imag <= height
        return inside and self.side <= 3 * max(height, width)


@attrs.frozen
class Frame:
    """Where the landmarks of a face lie in a square crop.

    Attributes
    ----------
    name
        What messages and tables call it.
    side
        The side in pixels at which sharp pictures are cut, unless the user sets another.
    eyes
        The places of the two eye centres. They are measured from the crop's centre, as fractions of
        its side.
    dlib
        The places of dlib's five landmarks, in the same way.
    arcface
        Those of ArcFace's five landmarks.
    """

    name: str
    side: int
    eyes: tuple[complex, ...]
    dlib: tuple[complex, ...]
    arcface: tuple[complex, ...]

    def square(self, face: Face) -> Square:
        """Return the square that fits a face's landmarks best, or that encloses its box."""
        if face.box and not face.points:
            left, top, width, height = face.box
            side = max(width, height)
            # Whole pixels stay whole, so that a box is cut without interpolation.
            corner = complex(left - (side - width) // 2, top - (side - height) // 2)
            return Square(corner + side * _MIDDLE, side)
        # Sets disagree on whose left "left eye" means; an upright face settles it.
        two = len(face.points) == 2
        template = self.eyes if two else getattr(self, face.scheme)
        points = sorted(face.points) if two else face.points
        found = [complex(x + 0.5, y + 0.5) for x, y in points]
        middle = sum(template) / len(template)
        # The similarity of least squares.
        across = sum((t - middle).conjugate() * f for t, f in zip(template, found, strict=True))
        across /= sum(abs(t - middle) ** 2 for t in template)
        return Square(complex(sum(found) / len(found) - across * middle), complex(across))

    def face(self, square: Square) -> Face:
        """Return the landmarks of an average face whose crop in this frame is `square`."""
        places = (square.centre + square.across * place - _MIDDLE for place in self.arcface)
        return Face(tuple((place.real, place.imag) for place in places), scheme="arcface")

    def face_of(self, crop: Bytes) -> Face:
        """Return the landmarks of an average face that fills a crop in this frame."""
        return self.face(Square.central(crop))

    def with_eyes(self, left: float, right: float, level: float, side: int) -> "Frame":
        """Return this frame, scaled and shifted to put the eyes at these fractions of the side."""
        eyes = complex(left, level) - _MIDDLE, complex(right, level) - _MIDDLE
        scale = (right - left) / abs(self.eyes[1] - self.eyes[0])
        shift = (sum(eyes) - scale * sum(self.eyes)) / 2
        moved = (tuple(scale * p + shift for p in five) for five in (self.dlib, self.arcface))
        return Frame(f"eyes at {left:g}, {right:g}, {level:g}", side, eyes, *moved)


# dlib's mean five-point face (get_face_chip_details), in a chip with padding 0.25.
_DLIB = np.array(
    [0.8596 + 0.2135j, 0.6461 + 0.2290j, 0.1206 + 0.2137j, 0.3341 + 0.2291j, 0.4901 + 0.6278j]
)
_DLIB = (_DLIB - _MIDDLE) / 1.5
# ArcFace's five points, as pixel numbers in a crop of 112.
_ARCFACE = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299])
_ARCFACE = _ARCFACE + 1j * np.array([51.6963, 51.5014, 71.7366, 92.3655, 92.2041])
_ARCFACE = (_ARCFACE + _MIDDLE) / 112 - _MIDDLE
# ArcFace's frame as it lies in dlib's: the mean over FairFace's near-frontal validation faces,
# which are dlib's chips, with landmarks model-labelled by YuNet.
_CENTRE, _ACROSS = -0.167j, 1.075

DLIB = Frame(
    "dlib",
    96,
    eyes=(complex(_DLIB[2:4].mean()), complex(_DLIB[:2].mean())),
    dlib=tuple(_DLIB.tolist()),
    arcface=tuple((_CENTRE + _ACROSS * _ARCFACE).tolist()),
)
"""dlib's face chip with padding 0.25. A method that names no frame gets this one."""

ARCFACE = Frame(
    "arcface",
    112,
    eyes=tuple(_ARCFACE[:2].tolist()),
    dlib=tuple(((_DLIB - _CENTRE) / _ACROSS).tolist()),
    arcface=tuple(_ARCFACE.tolist()),
)
"""The frame of ArcFace, SFace, AdaFace and most networks of today."""

FRAMES = {frame.name: frame for frame in (DLIB, ARCFACE)}


def square_of(place: Face | None, shape: Any, given: Frame | None, frame: Frame) -> Square:
    """Return a face's square in `frame`. `given` is the frame that its box or crop is in."""
    square = frame.square(place) if place else Square.central(np.empty((*shape[:2], 0), np.uint8))
    moved = given and given != frame and not (place and place.points)
    return frame.square(given.face(square)) if given and moved else square


def outline(square: Square, shape: Any) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of a square set upright, inside a picture."""
    left, top = (round(x - square.side / 2) for x in (square.centre.real, square.centre.imag))
    right, bottom = min(shape[1], left + square.side), min(shape[0], top + square.side)
    left, top = max(0, left), max(0, top)
    return left, top, right - left, bottom - top


def scaled_box(
    box: tuple[int, int, int, int], scale: tuple[float, float]
) -> tuple[int, int, int, int]:
    """Return a box in a picture whose x and y are each multiplied by a factor."""
    (left, top, width, height), (across, down) = box, scale
    return round(across * left), round(down * top), round(across * width), round(down * height)


def cut(picture: Bytes, square: Square, side: int, *, roughly: bool = False) -> Bytes:
    """Return `square` as (side, side, channels). Beyond the picture, its edge pixels repeat.

    A large square is cut several times as fast `roughly`, which blurs it a little.
    """
    finest = max(1, side // _OVERSAMPLING) if roughly else side
    image, square = _nearby(picture, square, _reduction(square, finest))
    corner = square.centre - square.across * _MIDDLE
    left, top = round(corner.real), round(corner.imag)
    box = left, top, left + square.side, top + square.side
    whole = corner == complex(left, top) and square.across == square.side
    if whole and min(box) >= 0 and box[2] <= image.width and box[3] <= image.height:
        image = image.crop(box)
    else:
        image, square = reduced(image, square, finest)
        image = _sample(image, square, max(side, square.side))
    return np.atleast_3d(np.asarray(image.resize((side, side), _BICUBIC)))


def cut_finely(picture: Bytes, square: Square, side: int) -> Bytes:
    """Cut a face of about `side` pixels, by Lanczos interpolation.

    `cut` blurs a little each time that it turns or resizes, which a face of a few pixels cannot
    afford.
    """
    if square.side > _FINE_UP_TO * side or (
        square.across == side and square == Square.central(picture)
    ):
        return cut(picture, square, side)
    image, square = around(*_nearby(picture, square), _reach(square))
    image = image.resize((_OVERSAMPLING * image.width,) * 2, Image.Resampling.LANCZOS)
    square = Square(_OVERSAMPLING * square.centre, _OVERSAMPLING * square.across)
    return np.atleast_3d(np.asarray(_sample(image, square, side)))


def cut_small(picture: Bytes, square: Square, size: int, side: int) -> Bytes:
    """Return a real probe at `size`. One that is larger than `side` is first cut at `side`.

    So a large probe comes out as it does in a benchmark, which shrinks its high-resolution crop.
    """
    if (
        square.across != square.side
        and square.side <= min(side, _FINE_UP_TO * size)
        and size < side
    ):
        return cut_finely(picture, square, size)
    face = cut(picture, square, side if size == side else min(square.side, side))
    return face if len(face) == size else to_bytes(resize(to_images(face[None]), (size, size)))[0]


def reduced(image: Image.Image, square: Square, side: int) -> tuple[Image.Image, Square]:
    """Average a huge face down to 4 to 8 times `side`, which bounds time and memory."""
    factor = _reduction(square, side)
    image = image.reduce(factor) if factor > 1 else image
    return image, Square(square.centre / factor, square.across / factor)


def around(image: Image.Image, square: Square, reach: int) -> tuple[Image.Image, Square]:
    """Return the pixels within `reach` of a square's centre, and the square's place among them."""
    left, top = int(square.centre.real) - reach, int(square.centre.imag) - reach
    box = left, top, left + 2 * reach + 1, top + 2 * reach + 1
    moved = Square(square.centre - complex(left, top), square.across)
    if min(box) >= 0 and box[2] <= image.width and box[3] <= image.height:
        return image.crop(box), moved
    span = np.arange(2 * reach + 1)
    region = np.asarray(image).take(top + span, 0, mode="clip").take(left + span, 1, mode="clip")
    return Image.fromarray(region), moved


def _reduction(square: Square, side: int) -> int:
    return max(1, square.side // (_OVERSAMPLING * side))


def _nearby(picture: Bytes, square: Square, step: int = 1) -> tuple[Image.Image, Square]:
    """Return all that a cut can touch, so that a small face in a large picture costs little.

    Its edges lie a whole number of `step` pixels from the picture's corner.
    """
    reach = _reach(square) + 6 * step
    spans = []
    for middle, length in zip(
        (square.centre.imag, square.centre.real), picture.shape, strict=False
    ):
        start = min(max(0, int(middle) - reach), length - 1) // step * step
        spans.append(slice(start, max(start + step, (int(middle) + reach) // step * step)))
    rows, columns = spans
    moved = Square(square.centre - complex(columns.start, rows.start), square.across)
    return to_pillow(picture[rows, columns]), moved


def _reach(square: Square) -> int:
    return math.ceil((abs(square.across.real) + abs(square.across.imag)) / 2) + 3


def _sample(image: Image.Image, square: Square, samples: int) -> Image.Image:
    image, square = around(image, square, _reach(square))
    step, start = square.across / samples, square.centre - square.across * _MIDDLE
    matrix = step.real, -step.imag, start.real, step.imag, step.real, start.imag
    return image.transform((samples, samples), Image.Transform.AFFINE, matrix, _BICUBIC)
