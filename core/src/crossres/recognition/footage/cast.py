"""The other people of a video, on whom a track can be centred.

Every face from one camera shares its light, its angle and its compression, and so do the faces'
features. A method with ``recentre`` takes that away, given other people from the same footage. A
track is centred only where several people differ from it, so a clip of one person is left alone.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from crossres.recognition.footage.judge import ONE_PERSON, Judge
from crossres.recognition.footage.tracks import Moment, Track

_ENOUGH, _MOST = 16, 24
_LONGEST_WAIT = 10.0  # Seconds of footage for which a track that has ended waits for more people.
_LEAST_FRAMES = 3
_FEWEST, _DIFFERENT = 3, -0.5  # So many of the others must agree with a track less than this.


def with_others(moments: Iterable[Moment], judge: Judge) -> Iterator[tuple[Track, list[Track]]]:
    """Yield each track that has ended, with a track of each other person if there are enough."""
    if not (judge.referee and {"pool", "recentre"} <= judge.own.fitted.scorer.comparer.can.calls):
        yield from ((track, []) for moment in moments for track in moment.ended)
        return
    people, held = list[Track](), deque[Track]()
    for time, ended, going_on in moments:
        held += ended
        people = _joined_by(ended, people, judge)[-_MOST:]
        cast = None
        while held and (len(people) > _ENOUGH or time > held[0].end + _LONGEST_WAIT):
            cast = cast or (
                people if len(people) > _ENOUGH else _joined_by(going_on, people, judge)
            )
            others = _apart_from(track := held.popleft(), cast, judge)
            enough = sum(agreement < _DIFFERENT for agreement in others.values()) >= _FEWEST
            yield track, list(others) if enough else []


def _joined_by(tracks: Iterable[Track], people: list[Track], judge: Judge) -> list[Track]:
    """Return some people and those of some tracks, each once."""
    for track in tracks:
        if len(track.best) >= _LEAST_FRAMES:
            people = [*_apart_from(track, people, judge), track]
    return people


def _apart_from(track: Track, people: list[Track], judge: Judge) -> dict[Track, float]:
    """Return those of some people who are not plainly a track's own, with their agreements."""
    others = (other for other in people if other is not track)
    agreements = {other: judge.agreement(track.shots, other.shots) or 0.0 for other in others}
    return {other: agreement for other, agreement in agreements.items() if agreement < ONE_PERSON}
