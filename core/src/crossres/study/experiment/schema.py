"""What an experiment holds. docs/experiments.md describes every key."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import attrs

from crossres import params
from crossres.degradation import Degradation
from crossres.faces.faces import Faces
from crossres.faces.spec import DataSpec
from crossres.methods.structure import structure, unstructure
from crossres.recognition.contender import Listed
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.study.results.figures import MetricsSpec

Quality: TypeAlias = Literal["psnr", "ssim", "brisque"]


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

    def __attrs_post_init__(self) -> None:
        if len(self.values) < 2:
            raise ValueError("values needs at least two values")

    def along(self, base: Condition) -> Iterator[Condition]:
        """Yield a condition at each value."""
        inner, _, name = self.key.rpartition(".")
        for value in self.values:
            table = unstructure(base.degradation)
            changed = {name: int(value) if value.is_integer() else value}
            table |= {inner: (table.get(inner) or {}) | changed} if inner else changed
            label = ", ".join(filter(None, [base.label, f"{self.key} {value:g}"]))
            yield Condition(
                label, structure(Degradation, table, f"sweep: {base.label or 'degradation'}")
            )


@attrs.frozen
class AuditSpec:
    """Open-set splits beside a closed-set benchmark, for the stranger audit alone."""

    unenrolled: float = params.number(0.5, above=0, below=1)
    sizes: tuple[int, ...] = ()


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

    @property
    def swept_conditions(self) -> tuple[Condition, ...]:
        """Those that are run: each of `conditions`, at each value of any sweep."""
        if not self.sweep:
            return self.conditions
        return tuple(swept for base in self.conditions for swept in self.sweep.along(base))

    def resolved(self) -> dict[str, Any]:
        """Return the experiment with every default filled in, as JSON types."""
        table: dict[str, Any] = unstructure(self)
        table["protocol"]["repeats"] = self.protocol.repeat_count
        del table["degradation" if self.conditions[0].label else "conditions"]
        return table
