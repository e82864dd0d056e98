"""One cell: the units that it needs, and the figures that come of them."""

import json
from collections.abc import Sequence

import attrs
import numpy as np

from crossres.errors import Unsupported
from crossres.harness.pipeline import NO_ORIGINALS, Pipeline
from crossres.harness.scheduler import Scheduler
from crossres.harness.tasks import Setup, Task, quality_metrics, training_rows
from crossres.harness.units import TIMES, Arrays, Failure, Unit
from crossres.methods.structure import unstructure
from crossres.metrics.verification import accepted, supports, threshold_at
from crossres.protocols.splits import Split
from crossres.results import figures
from crossres.results.model import Cell, Missing, SplitRecord


@attrs.define
class CellWork:
    """A cell in the making: `plan` gives its units, and `finish` reads their results."""

    task: Task
    split: Split
    record: SplitRecord
    setup: Setup | Failure
    pipeline: Pipeline
    quality: Sequence[str]
    units: dict[str, Unit] = attrs.field(init=False, factory=dict)
    _missing: dict[str, Missing] = attrs.field(init=False, factory=dict)
    _places: np.ndarray | None = attrs.field(init=False, default=None)

    def plan(self, skipped: dict[str, str]) -> list[Unit]:
        """Return the units to run. `skipped` gives the quality metrics that lack their model."""
        try:
            if isinstance(self.setup, Setup) and self.task.purpose == "quality":
                self._plan_quality(self.setup, skipped)
            elif isinstance(self.setup, Setup):
                self._plan_recognition(self.setup)
        except Unsupported as error:
            self.setup = Failure("unsupported", str(error))
        return list(self.units.values())

    def finish(self, scheduler: Scheduler) -> Cell:
        """Return the cell."""
        task = self.task
        rows = training_rows(task.entry, self.split, self.pipeline.population)
        chosen = unstructure(self.setup.chosen) if isinstance(self.setup, Setup) else {}
        cell = Cell(
            *(task.entry.label, task.matcher_label, task.size, self.record.repeat, task.purpose),
            trained_on=rows[1],
            selection=task.selection,
            chosen=chosen,
        )
        results = {name: scheduler.result(unit) for name, unit in self.units.items()}
        main = self.setup if isinstance(self.setup, Failure) else results.get("main", {})
        if isinstance(main, Failure):
            self._withhold(self._metrics(), main)
            return attrs.evolve(cell, missing=self._missing)
        cell = attrs.evolve(cell, seconds=json.loads(str(main.get(TIMES, "{}"))))
        if task.purpose == "quality":
            return attrs.evolve(cell, values=self._quality_values(main), missing=self._missing)
        values, missing = figures.measure(self.record, main, self._metrics())
        threshold = self._audit(main, results, values) if "reference" in results else None
        return attrs.evolve(
            cell,
            values=values,
            missing=missing | self._missing,
            outcome=self.units["main"].key,
            threshold=threshold,
        )

    def _metrics(self) -> list[str]:
        if self.task.purpose == "quality":
            return list(quality_metrics(self.task.entry, self.quality))
        audited = figures.AUDIT if self._audited() else ()
        return [*figures.metrics_of(self.record), *audited]

    def _audited(self) -> bool:
        return bool(self.record.strangers and self.task.matcher_label)

    def _withhold(self, metrics: Sequence[str], failure: Failure) -> None:
        for metric in metrics:
            self._missing.setdefault(metric, Missing(failure.status, failure.reason))

    def _plan_quality(self, setup: Setup, skipped: dict[str, str]) -> None:
        for metric in self._metrics():
            if metric in skipped:
                self._withhold([metric], Failure("skipped", skipped[metric]))
            elif metric != "brisque" and self.pipeline.population.real:
                self._withhold([metric], Failure("unsupported", NO_ORIGINALS))
        if metrics := tuple(sorted(set(self._metrics()) - set(self._missing))):
            found = self.pipeline.quality(setup, self.task.size, self.split, metrics)
            self.units["main"], self._places = found

    def _quality_values(self, result: Arrays) -> dict[str, float]:
        values = {}
        for metric in sorted(set(result) - {TIMES}):
            scores = result[metric][self._places]
            if np.isnan(scores).any():
                values[f"{metric}_unscored"] = float(np.isnan(scores).mean())
            if np.isnan(scores).all():
                self._withhold([metric], Failure("unsupported", "every picture is flat or tiny"))
            else:
                values[metric] = float(np.nanmean(scores))
        return values

    def _plan_recognition(self, setup: Setup) -> None:
        self.units["main"] = self.pipeline.outcome(setup, self.task.size, self.split)
        if not self._audited():
            return
        try:
            if not supports(self.record.strangers, figures.AUDIT_RATE):
                raise Unsupported(figures.too_few(self.record.strangers, figures.AUDIT_RATE))
            self.units["reference"] = self.pipeline.full_resolution_outcome(setup, self.split)
            self.units["noise"] = self.pipeline.noise_outcome(setup, self.task.size, self.split)
        except Unsupported as error:
            self._withhold(figures.AUDIT, Failure("unsupported", str(error)))

    def _audit(
        self, main: Arrays, results: dict[str, Arrays | Failure], values: dict[str, float]
    ) -> float | None:
        """Add the audit's figures to `values`, and return its threshold."""
        reference, noise = results["reference"], results["noise"]
        if isinstance(reference, Failure):
            self._withhold(figures.AUDIT, reference)
            return None
        strangers = np.array(self.record.mates) < 0
        threshold = threshold_at(reference["top"][strangers], figures.AUDIT_RATE)
        for metric in ("stranger_fpir", "mates_found"):
            values[metric] = float(figures.hits(self.record, main, metric, threshold)[1].mean())
        if isinstance(noise, Failure):
            self._withhold(["noise_fpir"], noise)
        else:
            values["noise_fpir"] = float(accepted(noise["top"], threshold).mean())
        return threshold
