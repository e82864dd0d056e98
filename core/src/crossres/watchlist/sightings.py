"""Searching for the faces in files, in pictures or in crops. One bad file stops no other."""

import io
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
from PIL import Image

from crossres.contract import Templates
from crossres.errors import InputError
from crossres.faces.decoding import opened
from crossres.faces.folder import scan
from crossres.faces.pictures import as_picture, content_of, decoded, reduction_of
from crossres.numerics.batching import batches, core_count, in_threads
from crossres.numerics.pixels import Array, Bytes, to_pillow
from crossres.recognition.reader import Seen
from crossres.recognition.recognizer import joined_templates
from crossres.recognition.searcher import Candidate, Decision, Searcher

SYNTHETIC = "crossres:synthetic"
"""The PNG text key that marks a synthesized face. Its value is the method."""

_PROBES_AT_ONCE = 256
_SHOWN_SIDE, _SHOWN_FRAMES = 160, 4

Item = TypeVar("Item")


@attrs.frozen(kw_only=True)
class Sighting:
    """One face or one track, and what a search found for it. A match is a lead, never proof.

    Attributes
    ----------
    probe
        The file or the track's folder; or the place of a picture or a crop in its list, from 0.
    face
        The number of the face in its picture, from 1. It is 0 for a file that cannot be used.
    decision
        ``match``, ``no-match``, or ``undecided`` where the model cannot show that a match would
        hold its false-positive rate.
    subject
        Who matched. It is None unless the decision is ``match``.
    score, threshold
        The best score in the gallery, and the score that a match with that person needs. The score
        is None if the probe is flat or failed to enrol.
    reason
        Why the decision is ``undecided``, if it is.
    x, y, width, height
        The box around the face, which `box` gives as one tuple. A track has none.
    size
        The side of the face in pixels; for a track, the median.
    frames
        How many frames showed the face.
    candidates
        The closest people, first to last.
    """

    probe: Path | int
    face: int
    decision: Decision
    subject: str | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    x: int | None = None
    y: int | None = None
    width: int | None = None
    height: int | None = None
    size: int = 0
    frames: int = 0
    candidates: list[Candidate] = attrs.Factory(list)
    shown: Sequence[bytes] = attrs.field(default=(), repr=False, eq=False)

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """Left, top, width and height in the picture."""
        if self.x is None or self.y is None or self.width is None or self.height is None:
            return None
        return self.x, self.y, self.width, self.height


class _Probe(NamedTuple):
    """A face or a track that has been found, or else the `problem` with a file."""

    source: Path | int
    face: int
    frames: Sequence[Seen] = ()
    box: tuple[int, ...] = ()
    shown: Sequence[bytes] = ()
    problem: str = ""


