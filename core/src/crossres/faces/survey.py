"""Reading every picture of a set once, so that bad files are named before any long work."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from crossres.errors import InputError
from crossres.faces.catalogue import Catalogue
from crossres.faces.copies import thumbnail
from crossres.faces.names import refuse
from crossres.faces.pictures import Picture, content_of, decoded, picture_digest, reduction_of
from crossres.frames import DLIB, Square, around
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Array, is_flat, picture_id, to_pillow
from crossres.records import Entry, Face
from crossres.storage.cache import Cache, Key
from crossres.storage.digest import digest

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, how many of its parts are done, and how many there are."""

BLOCK = 64


def quietly(stage: str, done: int, total: int) -> None:
    """Show no progress."""


def survey(catalogue: Catalogue, cache: Cache, code: str, progress: Progress) -> dict[str, Array]:
    """Return one row a picture of each of these, or raise `InputError` naming every bad file.

    ``digests``
        A hash of the file.
    ``ids``, ``thumbnails``
        A hash of the pixels, and a small view of them, to find copies by.
    ``shapes``, ``reductions``
        The height, width and channels as it is read, and how many times larger the file's are.
    ``flat``
        Whether the picture, or the face that the set marks in it, is of one colour.
    """
    entries, problems = catalogue.entries, list[str]()

    def block(rows: slice) -> dict[str, Array] | list[str]:
        faces = [given_face(entry, catalogue.spec.align) for entry in entries[rows]]
        pictures = catalogue.pictures[rows]
        try:
            digests = np.array([picture_digest(content_of(p)) for p in pictures], "S32")
        except InputError:
            return _look(pictures, entries[rows], faces)
        key = Key(digest("survey", code, digests, faces))
        if (found := cache.get(key)) is None:
            if isinstance(looked := _look(pictures, entries[rows], faces), list):
                return looked
            cache.put(key, found := looked)
        return found | {"digests": digests}

    parts = []
    for number, found in enumerate(in_threads(block, batches(len(entries), BLOCK))):
        progress("Reading pictures", min(len(entries), (number + 1) * BLOCK), len(entries))
        if isinstance(found, list):
            problems += found
        else:
            parts.append(found)
    refuse("pictures that cannot be used; repair or remove them", problems)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def given_face(entry: Entry, align: bool) -> Face | None:
    """Return the coordinates that the set gives for a face, as far as they are to be used."""
    if entry.face and entry.face.points and not align:
        return Face(box=entry.face.box) if entry.face.box else None
    return entry.face if entry.usable else None


def _look(
    pictures: Sequence[Picture], entries: Sequence[Entry], faces: Sequence[Face | None]
) -> dict[str, Array] | list[str]:
    rows, problems = [], []
    for source, entry, face in zip(pictures, entries, faces, strict=True):
        try:
            content = content_of(source)
            picture = decoded(content, source if isinstance(source, str) else entry.name)
        except InputError as error:
            problems.append(str(error))
            continue
        flat, reduction = is_flat(picture[None])[0], reduction_of(content)
        if face and not flat:
            square: Square = DLIB.square(face.scaled(1 / reduction))
            if not square.fits(picture):
                size = f"{reduction * picture.shape[1]} x {reduction * picture.shape[0]} pixels"
                place = face.points or face.box
                problems.append(f"{entry.name}: the coordinates {place} do not fit its {size}")
                continue
            region = around(to_pillow(picture), square, max(0, square.side // 2 - 1))[0]
            flat = is_flat(np.atleast_3d(np.asarray(region))[None])[0]
        identity = picture_id(picture).encode()
        rows.append((identity, thumbnail(picture), picture.shape, reduction, flat))
    names = "ids", "thumbnails", "shapes", "reductions", "flat"
    columns = zip(names, zip(*rows, strict=True), strict=False)
    return problems or {name: np.array(column) for name, column in columns}
