"""Verification trials in the format of LFW's ``pairs.txt``."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossres.data.dataset import Pairs
from crossres.data.lists import read_text
from crossres.data.names import tidy, without_suffix
from crossres.data.spec import DataSpec
from crossres.errors import InputError
from crossres.records import Entry


def pairs_file(spec: DataSpec) -> Path | None:
    """Return the file that `spec` names, or the one that lies in its folder."""
    beside = spec.folder / "pairs.txt"
    return spec.pairs or (beside if spec.kind in ("folder", "csv") and beside.is_file() else None)


def find_pairs(spec: DataSpec, entries: Sequence[Entry]) -> tuple[Pairs | None, list[str]]:
    """Return the set's trials, and a note if a file that nobody asked for does not fit it."""
    path = pairs_file(spec)
    try:
        return read_pairs(path, entries) if path else None, []
    except InputError as error:
        if spec.pairs:
            raise
        return None, [f"The set has no pairs: {error}."]


def read_pairs(path: Path, entries: Sequence[Entry]) -> Pairs:
    """Read a header, ``[folds] n``, and for each fold n mated and n other trials.

    A trial is ``subject i j`` or ``subject i other j``; i and j are the numbers that end the names.
    """
    rows: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for row, entry in enumerate(entries):
        if found := re.search(r"\d+$", without_suffix(entry.name)):
            rows[entry.subject, int(found[0])].append(row)
    lines = [
        (number, [tidy(field) for field in line.strip().split("\t" if "\t" in line else None)])
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip()
    ]
    header = lines.pop(0)[1] if lines else []
    if len(header) not in (1, 2) or not all(re.fullmatch(r"[1-9]\d{0,8}", f) for f in header):
        raise InputError(f"{path} must start with the numbers of folds and of mated pairs in each")
    folds, half = map(int, ["1", *header][-2:])
    if len(lines) != folds * 2 * half:
        raise InputError(f"{path} lists {len(lines)} pairs; its header says {folds * 2 * half}")
    trials = []
    for number, fields in lines:
        if len(fields) == 3:
            fields.insert(2, fields[0])
        if len(fields) != 4 or not all(re.fullmatch(r"\d{1,18}", f) for f in fields[1::2]):
            raise InputError(f"{path}, line {number}: expected 'name i j' or 'name i other j'")
        for subject, shot in (fields[:2], fields[2:]):
            if len(matches := rows[subject, int(shot)]) != 1:
                raise InputError(
                    f"{path}, line {number}: the set has {len(matches) or 'no'} pictures "
                    f"of {subject} with the number {shot}"
                )
            trials.append(matches[0])
    return Pairs(
        np.array(trials, np.int64).reshape(-1, 2),
        np.arange(len(lines), dtype=np.int64) // (2 * half),
    )