@attrs.frozen
class Lookout:
    """Finds faces, and has a searcher decide on each.

    Attributes
    ----------
    top
        How many candidates each sighting lists.
    shows
        Whether a sighting holds its face as it was captured, as PNG files in ``shown``.
    empty
        Gathers the sound pictures, or tracks, in which no face was found.
    """

    searcher: Searcher
    top: int
    shows: bool = False
    empty: list[Path] = attrs.Factory(list)

    def in_files(self, paths: Iterable[str | Path], *, tracks: bool) -> Iterator[Sighting]:
        """Search files, and folders at any depth. With `tracks`, a folder shows one face."""
        groups: dict[object, list[Path]] = {}
        for place, file in enumerate(picture_files(paths)):
            groups.setdefault(file.parent if tracks else place, []).append(file)
        read = self._in_track if tracks else self._in_file
        return self._search(list(groups.values()), read)

    def in_pictures(self, pictures: Sequence[Any]) -> Iterator[Sighting]:
        """Search arrays or Pillow images."""

        def read(place: int) -> list[_Probe]:
            name = f"pictures[{place}]"
            _refuse_synthetic(getattr(pictures[place], "info", {}), name)
            picture = decoded(as_picture(pictures[place], name), name)
            return self._in_picture(picture, place, name)

        return self._search(range(len(pictures)), read)

    def in_crops(self, crops: Sequence[Array]) -> Iterator[Sighting]:
        """Search crops that are as the model takes them."""

        def read(place: int) -> list[_Probe]:
            seen = Seen.aligned(crops[place])
            return [_Probe(place, 1, [seen], seen.box)]

        return self._search(range(len(crops)), read)

    def _in_picture(
        self, picture: Bytes, source: Path | int, name: object, reduction: int = 1
    ) -> list[_Probe]:
        probes = []
        for number, seen in enumerate(self.searcher.reader.faces(picture, name, every=True), 1):
            shown = [_as_captured(picture, seen)] if self.shows else []
            box = tuple(reduction * length for length in seen.box)
            probes.append(_Probe(source, number, [seen], box, shown))
        return probes

    def _read(self, path: Path) -> list[_Probe]:
        try:
            if path.is_dir():
                scan(path)  # It raises if the folder cannot be listed.
                raise InputError(f"{path}: it holds no pictures")
            content = content_of(str(path))
            picture = decoded(content, path)
            _refuse_synthetic(opened(io.BytesIO(bytes(content))).info, path)
            return self._in_picture(picture, path, path, reduction_of(content))
        except InputError as error:
            return [_Probe(path, 0, problem=str(error))]

    def _in_file(self, files: list[Path]) -> list[_Probe]:
        if not (probes := self._read(files[0])):
            self.empty.append(files[0])
        return probes

    def _in_track(self, files: list[Path]) -> list[_Probe]:
        central = [probe for file in files for probe in self._read(file)[:1]]
        bad, found = [p for p in central if p.problem], [p for p in central if not p.problem]
        if not found:
            self.empty.extend([files[0].parent] if len(bad) < len(files) else [])
            return bad
        frames = [probe.frames[0] for probe in found]
        shown = [png for probe in found[:_SHOWN_FRAMES] for png in probe.shown]
        return [*bad, _Probe(files[0].parent, 1, frames, shown=shown)]

    def _search(
        self, items: Sequence[Item], read: Callable[[Item], list[_Probe]]
    ) -> Iterator[Sighting]:
        """Make templates on every core, and search the gallery for many of them at once."""

        def prepared(block: slice) -> tuple[list[_Probe], Templates]:
            probes = [probe for item in items[block] for probe in read(item)]
            return probes, self.searcher.templates([probe.frames for probe in probes])

        blocks = list(batches(len(items), int(np.clip(len(items) // (4 * core_count()), 1, 16))))
        waiting: list[_Probe] = []
        templates: list[Templates] = []
        for probes, made in in_threads(prepared, blocks, min(core_count(), len(blocks))):
            waiting += probes
            templates.append(made)
            if len(waiting) >= _PROBES_AT_ONCE:
                yield from self._decide(waiting, templates)
                waiting, templates = [], []
        yield from self._decide(waiting, templates) if waiting else ()

    def _decide(self, probes: list[_Probe], templates: list[Templates]) -> Iterator[Sighting]:
        tracks = [probe.frames for probe in probes]
        verdicts = self.searcher.decide(tracks, joined_templates(templates), self.top)
        for probe, (decision, reason, candidates) in zip(probes, verdicts, strict=True):
            if probe.problem:
                yield Sighting(
                    probe=probe.source, face=0, decision="undecided", reason=probe.problem
                )
                continue
            best = candidates[0] if candidates else None
            x, y, width, height = probe.box or (None,) * 4
            yield Sighting(
                probe=probe.source,
                face=probe.face,
                decision=decision,
                subject=best.subject if best and decision == "match" else None,
                score=best.score if best else None,
                threshold=best.threshold if best else None,
                reason=reason,
                x=x,
                y=y,
                width=width,
                height=height,
                size=round(statistics.median(seen.size for seen in probe.frames)),
                frames=len(probe.frames),
                candidates=candidates,
                shown=probe.shown,
            )


def picture_files(paths: Iterable[str | Path]) -> Iterator[Path]:
    """Yield each file, and the pictures at any depth in each folder, or else the folder itself."""
    for path in map(Path, paths):
        names: list[str] = []
        with suppress(InputError):
            names = scan(path)[0] if path.is_dir() else []
        yield from [path / name for name in names] or [path]


def _refuse_synthetic(marks: Any, name: object) -> None:
    if method := marks.get(SYNTHETIC):
        raise InputError(
            f"{name}: it was synthesized by {method!r}, so it is a guess and not evidence; "
            "give the probe that it was made from"
        )


def _as_captured(picture: Bytes, seen: Seen) -> bytes:
    """Return a face's own pixels, with a margin. Nothing is turned, enlarged or guessed."""
    left, top, width, height = seen.box
    margin = width // 6
    rows = slice(max(0, top - margin), top + height + margin)
    image = to_pillow(picture[rows, max(0, left - margin) : left + width + margin])
    image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE), Image.Resampling.LANCZOS)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
