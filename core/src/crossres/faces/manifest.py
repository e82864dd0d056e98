"""CSV manifests: one face a row, as spreadsheets save them."""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast, get_args

from crossres.errors import InputError, suggest
from crossres.faces.limits import MAX_PICTURES
from crossres.faces.lists import read_text
from crossres.faces.names import SPLIT_NAMES, note, refuse
from crossres.records import Entry, Face, Role
from crossres.storage.text import plain_text, spreadsheet_text


def _xy(*points: str) -> tuple[str, ...]:
    return tuple(f"{point}_{axis}" for point in points for axis in "xy")


_BOX = "x", "y", "width", "height"
_CORNERS = "x1", "y1", "x2", "y2"
_EYES = _xy("left_eye", "right_eye")
_LANDMARKS = _xy("right_outer", "right_inner", "left_outer", "left_inner", "nose")
_FIVE = (*_EYES, *_xy("nose", "left_mouth", "right_mouth"))
_GROUPS = _BOX, _CORNERS, _EYES, _LANDMARKS, _FIVE
_KNOWN = tuple(dict.fromkeys(["path", "subject", "role", "track", "usable", *chain(*_GROUPS)]))
# Headers are compared without case, spaces or punctuation.
_COLUMNS = {name.replace("_", ""): name for name in _KNOWN} | {"w": "width", "h": "height"}
_COLUMNS |= dict(zip(("xmin", "ymin", "xmax", "ymax"), _CORNERS, strict=True))
_COLUMNS |= {
    prefix + key: name
    for key, name in _COLUMNS.items()
    for prefix in ("box", "bbox", "face")
    if name in _BOX + _CORNERS
}
_COLUMNS |= {f"p{place // 2 + 1}{name[-1]}": name for place, name in enumerate(_FIVE)}
_COLUMNS |= {"trackid": "track", "tracklet": "track"}
FRAME = "frame"
_COLUMNS |= {f"frame{word}": FRAME for word in ("id", "idx", "index", "no", "number")}
# What public sets call the two columns that are needed. The first group that is present counts.
_OTHER_NAMES = {
    "path": (
        "path",
        "file filename filepath imagepath imgpath imagefile imagename imgname image img photo "
        "picture",
        "imageid imgid",
    ),
    "subject": (
        "subject",
        "subjectid identity identityid person personid referenceid",
        "label class classid name id",
    ),
}
_YES_OR_NO = {"": True, "yes": True, "true": True, "1": True}
_YES_OR_NO |= {"no": False, "false": False, "0": False}
_TITLE_LINES = 20


