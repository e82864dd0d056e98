"""CAS-PEAL-R1 (Gao et al. 2008). Never run on the real files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import attrs

from crossres.errors import InputError
from crossres.layouts import folders_of, matching, read_eyes, read_text, refuse, stem_of
from crossres.records import Entry, Face, Role

ProbeSet: TypeAlias = Literal[
    "accessory", "aging", "background", "distance", "expression", "lighting"
]


@attrs.frozen
class CasPeal:
    """CAS-PEAL-R1: the normal pictures as the gallery, and chosen probe sets.

    Eye positions come from the ``FaceFP_2.txt`` beside the pictures.

    Parameters
    ----------
    lists
        False takes whole folders of ``FRONTAL``. True takes the official gallery, probe and
        training lists in ``Evaluation Prototype``; a training picture that is also in the gallery
        or a chosen probe set does not train.
    """

    probes: tuple[ProbeSet, ...] = ("distance",)
    lists: bool = False

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``MY_000001_IEU+00_PM+00_EN_A0_D0_T0_BB_M0_R1_S0`` by its second field."""
        parts: list[tuple[Role, str, str]] = [("gallery", "normal", "Gallery.txt")]
        parts += [("probe", name, f"Probe Set_{name.title()}.txt") for name in self.probes]
        if self.lists:
            parts.append(("train", "", "Training Set.txt"))
        roles: dict[str, Role] = {}
        for role, folder, listing in parts:
            chosen = _listed(root, listing, pictures) if self.lists else _in(root, folder, pictures)
            roles = dict.fromkeys(chosen, role) | roles
        eyes: dict[Path, dict[str, Face]] = {}
        for name, found in matching(roles, r"[FM][YMO]_(\d{6})_I.+"):
            marks = (root / name).with_name("FaceFP_2.txt")
            if marks not in eyes:
                eyes[marks] = read_eyes(marks) if marks.is_file() else {}
            yield Entry(name, found[1], roles[name], eyes[marks].get(found[0].casefold()))


def _in(root: Path, folder: str, pictures: Sequence[str]) -> list[str]:
    if chosen := [name for name in pictures if folders_of(name)[-1:] == [folder]]:
        return chosen
    raise InputError(f"{root} lacks CAS-PEAL's FRONTAL/{folder.title()}; or set lists = true")


def _listed(root: Path, listing: str, pictures: Sequence[str]) -> list[str]:
    found = (path for path in root.rglob("*.txt") if path.name.casefold() == listing.casefold())
    if not (path := min(found, default=None)):
        raise InputError(f"{root} lacks {listing!r}, from CAS-PEAL's Evaluation Prototype")
    by_stem = {stem_of(name).casefold(): name for name in reversed(pictures)}
    stems = [stem_of(line.strip()) for line in read_text(path).split("\n") if line.strip()]
    refuse(f"{path} lists missing pictures", [s for s in stems if s.casefold() not in by_stem])
    return [by_stem[stem.casefold()] for stem in stems]
