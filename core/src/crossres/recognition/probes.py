"""A face or a track that is ready to be searched for, and the file that it came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crossres.contract import Templates
from crossres.numerics.pixels import Array
from crossres.recognition.exhibits import Exhibit
from crossres.recognition.footage.tracks import Place
from crossres.recognition.reader import Seen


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
    exhibit: Exhibit | None = None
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
