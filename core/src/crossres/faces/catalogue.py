"""What a source holds, before any of its pictures is read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, get_args

import attrs
import numpy as np

from crossres.errors import InputError, suggest
from crossres.faces.folder import read_folder
from crossres.faces.insightface import read_bin
from crossres.faces.labelled_video import read_labelled_video
from crossres.faces.limits import MAX_SIDE, check_count
from crossres.faces.manifest import read_manifest
from crossres.faces.mat import read_mat
from crossres.faces.names import entry_order, lookalikes, note, tidy
from crossres.faces.orl import orl_entries, read_orl
from crossres.faces.pairs import Pairs, read_pairs
from crossres.faces.pictures import Picture, as_picture
from crossres.faces.spec import DEFAULT_LAYOUT, DataSpec
from crossres.numerics.pixels import Rows
from crossres.records import Entry, Role


@attrs.frozen(eq=False)
class Catalogue:
    """The faces of a set, in an order that depends on their names and never on their pixels.

    Attributes
    ----------
    spec
        How to crop them, with the size and the frame that the source itself implies.
    notes
        Sentences on what was ignored, for the user to read.
    """

    entries: Sequence[Entry]
    pictures: Sequence[Picture]
    spec: DataSpec
    pairs: Pairs | None = None
    notes: Sequence[str] = ()

    @property
    def subjects(self) -> list[str]:
        """Who each face shows."""
        return [entry.subject for entry in self.entries]

    @property
    def roles(self) -> list[str]:
        """The role of each face."""
        return [entry.role for entry in self.entries]

    def take(self, rows: Rows) -> Self:
        """Return some sorted rows alone."""
        entries, pictures = (
            [column[row] for row in rows] for column in (self.entries, self.pictures)
        )
        pairs = self.pairs and self.pairs.among(rows)
        return attrs.evolve(self, entries=entries, pictures=pictures, pairs=pairs)


def read_catalogue(spec: DataSpec) -> Catalogue:
    """List a source, in natural order by subject and then name."""
    spec.check()
    source, packed = Path(spec.source), dict[str, Picture]()
    notes: list[str] = []
    if spec.kind == "bin":
        entries, contents, pairs = read_bin(source)
        return Catalogue(
            entries, contents, attrs.evolve(spec, frame=spec.frame or "arcface"), pairs
        )
    if spec.kind == "orl":
        entries = orl_entries(spec.align)
        packed = {entry.name: read_orl(entry.name) for entry in entries}
    elif spec.kind == "mat":
        entries, rows = read_mat(source)
        packed, spec = dict(rows), attrs.evolve(spec, size=spec.size or len(rows[entries[0].name]))
    elif spec.kind == "video":
        entries, crops, notes = read_labelled_video(spec)
        packed = dict(crops)
        if spec.gallery:
            portraits, more = read_folder(spec.gallery, spec.make_layout(), guessed=True)
            packed |= {e.name: str(spec.gallery.absolute() / e.name) for e in portraits}
            entries = [attrs.evolve(entry, role=entry.role or "probe") for entry in entries]
            entries += [attrs.evolve(entry, role="gallery") for entry in portraits]
            notes += more
    elif spec.kind == "manifest":
        entries, notes = read_manifest(source, spec.encoding)
    else:
        entries, notes = read_folder(
            source, spec.make_layout(), guessed=spec.layout == DEFAULT_LAYOUT
        )
    check_count(source, len(entries))
    entries = [
        e if e.subject == (s := tidy(e.subject)) else attrs.evolve(e, subject=s) for e in entries
    ]
    entries = entries if spec.tracks else [attrs.evolve(entry, track="") for entry in entries]
    entries.sort(key=entry_order)
    alike = [" and ".join(group) for group in lookalikes(entry.subject for entry in entries)]
    notes = [*note("Different subjects, though their names hardly differ", alike), *notes]
    listed = None
    try:
        listed = read_pairs(path, entries, spec.encoding) if (path := spec.pairs_file) else None
    except InputError as error:
        if spec.pairs:
            raise
        notes.append(f"The set has no pairs: {error}.")
    folder = spec.folder.absolute()
    pictures = [packed[e.name] if packed else str(folder / e.name) for e in entries]
    return Catalogue(entries, pictures, spec, listed, notes)


def catalogue_of(
    images: Any, subjects: Any, roles: Any, columns: Mapping[str, Any], keys: Mapping[str, Any]
) -> Catalogue:
    """List arrays, in the order given. The arguments are those of `Faces.from_arrays`."""
    check_count("images", len(images))
    pictures = [as_picture(image, f"images[{row}]") for row, image in enumerate(images)]
    if not pictures:
        raise InputError("images is empty")
    given = {
        "subjects": subjects,
        "roles": [""] * len(pictures) if roles is None else roles,
        **columns,
    }
    texts = {}
    for name, values in given.items():
        if len(values := list(values)) != len(pictures):
            raise InputError(f"{name} must hold one value for each of the {len(pictures)} images")
        texts[name] = [
            "" if value is None or value != value else tidy(str(value)) for value in values
        ]
    names = texts.pop("path", None) or [f"row {row + 1}" for row in range(len(pictures))]
    entries = []
    for row, name in enumerate(names):
        own = {key: values[row] for key, values in texts.items()}
        subject = own.pop("subjects")
        role = own.pop("roles").casefold()
        track = own.pop("track", "")
        if role not in get_args(Role):
            raise InputError(
                f"roles[{row}] is {role!r}. {suggest(role, filter(None, get_args(Role)))}"
            )
        if not subject and role != "distractor":
            raise InputError(f"subjects[{row}] is empty; only a distractor may have no subject")
        entries.append(Entry(name, subject, role, track=track, columns=own))  # type: ignore[arg-type]
    largest = int(np.clip(max(min(picture.shape[:2]) for picture in pictures), 4, MAX_SIDE))
    own_size = {} if keys.get("align") else {"size": largest}
    return Catalogue(
        entries, pictures, DataSpec.of({"source": "arrays", "align": False, **own_size, **keys})
    )
