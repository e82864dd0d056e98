"""CSV manifests: one face a row, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, cast, get_args

from crossres.data.limits import MAX_PICTURES
from crossres.data.lists import read_text
from crossres.data.names import note, refuse
from crossres.errors import InputError, suggest
from crossres.records import Entry, Face, Role
from crossres.storage.text import plain_text, spreadsheet_text


def _xy(*points: str) -> tuple[str, ...]:
    return tuple(f"{point}_{axis}" for point in points for axis in "xy")


_BOX = "x", "y", "width", "height"
_CORNERS = "x1", "y1", "x2", "y2"
_EYES = _xy("left_eye", "right_eye")
_LANDMARKS = _xy("right_outer", "right_inner", "left_outer", "left_inner", "nose")
_GROUPS = _BOX, _CORNERS, _EYES, _LANDMARKS
_KNOWN = ("path", "subject", "role", "usable", *_BOX, *_CORNERS, *_EYES, *_LANDMARKS)
# Headers are compared without case, spaces or punctuation.
_COLUMNS = {name.replace("_", ""): name for name in _KNOWN} | {"w": "width", "h": "height"}
_COLUMNS |= {f"box{key}": name for key, name in _COLUMNS.items() if name in _BOX + _CORNERS}
_YES_OR_NO = {"": True, "yes": True, "true": True, "1": True}
_YES_OR_NO |= {"no": False, "false": False, "0": False}
_TITLE_LINES = 20


def read_manifest(path: Path) -> tuple[list[Entry], list[str]]:
    """Return a manifest's faces, and notes on what it holds besides."""
    text = read_text(path)
    skipped, delimiter, header = _find_header(path, text)
    columns = [_column(title) for title in header]
    used = _check_columns(path, columns)
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    if text.count("\n") > MAX_PICTURES + skipped + 1:
        filled = re.finditer(r'^[,;\t" ]*[^,;\t" \n]', text, re.MULTILINE)
        if next(islice(filled, MAX_PICTURES + skipped + 1, None), None):
            raise InputError(f"{path} has over {MAX_PICTURES:,} rows, the limit; use a subset")
    entries, problems = [], []
    try:
        for cells in islice(reader, 1, None):
            cells = [cell.strip() for cell in cells]
            if not any(cells) or cells == header:
                continue
            try:
                if any(cells[len(header) :]):
                    raise ValueError(
                        f"it has more cells than the header; quote any that holds {delimiter!r}"
                    )
                row = dict.fromkeys(used, "") | dict(zip(columns, cells, strict=False))
                entries.append(_entry({name: row[name] for name in used}, delimiter))
            except ValueError as error:
                problems.append(f"line {skipped + reader.line_num}: {error}")
    except csv.Error as error:
        problems.append(f"line {skipped + reader.line_num}: {error}; check the quotation marks")
    refuse(f"{path} has rows that cannot be used", problems)
    if not entries:
        raise InputError(f"{path} lists no pictures")
    ignored = [title for title, name in zip(header, columns, strict=True) if name not in used]
    return entries, note("Manifest columns that are ignored", list(filter(None, ignored)))


def write_manifest(path: Path, entries: Iterable[Entry]) -> None:
    """Write entries so that `read_manifest` gives back the same crops."""
    rows = []
    for entry in entries:
        row: dict[str, Any] = {
            "path": spreadsheet_text(entry.name),
            "subject": spreadsheet_text(entry.subject),
            "role": entry.role,
            "usable": "" if entry.usable else "no",
        }
        if entry.face and entry.face.points:
            values = [value for point in entry.face.points for value in point]
            row |= zip(_EYES if len(values) == 4 else _LANDMARKS, map(_digits, values), strict=True)
        elif entry.face and entry.face.box:
            row |= zip(_BOX, map(_digits, entry.face.box), strict=True)
        rows.append(row)
    columns = [name for name in _KNOWN if any(row.get(name) for row in rows) or name == "subject"]
    # The byte-order mark makes Excel read accents rightly.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _digits(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _column(title: str) -> str:
    key = re.sub(r"[\W_]", "", title.casefold())
    return _COLUMNS.get(key, key)


def _find_header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """Return how many lines precede the header, and its delimiter and titles."""
    widest: list[str] = []
    for skipped, line in enumerate(islice(io.StringIO(text), _TITLE_LINES)):
        for delimiter in ",;\t|":
            short = line[: csv.field_size_limit()]
            cells = next(csv.reader([short], delimiter=delimiter, skipinitialspace=True))
            if {"path", "subject"} <= set(map(_column, cells)):
                return skipped, delimiter, [cell.strip() for cell in cells]
            widest = max(widest, cells, key=len)
    raise InputError(
        f"{path} needs a header with the columns path and subject in its first {_TITLE_LINES} "
        f"lines; found {', '.join(repr(cell[:40]) for cell in widest[:12]) or 'nothing'}"
    )


def _check_columns(path: Path, columns: Sequence[str]) -> list[str]:
    """Return the columns to read. A group of coordinates must be whole, or it would be lost."""
    used = [name for name in columns if name in _KNOWN]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"{path} has two columns for {twice[0]}; remove one")
    for group in _GROUPS:
        given = [name for name in group if name in used]
        # Alone, these are the picture's size, or a point that only comes with the eyes.
        if set(given) <= {"width", "height", "nose_x", "nose_y"}:
            used = [name for name in used if name not in given]
        elif missing := [name for name in group if name not in given]:
            raise InputError(f"{path} has the column {given[0]}, so it needs {', '.join(missing)}")
    return used


def _entry(row: Mapping[str, str], delimiter: str) -> Entry:
    role, usable = row.get("role", "").casefold(), row.get("usable", "").casefold()
    if role not in get_args(Role):
        raise ValueError(f"role is {row['role']!r}. {suggest(role, filter(None, get_args(Role)))}")
    if usable not in _YES_OR_NO:
        raise ValueError(f"usable is {row['usable']!r}; it must be yes, no or empty")
    if not row["path"]:
        raise ValueError("path is empty")
    if not row["subject"] and role != "distractor":
        raise ValueError(f"{row['path']!r} has no subject; only a distractor may have none")
    box, corners, eyes, landmarks = (_numbers(row, group, delimiter) for group in _GROUPS)
    if corners and not box:
        box = [*corners[:2], corners[2] - corners[0], corners[3] - corners[1]]
    values = landmarks or eyes
    points = tuple(zip(values[::2], values[1::2], strict=True))
    return Entry(
        plain_text(row["path"]).replace("\\", "/"),
        plain_text(row["subject"]),
        cast(Role, role),
        Face(points, (box[0], box[1], box[2], box[3]) if box else None) if box or points else None,
        usable=_YES_OR_NO[usable],
    )


def _numbers(row: Mapping[str, str], group: Sequence[str], delimiter: str) -> list[float]:
    if not any(row.get(name) for name in group):
        return []
    numbers = []
    for name in group:
        # Where semicolons separate cells, a point too may separate thousands.
        if re.fullmatch(r"[1-9][,.]\d{3}" if delimiter == ";" else r"[1-9],\d{3}", row[name]):
            raise ValueError(
                f"{name} is {row[name]!r}, which could be thousands or a decimal; "
                "write it without the separator, or with two decimals"
            )
        try:
            numbers.append(float(row[name].replace(",", ".")))
        except ValueError:
            raise ValueError(f"{name} is {row[name]!r}; it must be a number of pixels") from None
    return numbers
