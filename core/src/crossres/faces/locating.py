"""Finding the face in pictures that come without coordinates."""

import math
from collections.abc import Sequence

import numpy as np

from crossres.errors import ContractError, Unavailable
from crossres.faces.limits import SMALL
from crossres.faces.pictures import Picture, read_again
from crossres.faces.survey import Progress
from crossres.frames import ARCFACE
from crossres.methods.finders import CheckedAligner
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Array, Bytes
from crossres.records import Face
from crossres.storage.cache import Cache, Key
from crossres.storage.digest import digest

_BLOCK = 32
_TWO_FACES, _CROPPED = 40, 0.55  # The least side for two, and the least share that a crop's fills.
_CLEARLY = 1.4  # Of the people in a press photograph, the nearest can be a third larger.
_CENTRED, _FILLING = 0.4, 0.25
"""A portrait's face lies within so much of its own side of the centre, and fills this share."""


def is_small(shape: Sequence[int]) -> bool:
    """Tell whether a picture of this shape is a crop of one face."""
    return max(shape[:2]) <= SMALL


def faces_in(
    picture: Bytes, aligner: CheckedAligner, name: object, *, every: bool = False
) -> list[Face]:
    """Return the faces in a picture, the one nearest its centre first.

    With `every`, the search goes on to the smallest faces of a scene.
    """
    try:
        if is_small(picture.shape):
            several = aligner.detect_all(picture) if every and _has_room(picture.shape) else []
            # Most such pictures are crops of one face, whose neighbours do not count.
            if several and ARCFACE.square(several[0]).side < _CROPPED * max(picture.shape[:2]):
                return several
            return [face for face in aligner.locate([picture]) if face]
        return aligner.detect_all(picture) if every else aligner.detect(picture)
    except Unavailable as error:
        raise cannot_detect(name, error) from error
    except ContractError as error:
        raise ContractError(f"{name}: {error}") from error


def evidence(faces: Sequence[Face]) -> float:
    """Return how well a view of a picture shows its faces. Faces that are in doubt add little."""
    return sum(face.score**8 for face in faces)


def _has_room(shape: Sequence[int]) -> bool:
    """Tell whether a small picture could hold two faces."""
    return max(shape[:2]) >= _TWO_FACES


def subject_among(faces: Sequence[Face], shape: Sequence[int]) -> Face | None:
    """Return the face that a picture plainly is of, or None if two could be or there is none.

    A face of under half the largest one's side is a bystander. Among the rest, the subject is the
    one nearest the centre, if it leads each of the others: by being clearly larger, or by being
    framed as a portrait is, while the other is well to the side and not clearly larger.
    """
    squares = {face: ARCFACE.square(face) for face in faces}
    largest = max((square.side for square in squares.values()), default=0)
    middle = complex(shape[1], shape[0]) / 2
    apart = {f: abs(s.centre - middle) for f, s in squares.items() if 2 * s.side > largest}
    if not apart:
        return None
    first, *others = sorted(apart, key=apart.__getitem__)
    side = squares[first].side
    framed = apart[first] < _CENTRED * side and side > _FILLING * max(shape[:2])

    def leads(other: Face) -> bool:
        aside = apart[other] > 2 * apart[first] and squares[other].side < _CLEARLY * side
        return side > _CLEARLY * squares[other].side or (framed and aside)

    return first if all(map(leads, others)) else None


def cannot_detect(name: object, error: Exception) -> Unavailable:
    """Return the error for a picture that needs an aligner that cannot run."""
    return Unavailable(
        f"{name} has no landmarks, and the detector cannot run: {error}\n"
        "Either fix that, or do without a detector: set align = false (--no-align) if the "
        "pictures are crops already, or give eye coordinates in a manifest."
    )


def locate(
    pictures: Array,
    digests: Array,
    names: Array,
    aligner: CheckedAligner,
    key: Key,
    cache: Cache,
    progress: Progress,
) -> list[tuple[Face | None, int]]:
    """Return the subject of each picture, if it has one, and how many faces it shows."""

    def one(picture: Picture, expected: bytes, name: str) -> Array:
        pixels = read_again(picture, expected)
        faces = faces_in(pixels, aligner, name)
        row = np.full(13, np.nan)  # The count, the scheme, and the points or the box.
        row[0] = len(faces)
        if face := subject_among(faces, pixels.shape):
            values = np.ravel(face.points or face.box or ())
            row[1:3] = len(face.points), face.scheme == "arcface"
            row[3 : 3 + len(values)] = values
        return row

    def block(rows: slice) -> Array:
        own = key._replace(digest=digest("faces", key.digest, digests[rows]))
        if (found := cache.get(own)) is None:
            found = {"faces": np.array(list(map(one, pictures[rows], digests[rows], names[rows])))}
            cache.put(own, found)
        return found["faces"]

    located: list[tuple[Face | None, int]] = []
    for found in in_threads(block, batches(len(pictures), _BLOCK)):
        located += [(_face(row), int(row[0])) for row in found.tolist()]
        progress("Finding faces", len(located), len(pictures))
    return located


def _face(row: list[float]) -> Face | None:
    count, arcface, *values = row[1:]
    if math.isnan(count):
        return None
    if not count:
        return Face(box=(values[0], values[1], values[2], values[3]))
    points = tuple(zip(values[: 2 * int(count) : 2], values[1::2], strict=False))
    return Face(points, scheme="arcface" if arcface else "dlib")
