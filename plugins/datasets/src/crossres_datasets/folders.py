"""The default layout: one folder for each subject."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.errors import InputError
from crossres.layouts import (
    ROLE_NAMES,
    SPLIT_NAMES,
    folders_of,
    pairs_in,
    stem_of,
    without_copy_marks,
)
from crossres.params import number
from crossres.records import Entry
from crossres_datasets.flat import flat_entries
from crossres_datasets.tinyface import TinyFace

_HOLDERS = {"images", "aligned images", "imgs", "photos", "pictures", "faces"}


@attrs.frozen
class Folders:
    """One folder for each subject, with pictures at any depth inside it.

    Folders that wrap the whole set are skipped. Top folders called ``train``, ``gallery``,
    ``probe`` and ``distractor`` give roles, and hold the subjects' folders. A picture that is
    in no subject's folder has its file's name for its subject.

    Parameters
    ----------
    level
        Which folder of each path names the subject, counted from 1, where that rule is wrong.
    """

    level: int | None = number(None, at_least=1)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label each picture by its folder."""
        paths = {name: name.split("/")[:-1] for name in pictures if "/" in name}
        homes = {folders[-1].casefold() for folders in paths.values()}
        unsorted = homes <= _HOLDERS or (len(homes) == 1 and pairs_in(root))
        if (
            not self.level
            and unsorted
            and len({tuple(folders) for folders in paths.values()}) == len(homes)
        ):
            yield from self._by_name(root, list(paths) if paths and pairs_in(root) else pictures)
            return
        if not self.level and any(folders_of(name)[-1:] == ["gallery_match"] for name in paths):
            list(TinyFace().entries(root, pictures))
            raise InputError(f'{root} looks like TinyFace; set layout = "tinyface" (--layout)')
        depth = self.level - 1 if self.level else _wrappers(list(paths.values()))
        paths = {name: folders[depth:] for name, folders in paths.items() if folders[depth:]}
        tops = {folders[0].casefold() for folders in paths.values()}
        by_role = not self.level and tops <= ROLE_NAMES.keys()
        if not self.level and not by_role and len(splits := tops & SPLIT_NAMES) > 1:
            raise InputError(
                f"{root}: the folders {', '.join(sorted(splits))} look like splits, not "
                "subjects. Have only train, gallery, probe and distractor folders there, or "
                f'pool them with layout = {{ name = "folders", level = {depth + 2} }}'
            )
        if not self.level and (loose := [name for name in pictures if name not in paths]):
            if by_role:
                raise InputError(f"{root / loose[0]} has no role; move it into a folder of one")
            yield from () if pairs_in(root) else self._by_name(root, loose)
        for name, folders in paths.items():
            role = ROLE_NAMES[folders.pop(0).casefold()] if by_role else ""
            if not folders and role != "distractor":
                raise InputError(f"{root / name} has no subject; move it into its subject's folder")
            yield Entry(name, folders[0] if folders else "", role)

    def _by_name(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        return flat_entries(root, pictures)


@attrs.frozen
class AnyNames(Folders):
    """`Folders` for strangers, whose names nobody sees. So no name of a file raises a question."""

    def _by_name(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        return (Entry(name, without_copy_marks(stem_of(name))) for name in pictures)


def _wrappers(paths: Sequence[list[str]]) -> int:
    """Count the leading folders that every path shares, short of the subjects' own."""
    depth = 0
    while (
        len(tops := {folders[depth] for folders in paths if folders[depth:]}) == 1
        and tops.pop().casefold() not in ROLE_NAMES
        and 2 * sum(len(folders) > depth + 1 for folders in paths) > len(paths)
    ):
        depth += 1
    return depth
