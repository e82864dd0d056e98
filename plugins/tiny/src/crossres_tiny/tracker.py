"""The default tracker: it follows each face by its path, its size and the colours around it."""

import itertools
from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array
from crossres.frames import ARCFACE, Square
from crossres.numerics.pixels import Bytes
from crossres.params import number
from crossres.records import Face, Follower

_OUT_OF_REACH = 1e6
_MARGIN = 0.15
"""A link is in doubt if another one to the same face or track costs at most so much more."""
# How far a face may be from where it was expected, in its own sides, and as time passes.
_REACH, _REACH_A_SECOND, _FIRST_REACH_A_SECOND = 0.5, 1.5, 9.0
_GROWTH = 0.5  # The log of the most that its side may change.
_COLOUR = 0.6  # The most that its surroundings may change, against their own contrast.

_SAMPLES = (np.arange(15) + 0.5) / 15
_BUST = 1.1 * (_SAMPLES - 0.5) + 1j * (2.2 * _SAMPLES[:, None] - 0.7)
"""Places from the hair to the chest, from the centre of a face and in its sides."""


@attrs.frozen
class PathAndColour:
    """Link each face to the track that expects it there, at that size and in those colours.

    A face and a track are linked if each is the other's best choice. A track ends where another
    link is about as good, because a wrong one would mix two people.

    Parameters
    ----------
    patience
        The seconds for which a track waits for its face to come back.
    sure
        The least score of a face that starts a track. A weaker one can only continue one.
    """

    thread_safe: ClassVar[bool] = True

    patience: float = number(0.5, at_least=0, at_most=60)
    sure: float = number(0.8, at_least=0, at_most=1)

    def start(self) -> Follower:
        return _Following(self)


@attrs.frozen
class _Place:
    """A face in one frame. `velocity` is in pixels a second, and unknown at a track's start."""

    time: float
    square: Square
    colours: Array
    velocity: complex | None = None

    def cost(self, later: "_Place") -> float:
        """Return the cost of going on to another place: from 0 to 3 if it is within reach."""
        seconds, side = later.time - self.time, (self.square.side + later.square.side) / 2
        expected = self.square.centre + seconds * (self.velocity or 0)
        speed = _FIRST_REACH_A_SECOND if self.velocity is None else _REACH_A_SECOND
        costs = (
            abs(later.square.centre - expected) / side / (_REACH + speed * seconds),
            abs(np.log(later.square.side / self.square.side)) / (_GROWTH + seconds / 2),
            float(np.abs(later.colours - self.colours).mean()) / _COLOUR,
        )
        return sum(costs) if max(costs) < 1 else _OUT_OF_REACH

    def followed_by(self, later: "_Place") -> "_Place":
        """Return another place, with what is known from this one."""
        velocity = (later.square.centre - self.square.centre) / max(later.time - self.time, 1e-3)
        return attrs.evolve(
            later, velocity=velocity if self.velocity is None else (velocity + self.velocity) / 2
        )


@attrs.define
class _Following:
    settings: PathAndColour
    tracks: dict[int, _Place] = attrs.Factory(dict)
    numbers: "itertools.count[int]" = attrs.Factory(itertools.count)
    before: float = 0.0

    def __call__(self, time: float, picture: Bytes, faces: Sequence[Face]) -> list[int | None]:
        since = min(self.before, time - self.settings.patience)
        self.tracks = {number: last for number, last in self.tracks.items() if last.time >= since}
        self.before = time
        places = [_Place(time, s, _colours(picture, s)) for s in map(ARCFACE.square, faces)]
        linked, answers = self._links(places), list[int | None]()
        for row, (face, place) in enumerate(zip(faces, places, strict=True)):
            if (number := linked.get(row)) is not None:
                self.tracks[number] = self.tracks[number].followed_by(place)
            elif face.score >= self.settings.sure:
                self.tracks[number := next(self.numbers)] = place
            answers.append(number)
        return answers

    def _links(self, places: Sequence[_Place]) -> dict[int, int]:
        """Return the track of each place that has one, and end the tracks that are in doubt."""
        if not (places and self.tracks):
            return {}
        numbers = list(self.tracks)
        costs = np.array([[last.cost(place) for last in self.tracks.values()] for place in places])
        links = {}
        for row, column in enumerate(costs.argmin(axis=1).tolist()):
            cost = costs[row, column]
            if cost < _OUT_OF_REACH and costs[:, column].argmin() == row:
                close = (costs[row] < cost + _MARGIN).sum() + (
                    costs[:, column] < cost + _MARGIN
                ).sum()
                if close == 2:  # Only the link itself, once in its row and once in its column.
                    links[row] = numbers[column]
                else:
                    del self.tracks[numbers[column]]
        return links


def _colours(picture: Bytes, square: Square) -> Array:
    """Return the 5 x 5 colours of a head and chest, free of the overall brightness."""
    places = square.centre + square.across * _BUST
    rows = places.imag.astype(int).clip(0, picture.shape[0] - 1)
    columns = places.real.astype(int).clip(0, picture.shape[1] - 1)
    cells = picture[rows, columns].reshape(5, 3, 5, 3, -1).mean(axis=(1, 3))
    return np.asarray((cells - cells.mean()) / (cells.std() + 8))
