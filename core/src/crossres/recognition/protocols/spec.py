"""The ``[protocol]`` table of an experiment."""

from typing import Literal

import attrs

from crossres import params


@attrs.frozen
class ProtocolSpec:
    """How pictures are divided into gallery, probes and training pictures."""

    name: Literal["single-gallery", "per-subject", "fixed", "pairs"] = "single-gallery"
    repeats: int | None = params.number(None, at_least=1, at_most=1000)
    subjects: int | None = params.number(None, at_least=2)
    train_subjects: int = params.number(0, at_least=0)
    train_per_subject: int | None = params.number(None, at_least=1)
    unenrolled: float = params.number(0.0, at_least=0, below=1)
    probes: Literal["real", "degraded"] | None = None
    rank_by: Literal["person", "picture"] = "person"
    templates: Literal["each", "mean"] = "each"
    copies: Literal["apart", "keep"] = "apart"

    def __attrs_post_init__(self) -> None:
        if self.name == "per-subject" and self.train_per_subject is None:
            raise ValueError("train_per_subject is missing; 'per-subject' needs it")
        unused = {
            "single-gallery": ("train_per_subject", "probes"),
            "per-subject": ("probes",),
            "fixed": ("train_per_subject",),
            "pairs": ("train_per_subject", "subjects", "train_subjects", "unenrolled"),
        }
        for key in unused[self.name]:
            if getattr(self, key):
                raise ValueError(f"{key} has no meaning in the {self.name!r} protocol")

    @property
    def repeat_count(self) -> int:
        """The number of repeats: by default five, or one where nothing is drawn at random."""
        given = self.name in ("fixed", "pairs") and not (self.train_subjects or self.unenrolled)
        return self.repeats or (1 if given else 5)
