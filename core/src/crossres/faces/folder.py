"""Listing a folder: pictures go to its layout, and everything else is counted."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from crossres.errors import ContractError, CrossresError, InputError, explain
from crossres.faces.names import natural, note, refuse
from crossres.faces.pictures import is_picture
from crossres.records import Entry, Layout, Role
from crossres.storage.outdir import LEDGER

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
# The lists that layouts and protocols read.
_LIST = re.compile(
    r"[^/]*pair[^/]*\.txt|(.*/)?(all|FaceFP_2)\.txt|(.*/)?Evaluation Prototype/.*\.txt", re.I
)


def read_folder(
    root: Path, layout: Layout, *, guessed: bool = False
) -> tuple[list[Entry], list[str]]:
    """Return the faces that `layout` finds below `root`, and notes on what was left out.

    `guessed` says that the user chose no layout.
    """
    pictures, litter = scan(root)
    if not pictures:
        raise InputError(f"{root} holds no pictures")
    garbled = [_printable(name) for name in pictures if _printable(name) != name]
    refuse(f"names in {root} that are not UTF-8; rename them", garbled)
    try:
        entries = list(layout.entries(root, pictures))
    except CrossresError:
        raise
    except Exception as error:
        raise ContractError(f"layout {layout!r} failed on {root}: {explain(error)}") from error
    for entry in entries:
        if not (
            isinstance(entry, Entry)
            and isinstance(entry.subject, str)
            and entry.role in get_args(Role)
            and (entry.subject or entry.role == "distractor")
        ):
            raise ContractError(
                f"layout {layout!r} gave {entry!r}; it must give crossres.records.Entry, "
                "with a known role and, except for a distractor, a subject as text"
            )
    if not entries:
        raise InputError(
            f"none of the {len(pictures)} pictures in {root} (such as {pictures[0]}) is named as "
            f"{layout!r} expects; `crossres plugins` lists the layouts"
        )
    chosen = {entry.name for entry in entries}
    # Only the user knows whether a/b/1.png shows a or b, so the default says what it took.
    nested = [
        f"{entry.name} shows {entry.subject}"
        for entry in entries
        if guessed
        and entry.subject in entry.name.split("/")[:-2]
        and entry.subject != entry.name.split("/")[-2]
    ]
    loose = [entry.name for entry in entries if "/" not in entry.name]
    beside = loose if guessed and len(loose) < len(entries) else []
    return entries, [
        *note(
            "Pictures beside the folders; each is taken for the person that it is named for", beside
        ),
        *note("Nested folders; set the layout's level if these subjects are wrong", nested),
        *note("Ignored: hidden, empty, not pictures, or written by crossres", litter),
        *note("Pictures that the layout leaves out", [n for n in pictures if n not in chosen]),
    ]


def scan(root: Path, wanted: Callable[[Path], bool] = is_picture) -> tuple[list[str], list[str]]:
    """Return the names of the pictures or other `wanted` files below `root`, and of the rest."""
    pictures: list[str] = []
    litter: list[str] = []
    written: set[str] = set()
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    while pending:
        prefix, above = pending.pop()
        try:
            with os.scandir(root / prefix) as listing:
                items = list(listing)
        except OSError as error:
            raise InputError(f"cannot list {root / prefix}: {error.strerror}") from error
        if not items:
            litter.append(prefix)
        if prefix:  # Results that were put inside the set must not become a subject.
            with suppress(OSError, ValueError, TypeError):
                written |= {prefix + n for n in json.loads((root / prefix / LEDGER).read_bytes())}
        for item in items:
            name, path = prefix + item.name, Path(item.path)
            if item.name.startswith(".") or item.name in _SYSTEM_FOLDERS or name in written:
                litter.append(name)
            elif not item.is_dir():
                (pictures if wanted(path) else litter).append(name)
            elif (real := path.resolve()) in above:  # A link that leads round in a circle.
                litter.append(name)
            else:
                pending.append((f"{name}/", (*above, real)))
    litter = [_printable(name) for name in litter if not _LIST.fullmatch(name)]
    return sorted(pictures, key=natural), sorted(litter, key=natural)


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
