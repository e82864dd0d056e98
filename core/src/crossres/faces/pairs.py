"""Verification pairs, in the formats of LFW, CALFW and CPLFW, and as lines of two paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.errors import InputError
from crossres.faces.lists import read_text
from crossres.faces.names import NameIndex, tidy, without_suffix
from crossres.numerics.pixels import Rows
from crossres.records import Entry

FOLDS = 10

_Line: TypeAlias = tuple[int, list[str]]


@attrs.frozen(eq=False)
class Pairs:
    """m pairs of pictures.

    Attributes
    ----------
    rows : int64 (m, 2)
        The two pictures of each pair, as rows of the set.
    same : bool (m,)
        Whether they show one person.
    folds : int64 (m,)
        The fold of each pair, numbered from 0. All are 0 if the set has a single fold.
    """

    rows: Rows
    same: NDArray[np.bool_]
    folds: Rows

    def among(self, rows: Rows) -> Self | None:
        """Return the pairs as they are numbered among some sorted rows, if those hold them all."""
        if not np.isin(self.rows, rows).all():
            return None
        return attrs.evolve(self, rows=np.searchsorted(rows, self.rows))


def pairs_in(folder: Path) -> Path | None:
    """Return a folder's ``pairs.txt``, or else its only text file with ``pair`` in its name."""
    if (folder / "pairs.txt").is_file():
        return folder / "pairs.txt"
    found = [path for path in folder.glob("[!.]*.txt") if "pair" in path.name.casefold()]
    return found[0] if len(found) == 1 else None


def read_pairs(path: Path, entries: Sequence[Entry], encoding: str | None = None) -> Pairs:
    """Read a list of pairs. docs/data.md describes the three formats."""
    lines = [
        (number, [tidy(field) for field in line.strip().split(_separator(line)) if field.strip()])
        for number, line in enumerate(read_text(path, encoding).split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith("#")
    ]
    if lines and all(re.fullmatch(r"[1-9]\d{0,8}", field) for field in lines[0][1]):
        return _by_number(path, lines, entries)
    if lines and not any(field.isdecimal() or field == "-1" for field in lines[0][1]):
        del lines[0]  # A title, or the names of the columns.
    if not lines:
        raise InputError(f"{path} lists no pairs")
    named = list(_two_lines(path, lines) if len(lines[0][1]) == 2 else _one_line(path, lines))
    index = NameIndex((entry.name for entry in entries), "the set")

    def row_of(number: int, name: str) -> int:
        if (row := index.find(name)) < 0:
            raise InputError(f"{path}, line {number}: the set has no picture called {name}")
        return row

    rows = np.array([[row_of(number, name) for name in names] for number, names, _ in named])
    same = np.array([same for *_, same in named])
    # These lists hold their ten folds one after the other, though some put all matches first.
    folds = np.zeros(len(same), np.int64)
    for kind in (same, ~same):
        folds[kind] = np.arange(kind.sum()) * FOLDS // max(1, kind.sum())
    return Pairs(rows, same, folds)


def _separator(line: str) -> str | None:
    return next((mark for mark in "\t;," if mark in line), None)


def _one_line(path: Path, lines: list[_Line]) -> Iterator[tuple[int, list[str], bool]]:
    for number, fields in lines:
        place = next((place for place in (-1, 0) if fields[place] in ("1", "0", "-1")), None)
        if len(fields) != 3 or place is None:
            raise InputError(
                f"{path}, line {number}: expected two paths and 1 or 0. A list in LFW's format "
                "must start with the numbers of folds and of mated pairs in each"
            )
        label = fields.pop(place)
        yield number, fields, label == "1"


def _two_lines(path: Path, lines: list[_Line]) -> Iterator[tuple[int, list[str], bool]]:
    """CPLFW marks both pictures of a match with 1, CALFW with their fold; 0 is no match."""
    for (number, first), (_, second) in zip(lines[::2], [*lines[1::2], (0, [])], strict=False):
        if len(first) != 2 or not first[1].isdecimal() or first[1:] != second[1:]:
            raise InputError(
                f"{path}, line {number}: expected two lines of a file name and the same number"
            )
        yield number, [first[0], second[0]], int(first[1]) > 0


def _by_number(path: Path, lines: list[_Line], entries: Sequence[Entry]) -> Pairs:
    """Read LFW's format: a header, ``[folds] n``, and for each fold n mated and n other pairs.

    A pair is ``subject i j`` or ``subject i other j``; i and j are the numbers that end the names.
    """
    rows: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for row, entry in enumerate(entries):
        if found := re.search(r"\d+$", without_suffix(entry.name)):
            rows[entry.subject, int(found[0])].append(row)
    (_, header), *lines = lines
    if len(header) > 2:
        raise InputError(f"{path} must start with the numbers of folds and of mated pairs in each")
    folds, half = map(int, ["1", *header][-2:])
    if len(lines) != folds * 2 * half:
        raise InputError(f"{path} lists {len(lines)} pairs; its header says {folds * 2 * half}")
    chosen, same = [], []
    for number, fields in lines:
        if len(fields) == 3:
            fields.insert(2, fields[0])
        if len(fields) != 4 or not all(re.fullmatch(r"\d{1,18}", f) for f in fields[1::2]):
            raise InputError(f"{path}, line {number}: expected 'name i j' or 'name i other j'")
        same.append(fields[0] == fields[2])
        for subject, shot in (fields[:2], fields[2:]):
            if len(matches := rows[subject, int(shot)]) != 1:
                raise InputError(
                    f"{path}, line {number}: the set has {len(matches) or 'no'} pictures "
                    f"of {subject} with the number {shot}"
                )
            chosen.append(matches[0])
    in_fold = np.arange(len(lines), dtype=np.int64) // (2 * half)
    return Pairs(np.array(chosen, np.int64).reshape(-1, 2), np.array(same), in_fold)
