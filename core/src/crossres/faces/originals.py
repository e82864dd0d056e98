"""Which rows of a table are copies of one face in one photograph."""

from collections import defaultdict

import numpy as np

from crossres.faces.copies import near_copies
from crossres.faces.faces import Faces
from crossres.faces.names import note
from crossres.numerics.pixels import Rows
from crossres.storage.cache import Cache, Key
from crossres.storage.digest import digest


def find_originals(faces: Faces, cache: Cache, code: str) -> Rows:
    """Return a number for each row, which copies share. The faces of a group photo stay apart."""
    _, firsts, photos = np.unique(faces.ids, return_index=True, return_inverse=True)
    people = np.full(len(firsts), -1)
    labelled = faces.roles != "distractor"
    people[photos[labelled]] = numbered(faces.subjects[labelled].tolist())
    key = Key(digest("copies", code, faces.ids[firsts], people))
    if (found := cache.get(key)) is None:
        seen = faces.thumbnails[firsts], people, faces.shapes[firsts, :2]
        pairs = near_copies(*seen, lambda photo: faces.picture(firsts[photo]))
        cache.put(key, found := {"pairs": np.array(pairs, np.int64).reshape(-1, 2)})
    if len(found["pairs"]):
        from scipy.sparse import coo_array, csgraph

        links = coo_array((np.ones(len(found["pairs"])), found["pairs"].T), (len(firsts),) * 2)
        photos = csgraph.connected_components(links, directed=False)[1][photos]

    originals = np.arange(len(faces))
    earlier: defaultdict[int, list[tuple[int, complex, float]]] = defaultdict(list)
    for row in np.flatnonzero(np.bincount(photos)[photos] > 1).tolist():
        # As fractions of the picture, because a copy may have another size.
        square, (height, width, _) = faces.square(row), faces.shapes[row]
        centre = complex(square.centre.real / width, square.centre.imag / height)
        side, others = square.side / max(height, width), earlier[photos[row]]
        same = (first for first, place, its in others if abs(place - centre) < max(side, its) / 2)
        originals[row] = next(same, row)
        if originals[row] == row:
            others.append((row, centre, side))
    return originals


def describe_copies(faces: Faces, originals: Rows) -> list[str]:
    """Return notes that name the copies."""
    groups: defaultdict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(np.bincount(originals)[originals] > 1).tolist():
        groups[originals[row]].append(row)
    same: list[str] = []
    different: list[str] = []
    for rows in groups.values():
        names = " = ".join(faces.names[rows[:3]]) + " = ..." * (len(rows) > 3)
        (different if len(set(faces.subjects[rows])) > 1 else same).append(names)
    return [
        *note("Repeated pictures; copies stay on one side of a split", same),
        *note("One picture under different subjects; check the labels", different),
    ]


def numbered(keys: list[object]) -> Rows:
    """Number some values from 0, in the order in which they first appear."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
