"""Looking at a video about ten times a second, and finding the faces where it has changed."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from crossres.faces.changes import Change, Changes, Region
from crossres.faces.recorders import Aspect, restored
from crossres.faces.video import Still, Video
from crossres.frames import ARCFACE, Square, cut
from crossres.methods.finders import CheckedDetector
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Bytes, to_pillow
from crossres.recognition.exhibits import Scene
from crossres.recognition.footage.mounting import Mounting, Mountings, pixel_shapes, turned_faces
from crossres.recognition.reader import Seen
from crossres.records import Face

_LOOK_EVERY = 0.09  # Seconds, at least.
_FEW_PAGES, _CLEAR_FACE = 10, 40
_QUICK_PIXELS = 70_000
_SOUGHT_FOR = 0.5  # Seconds for which a lost face is looked for where it was.
_FURTHEST = 0.7  # Of its own side, that a face may have moved to be found close up.
_CLOSE_UP, _CLOSE_UP_SIDES = 48, 2.4  # A detector may enlarge it further.


class Look(NamedTuple):
    """A frame that was looked at.

    Attributes
    ----------
    frame
        Its number in the video, from 0.
    picture
        Its pixels, restored. Where nothing has changed, they are those of an earlier frame.
    faces
        All that it shows. One that has not changed since the last look is the same object.
    scale
        What turns an x and a y in `picture` into those that a player shows.
    seen
        The faces as the model takes them, if they have been aligned already.
    seconds
        The time since the last look. It is infinite for a picture that stands on its own.
    alone_from
        The side from which a face is not followed, and joins a track only if it plainly agrees.
    scene
        The picture as a page shows it, if there is to be a page.
    """

    frame: int
    time: float
    picture: Bytes
    faces: Sequence[Face]
    scale: tuple[float, float] = (1.0, 1.0)
    seen: Sequence[Seen] = ()
    seconds: float = math.inf
    alone_from: float = math.inf
    scene: Scene | None = None


class _Plan(NamedTuple):
    frame: int
    time: float
    still: Still
    change: Change
    mounting: Mounting


def _sampled(
    video: Video, frames: Iterable[tuple[float, Still]], since: float = 0
) -> Iterator[tuple[int, float, Still]]:
    """Yield the frames to look at, with their numbers. An animated picture's are all looked at."""
    last = -math.inf
    for number, (time, still) in enumerate(frames):
        if time >= since - 0.02 and (video.pages or time >= last + _LOOK_EVERY):
            last = time
            yield number, time, still


def looks_at(
    video: Video,
    frames: Iterable[tuple[float, Still]],
    detector: CheckedDetector,
    aspect: Aspect | None,
) -> Iterator[Look]:
    """Yield the looks at a video's frames in order. The searches run on every core."""

    def plans() -> Iterator[_Plan]:
        changes, mountings = Changes(), Mountings(detector, aspect)
        for number, time, still in _sampled(video, frames):
            change = changes.next(time, still, thrifty=not video.pages)
            yield _Plan(number, time, still, change, mountings.best(video, time, still, change.due))

    def searched(plan: _Plan) -> tuple[_Plan, Bytes | None, list[Face]]:
        moved, due = plan.change
        if not (moved or due):
            return plan, None, []
        picture = restored(plan.still.picture, plan.mounting.pixel_shape)
        # Until a full search is due, a large region is searched shrunken, for its large faces.
        pixels = picture.shape[0] * picture.shape[1]
        factors = {region: int(math.sqrt(region.area * pixels / _QUICK_PIXELS)) for region in moved}
        quick = {region: factor for region, factor in factors.items() if factor > 1}
        searches = dict.fromkeys(due, 1) if due else quick
        found = (
            _in_region(picture, region, factor, detector, plan.mounting.turns)
            for region, factor in searches.items()
        )
        return plan, picture, [face for faces in found for face in faces]

    known, look = _Known(detector), Look(0, 0, np.empty((0, 0, 3), np.uint8), ())
    for plan, picture, found in in_threads(searched, plans()):
        seconds = math.inf if video.pages else plan.time - look.time
        if picture is not None:
            faces = known.updated(plan.time, picture, plan.change.moved, found)
            look = Look(plan.frame, plan.time, picture, faces, _scale(plan.still, picture))
        look = look._replace(frame=plan.frame, time=plan.time, seconds=seconds)
        yield look._replace(alone_from=_alone_from(video))


