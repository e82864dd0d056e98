"""Tracks of one person each: a tracker's pieces, split and joined by what their faces say.

A tracker goes by where faces are, and can slip from one person to another. So each piece is split
where its faces disagree. Pieces are then joined if their faces plainly agree, or if they do not
disagree and one starts where the other stopped.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from crossres.frames import ARCFACE, outline, scaled_box
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Array
from crossres.recognition.footage.glimpses import FRAMES_A_TRACK, Glimpse, Shot
from crossres.recognition.footage.judge import ONE_PERSON, TWO_PEOPLE, Judge
from crossres.recognition.footage.looks import Look
from crossres.records import Face, Follower

LONGEST_GAP = 3.0
"""A face that is gone for more seconds than this starts a new track when it is back."""

_PIECE_LOOKS = 50  # A longer piece is cut, which bounds its memory and has it checked as it goes.
_GONE_AFTER = 1.0  # Seconds.
_NEEDED, _RISES, _ANYWHERE = -0.5, np.array([2.2, 1.4, 0.1]), 1.8
"""The agreement that joins two paths that meet, its rise with each kind of misfit, and its most."""
_MOST_OVERLAP = 1.0  # Seconds.
_END_PLACES, _STEADINESS = 8, 0.03
_FLICKER, _REMEMBERED = 0.25, 16  # Seconds, and the ended tracks that a flicker is held against.
_MOST_PLACES = 4096
_LOOKS_AHEAD = 48


class Place(NamedTuple):
    """Where a face is in one frame of a video: its number from 0, its time, and the box."""

    frame: int
    time: float
    box: tuple[int, int, int, int]


@attrs.define(eq=False)
class Track:
    """One person's passage.

    Attributes
    ----------
    path
        Its places, from the first to the last. Those of a long track are thinned out.
    frames, seconds
        How many of the video's frames showed the face, and how long its looks stand for.
    best
        The glimpses that stand for it, the best first.
    latest
        The last glimpses that have templates.
    number
        The tracker's number for its last piece, if that was cut and goes on.
    """

    path: list[Place]
    frames: int
    seconds: float
    best: list[Glimpse]
    latest: list[Glimpse]
    number: int | None = None

    @classmethod
    def of(cls, glimpses: Sequence[Glimpse]) -> Self:
        """Return the track of some glimpses."""
        made = list(
            {g.shot: g for g in reversed(glimpses) if g.shot.template is not None}.values()
        )[::-1]
        frames = 1 + sum(glimpse.frames for glimpse in glimpses[1:])
        path, seconds = [Place(*g[:3]) for g in glimpses], sum(g.seconds for g in glimpses)
        return cls(path, frames, seconds, _best(made), made[-FRAMES_A_TRACK:])

    @property
    def start(self) -> float:
        """The time of its first frame."""
        return self.path[0].time

    @property
    def end(self) -> float:
        """The time of its last frame."""
        return self.path[-1].time

    @property
    def shots(self) -> list[Shot]:
        """The shots of `best`."""
        return _shots(self.best)

    def extend(self, later: "Track") -> None:
        """Go on with another track."""
        self.path = sorted([*self.path, *later.path])
        if len(self.path) > _MOST_PLACES:
            self.path = [*self.path[:-1:2], self.path[-1]]
        self.frames += later.frames
        self.seconds += later.seconds
        self.best = _best([*self.best, *later.best])
        if self.end == later.end:
            self.latest, self.number = later.latest or self.latest, later.number


class _Piece(NamedTuple):
    """What a tracker followed. It `goes_on` if it was cut only for its length.

    A face that was not followed is a piece without a `number`.
    """

    number: int | None
    glimpses: list[Glimpse]
    goes_on: bool


class Moment(NamedTuple):
    """How far a search has come.

    Attributes
    ----------
    ended
        The tracks that nothing can extend any more.
    others
        The tracks that may still go on.
    """

    time: float
    ended: list[Track]
    others: list[Track]


class _Step(NamedTuple):
    """A look's time, the earliest start of any piece to come, and the pieces that are ready."""

    time: float
    earliest: float
    pieces: list[_Piece]


