"""A face or a track that is ready to be searched for, and the file that it came from."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from crossres.contract import Templates
from crossres.numerics.pixels import Array, Bytes, to_pillow
from crossres.recognition.footage.tracks import Place
from crossres.recognition.reader import Seen

_SHOWN_SIDE = 160


class Probe(NamedTuple):
    """A face or a track that has been found, or else the `problem` with a file.

    Attributes
    ----------
    frames, templates
        The frames that stand for it, and their templates once they are made.
    frame_count
        How many frames showed the face.
    others
        A template of each other person in the same footage.
    path, time, assumed_rate, files
        As in `crossres.Sighting`.
    """

    source: Path | int
    face: int
    frames: Sequence[Seen] = ()
    box: tuple[int, ...] = ()
    shown: Sequence[bytes] = ()
    problem: str = ""
    templates: Templates | None = None
    frame_count: int = 1
    others: Array | None = None
    path: Sequence[Place] = ()
    time: float | None = None
    assumed_rate: float | None = None
    files: Sequence[Path] = ()


class File(NamedTuple):
    """A path, with the file's content where the path may not be readable."""

    path: Path
    content: bytes | None = None


def as_shown(picture: Bytes, box: tuple[int, int, int, int]) -> bytes:
    """Return a PNG of a face's own pixels, with a margin. Nothing is turned or guessed."""
    left, top, width, height = box
    margin = width // 6
    rows = slice(max(0, top - margin), top + height + margin)
    image = to_pillow(picture[rows, max(0, left - margin) : left + width + margin])
    image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE), Image.Resampling.LANCZOS)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