def plain_looks(
    video: Video, frames: Iterable[tuple[float, Still]], aspect: Aspect | None, since: float
) -> Iterator[Look]:
    """Yield looks without faces, from the frame that a player shows at a time."""
    for number, time, still in _sampled(video, frames, since):
        picture = restored(still.picture, pixel_shapes(video, still, aspect)[0])
        yield Look(number, time, picture, (), _scale(still, picture))


def _alone_from(video: Video) -> float:
    """A picture's frames may be unrelated pages. Only small faces in many frames need a tracker."""
    if not video.pages:
        return math.inf
    return _CLEAR_FACE if video.pages > _FEW_PAGES else 0


def _scale(still: Still, picture: Bytes) -> tuple[float, float]:
    return still.size[0] / picture.shape[1], still.size[1] / len(picture)


def _in_region(
    picture: Bytes, region: Region, factor: int, detector: CheckedDetector, turns: int
) -> list[Face]:
    """Return the faces in a region that is shrunk by a factor, but for any that it cuts."""
    height, width = picture.shape[:2]
    rows, columns = region.pixels(width, height)
    corner = complex(columns.start, rows.start)
    part = picture[rows, columns]
    part = np.asarray(to_pillow(part).reduce(factor)) if factor > 1 else part
    faces = [face.mapped(factor, corner) for face in turned_faces(detector, part, turns)]

    def is_whole(square: Square) -> bool:
        x, y, reach = square.centre.real, square.centre.imag, 0.4 * square.side
        across = columns.start <= max(0, x - reach) and min(width, x + reach) <= columns.stop
        down = rows.start <= max(0, y - reach) and min(height, y + reach) <= rows.stop
        return bool(across and down)

    return [face for face in faces if is_whole(ARCFACE.square(face))]


@attrs.define
class _Known:
    """The faces of the last looks, each with its square and the time at which it last showed."""

    detector: CheckedDetector
    faces: list[tuple[Face, Square, float]] = attrs.Factory(list)
    shown: list[Face] = attrs.Factory(list)
    shape: tuple[int, ...] = ()

    def updated(
        self, time: float, picture: Bytes, regions: Sequence[Region], found: Sequence[Face]
    ) -> list[Face]:
        """Return those that were `found`, those that have not changed, and those found close up.

        A region may hold only the lips of a face, or one too faint for a search of all of it.
        """
        now, lost = [(face, ARCFACE.square(face), time) for face in found], []
        parts = [region.pixels(*picture.shape[1::-1]) for region in regions]
        for face, square, last in self.faces if picture.shape == self.shape else ():
            if any(_overlap(square, other) for _, other, _ in now):
                continue
            if face in self.shown and not any(_touches(square, *part) for part in parts):
                now.append((face, square, time))
            elif (again := self._close_up(picture, square)) is None:
                lost += [(face, square, last)] * (time < last + _SOUGHT_FOR)
            elif not any(_overlap(ARCFACE.square(again), other) for _, other, _ in now):
                now.append((again, ARCFACE.square(again), time))
        self.faces, self.shown, self.shape = now + lost, [face for face, *_ in now], picture.shape
        return self.shown

    def _close_up(self, picture: Bytes, square: Square) -> Face | None:
        around = Square(square.centre, _CLOSE_UP_SIDES * square.across).snapped()
        for face in self.detector.find(cut(picture, around, _CLOSE_UP))[:1]:
            found = ARCFACE.square(face).mapped(*around.placing(_CLOSE_UP))
            near = abs(found.centre - square.centre) < _FURTHEST * square.side
            if near and found.side > max(5, square.side / 1.6):
                return face.mapped(*around.placing(_CLOSE_UP))
        return None


def _overlap(one: Square, other: Square) -> bool:
    return abs(one.centre - other.centre) < 0.5 * max(one.side, other.side)


def _touches(square: Square, rows: slice, columns: slice) -> bool:
    x, y, reach = square.centre.real, square.centre.imag, square.side / 2
    across = columns.start - reach < x < columns.stop + reach
    return bool(across and rows.start - reach < y < rows.stop + reach)