def tracks_in(
    looks: Iterable[Look], follow: Follower, judge: Judge, *, gap: float = LONGEST_GAP
) -> Iterator[Moment]:
    """Yield a moment for each look, and a last one at which every track has ended."""

    def checked(step: _Step) -> tuple[_Step, list[list[Track]]]:
        return step, [_parts(piece, judge) for piece in step.pieces]

    waiting: list[Track] = []
    answered = deque[Track](maxlen=_REMEMBERED)
    for step, parts in in_threads(checked, _steps(looks, follow), ahead=_LOOKS_AHEAD):
        for piece, own in zip(step.pieces, parts, strict=True):
            for part in own:
                _join(part, piece, part is own[0], waiting, judge, gap)
        # A piece that is still being followed may yet continue a track that ended before it began.
        over = [t for t in waiting if t.end + gap < step.earliest or step.time == math.inf]
        ended = [t for t in over if t.best and not _is_scrap(t, [*waiting, *answered], judge)]
        waiting = [track for track in waiting if track not in over]
        answered += ended
        ended.sort(key=lambda track: track.start)
        yield Moment(step.time, ended, [track for track in waiting if track.best])


def _is_scrap(track: Track, others: Sequence[Track], judge: Judge) -> bool:
    """Tell whether a track is a mere flicker, which could be of someone who has a longer one."""
    if track.seconds > _FLICKER:
        return False
    around = (o for o in others if o.start - LONGEST_GAP < track.start < o.end + LONGEST_GAP)
    agreements = (judge.agreement(track.shots, o.shots) for o in around if o.seconds > _FLICKER)
    return any(agreement is not None and agreement > TWO_PEOPLE for agreement in agreements)


def _steps(looks: Iterable[Look], follow: Follower) -> Iterator[_Step]:
    """Follow the faces, and yield a step for each look. The last one is at an infinite time."""
    followed: dict[int, _Piece] = {}
    shots: dict[int, tuple[Face, Shot]] = {}
    last: Look | None = None
    shown: set[int] = set()
    for look in looks:
        alone = [face for face in look.faces if ARCFACE.square(face).side >= look.alone_from]
        ready = [
            _Piece(None, [_glimpse(look, face, Shot.of(look.picture, face), 1)], goes_on=False)
            for face in alone
        ]
        numbers = follow(look.time, look.picture, look.faces)
        faces = {
            number: row
            for row, number in enumerate(numbers)
            if number is not None and look.faces[row] not in alone
        }
        for number, row in faces.items():
            face, seen = look.faces[row], look.seen[row] if look.seen else None
            if number not in shots or shots[number][0] is not face:
                shots[number] = face, Shot.of(look.picture, face, seen)
            piece = followed.setdefault(number, _Piece(number, [], goes_on=False))
            frames = look.frame - last.frame if last and number in shown else 1
            piece.glimpses.append(_glimpse(look, face, shots[number][1], frames))
        for number, piece in list(followed.items()):
            if len(piece.glimpses) >= _PIECE_LOOKS:
                ready.append(followed.pop(number)._replace(goes_on=True))
            elif look.time > piece.glimpses[-1].time + _GONE_AFTER:
                ready.append(followed.pop(number))
        shots = {number: shots[number] for number in faces}
        last, shown = look, set(faces)
        starts = [piece.glimpses[0].time for piece in followed.values()]
        yield _Step(look.time, min(starts, default=look.time), ready)
    for piece in followed.values():  # One at a time, so that every core gets some.
        yield _Step(last.time if last else 0.0, -math.inf, [piece])
    yield _Step(math.inf, math.inf, [])


def _glimpse(look: Look, face: Face, shot: Shot, frames: int) -> Glimpse:
    box = outline(ARCFACE.square(face), look.picture.shape)
    scene = look.scene and look.scene.boxed(look.picture, box)
    return Glimpse(
        look.frame, look.time, scaled_box(box, look.scale), shot, frames, look.seconds, scene
    )


