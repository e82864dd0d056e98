"""Searching for the faces in picture files. One bad file stops no other."""

import io
import statistics
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np
from PIL import Image

from crossres.contract import Templates
from crossres.errors import InputError
from crossres.numerics.batching import batches, core_count, in_threads
from crossres.numerics.pixels import Bytes, to_pillow
from crossres.saved.model import Candidate, Decision, Frames, Model, joined
from crossres.saved.reading import Seen, picture_files, read_evidence

_PROBES_AT_ONCE = 256
_SHOWN_SIDE, _SHOWN_FRAMES = 160, 4


class Sighting(NamedTuple):
    """One face, or one track, and what a search found for it.

    Attributes
    ----------
    probe, face
        The file, or the track's folder, and the number of the face in it, from 1.
    box
        Left, top, width and height in the picture. A track has none.
    size
        The side of the face in pixels; for a track, the median.
    decision, subject, score
        As in `Answer`.
    candidates
        The closest people, first to last. A candidate is a lead, and not a match.
    reason
        Why the decision is ``undecided``, if it is.
    frames
        The face as it was captured, as PNG files, if they were asked for.
    """

    probe: Path
    face: int
    box: tuple[int, int, int, int] | None
    size: int
    decision: Decision
    subject: str | None
    score: float | None
    candidates: list[Candidate]
    reason: str
    frames: list[bytes]


@attrs.frozen
class Unanswered:
    """The files of a search that gave no sighting.

    Attributes
    ----------
    errors
        Why each of those that could not be used was refused.
    empty
        The sound pictures, or tracks, in which no face was found.
    """

    errors: list[InputError] = attrs.Factory(list)
    empty: list[Path] = attrs.Factory(list)


class _Probe(NamedTuple):
    path: Path
    face: int
    frames: list[Seen]
    shown: list[bytes]


def identify_files(
    model: Model,
    paths: Iterable[str | Path],
    unanswered: Unanswered,
    *,
    top: int,
    tracks: bool,
    pictures: bool = False,
) -> Iterator[Sighting]:
    """Yield what is found for each face in turn, and add the other files to `unanswered`."""
    _ = model.calibration
    files = list(picture_files(paths, unanswered.errors))
    if tracks:
        order = {
            folder: place for place, folder in enumerate(dict.fromkeys(f.parent for f in files))
        }
        files.sort(key=lambda file: order[file.parent])
    groups = (
        [list(group) for _, group in groupby(files, lambda f: f.parent)]
        if tracks
        else [[f] for f in files]
    )

    def prepared(block: slice) -> tuple[list[_Probe], Templates, Unanswered]:
        failed = Unanswered()
        probes = [
            p
            for group in groups[block]
            for p in _read(model, group, failed, tracks=tracks, pictures=pictures)
        ]
        return (
            probes,
            model.templates([seen.crop for probe in probes for seen in probe.frames]),
            failed,
        )

    waiting: list[tuple[list[_Probe], Templates]] = []
    blocks = list(batches(len(groups), int(np.clip(len(groups) // (4 * core_count()), 1, 16))))
    for block, (probes, templates, failed) in zip(
        blocks, in_threads(prepared, blocks, min(core_count(), len(blocks))), strict=True
    ):
        unanswered.errors.extend(failed.errors)
        unanswered.empty.extend(failed.empty)
        waiting.append((probes, templates))
        if block is blocks[-1] or sum(len(part) for part, _ in waiting) >= _PROBES_AT_ONCE:
            yield from _search(
                model,
                [p for part, _ in waiting for p in part],
                joined([t for _, t in waiting]),
                top,
                tracks=tracks,
            )
            waiting.clear()


def _read(
    model: Model, files: Sequence[Path], unanswered: Unanswered, *, tracks: bool, pictures: bool
) -> list[_Probe]:
    found, read = [], False
    for path in files:
        try:
            picture, reduction = read_evidence(path)
            faces = model.reader.faces(picture, path, every=True)
        except InputError as error:
            unanswered.errors.append(error)
            continue
        read = True
        for number, seen in enumerate(faces[: 1 if tracks else None], 1):
            shown = [_as_captured(picture, seen)] if pictures else []
            left, top, width, height = (reduction * length for length in seen.box)
            found.append(
                _Probe(path, number, [seen._replace(box=(left, top, width, height))], shown)
            )
    if read and not found:
        unanswered.empty.append(files[0].parent if tracks else files[0])
    if tracks and found:
        shown = [png for probe in found[:_SHOWN_FRAMES] for png in probe.shown]
        return [_Probe(files[0].parent, 1, [probe.frames[0] for probe in found], shown)]
    return found


def _search(
    model: Model, probes: Sequence[_Probe], templates: Templates, top: int, *, tracks: bool
) -> Iterator[Sighting]:
    frames = [seen for probe in probes for seen in probe.frames]
    owners = np.repeat(np.arange(len(probes)), [len(probe.frames) for probe in probes]).astype(int)
    sizes = np.array([s.size for s in frames], int)
    boxed = np.array([s.boxed for s in frames], bool)
    searches = model.decide(Frames(templates, owners, sizes, boxed), top)
    for probe, (answer, candidates, reason) in zip(probes, searches, strict=True):
        box = None if tracks else probe.frames[0].box
        size = round(statistics.median(seen.size for seen in probe.frames))
        yield Sighting(probe.path, probe.face, box, size, *answer, candidates, reason, probe.shown)


def _as_captured(picture: Bytes, seen: Seen) -> bytes:
    """Return a face's own pixels, with a margin. Nothing is turned, enlarged or guessed."""
    left, top, width, height = seen.box
    margin = width // 6
    image = to_pillow(
        picture[
            max(0, top - margin) : top + height + margin,
            max(0, left - margin) : left + width + margin,
        ]
    )
    image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE), Image.Resampling.LANCZOS)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
