"""ChokePoint (Wong et al. 2011): the makers' crops of people who walk through two doors."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres import InputError
from crossres.layouts import folders_of, stem_of
from crossres.records import Entry

_SEQUENCE = re.compile(r"(p[12])([el])_(s\d)_(c\d)(\.\d)?")


@attrs.frozen
class ChokePoint:
    """The makers' face crops, as ``P2E_S1_C1/0003/00000961.pgm``. Each walk is one track.

    A crop has the columns ``sequence``, ``portal``, ``direction`` and ``camera``. Pictures in a
    folder called ``portraits``, named as ``0003.png``, are the gallery, and the walks are then
    probes. It was run on a selection of the crops, and never on the whole set.

    Parameters
    ----------
    sequences
        The sequences to read, such as ``["P1E_S1_C1"]``; by default, all. ``P2E_S1_C3`` stands for
        both of its parts, ``P2E_S1_C3.1`` and ``P2E_S1_C3.2``.
    gallery
        Those of them that are enrolled, for the ``fixed`` protocol. The others are probes.
    """

    sequences: tuple[str, ...] = ()
    gallery: tuple[str, ...] = ()

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label each crop by the folders that it is in."""
        portraits = [name for name in pictures if folders_of(name)[-1:] == ["portraits"]]
        for name in portraits if not self.gallery else ():
            yield Entry(name, stem_of(name), "gallery")
        unseen = {name.upper() for name in (*self.sequences, *self.gallery)}
        for name in pictures:
            folder, person = ["", root.absolute().name.casefold(), *folders_of(name)][-2:]
            if not (person.isdecimal() and (found := _SEQUENCE.fullmatch(folder))):
                continue
            names = {sequence := folder.upper(), sequence.partition(".")[0]}
            unseen -= names
            enrolled = any(wanted.upper() in names for wanted in self.gallery)
            if enrolled or not self.sequences or any(s.upper() in names for s in self.sequences):
                direction = "entering" if found[2] == "e" else "leaving"
                facts = sequence, found[1].upper(), direction, found[4].upper()
                yield Entry(
                    name,
                    person,
                    "gallery" if enrolled else "probe" if self.gallery or portraits else "",
                    track=sequence,
                    columns=dict(
                        zip(("sequence", "portal", "direction", "camera"), facts, strict=True)
                    ),
                )
        if unseen:
            raise InputError(f"{root} holds no crops of the sequence {min(unseen)}")
