"""The answers of a search, as lines or as CSV. Each is written as soon as it is found."""

import csv
import io
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import click

from crossres.cli.terminal import note, shown
from crossres.faces.video import clock
from crossres.storage.text import spreadsheet_text
from crossres.watchlist import wording
from crossres.watchlist.model import Model
from crossres.watchlist.sightings import Sighting

_FIRST = ("probe", "decision", "subject", "score", "face", "x", "y", "width", "height")
_RANKED = ("rank", "candidate")
_LAST = ("threshold", "reason", "log10_lr", "start", "end", "frames", "time")


@attrs.define(kw_only=True)
class Answers:
    """Prints sightings, and keeps the little that the closing summary needs.

    Attributes
    ----------
    ranked
        Whether the candidates are listed.
    in_words
        Whether each line is followed by what its score means.
    answered, errors
        The files that gave an answer, and the problem with each that has one.
    """

    model: Model
    as_csv: bool
    ranked: bool
    in_words: bool
    answered: set[Path | int] = attrs.Factory(set)
    errors: dict[Path | int, str] = attrs.Factory(dict)
    _notes: dict[str, None] = attrs.Factory(dict)
    _times: defaultdict[str, defaultdict[str, list[tuple[float, float]]]] = attrs.Factory(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    _unnamed: int = 0
    _searches: int = 0
    _weighed: bool = False

    def begin(self) -> None:
        """Print the header of a CSV."""
        if self.as_csv:
            if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
            self._write([self._columns])

    def add(self, found: Sighting) -> None:
        """Print one sighting."""
        if not found.face:
            self.errors[found.probe] = found.reason
            return
        if self.as_csv:
            self._write([[row[column] for column in self._columns] for row in self._rows(found)])
        else:
            print("\n".join(self._lines(found)), flush=True)
        self.answered.add(found.probe)
        self._searches += 1
        self._weighed |= found.log10_lr is not None
        if found.reason and self.as_csv:
            self._notes[f"Undecided where {found.reason}."] = None
        if rate := found.assumed_rate:
            assumed = (
                f"holds no times, so they are assumed from a rate of {rate:g} frames a second."
            )
            self._notes[f"{shown(found.probe)} {assumed}"] = None
        if found.start is not None and found.end is not None:
            if found.subject:
                self._times[found.subject][shown(found.probe)].append((found.start, found.end))
            else:
                self._unnamed += 1

    def end(self, empty: Sequence[Path]) -> None:
        """Print the files with nobody in them, who appeared when, and the notes."""
        for line in (*(f"{shown(path)}: no faces" for path in empty), *self._summary()):
            click.echo(line, err=self.as_csv)
        for sentence in self._notes:
            note(sentence)
        if self._searches and (calibration := self.model.calibration).holds:
            note(wording.false_matches(self._searches, calibration.fpir))
        if self._weighed:
            note(f"{wording.among(self.model.searcher.gallery.count)} {wording.LIMITS}")
        if self.ranked and not self.as_csv:
            note("A candidate is a lead, not an identification.")

    @property
    def _columns(self) -> list[str]:
        return [*_FIRST, *(_RANKED if self.ranked else ()), *_LAST]

    def _write(self, rows: Sequence[Sequence[object]]) -> None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
        sys.stdout.flush()

    def _rows(self, found: Sighting) -> Iterator[dict[str, object]]:
        """Only a face's first row can be a match. Each row's score is that of its candidate."""
        row = {column: getattr(found, column, None) for column in self._columns}
        row |= {"probe": _text(found.probe), "subject": _text(found.subject)}
        if not (self.ranked and found.candidates):
            yield row
            return
        for rank, candidate in enumerate(found.candidates, 1):
            own = {key: getattr(candidate, key) for key in ("score", "threshold", "log10_lr")}
            yield row | own | {"rank": rank, "candidate": _text(candidate.subject)}
            later = "undecided" if found.decision == "undecided" else "no-match"
            row |= {"decision": later, "subject": ""}

    def _lines(self, found: Sighting) -> Iterator[str]:
        who = f" {shown(found.subject)}" if found.subject else ""
        score = "" if found.score is None else f"score {found.score:.4g}{_ratio(found.log10_lr)}"
        about = "; ".join(filter(None, [score, _place(found), found.reason]))
        yield f"{shown(found.probe)}: {found.decision}{who} ({about})"
        for rank, candidate in enumerate(found.candidates if self.ranked else (), 1):
            name = shown(candidate.subject) or "(a distractor)"
            yield f"  {rank}. {name} {candidate.score:.4g}{_ratio(candidate.log10_lr)}"
        if self.in_words and found.log10_lr is not None:
            yield f"  {shown(wording.support(found.candidates[0]))}"

    def _summary(self) -> Iterator[str]:
        """Yield the times of each person who matched, by video."""
        if self._times:
            yield "\nWho appeared when. Each match is a lead to check, never proof."
        for subject in sorted(self._times):
            yield shown(subject)
            for video, spans in self._times[subject].items():
                yield f"  {video}: {', '.join(_span(*span) for span in sorted(spans))}"
        if self._unnamed:
            tracks = "track" if self._unnamed == 1 else "tracks"
            yield f"{self._unnamed} {'other ' if self._times else ''}{tracks} matched nobody."


def _place(found: Sighting) -> str:
    """Say where a face is, and when."""
    at = f"{found.size} px at x {found.x}, y {found.y}"
    if found.start is not None and found.end is not None:
        best = f"best at {clock(found.time or 0)}, {at}"
        return f"track {found.face}, {_span(found.start, found.end)}; {best}"
    if found.files:
        names = " to ".join(dict.fromkeys(shown(found.files[end].name) for end in (0, -1)))
        return f"track {found.face}, {found.frames} of the frames, {names}"
    return f"face {found.face}, {at}"


def _ratio(log10_lr: float | None) -> str:
    return "" if log10_lr is None else f", likelihood ratio {wording.ratio(log10_lr)}"


def _span(start: float, end: float) -> str:
    return f"{clock(start)} to {clock(end)}"


def _text(value: object) -> str:
    return spreadsheet_text(shown(value or ""))
