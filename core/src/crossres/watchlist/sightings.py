"""`Sighting`: the answer for one face or one track."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Self

import attrs

from crossres.recognition.exhibits import Exhibit
from crossres.recognition.footage.tracks import Place
from crossres.recognition.probes import Probe
from crossres.recognition.searcher import Candidate, Decision, Verdict


@attrs.frozen(kw_only=True)
class Sighting:
    """One face or one track, and what a search found for it. A match is a lead, never proof.

    Attributes
    ----------
    probe
        The file or the track's folder; or the place of a picture or a crop in its list, from 0.
    face
        The number of the face in its picture, or of the track in its video or folder, from 1. It is
        0 for a file that cannot be used, or that is damaged.
    decision
        ``match``, ``no-match``, or ``undecided`` for a tie, for a probe that cannot be used, and
        where the model cannot show that a match would hold its false-positive rate.
    subject
        Who matched. It is None unless the decision is ``match``.
    score
        The best score in the gallery. It is None if the probe is flat or failed to enrol.
    threshold
        The score that a match with that person needs.
    reason
        Why the decision is ``undecided``, if it is.
    log10_lr
        The likelihood ratio of the first of the `candidates`, as a power of ten.
    x
        The left edge of the box around the face. In a video the box is in the frame at `time`, as a
        player shows it. A track in a folder has none.
    y
        The box's top edge.
    width
        The box's width.
    height
        The box's height.
    size
        The side of the face in pixels, as it was captured. For a track, it is the median of the
        frames that made the answer.
    frames
        How many frames showed the face.
    start
        For a video's track: the seconds of its first frame.
    end
        Those of its last frame.
    time
        Those of its best frame.
    assumed_rate
        The frames a second that those times rest on, if the file holds no times of its own.
    candidates
        The closest people, first to last.
    path
        For a video's track: the ``frame``, ``time`` and ``box`` of the face, about ten times a
        second. Those of a track of many minutes are thinned out.
    files
        For a track in a folder: the pictures that show it.
    """

    probe: Path | int
    face: int
    decision: Decision
    subject: str | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str = ""
    log10_lr: float | None = None
    x: int | None = None
    y: int | None = None
    width: int | None = None
    height: int | None = None
    size: int = 0
    frames: int = 0
    start: float | None = None
    end: float | None = None
    time: float | None = None
    assumed_rate: float | None = None
    candidates: list[Candidate] = attrs.Factory(list)
    path: Sequence[Place] = attrs.field(default=(), repr=False)
    files: Sequence[Path] = attrs.field(default=(), repr=False)
    exhibit: Exhibit | None = attrs.field(default=None, repr=False, eq=False)

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """Left, top, width and height in the picture."""
        if self.x is None or self.y is None or self.width is None or self.height is None:
            return None
        return self.x, self.y, self.width, self.height

    @classmethod
    def of(cls, probe: Probe, verdict: Verdict) -> Self:
        """Put together what was found, and what was decided on it."""
        if probe.problem:
            return cls(probe=probe.source, face=0, decision="undecided", reason=probe.problem)
        best = verdict.candidates[0] if verdict.candidates else None
        x, y, width, height = probe.box or (None,) * 4
        if (exhibit := probe.exhibit) and any(verdict.used):
            exhibit = exhibit._replace(frames=list(compress(exhibit.frames, verdict.used)))
        return cls(
            probe=probe.source,
            face=probe.face,
            decision=verdict.decision,
            subject=best.subject if best and verdict.decision == "match" else None,
            score=best.score if best else None,
            threshold=best.threshold if best else None,
            reason=verdict.reason,
            log10_lr=best.log10_lr if best else None,
            x=x,
            y=y,
            width=width,
            height=height,
            size=verdict.size,
            frames=probe.frame_count,
            start=round(probe.path[0].time, 3) if probe.path else None,
            end=round(probe.path[-1].time, 3) if probe.path else None,
            time=None if probe.time is None else round(probe.time, 3),
            assumed_rate=probe.assumed_rate,
            candidates=verdict.candidates,
            path=probe.path,
            files=probe.files,
            exhibit=exhibit,
        )
