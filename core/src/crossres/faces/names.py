"""The order of names, and lists of them in messages."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from posixpath import splitext
from typing import Any

from crossres.errors import InputError
from crossres.faces.pictures import PICTURE_SUFFIXES
from crossres.records import Entry, Role

ROLE_NAMES: dict[str, Role] = {
    "train": "train",
    "training": "train",
    "gallery": "gallery",
    "probe": "probe",
    "probes": "probe",
    "distractor": "distractor",
    "distractors": "distractor",
}
SPLIT_NAMES = {*ROLE_NAMES, "test", "testing", "val", "valid", "validation", "dev", "eval", "query"}
"""What sets call their parts, whether or not crossres has such a role."""

_SHOWN_IN_NOTE = 10
_SHOWN_IN_ERROR = 200
# Soft hyphens, spaces without width and marks of direction, which come along with pasted text.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_COPY = "(?:copy|kopie|copie|copia|cópia|kopia|копия|副本|コピー)"
_COPY_MARK = rf" ?\(\d{{1,3}}\)|[ _\u2013\u2014-]{{1,3}}\(?{_COPY}( ?\d+)?\)?"
_COPY_MARKS = re.compile(rf"^{_COPY}( \(\d+\))? of |({_COPY_MARK}){{1,9}}$", re.IGNORECASE)


def tidy(text: str) -> str:
    """Spell accents and spaces one way, so that two labels that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def is_one_line(text: str) -> bool:
    """Tell whether some text shows something, and holds no line break or control character."""
    unfit = ("Cc", "Cs", "Zl", "Zp")
    return bool(tidy(text)) and not any(unicodedata.category(letter) in unfit for letter in text)


def without_copy_marks(name: str) -> str:
    """Drop what file managers add to a second file of one name, such as ``(2)`` or ``- Copy``."""
    return _COPY_MARKS.sub("", tidy(name)) or name


def spelling(name: str) -> str:
    """Return a name without its case, punctuation, leading zeros and marks of a copy."""
    return re.sub(r"[\W_]", "", without_copy_marks(name).casefold()).lstrip("0")


def spelled_within(names: Sequence[str], name: str) -> list[str]:
    """Return those of many tidy names whose letters hold the `spelling` of one, in one pass."""
    wanted, letters = spelling(name), re.sub(r"[^\w\n]|_", "", "\n".join(names).casefold())
    return [other for other, own in zip(names, letters.split("\n"), strict=False) if wanted in own]


def lookalikes(subjects: Iterable[str]) -> list[list[str]]:
    """Return the groups of names that a file manager, a spreadsheet or a typist may have split."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for subject in dict.fromkeys(filter(None, subjects)):
        groups[spelling(subject)].append(subject)
    return [group for group in groups.values() if len(group) > 1]


def without_suffix(name: str) -> str:
    """Drop a picture suffix, but not the ``.happy`` of ``subject01.happy``."""
    stem, suffix = splitext(name)
    return stem if suffix.lower() in PICTURE_SUFFIXES else name


def natural(text: str) -> tuple[list[Any], str]:
    """Return a sort key that puts ``s2`` before ``s10``."""
    parts = re.split(r"(\d{1,200})", tidy(text).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def entry_order(entry: Entry) -> tuple[Any, ...]:
    """Return the sort key of a set's rows: subject, then name. Unlabelled ones come last."""
    return (
        not entry.subject,
        natural(entry.subject),
        natural(without_suffix(entry.name)),
        entry.name,
    )


def note(what: str, names: Sequence[str]) -> list[str]:
    """Return a sentence that counts `names` and gives the first few, or none if there are none."""
    more = f" and {len(names) - _SHOWN_IN_NOTE} more" if len(names) > _SHOWN_IN_NOTE else ""
    return [f"{what} ({len(names)}): {', '.join(names[:_SHOWN_IN_NOTE])}{more}."] if names else []


def refuse(what: str, problems: Sequence[str]) -> None:
    """Raise one error for all `problems`, if there are any, so that one round fixes them."""
    if problems:
        lines = list(problems[:_SHOWN_IN_ERROR])
        if len(problems) > len(lines):
            lines.append(f"and {len(problems) - len(lines)} more")
        raise InputError("\n  ".join([f"{what} ({len(problems)}):", *lines]))


class NameIndex:
    """Finds a picture among paths that may start higher or lower, or differ in case or suffix."""

    def __init__(self, paths: Iterable[str], source: object) -> None:
        self._source = source
        self._whole: defaultdict[str, list[int]] = defaultdict(list)
        self._endings: defaultdict[str, list[int]] = defaultdict(list)
        for row, path in enumerate(paths):
            whole, *endings = _endings(path)
            self._whole[whole].append(row)
            for ending in endings:
                self._endings[ending].append(row)

    def find(self, name: str, *, whole: bool = False) -> int:
        """Return the row of the path that ends with `name`, or else that `name` ends with, or -1.

        With `whole`, only the first of those counts.
        """
        own, *shorter = _endings(name)
        choices = [self._whole.get(own), self._endings.get(own)]
        rows = next(
            filter(None, choices + ([] if whole else list(map(self._whole.get, shorter)))), [-1]
        )
        if len(rows) > 1:
            raise InputError(f"{self._source} has {len(rows)} pictures that could be {name}")
        return rows[0]


def _endings(path: str) -> list[str]:
    parts = without_suffix(tidy(path)).casefold().replace("\\", "/").removeprefix("./").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
