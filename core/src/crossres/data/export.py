"""What ``crossres data`` shows of a set: a summary, sheets of crops, and its landmarks."""

import os
import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from crossres.data.dataset import Dataset
from crossres.data.manifest import write_manifest
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Bytes
from crossres.records import Entry
from crossres.report.sheets import draw_grid

_COLUMNS, _PER_SHEET, _MAX_SHEETS = 12, 240, 20
_NAME_LETTERS = 28


def summary(dataset: Dataset) -> list[str]:
    """Return lines that describe a set, ending with its notes."""
    count, side, _, channels = dataset.images.shape
    each = sorted(Counter(filter(None, dataset.subjects)).values()) or [0]
    spread = f"{each[0]}" if each[0] == each[-1] else f"{each[0]} to {each[-1]}"
    lines = [
        f"Pictures: {count}, {dataset.usable.sum()} usable.",
        f"Subjects: {np.count_nonzero(each)}, with {spread} pictures each.",
        f"Crops: {side} x {side}, {'grey' if channels == 1 else 'colour'}.",
    ]
    if any(dataset.roles):
        roles = sorted(Counter(role or "without one" for role in dataset.roles).items())
        lines.append(f"Roles: {', '.join(f'{number} {role}' for role, number in roles)}.")
    if sides := sorted(len(face) for face in dataset.small.values()):
        lines.append(f"Enlarged: {len(sides)} faces of {sides[0]} to {sides[-1]} px.")
    if dataset.pairs:
        folds = len(np.unique(dataset.pairs.folds))
        lines.append(f"Pairs: {len(dataset.pairs.rows)}, in {folds} fold{'s' * (folds > 1)}.")
    return [*lines, *dataset.notes]


def draw_sheets(folder: Path, dataset: Dataset) -> int:
    """Draw ``crops-01.png`` onwards, unusable pictures first, and return how many they show.

    A set too large for the sheets is sampled evenly.
    """
    room = _PER_SHEET * _MAX_SHEETS
    rows = np.flatnonzero(~dataset.usable)[:room]
    usable = np.flatnonzero(dataset.usable)
    taken = np.linspace(0, len(usable) - 1, min(len(usable), room - len(rows))).astype(int)
    rows = np.concatenate([rows, usable[taken]])
    for number, block in enumerate(batches(len(rows), _PER_SHEET), 1):
        sheet = rows[block]
        grid = np.split(sheet, range(_COLUMNS, len(sheet), _COLUMNS))
        draw_grid(
            folder / f"crops-{number:02}.png",
            [[_marked(dataset, row) for row in line] for line in grid],
            captions=[[_caption(dataset, row) for row in line] for line in grid],
            title="The crops as every method sees them. Those framed in red are unusable.",
        )
    return len(rows)


def export_landmarks(path: Path, entries: Sequence[Entry], root: Path, home: Path) -> None:
    """Write the manifest of the pictures below `root`, for use from the folder `home`."""
    root, home = root.resolve(), home.resolve()
    way = Path(os.path.relpath(root, home)) if root.anchor == home.anchor else root
    prefix = way.as_posix() if way.parts else ""
    write_manifest(path, (attrs.evolve(e, name=posixpath.join(prefix, e.name)) for e in entries))


def _marked(dataset: Dataset, row: int) -> Bytes:
    picture: Bytes = dataset.images[row]
    if dataset.usable[row]:
        return picture
    framed = np.full((*picture.shape[:2], 3), (220, 30, 30), np.uint8)
    inside = (slice(1 + len(picture) // 24, -1 - len(picture) // 24),) * 2
    framed[inside] = picture[inside]
    return framed


def _caption(dataset: Dataset, row: int) -> str:
    name, subject = dataset.names[row], dataset.subjects[row]
    if len(name) > _NAME_LETTERS:
        name = posixpath.basename(name)
    label = "" if subject in name else f"{subject}:"
    parts = ("" if dataset.usable[row] else "UNUSABLE", label, name, dataset.roles[row])
    return " ".join(filter(None, parts))
