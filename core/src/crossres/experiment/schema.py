"""What an experiment holds. docs/experiments.md describes every key."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from crossres import params
from crossres.data.faces import Faces
from crossres.data.spec import DataSpec
from crossres.degradation import Degradation
from crossres.methods.checked import Method
from crossres.methods.structure import unstructure
from crossres.protocols.spec import ProtocolSpec
from crossres.recognition.recognizer import Recognizer
from crossres.results.figures import MetricsSpec

Quality: TypeAlias = Literal["psnr", "ssim", "brisque"]
TrainOn: TypeAlias = Literal["gallery", "training", "both"]

_TITLES = {
    "hr": "High resolution",
    "original": "Small probe as it is",
    "bicubic-matched": "Bicubic, matched gallery",
}


@attrs.frozen
class Condition:
    """One way of making the small pictures. Each is a column of the report."""

    label: str
    degradation: Degradation

    def as_table(self) -> dict[str, Any]:
        """Return its table in the file."""
        return {"label": self.label, **unstructure(self.degradation)}


@attrs.frozen
class Sweep:
    """One key of the degradation, such as ``jpeg`` or ``camera.shift``, at several values."""

    key: str
    values: tuple[float, ...]

    def label(self, value: float) -> str:
        """Return the name of the condition at one value."""
        return f"{self.key} {value:g}"


@attrs.frozen
class AuditSpec:
    """Open-set splits beside a closed-set benchmark, for the stranger audit alone."""

    unenrolled: float = params.number(0.5, above=0, below=1)
    sizes: tuple[int, ...] = ()


@attrs.frozen
class Options:
    """The keys of a method's table that belong to the harness."""

    label: str | None = None
    title: str | None = None
    train_on: TrainOn | None = None
    grid: dict[str, list[Any]] | None = None
    select: Literal["validation", "oracle"] = "validation"
    gallery: Literal["high", "matched"] = "high"


class Point(NamedTuple):
    """One setting of a search.

    Attributes
    ----------
    values
        The searched parameters that it sets.
    plain
        Whether it takes nothing from a method's default grid, and so keeps the method's defaults.
    """

    values: Mapping[str, Any]
    plain: bool = True


@attrs.frozen(eq=False)
class Listed:
    """One table of ``[[synthesizers]]``, ``[[projectors]]``, ``[[matchers]]`` or ``[[imported]]``.

    Attributes
    ----------
    table
        That table, with every default filled in.
    settings
        Its recognizer at each of `points`. One that does not compare is followed by each matcher.
    points
        Those of `grid`, in the order of `itertools.product`, and then any plain ones.
    """

    label: str
    table: Mapping[str, Any]
    settings: tuple[Recognizer, ...]
    grid: Mapping[str, list[Any]] = attrs.field(factory=dict)
    options: Options = attrs.field(factory=Options)
    points: tuple[Point, ...] = (Point({}),)
    control: bool = False

    @property
    def title(self) -> str:
        """Its name in a paper: the user's, or the method's own unless the user labelled it."""
        methods = self.settings[0].methods
        own = (
            getattr(methods[0].instance, "title", "")
            if methods and methods[0].name == self.label
            else ""
        )
        return (
            self.options.title or _TITLES.get(self.label) or (own if isinstance(own, str) else "")
        )

    @property
    def methods(self) -> list[Method]:
        """The methods of all its settings."""
        return [method for setting in self.settings for method in setting.methods]

    def as_table(self) -> dict[str, Any]:
        """Return `table`."""
        return dict(self.table)


@attrs.frozen
class Experiment:
    """A checked experiment, with its control rows among the methods."""

    data: DataSpec | Faces
    seed: int = params.number(0, at_least=0)
    sizes: tuple[int, ...] = params.number((8, 16, 24, 32, 48), at_least=2)
    controls: bool = True
    quality: tuple[Quality, ...] | None = None
    faces: bool = True
    max_scores: int = params.number(2**25, at_least=0)
    time_limit: float = params.number(3600.0, above=0)
    training: DataSpec | Faces | None = None
    degradation: Degradation = attrs.field(factory=Degradation)
    conditions: tuple[Condition, ...] = (Condition("", Degradation()),)
    sweep: Sweep | None = None
    metrics: MetricsSpec = attrs.field(factory=MetricsSpec)
    protocol: ProtocolSpec = attrs.field(factory=ProtocolSpec)
    audit: AuditSpec | None = None
    synthesizers: tuple[Listed, ...] = ()
    projectors: tuple[Listed, ...] = ()
    matchers: tuple[Listed, ...] = ()
    imported: tuple[Listed, ...] = ()

    def __attrs_post_init__(self) -> None:
        if not self.sizes or len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes is {list(self.sizes)}; list at least one size, each once")
        if self.audit and (self.protocol.unenrolled or self.protocol.name == "pairs"):
            why = "protocol.unenrolled already gives one" if self.protocol.unenrolled else ""
            raise ValueError(f"remove [audit]: {why or 'the pairs protocol has no gallery'}")
        if self.audit and not set(self.audit.sizes) <= set(self.sizes):
            raise ValueError(f"audit.sizes is {list(self.audit.sizes)}; each must be among sizes")

    @property
    def methods(self) -> tuple[Listed, ...]:
        """The rows of the tables: controls first."""
        return tuple(
            sorted(self.synthesizers + self.projectors + self.imported, key=lambda e: not e.control)
        )

    def resolved(self) -> dict[str, Any]:
        """Return the experiment with every default filled in, as JSON types."""
        table: dict[str, Any] = unstructure(self)
        table["protocol"]["repeats"] = self.protocol.repeat_count
        # The conditions are either listed, or follow from the degradation and the sweep.
        del table["conditions" if self.sweep or not self.conditions[0].label else "degradation"]
        return table
