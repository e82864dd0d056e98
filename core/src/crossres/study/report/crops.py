"""What ``crossres data`` shows of a set: a summary, sheets of crops, and its landmarks."""

import os
import posixpath
from collections import Counter
from pathlib import Path

import numpy as np

from crossres.faces.faces import Faces
from crossres.faces.manifest import write_manifest
from crossres.frames import DLIB, FRAMES
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Bytes
from crossres.records import Entry
from crossres.study.report.sheets import draw_grid

_COLUMNS, _PER_SHEET, _MAX_SHEETS = 12, 240, 20
_NAME_LETTERS = 28


def summary(faces: Faces) -> list[str]:
    """Return lines that describe a set, ending with its notes."""
    each = sorted(Counter(filter(None, faces.subjects)).values()) or [0]
    spread = f"{each[0]}" if each[0] == each[-1] else f"{each[0]} to {each[-1]}"
    lines = [
        f"Pictures: {len(faces)}, {faces.usable.sum()} usable.",
        f"Subjects: {np.count_nonzero(each)}, with {spread} pictures each.",
        f"Crops: {faces.side} x {faces.side}, {'grey' if faces.channels == 1 else 'colour'}.",
    ]
    if any(faces.roles):
        roles = sorted(Counter(role or "without one" for role in faces.roles.tolist()).items())
        lines.append(f"Roles: {', '.join(f'{number} {role}' for role, number in roles)}.")
    if sides := sorted(side for side in faces.sides().tolist() if side < faces.side):
        lines.append(f"Enlarged: {len(sides)} faces of {sides[0]} to {sides[-1]} px.")
    if faces.pairs:
        folds = len(np.unique(faces.pairs.folds))
        lines.append(f"Pairs: {len(faces.pairs.rows)}, in {folds} fold{'s' * (folds > 1)}.")
    return [*lines, *faces.notes]


def draw_sheets(folder: Path, faces: Faces) -> int:
    """Draw ``crops-01.png`` onwards, unusable pictures first, and return how many they show.

    A set too large for the sheets is sampled evenly.
    """
    room = _PER_SHEET * _MAX_SHEETS
    rows = np.flatnonzero(~faces.usable)[:room]
    usable = np.flatnonzero(faces.usable)
    taken = np.linspace(0, len(usable) - 1, min(len(usable), room - len(rows))).astype(int)
    rows = np.concatenate([rows, usable[taken]])

    def draw(block: slice) -> None:
        sheet = faces.take(rows[block])
        crops = sheet.crops(FRAMES.get(faces.spec.frame or "", DLIB))
        grid = np.split(np.arange(len(sheet)), range(_COLUMNS, len(sheet), _COLUMNS))
        draw_grid(
            folder / f"crops-{block.start // _PER_SHEET + 1:02}.png",
            [
                [crops[row] if sheet.usable[row] else _framed(crops[row]) for row in line]
                for line in grid
            ],
            captions=[[_caption(sheet, row) for row in line] for line in grid],
            title="The crops. Those framed in red are unusable.",
        )

    list(in_threads(draw, batches(len(rows), _PER_SHEET)))
    return len(rows)


def export_landmarks(path: Path, faces: Faces, home: Path) -> None:
    """Write a manifest that gives the same crops without a detector, for use from `home`."""
    root, home = faces.spec.folder.resolve(), home.resolve()
    way = Path(os.path.relpath(root, home)) if root.anchor == home.anchor else root
    prefix = way.as_posix() if way.parts else ""

    def entry(row: int) -> Entry:
        square = faces.square(row, faces.frames[row] or DLIB)
        face = faces.places[row] or square.as_box()
        face, usable = face.scaled(int(faces.reductions[row])), bool(faces.usable[row])
        facts = {title: column[row] for title, column in faces.columns.items()}
        named = posixpath.join(prefix, faces.names[row]), faces.subjects[row], faces.roles[row]
        return Entry(
            *named, face if usable else None, usable=usable, track=faces.tracks[row], columns=facts
        )

    write_manifest(path, map(entry, range(len(faces))))


def _framed(picture: Bytes) -> Bytes:
    framed = np.full((*picture.shape[:2], 3), (220, 30, 30), np.uint8)
    inside = (slice(1 + len(picture) // 24, -1 - len(picture) // 24),) * 2
    framed[inside] = picture[inside]
    return framed


def _caption(faces: Faces, row: int) -> str:
    name, subject = faces.names[row], faces.subjects[row]
    if len(name) > _NAME_LETTERS:
        name = posixpath.basename(name)
    label = "" if subject in name else f"{subject}:"
    parts = ("" if faces.usable[row] else "UNUSABLE", label, name, faces.roles[row])
    return " ".join(filter(None, parts))
