"""The other people of a video, on whom a track can be centred.

Every face from one camera shares its light, its angle and its compression, and so do the faces'
features. A method with ``recentre`` takes that away, given other people from the same footage. A
track is never centred on anyone who could be its own person, so a clip of one person is left alone.
"""

from collections.abc import Iterable, Iterator

from crossres.recognition.footage.judge import Judge
from crossres.recognition.footage.tracks import Moment, Track

_FEWEST, _ENOUGH, _MOST = 3, 12, 24
_LONGEST_WAIT = 8.0  # Seconds of footage for which a track that has ended waits for more people.
_LEAST_FRAMES = 3
_COULD_BE_ONE = 0.0


def with_others(moments: Iterable[Moment], judge: Judge) -> Iterator[tuple[Track, list[Track]]]:
    """Yield each track that has ended, with a track of each other person if there are enough."""
    centres = judge.referee and {"pool", "recentre"} <= judge.own.fitted.scorer.comparer.can.calls
    people: list[Track] = []
    held: list[Track] = []
    for time, ended, going_on in moments:
        held += ended
        for track in ended if centres else ():
            people = _with(track, people, judge)[-_MOST:]
        while held and (not centres or len(people) > _ENOUGH or time > held[0].end + _LONGEST_WAIT):
            cast = people
            for track in going_on if centres and len(people) <= _ENOUGH else ():
                cast = _with(track, cast, judge)
            others = _apart_from(track := held.pop(0), cast, judge)
            yield track, others if len(others) >= _FEWEST else []


def _with(track: Track, people: list[Track], judge: Judge) -> list[Track]:
    """Return some people with a track's own among them, once."""
    if len(track.best) < _LEAST_FRAMES:
        return people
    return [*_apart_from(track, people, judge), track]


def _apart_from(track: Track, people: list[Track], judge: Judge) -> list[Track]:
    agreements = (judge.agreement(track.shots, other.shots) for other in people)
    return [
        other
        for other, agreement in zip(people, agreements, strict=True)
        if agreement is not None and agreement < _COULD_BE_ONE and other is not track
    ]
