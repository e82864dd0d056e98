"""The square that a face's coordinates define, and cutting it out without aliasing."""

import math

import attrs
import numpy as np
from PIL import Image

from crossres.numerics.pixels import Bytes, to_pillow
from crossres.records import Face

_PADDING = 0.25
# dlib's mean five-point face (get_face_chip_details), as x + iy in the unit square.
_MEAN_FACE = np.array(
    [0.8596 + 0.2135j, 0.6461 + 0.2290j, 0.1206 + 0.2137j, 0.3341 + 0.2291j, 0.4901 + 0.6278j]
)
_LANDMARKS = (_MEAN_FACE - (0.5 + 0.5j)) / (1 + 2 * _PADDING)
_EYES = np.array([_LANDMARKS[2:4].mean(), _LANDMARKS[:2].mean()])
_BICUBIC = Image.Resampling.BICUBIC


@attrs.frozen
class Square:
    """A square in a picture, as x + iy with pixel (0, 0) covering 0..1.

    `across` runs along its top edge, so it holds both the side and the tilt.
    """

    centre: complex
    across: complex

    @property
    def side(self) -> int:
        """How many of the picture's pixels it spans."""
        return max(1, round(abs(self.across)))


def square_of(face: Face) -> Square:
    """Return dlib's chip with padding 0.25 for points, or the square that encloses a box."""
    if face.box and not face.points:
        left, top, width, height = face.box
        side = max(width, height)
        # Whole pixels stay whole, so that a box is cut without interpolation.
        corner = complex(left - (side - width) // 2, top - (side - height) // 2)
        return Square(corner + side * (0.5 + 0.5j), side)
    # Sets disagree on whose left "left eye" means; an upright face settles it.
    points, template = (
        (sorted(face.points), _EYES) if len(face.points) == 2 else (face.points, _LANDMARKS)
    )
    found = np.array([complex(x + 0.5, y + 0.5) for x, y in points])
    centred = template - template.mean()
    across = np.vdot(centred, found) / np.vdot(centred, centred)  # Least-squares similarity.
    return Square(complex(found.mean() - across * template.mean()), complex(across))


def central_face(picture: Bytes) -> Face:
    """Return the largest central square of a picture that is a crop already."""
    height, width = picture.shape[:2]
    side = min(height, width)
    return Face(box=((width - side) // 2, (height - side) // 2, side, side))


def fits(square: Square, picture: Bytes) -> bool:
    """Tell whether `square` could be a face in this picture."""
    height, width = picture.shape[:2]
    inside = 0 <= square.centre.real <= width and 0 <= square.centre.imag <= height
    return inside and square.side <= 3 * max(height, width)


def cut(picture: Bytes, square: Square, side: int) -> Bytes:
    """Return `square` as (side, side, channels). Beyond the picture, its edge pixels repeat."""
    image = to_pillow(picture)
    corner = square.centre - square.across * (0.5 + 0.5j)
    left, top = round(corner.real), round(corner.imag)
    box = left, top, left + square.side, top + square.side
    whole = corner == complex(left, top) and square.across == square.side
    if whole and min(box) >= 0 and box[2] <= image.width and box[3] <= image.height:
        image = image.crop(box)
    else:
        image = _straighten(image, square, side)
    return np.atleast_3d(np.asarray(image.resize((side, side), _BICUBIC)))


def _straighten(image: Image.Image, square: Square, side: int) -> Image.Image:
    """Sample `square` at no less than `side`, and never more coarsely than the pixels it reads."""
    # A huge face is first averaged down to 4-8 times `side`, which bounds time and memory.
    factor = max(1, square.side // (4 * side))
    if factor > 1:
        image = image.reduce(factor)
    centre, across = square.centre / factor, square.across / factor
    reach = math.ceil((abs(across.real) + abs(across.imag)) / 2) + 3
    left, top = int(centre.real) - reach, int(centre.imag) - reach
    span = np.arange(2 * reach + 1)
    region = np.asarray(image).take(top + span, 0, mode="clip").take(left + span, 1, mode="clip")
    samples = max(side, round(abs(across)))
    step, start = across / samples, centre - across * (0.5 + 0.5j) - complex(left, top)
    matrix = step.real, -step.imag, start.real, step.imag, step.real, start.imag
    return Image.fromarray(region).transform(
        (samples, samples), Image.Transform.AFFINE, matrix, _BICUBIC
    )
