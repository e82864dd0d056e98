"""From picture files to probes: finding each face, and cutting it as a model takes it."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from crossres.data.decoding import opened
from crossres.data.folder import scan
from crossres.data.locating import faces_in, is_small
from crossres.data.pictures import content_of, decoded, reduction_of
from crossres.errors import ConfigError, InputError
from crossres.frames import ARCFACE, FRAMES, Frame, Square, cut_small, square_of
from crossres.methods.aligner import CheckedAligner
from crossres.numerics.pixels import Bytes, with_channels
from crossres.records import Face
from crossres.saved.header import Header

SYNTHETIC = "crossres:synthetic"
"""The PNG text key that marks a synthesized face. Its value is the method."""

_SMALLEST = 4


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
        Whether the aligner found no landmarks, so that the whole picture was taken for the face.
    """

    crop: Bytes
    size: int
    box: tuple[int, int, int, int]
    boxed: bool


@attrs.frozen
class Reader:
    """Cuts probes for one model, as its gallery was cut."""

    header: Header
    frame: Frame
    aligner: CheckedAligner | None

    def faces(self, picture: Bytes, name: object, *, every: bool) -> list[Seen]:
        """Return any faces in a picture, the central one first. With `every`, even the smallest."""
        if self.header.low and self.header.low[0] != self.header.low[1]:
            raise ConfigError(
                f"this model takes {self.header.low} probes; files need a square size"
            )
        places = self._places(picture, name, every=every)
        if not places and not is_small(picture.shape):
            return []
        return [self._seen(picture, place, boxed=not places) for place in places or [None]]

    def _places(self, picture: Bytes, name: object, *, every: bool) -> list[Face | None]:
        return [*faces_in(picture, self.aligner, name, every=every)] if self.aligner else [None]

    def _cut(self, picture: Bytes, square: Square) -> Bytes:
        side = min(self.header.high)
        size = self.header.low[0] if self.header.low else min(side, max(_SMALLEST, square.side))
        return cut_small(picture, square, size, side)

    def _seen(self, picture: Bytes, place: Face | None, *, boxed: bool) -> Seen:
        square = square_of(place, picture.shape, FRAMES.get(self.header.frame or ""), self.frame)
        outline = square_of(place, picture.shape, None, ARCFACE)
        height, width = picture.shape[:2]
        left, top = (
            round(x - outline.side / 2) for x in (outline.centre.real, outline.centre.imag)
        )
        right, bottom = min(width, left + outline.side), min(height, top + outline.side)
        box = max(0, left), max(0, top), right - max(0, left), bottom - max(0, top)
        crop = with_channels(self._cut(picture, square), self.header.channels)
        return Seen(crop, square.side, box, boxed)


def read_evidence(path: Path) -> tuple[Bytes, int]:
    """Return a picture and its `reduction_of`, unless crossres synthesized it."""
    content = content_of(str(path))
    picture = decoded(content, path)
    if method := opened(io.BytesIO(bytes(content))).info.get(SYNTHETIC):
        raise InputError(
            f"{path}: it was synthesized by {method!r}, so it is a guess and not evidence; "
            "give the probe that it was made from"
        )
    return picture, reduction_of(content)


def picture_files(paths: Iterable[str | Path], errors: list[InputError]) -> Iterator[Path]:
    """Yield each file, and the pictures at any depth in each folder."""
    for path in map(Path, paths):
        names = scan(path)[0] if path.is_dir() else [""]
        if not names:
            errors.append(InputError(f"{path}: it holds no pictures"))
        yield from (path / name for name in names)
