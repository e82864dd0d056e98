"""Loading a face set, or a single probe."""

from functools import partial
from pathlib import Path

import attrs

from crossres.data.assemble import Reader, assemble
from crossres.data.crop import central_face, cut, square_of
from crossres.data.dataset import Dataset
from crossres.data.detection import Detector, is_tiny
from crossres.data.folder import read_folder
from crossres.data.limits import check_count
from crossres.data.manifest import read_manifest
from crossres.data.mat import read_mat
from crossres.data.names import entry_order, lookalikes, tidy
from crossres.data.orl import orl_entries, read_orl
from crossres.data.pairs import find_pairs
from crossres.data.pictures import read_picture, with_channels
from crossres.data.spec import DEFAULT_SIDE, DataSpec
from crossres.errors import InputError
from crossres.numerics.pixels import Bytes
from crossres.records import Entry


def load_dataset(spec: DataSpec) -> Dataset:
    """Read and crop a face set, in natural order by subject and then name.

    Raises
    ------
    ConfigError
        If `spec` is wrong, or a detector is needed and cannot run.
    InputError
        Naming every file that cannot be used.
    """
    return load_with_entries(spec)[0]


def load_with_entries(spec: DataSpec) -> tuple[Dataset, list[Entry]]:
    """Return the set, and for each row the coordinates that it was cut by."""
    spec.check()
    read: Reader = partial(_read_below, spec.folder)
    side = DEFAULT_SIDE
    notes: list[str] = []
    if spec.source == "orl":
        entries, read = orl_entries(spec.align), read_orl
    elif spec.kind == "mat":
        entries, pictures = read_mat(spec.source)
        read, side = pictures.__getitem__, len(pictures[entries[0].name])
    elif spec.kind == "csv":
        entries, notes = read_manifest(spec.source)
    else:
        entries, notes = read_folder(spec.source, spec.make_layout())
    side = spec.size or side
    check_count(spec.source, len(entries), side)
    entries = [attrs.evolve(entry, subject=tidy(entry.subject)) for entry in entries]
    entries.sort(key=entry_order)
    pairs, pair_notes = find_pairs(spec, entries)
    dataset, entries = assemble(entries, read, spec, side)
    notes = [*dataset.notes, *lookalikes(dataset.subjects), *notes, *pair_notes]
    return attrs.evolve(dataset, pairs=pairs, notes=tuple(notes)), entries


def load_probe(path: Path, side: int, channels: int, align: bool) -> Bytes:
    """Read one probe as uint8 (side, side, channels).

    A picture of that size keeps its pixels. Another is aligned if `align` and it is large enough
    for the detector, or else cut to its central square; then it is resized by antialiased bicubic.

    Raises
    ------
    InputError
        If the file cannot be read, or shows no face.
    """
    picture = read_picture(path)
    face = central_face(picture)
    if align and picture.shape[:2] != (side, side) and not is_tiny(picture):
        faces = Detector(DataSpec(path).make_aligner).faces(picture, path)
        if not faces:
            raise InputError(
                f"{path}: no face found; crop it to the face, at {side} x {side} pixels"
            )
        face = faces[0]
    return with_channels(cut(picture, square_of(face), side), channels)


def _read_below(folder: Path, name: str) -> Bytes:
    return read_picture(folder / name)
