"""Sets whose pictures lie in one folder, and whose file names say who they show."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.errors import InputError
from crossres.layouts import (
    lookalikes,
    pairs_in,
    refuse_twice,
    spelling,
    stem_of,
    tidy,
    without_copy_marks,
)
from crossres.records import Entry

# A short number may follow a name directly, as in Ann2. A code such as s2 or EMP001 has no name.
_NUMBERED = re.compile(r"(.+?)(?:[ _-]+\(?\d+\)?|(?<=[^\W\d_]{3})\d{1,2})")
_NOT_A_NAME = re.compile(
    "dsc|emp|employee|face|id|image|img|p|person|photo|pic|picture|portrait|s|staff|stranger|"
    "student|subject|suspect|user",
    re.IGNORECASE,
)


@attrs.frozen
class Names:
    """One picture a person, such as ``Ann Lee.jpg``. The whole name is the subject."""

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label each picture by its name."""
        refuse_twice(root, pictures, depth=1)
        return (Entry(name, stem_of(name)) for name in pictures)


@attrs.frozen
class Numbered:
    """Pictures such as ``Ann_Lee_2.jpg``, as in CALFW and CPLFW. The last number is dropped.

    So is what a file manager adds to a copy, as in ``Ann Lee (2).jpg`` and ``Ann Lee - Copy.jpg``.
    """

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label each picture by its name, less the number."""
        refuse_twice(root, pictures, depth=1)
        return (Entry(name, _person(stem_of(name))) for name in pictures)


def flat_entries(root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
    """Label pictures in whichever of the two ways the set leaves no doubt about."""
    if pairs_in(root):
        return Numbered().entries(root, pictures)
    if doubt := _doubt([tidy(stem_of(name)) for name in pictures]):
        stem, person = doubt
        raise InputError(
            f"{root}: does the picture {stem!r} show {person!r}, or someone of its own name? Give "
            "each person a folder, or set the layout (--layout): 'names' takes each whole name "
            "for a person, and 'numbered' first drops a last number or the mark of a copy"
        )
    return Names().entries(root, pictures)


def _doubt(stems: Sequence[str]) -> tuple[str, str] | None:
    """Return a name that could be a further picture of someone, and who that would be."""
    stems = list(dict.fromkeys(stems))
    if alike := lookalikes(stems):
        return max(alike[0], key=len), min(alike[0][::-1], key=len)
    whole = {spelling(stem): stem for stem in stems}
    people = Counter(spelling(_person(stem)) for stem in stems)
    for stem in stems:
        person = _person(stem)
        # Numbers after one word, as in person 1 and person 2, tell people apart.
        counted = len(people) == 1 and _NOT_A_NAME.fullmatch(person)
        repeated = people[spelling(person)] > 1 and person != stem and not counted
        if repeated or without_copy_marks(stem) != stem:
            return stem, person
        # Ann Lee beside Ann Lee profile.
        for gap in re.finditer(r"(?<=[^\W\d_])[\W_]", stem):
            if (start := whole.get(spelling(stem[: gap.start()]), stem)) != stem:
                return stem, start
    return None


def _person(stem: str) -> str:
    plain = without_copy_marks(stem)
    found = _NUMBERED.fullmatch(plain)
    return found[1] if found else plain
