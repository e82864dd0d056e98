"""SCface (Grgic, Delac & Grgic 2011). Never run on the real files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.errors import InputError
from crossres.layouts import folders_of, matching, read_eyes
from crossres.params import number
from crossres.records import Entry, Role


@attrs.frozen
class SCface:
    """SCface: frontal mugshots as the gallery, surveillance pictures as probes.

    Parameters
    ----------
    distance
        1 is far, 2 medium and 3 close. By default all three.
    cameras
        1 to 5 see visible light; 6 and 7 are infrared.
    landmarks
        The set's list of eye positions; by default ``all.txt``, wherever it is in the set.
        Without one, faces are detected.
    train
        The people up to this number are for training. Papers on deep networks use 50.
    """

    distance: int | None = number(None, at_least=1, at_most=3)
    cameras: tuple[int, ...] = number((1, 2, 3, 4, 5), at_least=1, at_most=7)
    landmarks: Path | None = None
    train: int = number(0, at_least=0, at_most=128)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``001_frontal`` and ``001_cam1_3``."""
        listed = self.landmarks or min(root.rglob("all.txt"), default=None)
        eyes = read_eyes(listed) if listed else {}
        # Other folders hold mugshots of the same names, but the list refers to the cropped ones.
        mugshots = [
            name
            for name in pictures
            if not {"mugshot_frontal_original_all", "mugshot_rotation_all"} & set(folders_of(name))
        ]
        gallery = list(matching(mugshots, r"(\d{3})_frontal"))
        if not gallery:
            raise InputError(f"{root} lacks SCface's mugshot_frontal_cropped_all/001_frontal.JPG")
        for name, found in gallery:
            yield Entry(
                name, found[1], self._role(found[1], "gallery"), eyes.get(found[0].casefold())
            )
        for name, found in matching(pictures, r"(\d{3})_cam(\d)_(\d)"):
            if int(found[2]) in self.cameras and self.distance in (None, int(found[3])):
                facts = {"camera": found[2], "distance": found[3]}
                face = eyes.get(found[0].casefold())
                yield Entry(name, found[1], self._role(found[1], "probe"), face, columns=facts)

    def _role(self, person: str, tested: Role) -> Role:
        return "train" if int(person) <= self.train else tested
