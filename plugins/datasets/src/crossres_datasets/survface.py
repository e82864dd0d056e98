"""QMUL-SurvFace (Cheng, Zhu & Gong 2018). Never run on the real files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.layouts import folders_of, refuse_twice, stem_of
from crossres.params import number
from crossres.records import Entry, Role

_ROLES: dict[str, Role] = {"gallery": "gallery", "mated_probe": "probe", "unmated_probe": "probe"}


@attrs.frozen
class SurvFace:
    """QMUL-SurvFace's open set: its gallery, its mated and unmated probes, and its training people.

    Parameters
    ----------
    unmated, training
        Keep only the first so many unmated probes, and training pictures. By default all.
    """

    unmated: int | None = number(None, at_least=0)
    training: int | None = number(None, at_least=0)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``100_cam1_1`` as person 100, with the role that its folder gives."""
        refuse_twice(
            root, (name for name in pictures if _ROLES.keys() & folders_of(name)[-1:]), depth=2
        )
        taken: Counter[str] = Counter()
        for name in pictures:
            folders, label = folders_of(name) or [""], re.match(r"(\d+)_", stem_of(name))
            # Each part's people are named apart, so that a number used in two joins nobody.
            if folders[-1] == "unmated_probe" and taken["unmated"] != self.unmated:
                taken["unmated"] += 1
                yield Entry(name, f"unmated-{label[1] if label else stem_of(name)}", "probe")
            elif label and folders[-1] in ("gallery", "mated_probe"):
                yield Entry(name, str(int(label[1])), _ROLES[folders[-1]])
            elif "training_set" in folders[-2:-1] and taken["training"] != self.training:
                taken["training"] += 1
                yield Entry(name, f"train-{folders[-1]}", "train")
