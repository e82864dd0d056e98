"""Helpers for layout plugins: labels in file names, and lists of eye positions by file name."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crossres.errors import InputError
from crossres.faces.lists import read_text
from crossres.faces.names import (
    ROLE_NAMES,
    SPLIT_NAMES,
    lookalikes,
    refuse,
    spelling,
    tidy,
    without_copy_marks,
    without_suffix,
)
from crossres.faces.pairs import pairs_in
from crossres.records import Face

__all__ = [
    "ROLE_NAMES",
    "SPLIT_NAMES",
    "folders_of",
    "lookalikes",
    "matching",
    "pairs_in",
    "read_eyes",
    "read_text",
    "refuse",
    "refuse_twice",
    "spelling",
    "stem_of",
    "tidy",
    "without_copy_marks",
]


def stem_of(name: str) -> str:
    """Return a path's last part, without its picture suffix."""
    return without_suffix(re.split(r"[/\\]", name)[-1])


def folders_of(name: str) -> list[str]:
    """Return a path's folders in lower case."""
    return name.casefold().split("/")[:-1]


def matching(pictures: Iterable[str], pattern: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the pictures whose stem fits `pattern` in any case, the first of each stem only.

    Several sets ship one picture in two folders or formats.
    """
    seen = set()
    for name in pictures:
        stem = stem_of(name)
        if stem.casefold() not in seen and (found := re.fullmatch(pattern, stem, re.IGNORECASE)):
            seen.add(stem.casefold())
            yield name, found


def refuse_twice(root: Path, pictures: Iterable[str], depth: int) -> None:
    """Refuse a set that lies beside a copy of itself, such as an aligned one.

    A picture is known by the last `depth` parts of its path.
    """
    homes: dict[str, str] = {}
    for name in pictures:
        parts = without_suffix(name).split("/")
        home = "/".join(parts[:-depth])
        if (first := homes.setdefault("/".join(parts[-depth:]).casefold(), home)) != home:
            raise InputError(
                f"{root} holds the set twice, in {first or '.'} and in {home or '.'}, so every "
                "picture would count twice. Give one of those folders as the source"
            )


def read_eyes(path: Path) -> dict[str, Face]:
    """Read lines of a file name and the x y of both eyes, by lower-case stem."""
    faces = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.partition("#")[0].split():
            try:
                x1, y1, x2, y2 = map(float, fields[1:5])
                faces[stem_of(fields[0]).casefold()] = Face(((x1, y1), (x2, y2)))
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number}: expected a name and the x y of two eyes, "
                    f"found {line.strip()[:80]!r}"
                ) from error
    return faces
