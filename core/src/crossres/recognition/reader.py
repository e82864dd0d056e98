"""From a picture to probes: finding each face, and cutting it as a model takes it."""

from typing import Literal, NamedTuple

import attrs

from crossres.degradation import Degradation
from crossres.errors import InputError
from crossres.faces.detail import as_captured, enlargement
from crossres.faces.limits import MAX_SIDE
from crossres.faces.locating import faces_in, is_small
from crossres.frames import ARCFACE, FRAMES, Frame, Square, cut_small, outline, square_of
from crossres.methods.finders import CheckedAligner
from crossres.numerics.pixels import Array, Bytes, with_channels
from crossres.params import number
from crossres.records import Face

_SMALLEST = 4


@attrs.frozen(kw_only=True)
class Setup:
    """The pictures that a model is built for.

    Attributes
    ----------
    low, high
        The shapes of the probes and of the gallery's crops. `low` is None for probes of any size.
    high_is_set
        False if a matcher gets sharp pictures at the side of its own frame, and not at `high`.
    frame
        The frame that ready crops are in, if the user said.
    degradation
        What the probes are taken to suffer.
    """

    low: tuple[int, int] | None = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    high: tuple[int, int] = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    high_is_set: bool
    channels: Literal[1, 3]
    frame: Literal["dlib", "arcface"] | None
    degradation: Degradation
    seed: int


class Seen(NamedTuple):
    """One face in a picture.

    Attributes
    ----------
    crop
        The face as the model takes it.
    size
        How many of the picture's pixels its frame spans.
    box
        The upright square around it: left, top, width and height.
    boxed
        Whether the aligner found no landmarks, so that the picture or a box was taken for the face.
    face
        Its landmarks in the picture, if only those of an average face.
    """

    crop: Array
    size: int
    box: tuple[int, int, int, int]
    boxed: bool
    face: Face

    @classmethod
    def aligned(cls, crop: Array) -> "Seen":
        """Return a crop that is ready for the model."""
        height, width = crop.shape[:2]
        return cls(
            crop,
            min(height, width),
            (0, 0, width, height),
            False,
            ARCFACE.face(Square(complex(width, height) / 2, max(_SMALLEST, min(height, width)))),
        )


@attrs.frozen
class Reader:
    """Cuts probes for one model, as its gallery was cut."""

    setup: Setup
    frame: Frame
    aligner: CheckedAligner | None

    def faces(self, picture: Bytes, name: object, *, every: bool) -> list[Seen]:
        """Return any faces in a picture, the central one first. With `every`, even the smallest."""
        if (low := self.setup.low) and low[0] != low[1]:
            if picture.shape[:2] != low:
                raise InputError(f"{name}: this model takes only crops of the shape {low}")
            return [Seen.aligned(with_channels(picture, self.setup.channels))]
        places = self._places(picture, name, every=every)
        if not places and not is_small(picture.shape):
            return []
        return [self._by_detail(picture, place, boxed=not places) for place in places or [None]]

    def roughly_at(self, picture: Bytes, square: Square) -> Seen:
        """Return the face that a square holds, more or less, as the aligner finds it there."""
        self.require_square()
        captured, small = as_captured(picture, square)
        face = self.aligner.refine(captured, small) if self.aligner else ARCFACE.face(small)
        seen = self.seen(captured, face or ARCFACE.face(small), boxed=face is None)
        factor = square.across / small.across
        placed = seen.face.mapped(factor, square.centre - factor * small.centre)
        return seen._replace(box=outline(ARCFACE.square(placed), picture.shape), face=placed)

    def require_square(self) -> None:
        """Raise `InputError` if it takes only ready crops, and so cannot cut a face itself."""
        if (low := self.setup.low) and low[0] != low[1]:
            raise InputError(f"this model takes only crops of the shape {low}")

    @property
    def restores(self) -> bool:
        """Whether it takes scenes, in which it undoes what recorders and players have done."""
        return self.aligner is not None

    def seen(self, picture: Bytes, place: Face | None, *, boxed: bool = False) -> Seen:
        """Return the face at a place in a picture, or the one that fills it."""
        square = square_of(place, picture.shape, FRAMES.get(self.setup.frame or ""), self.frame)
        crop = with_channels(self.cut(picture, square), self.setup.channels)
        whole = square_of(place, picture.shape, None, ARCFACE)
        face = (
            place
            if place and len(place.points) == 5
            else ARCFACE.face(Square(whole.centre, whole.across * max(1, _SMALLEST / whole.side)))
        )
        return Seen(crop, square.side, outline(whole, picture.shape), boxed, face)

    def cut(self, picture: Bytes, square: Square) -> Bytes:
        """Cut a square at the model's size of probe, or else at its own."""
        side = min(self.setup.high)
        size = self.setup.low[0] if self.setup.low else min(side, max(_SMALLEST, square.side))
        return cut_small(picture, square, size, side)

    def _by_detail(self, picture: Bytes, place: Face | None, *, boxed: bool) -> Seen:
        """Return a face at the size at which it was captured, if it has been enlarged since."""
        if place and self.restores and enlargement(picture, square := ARCFACE.square(place)):
            small = self.roughly_at(picture, square)
            if not small.boxed:
                return small._replace(face=attrs.evolve(small.face, score=place.score))
        return self.seen(picture, place, boxed=boxed)

    def _places(self, picture: Bytes, name: object, *, every: bool) -> list[Face | None]:
        return [*faces_in(picture, self.aligner, name, every=every)] if self.aligner else [None]