def read_manifest(
    path: Path, encoding: str | None = None, *, video: str = ""
) -> tuple[list[Entry], list[str]]:
    """Return a manifest's faces, and notes on what it holds besides.

    The table of a `video` has the column `FRAME` in place of a path, and may have rows of nobody.
    """
    text = read_text(path, encoding)
    skipped, delimiter, header = _find_header(path, text, FRAME if video else "path")
    if text.count("\n") > MAX_PICTURES + skipped + 1:
        filled = re.finditer(r'^[,;\t" ]*[^,;\t" \n]', text, re.MULTILINE)
        if next(islice(filled, MAX_PICTURES + skipped + 1, None), None):
            raise InputError(f"{path} has over {MAX_PICTURES:,} rows, the limit; use a subset")

    def rows() -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of each filled row, with the number of its line."""
        lines = islice(io.StringIO(text), skipped, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in islice(reader, 1, None):
                if any(cells := [cell.strip() for cell in cells]) and cells != header:
                    yield skipped + reader.line_num, cells
        except csv.Error as error:
            line = skipped + reader.line_num
            raise InputError(f"{path}, line {line}: {error}; check the quotation marks") from error

    columns = _columns(path, header)
    for place in [place for place, name in enumerate(columns) if name == "role"]:
        if not _are_roles({cell.casefold() for _, cells in rows() for cell in cells[place:][:1]}):
            columns[place] = ""
    used = _check_columns(path, columns)
    others = {
        place: title for place, title in enumerate(header) if title and columns[place] not in used
    }
    if video:
        others[columns.index(FRAME)] = FRAME
    entries, problems, nameless = [], [], []
    for line, cells in rows():
        try:
            if any(cells[len(header) :]):
                raise ValueError(
                    f"it has more cells than the header; quote any that holds {delimiter!r}"
                )
            row = dict.fromkeys(used, "") | dict(zip(columns, cells, strict=False))
            facts = {others[n]: plain_text(cell) for n, cell in enumerate(cells) if n in others}
            known = {name: row[name] for name in used} | ({"path": video} if video else {})
            if video and not (known["subject"] or known.get("role")):
                nameless.append(f"line {line}")
            else:
                entries.append(_entry(known, facts, delimiter))
        except ValueError as error:
            problems.append(f"line {line}: {error}")
    refuse(f"{path} has rows that cannot be used", problems)
    if not entries:
        raise InputError(f"{path} lists no pictures")
    return entries, [
        *note("Other columns, which results can be broken down by", list(others.values())),
        *note("Boxes without a subject, which are left out", nameless),
    ]


def write_manifest(path: Path, entries: Iterable[Entry]) -> None:
    """Write entries so that `read_manifest` gives back the same crops."""
    rows = []
    for entry in entries:
        row: dict[str, Any] = {
            "path": spreadsheet_text(entry.name),
            "subject": spreadsheet_text(entry.subject),
            "role": entry.role,
            "track": spreadsheet_text(entry.track),
            "usable": "" if entry.usable else "no",
            **{
                spreadsheet_text(key): spreadsheet_text(text) for key, text in entry.columns.items()
            },
        }
        if entry.face and entry.face.points:
            values = [value for point in entry.face.points for value in point]
            five = _FIVE if entry.face.scheme == "arcface" else _LANDMARKS
            row |= zip(_EYES if len(values) == 4 else five, map(_digits, values), strict=True)
        elif entry.face and entry.face.box:
            row |= zip(_BOX, map(_digits, entry.face.box), strict=True)
        rows.append(row)
    titles = dict.fromkeys(chain(_KNOWN, *rows))
    columns = [name for name in titles if any(row.get(name) for row in rows) or name == "subject"]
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


def _columns(path: Path, header: Sequence[str]) -> list[str]:
    """Return the name that each title stands for."""
    columns = [_column(title) for title in header]
    for name, groups in _OTHER_NAMES.items():
        places = ([i for i, key in enumerate(columns) if key in group.split()] for group in groups)
        found = next(filter(None, places), [])
        if len(found) > 1 and name not in columns:
            both = " or ".join(repr(header[place]) for place in found)
            raise InputError(f"{path}: the {name} could be in {both}; rename one of them {name}")
        for place in found[:1]:
            columns[place] = name
    if "x1" in columns and "x2" not in columns and "width" in columns:  # As CelebA has its boxes.
        return [{"x1": "x", "y1": "y"}.get(name, name) for name in columns]
    return columns


def _are_roles(values: set[str]) -> bool:
    """Tell whether a column called Role divides a set, even if wrongly, or holds job titles."""
    filled = values - {""}
    return bool(filled & set(get_args(Role))) or all(
        difflib.get_close_matches(value, SPLIT_NAMES, cutoff=0.85) for value in filled
    )


def _find_header(path: Path, text: str, where: str) -> tuple[int, str, list[str]]:
    """Return how many lines precede the header, and its delimiter and titles.

    It has a column for the subject, and the column `where`.
    """
    needed = _OTHER_NAMES.get(where, (where,)), _OTHER_NAMES["subject"]
    widest: list[str] = []
    for skipped, line in enumerate(islice(io.StringIO(text), _TITLE_LINES)):
        for delimiter in ",;\t|":
            short = line[: csv.field_size_limit()]
            cells = next(csv.reader([short], delimiter=delimiter, skipinitialspace=True))
            keys = set(map(_column, cells))
            if all(keys & set(" ".join(groups).split()) for groups in needed):
                return skipped, delimiter, [cell.strip() for cell in cells]
            widest = max(widest, cells, key=len)
    raise InputError(
        f"{path} needs a header with the columns {where} and subject in its first {_TITLE_LINES} "
        f"lines; found {', '.join(repr(cell[:40]) for cell in widest[:12]) or 'nothing'}"
    )


def _check_columns(path: Path, columns: Sequence[str]) -> list[str]:
    """Return the columns to read. A group of coordinates must be whole, or it would be lost."""
    used = [name for name in columns if name in _KNOWN]
    if twice := [name for name in used if used.count(name) > 1]:
        raise InputError(f"{path} has two columns for {twice[0]}; remove one")
    whole = {name for group in _GROUPS if set(group) <= set(used) for name in group}
    for group in _GROUPS:
        # Alone, these are the picture's size, or a point that only comes with the eyes.
        if given := [
            n for n in group if n in set(used) - whole - {"width", "height", *_xy("nose")}
        ]:
            missing = ", ".join(name for name in group if name not in used)
            raise InputError(f"{path} has the column {given[0]}, so it needs {missing}")
    used = [name for name in used if name in whole or name not in chain(*_GROUPS)]
    return used


def _entry(row: Mapping[str, str], facts: Mapping[str, str], delimiter: str) -> Entry:
    role, usable = row.get("role", "").casefold(), row.get("usable", "").casefold()
    if role not in get_args(Role):
        hint = suggest(role, filter(None, get_args(Role)))
        raise ValueError(
            f"role is {row['role']!r}. {hint} If it is a plain fact, rename the column"
        )
    if usable not in _YES_OR_NO:
        raise ValueError(f"usable is {row['usable']!r}; it must be yes, no or empty")
    if not row["path"]:
        raise ValueError("path is empty")
    if not row["subject"] and role != "distractor":
        raise ValueError(f"{row['path']!r} has no subject; only a distractor may have none")
    box, corners, eyes = (_numbers(row, group, delimiter) for group in _GROUPS[:3])
    # Both sets of five share columns with others, so each is known by a column of its own.
    landmarks, five = (
        _numbers(row, group, delimiter) if any(row.get(name) for name in own) else []
        for group, own in ((_LANDMARKS, _LANDMARKS[:8]), (_FIVE, _FIVE[6:]))
    )
    if corners and not box:
        box = [*corners[:2], corners[2] - corners[0], corners[3] - corners[1]]
    values = landmarks or five or eyes
    points = tuple(zip(values[::2], values[1::2], strict=True))
    place = (box[0], box[1], box[2], box[3]) if box else None
    return Entry(
        plain_text(row["path"]).replace("\\", "/"),
        plain_text(row["subject"]),
        cast(Role, role),
        Face(points, place, "arcface" if five and not landmarks else "dlib")
        if box or points
        else None,
        usable=_YES_OR_NO[usable],
        track=plain_text(row.get("track", "")),
        columns=facts,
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
