"""Labeled Faces in the Wild (Huang et al. 2007)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.layouts import matching, refuse_twice
from crossres.params import number
from crossres.records import Entry


@attrs.frozen
class LFW:
    """LFW in any release, with a folder for each person or flat like LFWcrop.

    Parameters
    ----------
    at_least
        Keep only the people with this many pictures.
    """

    at_least: int = number(1, at_least=1)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``Name_0001``."""
        refuse_twice(root, pictures, depth=1)
        entries = [Entry(name, found[1]) for name, found in matching(pictures, r"(.+)_\d{4}")]
        counts = Counter(entry.subject for entry in entries)
        return (entry for entry in entries if counts[entry.subject] >= self.at_least)
