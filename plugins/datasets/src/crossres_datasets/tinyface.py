"""TinyFace (Cheng, Zhu & Gong 2018). Never run on the real files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from crossres.layouts import folders_of, refuse_twice, stem_of
from crossres.params import number
from crossres.records import Entry, Role

_ROLES: dict[str, Role] = {"gallery_match": "gallery", "probe": "probe"}


@attrs.frozen
class TinyFace:
    """TinyFace: real small crops, with its own gallery, probes, distractors and training people.

    Parameters
    ----------
    distractors, training
        Keep only the first so many distractors, and pictures of ``Training_Set``. By default all.

    Its crops are loose, so they are aligned unless ``align`` is false.
    """

    distractors: int | None = number(None, at_least=0)
    training: int | None = number(None, at_least=0)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``12_3`` as person 12, with the role that its folder gives."""
        refuse_twice(root, (n for n in pictures if _ROLES.keys() & folders_of(n)[-1:]), depth=2)
        distractors, training = [], []
        for name in pictures:
            folders = folders_of(name) or [""]
            label = re.match(r"(\d+)_", stem_of(name))
            if folders[-1] == "gallery_distractor":
                distractors.append(Entry(name, "", "distractor"))
            elif label and folders[-1] in _ROLES:
                yield Entry(name, str(int(label[1])), _ROLES[folders[-1]])
            elif label and "training_set" in folders:
                # Kept apart by name, so that a number used in both parts joins nobody.
                training.append(Entry(name, f"train-{int(label[1])}", "train"))
        yield from training[: self.training]
        yield from distractors[: self.distractors]