def _parts(piece: _Piece, judge: Judge) -> list[Track]:
    """Make the templates of a piece, and return a track for each person in it."""
    tracks = [Track.of(glimpses) for glimpses in judge.people_in(piece.glimpses)]
    for track in tracks:
        if piece.goes_on and track.end == piece.glimpses[-1].time:
            track.number = piece.number
    return sorted(tracks, key=lambda track: track.start)


def _join(
    part: Track, piece: _Piece, first: bool, waiting: list[Track], judge: Judge, gap: float
) -> None:
    """Add a part to the waiting track that it continues, or let it wait as a track of its own."""
    leads = []
    for track in (track for track in waiting if _could_be_one(track, part, gap)):
        if first and piece.number is not None and track.number == piece.number:
            recent = judge.agreement(_shots(track.latest), part.shots)
            if recent is None or recent > TWO_PEOPLE:
                leads.append((math.inf, track))
                track.frames += piece.glimpses[0].frames - 1
        elif (agreement := judge.agreement(track.shots, part.shots)) is not None:
            needed = ONE_PERSON if piece.number is None else _agreement_needed(track, part)
            leads.append((agreement - needed, track))
    lead, track = max(leads, key=lambda pair: pair[0], default=(-1.0, part))
    if lead >= 0:
        track.extend(part)
    else:
        waiting.append(part)


def _could_be_one(track: Track, other: Track, gap: float) -> bool:
    """Tell whether two tracks are close in time, and never in one frame.

    They may overlap a little, where a tracker has given one face two numbers by turns.
    """
    if not -_MOST_OVERLAP <= max(track.start, other.start) - min(track.end, other.end) <= gap:
        return False
    return {place.frame for place in track.path}.isdisjoint(place.frame for place in other.path)


def _agreement_needed(one: Track, other: Track) -> float:
    """Return how well two tracks' faces must agree. The better their paths meet, the less."""
    earlier, later = sorted((one, other), key=lambda track: track.start + track.end)
    return min(_ANYWHERE, float(_NEEDED + _RISES @ _misfit(earlier, later)))


def _misfit(track: Track, later: Track) -> Array:
    """Return how two paths miss each other in place and in size, and the seconds between them."""
    seconds = later.start - track.end
    middle = track.end + seconds / 2
    ends = _extended(track.path[-_END_PLACES:], middle), _extended(later.path[:_END_PLACES], middle)
    (x, y, size), (other_x, other_y, other_size) = ends
    apart = math.hypot(x - other_x, y - other_y) / math.exp((size + other_size) / 2)
    return np.array([math.log1p(apart), abs(size - other_size), abs(seconds)])


def _extended(places: Sequence[Place], time: float) -> Array:
    """Return a face's x, y and the log of its side at a time, by a straight line."""
    boxes, times = np.array([p.box for p in places], float), np.array([p.time for p in places])
    values = np.column_stack(
        [boxes[:, :2] + boxes[:, 2:] / 2, np.log(boxes[:, 2:].max(axis=1).clip(1))]
    )
    # The slope is shrunk, because that of a few places is mostly their noise.
    offsets = times - times.mean()
    slopes = offsets @ values / (offsets @ offsets + _STEADINESS)
    return np.asarray(
        values.mean(axis=0) + slopes * min(max(time - times.mean(), -LONGEST_GAP), LONGEST_GAP)
    )


def _best(glimpses: Sequence[Glimpse]) -> list[Glimpse]:
    distinct = {glimpse.shot: glimpse for glimpse in reversed(glimpses)}.values()
    return sorted(distinct, key=lambda glimpse: -glimpse.shot.quality)[:FRAMES_A_TRACK]


def _shots(glimpses: Iterable[Glimpse]) -> list[Shot]:
    return list(dict.fromkeys(glimpse.shot for glimpse in glimpses))
