"""Aligners, detectors and trackers as the core calls them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.errors import ContractError, CrossresError, explain
from crossres.frames import ARCFACE, DLIB, Frame, Square, cut, cut_finely
from crossres.methods.method import Method
from crossres.methods.protection import read_only
from crossres.numerics.pixels import Bytes
from crossres.records import Face, Follower

_TINY, _LOOSE_CROP = 48, 1.15
"""A face of up to this side is given to ``locate``, in a crop so many times as large."""
_CLOSE_UP = 160  # The side at which a larger one goes to ``detect``, filling half of it.


@attrs.frozen
class _Finder(Method):
    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except CrossresError:
            raise
        except Exception as error:
            raise ContractError(f"{self.kind} {self.full_name} failed: {explain(error)}") from error

    def _faces(self, step: str, argument: object, *also: type) -> list[Any]:
        with self._blamed():
            faces = list(self._call(step, argument))
        if not all(isinstance(face, (Face, *also)) for face in faces):
            raise self._blame(step, "something that is not a crossres.records.Face")
        return faces

    def _in_picture(self, step: str, picture: Bytes) -> list[Face]:
        """Return the faces that a step finds, the one nearest the picture's centre first."""
        centre = complex(picture.shape[1], picture.shape[0]) / 2
        faces = [f for f in self._faces(step, picture.copy()) if DLIB.square(f).fits(picture)]
        return sorted(faces, key=lambda face: abs(DLIB.square(face).centre - centre))


@attrs.frozen
class CheckedAligner(_Finder):
    """A `crossres.records.Aligner`."""

    kind = "aligner"
    required = ("detect",)

    def detect(self, picture: Bytes) -> list[Face]:
        """Return the faces in a picture, the one nearest its centre first."""
        return self._in_picture("detect", picture)

    def detect_all(self, picture: Bytes) -> list[Face]:
        """Return the faces in a whole scene, however small, in the same order."""
        return self._in_picture(
            "detect_all" if "detect_all" in self.can.calls else "detect", picture
        )

    def locate(self, crops: Sequence[Bytes]) -> list[Face | None]:
        """Return the landmarks of the face that fills each small crop, or None."""
        if "locate" not in self.can.calls:
            return [next(iter(self.detect(crop)), None) for crop in crops]
        faces = self._faces("locate", [crop.copy() for crop in crops], type(None))
        if len(faces) != len(crops):
            raise self._blame("locate", f"{len(faces)} answers for {len(crops)} crops")
        pairs = zip(faces, crops, strict=True)
        return [face if face and DLIB.square(face).fits(crop) else None for face, crop in pairs]

    def refine(self, picture: Bytes, square: Square) -> Face | None:
        """Return the landmarks of the face that roughly fills a square of a picture, or None."""
        small = square.side <= _TINY and "locate" in self.can.calls
        around = Square(square.centre, (_LOOSE_CROP if small else 2) * square.across).snapped()
        side = around.side if small else _CLOSE_UP
        crop = cut(picture, around, side)
        for face in filter(None, self.locate([crop]) if small else self.detect(crop)):
            found = ARCFACE.square(face).mapped(*around.placing(side))
            if abs(found.centre - square.centre) < square.side / 2 < 2 * found.side - 6:
                return face.mapped(*around.placing(side))
        return None

    def align(
        self, crops: Sequence[Bytes], frame: Frame, side: int
    ) -> tuple[Bytes, NDArray[np.bool_]]:
        """Implement `crossres.contract.CropAligner`."""
        faces = self.locate(crops)
        aligned = [
            cut_finely(crop, frame.square(face) if face else Square.central(crop), side)
            for crop, face in zip(crops, faces, strict=True)
        ]
        return np.stack(aligned), np.array([face is None for face in faces])


@attrs.frozen
class CheckedDetector(_Finder):
    """A `crossres.records.Detector`."""

    kind = "detector"
    required = ("find",)

    def find(self, picture: Bytes) -> list[Face]:
        """Return the faces in a picture. Each has five landmarks, if only an average face's."""
        return [
            face
            if len(face.points) == 5
            else attrs.evolve(ARCFACE.face(ARCFACE.square(face)), score=face.score)
            for face in self._in_picture("find", picture)
            if ARCFACE.square(face).side >= 4
        ]


@attrs.frozen
class CheckedTracker(_Finder):
    """A `crossres.records.Tracker`."""

    kind = "tracker"
    required = ("start",)

    def start(self) -> Follower:
        """Return a follower for one video, whose answers are checked."""
        with self._blamed():
            follower = self._call("start")

        def follow(time: float, picture: Bytes, faces: Sequence[Face]) -> list[int | None]:
            with self._blamed():
                numbers = list(follower(time, read_only(picture), tuple(faces)))
            given = [number for number in numbers if number is not None]
            if len(numbers) != len(faces) or not all(isinstance(n, Integral) for n in given):
                raise self._blame("start", f"a follower that gave {numbers} for {len(faces)} faces")
            if len(set(given)) < len(given):
                raise self._blame("start", "a follower that gave two faces of a frame one number")
            return numbers

        return follow
