"""A face in one frame, and the choice of the frames that are worth a template."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
from PIL import Image

from crossres.frames import ARCFACE, Square, outline
from crossres.numerics.pixels import Array, Bytes, to_pillow
from crossres.recognition.exhibits import Scene
from crossres.recognition.reader import Seen
from crossres.records import Face

FRAMES_A_TRACK = 8

_END = 3  # Looks.
_KEPT_SIDE = 112  # A face of twice this side or more is kept shrunken.
_FULL_SIZE = 48
_SHARPNESS_AT = 16


@attrs.define(eq=False)
class Shot:
    """The pixels around one face. A face that does not change has one shot for all its frames.

    Attributes
    ----------
    face
        Where the face lies in `patch`.
    quality
        How much it promises, from its size, sharpness and pose. Only its order means anything.
    seen, template
        The face as the model takes it, and the judge's template of it, once they are made.
    boxed, spoilt
        Whether the aligner found no landmarks, and whether the shot turned out to be of no use.
    """

    patch: Bytes
    face: Face
    quality: float
    seen: Seen | None = None
    template: Array | None = None
    boxed: bool = False
    spoilt: bool = False

    @classmethod
    def of(cls, picture: Bytes, face: Face, seen: Seen | None = None) -> Self:
        """Copy a face out of its frame."""
        square = ARCFACE.square(face)
        left, top = (
            max(0, int(x) - square.side - 3) for x in (square.centre.real, square.centre.imag)
        )
        right, bottom = (int(x) + square.side + 4 for x in (square.centre.real, square.centre.imag))
        patch, factor = picture[top:bottom, left:right], max(1, square.side // _KEPT_SIDE)
        patch = np.atleast_3d(np.asarray(to_pillow(patch).reduce(factor)))
        moved = face.mapped(1 / factor, -complex(left, top) / factor)
        return cls(patch, moved, quality(patch, moved) * (1e-3 if seen and seen.boxed else 1), seen)


class Glimpse(NamedTuple):
    """One face in one frame.

    `box` is where a player shows it. `frames` counts this frame, and those since the last look if
    that showed the face too. `seconds` and `scene` are those of its look.
    """

    frame: int
    time: float
    box: tuple[int, int, int, int]
    shot: Shot
    frames: int
    seconds: float
    scene: Scene | None = None


def quality(picture: Bytes, face: Face) -> float:
    """Return how much a face promises: it should be large, whole, sure, frontal and sharp."""
    square = ARCFACE.square(face)
    left, top, width, height = outline(square, picture.shape)
    if min(width, height) < 2:
        return 0.0
    inside = width * height / square.side**2
    size = min(square.side, _FULL_SIZE) + square.side / _FULL_SIZE
    sharpness = _sharpness(picture[top : top + height, left : left + width])
    return float(size * inside**3 * face.score**4 * _frontal(face, square) * np.sqrt(sharpness))


def chosen(shots: Sequence[Shot]) -> list[Shot]:
    """Return the best shot of each of some spans of time, and then the best of the rest.

    The spans take half of the places, and let a check see every part of a track. Neighbours are
    much alike, so a brief track has fewer places.
    """
    shots = [shot for shot in shots if not shot.spoilt]
    count = min(FRAMES_A_TRACK, 2 + len(shots) // 3)
    if len(shots) <= count:
        return shots
    qualities = np.array([shot.quality for shot in shots])
    for span in _spans(len(shots), count // 2):
        qualities[span[qualities[span].argmax()]] = np.inf
    return [shots[row] for row in np.sort(np.argsort(-qualities, kind="stable")[:count])]


def _spans(length: int, count: int) -> list[Array]:
    """Divide some places into spans. The ends get short ones, because trackers slip there most."""
    places = np.arange(length)
    if length < 4 * _END or count < 3:
        return np.array_split(places, count)
    return [places[:_END], *np.array_split(places[_END:-_END], count - 2), places[-_END:]]


def _frontal(face: Face, square: Square) -> float:
    """Return 1 for landmarks that lie as an average face's do, and less for a turned head's."""
    if len(face.points) < 5:
        return 1.0
    found = np.array([complex(x + 0.5, y + 0.5) for x, y in face.points])
    misfit = np.abs((found - square.centre) / square.across - getattr(ARCFACE, face.scheme))
    return float(1 / (1 + np.mean(misfit**2) / 0.06**2))


def _sharpness(face: Bytes) -> float:
    """Return the fine detail of a face against its coarse detail, whatever its size and light."""
    side = 2 * _SHARPNESS_AT
    levels = np.asarray(
        to_pillow(face).convert("L").resize((side, side), Image.Resampling.BICUBIC), np.float32
    )
    fine = min(np.abs(np.diff(levels, axis=axis)).mean() for axis in (0, 1))
    return float(fine / (levels.std() + 4))
