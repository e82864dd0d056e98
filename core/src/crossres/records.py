"""What layout, aligner, detector and tracker plugins exchange with crossres.

Coordinates are pixels of the upright picture: x to the right and y down, from 0 at the top left.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Literal, Protocol, Self, TypeAlias

import attrs

from crossres.numerics.pixels import Bytes

Role: TypeAlias = Literal["train", "gallery", "probe", "distractor", ""]
Point: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, width and height."""

Scheme: TypeAlias = Literal["dlib", "arcface"]
"""Which five landmarks a detector finds. `Face` describes both."""

_NO_COLUMNS: Mapping[str, str] = MappingProxyType({})


@attrs.frozen
class Face:
    """Where a face is. Points take precedence over a box.

    Attributes
    ----------
    points
        None; or the two eye centres, in either order; or five landmarks.
    box
        The region to cut out, unrotated.
    scheme
        What five landmarks are. With ``"dlib"``: the outer and inner corner of the eye on the
        picture's right, the same of the eye on its left, and the base of the nose. With
        ``"arcface"``: the centres of the eyes on the picture's left and right, the tip of the nose,
        and the corners of the mouth on the picture's left and right.
    score
        How sure its finder is that it is a face, from 0 to 1.
    """

    points: tuple[Point, ...] = ()
    box: Box | None = None
    scheme: Scheme = "dlib"
    score: float = attrs.field(default=1.0, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if len(self.points) not in (0, 2, 5) or not (self.points or self.box):
            raise ValueError("a face needs a box, two eyes or five landmarks")
        values = [*(self.box or ()), *(value for point in self.points for value in point)]
        if not all(map(math.isfinite, values)):
            raise ValueError("coordinates must be finite numbers")
        if self.box and min(self.box[2:]) < 1:
            width, height = self.box[2:]
            raise ValueError(f"the box is {width:g} x {height:g}; each side must be at least 1")
        other_eye = 2 if len(self.points) == 5 and self.scheme == "dlib" else 1
        if self.points and math.dist(self.points[0], self.points[other_eye]) < 1:
            raise ValueError("the eyes are less than a pixel apart; give pixels, not fractions")

    def scaled(self, factor: float) -> Self:
        """Return the face as it lies in its picture resized by `factor`."""
        return self if factor == 1 else self.mapped(factor, 0)

    def mapped(self, factor: complex, shift: complex) -> Self:
        """Return the face where each place z = x + iy moves to ``factor * z + shift``.

        Places are measured from the picture's corner. A box stays upright.
        """
        places = (factor * complex(x + 0.5, y + 0.5) + shift for x, y in self.points)
        points = tuple((place.real - 0.5, place.imag - 0.5) for place in places)
        if not self.box:
            return attrs.evolve(self, points=points)
        left, top, width, height = self.box
        centre = factor * complex(left + width / 2, top + height / 2) + shift
        width, height = abs(factor) * width, abs(factor) * height
        box = centre.real - width / 2, centre.imag - height / 2, width, height
        return attrs.evolve(self, points=points, box=box)


@attrs.frozen
class Entry:
    """One face of a set, before its picture is read.

    Attributes
    ----------
    name
        The picture's path from the set's folder, with forward slashes.
    subject
        Who it shows. Only a distractor may have none.
    role
        Its part in the ``fixed`` protocol, if the set defines one.
    face
        Its coordinates, if the set gives any.
    cropped
        True if the picture is a crop already, so that no detector should look at it.
    usable
        False if the picture is known to show no face.
    track
        Pictures of one subject with the same track are frames of one sighting, and one probe.
    columns
        Other facts, such as the camera or the distance. Results can be broken down by them.
    """

    name: str
    subject: str
    role: Role = ""
    face: Face | None = None
    cropped: bool = False
    usable: bool = True
    track: str = ""
    columns: Mapping[str, str] = attrs.field(default=_NO_COLUMNS, hash=False)


class Layout(Protocol):
    """A frozen attrs class that knows how one face set names its files."""

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterable[Entry]:
        """Label the wanted ones of `pictures`, the names of all pictures below `root`.

        Those left out are counted for the user. Raise `crossres.InputError` for a damaged set.
        """


class Aligner(Protocol):
    """A frozen attrs class that finds faces.

    It may have the optional members that docs/interface.md lists, and two of its own:

    ``locate(crops) -> Sequence[Face | None]``
        The landmarks of the one face that fills each small crop, or None where there is none.
        Without it, `detect` is tried on each crop.
    ``detect_all(picture) -> Sequence[Face]``
        Like `detect`, but with the extra work that finds the smallest faces of a whole scene.
    """

    def detect(self, picture: Bytes) -> Sequence[Face]:
        """Return every face in a uint8 (height, width, 1 or 3) picture."""


class Detector(Protocol):
    """A frozen attrs class that finds faces in video, quickly. The model's aligner aligns them."""

    def find(self, picture: Bytes) -> Sequence[Face]:
        """Return every upright face in a uint8 (height, width, 3) picture. A box is enough.

        The picture is a whole frame, or a part of one in which something has changed.
        """


Follower: TypeAlias = Callable[[float, Bytes, Sequence[Face]], Sequence[int | None]]
"""Takes a frame's time in seconds, its picture and its faces, and numbers each face's track.

It is called for the frames of one video in order. No two faces of a frame share a number, and
None leaves a face out. Where it is in doubt, it should start a new track: crossres joins pieces
whose faces agree.
"""


class Tracker(Protocol):
    """A frozen attrs class that follows faces from frame to frame."""

    def start(self) -> Follower:
        """Return a follower for one video."""
