"""Yale (Belhumeur et al. 1997) and Extended Yale B (Georghiades et al. 2001; Lee et al. 2005).

Extended Yale B's layout was never run on the real files.
"""

from collections.abc import Iterator, Sequence
from math import acos, cos, degrees, radians
from pathlib import Path

import attrs

from crossres.layouts import folders_of, matching
from crossres.params import number
from crossres.records import Entry


@attrs.frozen
class Yale:
    """Yale: one folder of pictures such as ``subject01.happy``."""

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label each picture by the start of its name."""
        for name, found in matching(pictures, r"(subject\d+)(\.\w+)?"):
            yield Entry(name, found[1].lower())


@attrs.frozen
class ExtendedYaleB:
    """Extended Yale B, without its ambient and ``.bad`` pictures.

    Pictures below a folder called ``CroppedYale`` are taken as crops.

    Parameters
    ----------
    poses
        0 is frontal.
    light_angle
        The largest angle between the light and the camera's axis, in degrees.
    """

    poses: tuple[int, ...] = number((0,), at_least=0, at_most=8)
    light_angle: float = number(180.0, at_least=0, at_most=180)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``yaleB01_P00A+000E+00``: person, pose, and the light's azimuth and elevation."""
        for name, found in matching(pictures, r"yaleB(\d+)_P(\d\d)A([+-]\d+)E([+-]\d+)"):
            angle = degrees(acos(cos(radians(int(found[3]))) * cos(radians(int(found[4])))))
            if int(found[2]) in self.poses and round(angle, 6) <= self.light_angle:
                cropped = "croppedyale" in folders_of(f"{root.absolute().name}/{name}")
                yield Entry(name, f"yaleB{found[1]}", cropped=cropped)
