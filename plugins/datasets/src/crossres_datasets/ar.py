"""The AR face set (Martinez & Benavente 1998). Never run on the real files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.layouts import matching
from crossres.params import number
from crossres.records import Entry


@attrs.frozen
class AR:
    """AR, converted from its raw files or cropped: by default the 14 unoccluded shots.

    Parameters
    ----------
    shots
        1-4 are expressions, 5-7 lights, 8-10 sunglasses and 11-13 scarves; 14-26 repeat them.
    """

    shots: tuple[int, ...] = number((*range(1, 8), *range(14, 21)), at_least=1, at_most=26)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``M-001-01``. Men and women are numbered apart, and women are W or F."""
        converted_first = sorted(pictures, key=lambda name: name.casefold().endswith(".raw"))
        for name, found in matching(converted_first, r"([MWF])-(\d+)-(\d+)"):
            if int(found[3]) in self.shots:
                yield Entry(name, f"{'M' if found[1] in 'Mm' else 'W'}-{int(found[2]):03}")
