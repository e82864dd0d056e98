"""Aligners as the core calls them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.errors import ContractError, CrossresError, explain
from crossres.frames import DLIB, Frame, Square, cut_finely
from crossres.methods.checked import Method
from crossres.numerics.pixels import Bytes
from crossres.records import Face


@attrs.frozen
class CheckedAligner(Method):
    """A `crossres.records.Aligner`."""

    kind = "aligner"
    required = ("detect",)

    def detect(self, picture: Bytes) -> list[Face]:
        """Return the faces in a picture, the one nearest its centre first."""
        return self._nearest_first(self._faces("detect", picture.copy()), picture)

    def detect_all(self, picture: Bytes) -> list[Face]:
        """Return the faces in a whole scene, however small, in the same order."""
        step = "detect_all" if "detect_all" in self.can.calls else "detect"
        return self._nearest_first(self._faces(step, picture.copy()), picture)

    def locate(self, crops: Sequence[Bytes]) -> list[Face | None]:
        """Return the landmarks of the face that fills each small crop, or None."""
        if "locate" not in self.can.calls:
            return [next(iter(self.detect(crop)), None) for crop in crops]
        faces = self._faces("locate", [crop.copy() for crop in crops], type(None))
        if len(faces) != len(crops):
            raise self._blame("locate", f"{len(faces)} answers for {len(crops)} crops")
        pairs = zip(faces, crops, strict=True)
        return [face if face and DLIB.square(face).fits(crop) else None for face, crop in pairs]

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

    def _faces(self, step: str, argument: object, *also: type) -> list[Any]:
        try:
            faces = list(self._call(step, argument))
        except CrossresError:
            raise
        except Exception as error:
            raise ContractError(f"aligner {self.full_name} failed: {explain(error)}") from error
        if not all(isinstance(face, (Face, *also)) for face in faces):
            raise self._blame(step, "something that is not a crossres.records.Face")
        return faces

    def _nearest_first(self, faces: list[Face], picture: Bytes) -> list[Face]:
        centre = complex(picture.shape[1], picture.shape[0]) / 2
        faces = [face for face in faces if DLIB.square(face).fits(picture)]
        return sorted(faces, key=lambda face: abs(DLIB.square(face).centre - centre))
