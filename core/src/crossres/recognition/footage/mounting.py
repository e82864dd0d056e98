"""Which way up a camera hangs, and the shape of its pixels, where the file does not say."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from crossres.faces.changes import Region
from crossres.faces.locating import evidence
from crossres.faces.recorders import Aspect, likely_pixel_shapes, restored
from crossres.faces.video import Still, Video
from crossres.methods.finders import CheckedDetector
from crossres.numerics.pixels import Bytes, to_pillow
from crossres.records import Face

_VOTE_EVERY = 0.5  # Seconds, while there are faces. Without any, the wait doubles up to the next.
_LONGEST_WAIT = 2.0
_LARGEST_VIEW = 800
_ENOUGH, _LEAD = 1.5, 1.3


class Mounting(NamedTuple):
    """The quarter turns that set a video's faces upright, and the shape of its pixels."""

    turns: int = 0
    pixel_shape: float = 1.0


@attrs.define
class Mountings:
    """Tries each possible mounting on a video's first faces, and keeps the best."""

    detector: CheckedDetector
    aspect: Aspect | None
    _votes: defaultdict[Mounting, float] = attrs.Factory(lambda: defaultdict(float))
    _size: tuple[int, int] = (0, 0)
    _best: Mounting = attrs.Factory(Mounting)
    _next: float = -math.inf
    _wait: float = _VOTE_EVERY

    def best(self, video: Video, time: float, still: Still, regions: Sequence[Region]) -> Mounting:
        """Return the mounting to search a frame in. `regions` are where it has changed."""
        shapes = pixel_shapes(video, still, self.aspect)
        if still.size != self._size:
            self._size, self._best, self._next = still.size, Mounting(0, shapes[0]), time
            self._votes.clear()
        if regions and time >= self._next:
            largest = max(regions, key=lambda region: region.area)
            self._vote(time, still.picture[largest.pixels(*still.size)], shapes)
        return self._best

    def _vote(self, time: float, part: Bytes, shapes: Sequence[float]) -> None:
        before = sum(self._votes.values())
        factor = -(-max(part.shape[:2]) // _LARGEST_VIEW)
        part = np.asarray(to_pillow(part).reduce(factor))
        for shape in shapes:
            view = restored(part, shape)
            for turns in range(4):
                self._votes[Mounting(turns, shape)] += evidence(
                    turned_faces(self.detector, view, turns)
                )

        def standing(mounting: Mounting) -> float:
            """Nearly every camera is upright, so a turn needs more than a face or two in doubt."""
            votes = self._votes[mounting]
            return votes / _LEAD - 0.1 if mounting.turns else votes

        self._best, second = sorted(self._votes, key=standing, reverse=True)[:2]
        faceless = sum(self._votes.values()) == before
        self._wait = min(2 * self._wait, _LONGEST_WAIT) if faceless else _VOTE_EVERY
        settled = standing(self._best) > max(_ENOUGH, _LEAD * standing(second))
        self._next = math.inf if settled else time + self._wait


def pixel_shapes(video: Video, still: Still, aspect: Aspect | None) -> list[float]:
    """Return the shapes that the pixels of a frame may have, as a player shows it."""
    if aspect:
        return [aspect.pixel_shape(*still.size)]
    return [1.0] if video.tagged else likely_pixel_shapes(*still.size)


def turned_faces(detector: CheckedDetector, picture: Bytes, turns: int) -> list[Face]:
    """Return the faces that are upright after some quarter turns, as they lie in the picture."""
    height, width = picture.shape[:2]
    back = [(1, 0), (1j, width), (-1, complex(width, height)), (-1j, 1j * height)][turns]
    return [face.mapped(*back) for face in detector.find(np.rot90(picture, turns))]
