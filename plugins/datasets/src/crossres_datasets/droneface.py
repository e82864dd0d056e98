"""DroneFace (Hsu & Chen 2017). Never run on the real files, though it is tested on their names."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import attrs

from crossres.layouts import matching
from crossres.params import number
from crossres.records import Entry


@attrs.frozen
class DroneFace:
    """DroneFace: frontal portraits as the gallery, and faces cut from a camera's frames as probes.

    Each probe has the columns ``height`` and ``distance``, in metres.

    Parameters
    ----------
    camera
        Whose portraits to enrol: the phone's (``cam``), or those of the GoPro that took the probes.
    farthest
        Leave out probes from more than so many metres away. They run from 2 to 17.
    """

    camera: Literal["cam", "gp"] = "cam"
    farthest: float = number(17.0, at_least=2)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``a_gp_3_ef_15``: subject, camera, height, type and distance."""
        for name, found in matching(pictures, r"([a-z])_(gp|cam)_(\d)_(ef|porF)_(\d\d)"):
            subject, camera, height, kind, step = (part.casefold() for part in found.groups())
            metres = 17 - int(step) / 2
            if kind == "porf" and camera == self.camera:
                yield Entry(name, subject, "gallery")
            elif kind == "ef" and metres <= self.farthest:
                facts = {"height": f"{int(height) or 1.5:g}", "distance": f"{metres:g}"}
                yield Entry(name, subject, "probe", columns=facts)
