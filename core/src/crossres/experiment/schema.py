"""What an experiment holds. docs/experiments.md describes every key."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import attrs

from crossres import params
from crossres.data import DataSpec
from crossres.degradation import Degradation
from crossres.methods.checked import Method
from crossres.methods.structure import unstructure

Quality: TypeAlias = Literal["psnr", "ssim", "brisque"]
TrainOn: TypeAlias = Literal["gallery", "training", "both"]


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


@attrs.frozen
class AuditSpec:
    """Open-set splits beside a closed-set benchmark, for the stranger audit alone."""

    unenrolled: float = params.number(0.5, above=0, below=1)
    sizes: tuple[int, ...] = ()


@attrs.frozen
class EntryOptions:
    """The keys of a method's table that belong to the harness."""

    label: str | None = None
    train_on: TrainOn | None = None
    grid: dict[str, list[Any]] | None = None
    select: Literal["validation", "oracle"] = "validation"
    gallery: Literal["high", "matched"] = "high"


@attrs.frozen
class Entry:
    """One row of the tables, or one matcher.

    Attributes
    ----------
    table
        Its table in the file, with every default filled in.
    settings
        The method at each point of `grid`, in the order of `itertools.product`. Empty for `hr`
        and `original`, whose probes reach the matcher as they are.
    """

    label: str
    kind: str
    table: Mapping[str, Any]
    settings: tuple[Method, ...] = ()
    grid: Mapping[str, list[Any]] = attrs.field(factory=dict)
    options: EntryOptions = attrs.field(factory=EntryOptions)
    control: bool = False

    @property
    def train_on(self) -> str:
        """The pictures that it asks to learn from."""
        default = self.settings[0].train_on if self.settings else "nothing"
        return default if default == "nothing" else self.options.train_on or default

    def as_table(self) -> dict[str, Any]:
        """Return `table`."""
        return dict(self.table)


@attrs.frozen
class Experiment:
    """A checked experiment, with its control rows among the methods."""

    data: DataSpec
    seed: int = params.number(0, at_least=0)
    sizes: tuple[int, ...] = params.number((8, 16, 24, 32, 48), at_least=2)
    controls: bool = True
    quality: tuple[Quality, ...] | None = None
    faces: bool = True
    training: DataSpec | None = None
    degradation: Degradation = attrs.field(factory=Degradation)
    protocol: ProtocolSpec = attrs.field(factory=ProtocolSpec)
    audit: AuditSpec | None = None
    synthesizers: tuple[Entry, ...] = ()
    projectors: tuple[Entry, ...] = ()
    matchers: tuple[Entry, ...] = ()

    def __attrs_post_init__(self) -> None:
        if not self.sizes or len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes is {list(self.sizes)}; list at least one size, each once")
        if self.audit and (self.protocol.unenrolled or self.protocol.name == "pairs"):
            why = "protocol.unenrolled already gives one" if self.protocol.unenrolled else ""
            raise ValueError(f"remove [audit]: {why or 'the pairs protocol has no gallery'}")
        if self.audit and not set(self.audit.sizes) <= set(self.sizes):
            raise ValueError(f"audit.sizes is {list(self.audit.sizes)}; each must be among sizes")

    @property
    def methods(self) -> tuple[Entry, ...]:
        """The rows of the tables: controls first."""
        return tuple(sorted(self.synthesizers + self.projectors, key=lambda e: not e.control))

    def resolved(self) -> dict[str, Any]:
        """Return the experiment with every default filled in, as JSON types."""
        table: dict[str, Any] = unstructure(self)
        table["protocol"]["repeats"] = self.protocol.repeat_count
        return table
