"""A video with a table of labelled boxes, as a set of faces."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import attrs

from crossres.errors import InputError
from crossres.faces.limits import MAX_PACKED_BYTES, SMALL
from crossres.faces.manifest import FRAME, read_manifest
from crossres.faces.names import refuse
from crossres.faces.recorders import deinterlaced
from crossres.faces.spec import DataSpec
from crossres.faces.video import Video
from crossres.frames import ARCFACE, Square, cut
from crossres.numerics.pixels import Bytes
from crossres.records import Entry, Face

_SMALL_MARGIN, _LARGE_MARGIN = 1.15, 1.6
"""A box is cut so many times as large for the aligner: as a loose crop, or else as a photograph."""

_LONGEST_GAP = 100  # Frames. Without a column of tracks, a longer gap starts a new one.


def read_labelled_video(spec: DataSpec) -> tuple[list[Entry], dict[str, Bytes], list[str]]:
    """Return a face for each box that has a subject, the pixels around each by name, and notes."""
    video, table = Path(spec.source), spec.boxes_file
    listed, notes = read_manifest(table, spec.encoding, video=video.name)
    problems = [
        f"{entry.subject!r} in frame {entry.columns.get(FRAME)!r}"
        for entry in listed
        if not (entry.face and entry.columns.get(FRAME, "").isdecimal())
    ]
    refuse(f"{table} has rows without a box, or without a frame's number from 0", problems)
    by_frame: defaultdict[int, list[Entry]] = defaultdict(list)
    for entry in _in_tracks(listed):
        by_frame[int(entry.columns[FRAME])].append(entry)

    entries, pictures, held, last = [], dict[str, Bytes](), 0, max(by_frame)
    for number, (_, still) in enumerate(itertools.islice(Video(video), last + 1)):
        if number not in by_frame:
            continue
        picture = deinterlaced(still.picture)
        scale = picture.shape[1] / spec.boxes_width if spec.boxes_width else 1
        for place, entry in enumerate(by_frame.pop(number), 1):
            assert entry.face
            name = f"{video.name}/{number}-{place}"
            if not ARCFACE.square(entry.face).mapped(scale, 0).fits(picture):
                raise InputError(
                    f"{table}: the box of {entry.subject!r} in frame {number} lies outside its "
                    f"{picture.shape[1]} x {len(picture)} pixels. If the boxes were drawn at "
                    "another size, set boxes_width"
                )
            pictures[name], face = _around(picture, entry.face.scaled(scale), spec.align)
            entries.append(attrs.evolve(entry, name=name, face=face))
            if (held := held + pictures[name].nbytes) > MAX_PACKED_BYTES:
                raise InputError(
                    f"{table}: its boxes hold over {MAX_PACKED_BYTES:,} bytes; use fewer"
                )
    if by_frame:
        raise InputError(f"{table} names the frame {min(by_frame)}, and {video} ends before it")
    return entries, pictures, notes


def _in_tracks(entries: Sequence[Entry]) -> list[Entry]:
    """Give each box that has no track that of its person's passage."""
    tracked, passages = [], dict[str, tuple[int, int]]()
    for entry in sorted(entries, key=lambda entry: int(entry.columns[FRAME])):
        frame = int(entry.columns[FRAME])
        first, last = passages.get(entry.subject, (frame, frame))
        passages[entry.subject] = frame if frame > last + _LONGEST_GAP else first, frame
        tracked.append(
            attrs.evolve(entry, track=entry.track or f"from {passages[entry.subject][0]}")
        )
    return tracked


def _around(picture: Bytes, face: Face, align: bool) -> tuple[Bytes, Face | None]:
    """Return the pixels around a face as they are, and its landmarks there if it has any."""
    square = ARCFACE.square(face)
    small = _SMALL_MARGIN * square.side <= SMALL and not face.points
    side = round(square.side * (1 if not align else _SMALL_MARGIN if small else _LARGE_MARGIN))
    around = Square(square.centre, side).snapped()
    return cut(picture, around, side), face.mapped(
        1, -around.placing(side)[1]
    ) if face.points and align else None
