"""Finding the face in a picture that comes without coordinates."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from crossres.data.crop import fits, square_of
from crossres.errors import ContractError, CrossresError, Unavailable, explain
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.structure import unstructure
from crossres.numerics.pixels import Bytes, picture_id
from crossres.records import Aligner, Face
from crossres.storage.cache import Cache
from crossres.storage.digest import digest, file_digest

TINY = 64
"""A picture with no side above this is taken as a crop: no detector is reliable on it."""


def is_tiny(picture: Bytes) -> bool:
    """Tell whether a picture is too small to search for a face."""
    return bool(max(picture.shape[:2]) <= TINY)


class Detector:
    """An aligner that starts on first use, and whose answers are cached by picture content."""

    def __init__(self, make_aligner: Callable[[], Aligner]) -> None:
        self._make_aligner = make_aligner

    def start(self, name: object) -> None:
        """Make sure that the aligner can run, since picture `name` needs it."""
        try:
            _ = self._key
        except CrossresError as error:
            raise Unavailable(
                f"{name} has no landmarks, and the detector cannot run: {error}\n"
                "Either fix that, or do without a detector: set align = false (--no-align) if the "
                "pictures are crops already, or give eye coordinates in a manifest."
            ) from error

    def faces(self, picture: Bytes, name: object) -> list[Face]:
        """Return the faces in a picture, the one nearest its centre first."""
        self.start(name)
        cache, key = Cache(), digest(self._key, picture_id(picture))
        if (stored := cache.get(key)) is None:
            # One array a face: four numbers are a box, and (k, 2) are points.
            found = [face.points or face.box for face in self._detect(picture, name)]
            stored = {str(index): np.array(face, float) for index, face in enumerate(found)}
            cache.put(key, stored)
        faces = [
            Face(tuple(map(tuple, rows.tolist())))
            if rows.ndim == 2
            else Face(box=(*rows.tolist(),))
            for rows in stored.values()
        ]
        centre = complex(picture.shape[1], picture.shape[0]) / 2
        faces = [face for face in faces if fits(square_of(face), picture)]
        return sorted(faces, key=lambda face: abs(square_of(face).centre - centre))

    @cached_property
    def _aligner(self) -> Aligner:
        return self._make_aligner()

    @cached_property
    def _key(self) -> str:
        cls = type(self._aligner)
        try:
            files = list(getattr(self._aligner, "prepare", list)() or ())
            contents = [file_digest(Path(file)) for file in files]
            contents.append(Fingerprints().package(cls.__module__.partition(".")[0]))
        except Exception as error:
            raise Unavailable(explain(error)) from error
        return digest("faces", cls.__qualname__, unstructure(self._aligner), contents)

    def _detect(self, picture: Bytes, name: object) -> list[Face]:
        try:
            faces = list(self._aligner.detect(picture.copy()))
        except Exception as error:
            raise ContractError(
                f"aligner {self._aligner!r} failed on {name}: {explain(error)}"
            ) from error
        if not all(isinstance(face, Face) for face in faces):
            raise ContractError(f"aligner {self._aligner!r} must return crossres.records.Face")
        return faces
