"""One cell: the units that it needs, and the figures that come of them."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from crossres.errors import Unsupported
from crossres.recognition.metrics.verification import accepted, supports, threshold_at
from crossres.recognition.pipeline import steps
from crossres.recognition.pipeline.pictures import Use
from crossres.recognition.pipeline.pipeline import NO_ORIGINALS, Pipeline, Situation
from crossres.recognition.recognizer import Recognizer, View
from crossres.recognition.scoring import Arrays
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import TIMES, Failure, Result, Unit
from crossres.study.results import figures
from crossres.study.results.model import Cell, Missing, SplitRecord
from crossres.study.tasks import CellTask, quality_metrics
from crossres.study.watchlists import watchlist_outcome


@attrs.define
class CellWork:
    """A cell in the making: `plan` gives its units, and `finish` reads their results.

    `choice` is the place of its setting among the task's, or the reason why it has none.
    """

    task: CellTask
    at: Situation
    record: SplitRecord
    choice: int | Failure
    pipeline: Pipeline
    metrics: figures.MetricsSpec
    quality: Sequence[str]
    units: dict[str, Unit] = attrs.field(init=False, factory=dict)
    _missing: dict[str, Missing] = attrs.field(init=False, factory=dict)

    @property
    def recognizer(self) -> Recognizer:
        """The chosen setting, or the first if none could be chosen."""
        return self.task.contender.settings[0 if isinstance(self.choice, Failure) else self.choice]

    def plan(self, skipped: dict[str, str]) -> list[Unit]:
        """Return the units to run. `skipped` gives the quality metrics that lack their model."""
        try:
            if not isinstance(self.choice, Failure) and self.task.purpose == "quality":
                self._plan_quality(skipped)
            elif not isinstance(self.choice, Failure):
                self._plan_recognition()
        except Unsupported as error:
            self.choice = Failure("unsupported", str(error))
        return list(self.units.values())

    def finish(self, scheduler: Scheduler, outcomes: Path) -> Cell:
        """Return the cell, and put its outcome in a folder where the cache cannot evict it."""
        contender = self.task.contender
        cell = Cell(
            *(contender.listed.label, contender.matcher, self.at.size, self.record.repeat),
            purpose=self.task.purpose,
            trained_on=self._trained_on(),
            selection=contender.selection,
            chosen={} if isinstance(self.choice, Failure) else contender.chosen(self.choice),
            condition=self.at.condition,
        )
        results = {name: scheduler.result(unit) for name, unit in self.units.items()}
        main = self.choice if isinstance(self.choice, Failure) else results.get("main", {})
        if isinstance(main, Failure):
            self._withhold(self._metrics(), main)
            return attrs.evolve(cell, missing=self._missing)
        cell = attrs.evolve(cell, seconds=json.loads(str(main.get(TIMES, "{}"))))
        if self.task.purpose == "quality":
            return attrs.evolve(cell, values=self._quality_values(main), missing=self._missing)
        values, missing = figures.measure(self.record, main, self._metrics())
        if isinstance(boxed := results.get("boxed"), dict):
            values["probes_unaligned"] = float(boxed["share"])
        threshold = self._audit(main, results, values) if "reference" in results else None
        key = self.units["main"].key
        if not (kept := outcomes / f"{key.digest}.npz").exists():
            shutil.copyfile(scheduler.cache.path(key), kept)
        missing |= self._missing
        return attrs.evolve(
            cell, values=values, missing=missing, outcome=key.digest, threshold=threshold
        )

    def _trained_on(self) -> str:
        """Return the word for all that its methods learn from, the matcher included."""
        if isinstance(self.choice, Failure) and self.choice.status == "skipped":
            return ""
        words = {self.pipeline.training_rows(m, self.at)[1] for m in self.recognizer.methods} - {""}
        return "both" if len(words) > 1 else "".join(words)

    def _metrics(self) -> list[str]:
        if self.task.purpose == "quality":
            return list(quality_metrics(self.recognizer, self.quality))
        names = self.metrics.names(
            self.record, pictures_ranked=self.pipeline.protocol.rank_by == "picture"
        )
        if self.task.contender.listed.options.watchlist:
            *of_mates, of_strangers = figures.DECISIONS
            names += [] if self.record.audit else of_mates
            return [*names, of_strangers] if self.record.strangers else names
        return [*names, *(figures.AUDIT if self._audited() else ())]

    def _audited(self) -> bool:
        return bool(self.record.strangers and self.task.contender.matcher)

    def _withhold(self, metrics: Sequence[str], failure: Failure) -> None:
        for metric in metrics:
            self._missing.setdefault(metric, Missing(failure.status, failure.reason))

    def _plan_quality(self, skipped: dict[str, str]) -> None:
        for metric in self._metrics():
            if metric in skipped:
                self._withhold([metric], Failure("skipped", skipped[metric]))
            elif metric != "brisque" and self.pipeline.pictures.population.real_probes:
                self._withhold([metric], Failure("unsupported", NO_ORIGINALS))
        if metrics := tuple(sorted(set(self._metrics()) - set(self._missing))):
            self.units["main"] = self.pipeline.quality(self.recognizer, self.at, metrics)

    def _quality_values(self, result: Arrays) -> dict[str, float]:
        values = {}
        for metric in sorted(set(result) - {TIMES}):
            scores = result[metric]
            if np.isnan(scores).any():
                values[f"{metric}_unscored"] = float(np.isnan(scores).mean())
            if np.isnan(scores).all():
                self._withhold([metric], Failure("unsupported", "every picture is flat or tiny"))
            else:
                values[metric] = float(np.nanmean(scores))
        return values

    def _plan_recognition(self) -> None:
        pipeline, recognizer, at = self.pipeline, self.recognizer, self.at
        if self.task.contender.listed.options.watchlist:
            self.units["main"] = watchlist_outcome(pipeline, recognizer, at)
            return
        self.units["main"] = pipeline.outcome(recognizer, at)
        population = pipeline.pictures.population
        captured = at.degradation.camera and recognizer.probe.view is View.SMALL
        if captured and self.task.purpose == "recognition" and not population.real_probes:
            small = pipeline.view(
                population.usable(at.split.probes), recognizer.probe, recognizer, at, Use.PROBE
            )
            self.units["boxed"] = pipeline.pictures.units(steps.share_boxed, small)
        if not self._audited():
            return
        try:
            if not supports(self.record.strangers, figures.AUDIT_RATE):
                raise Unsupported(figures.too_few(self.record.strangers, figures.AUDIT_RATE))
            self.units["reference"] = pipeline.full_resolution_outcome(recognizer, at)
            self.units["noise"] = pipeline.noise_outcome(recognizer, at)
        except Unsupported as error:
            self._withhold(figures.AUDIT, Failure("unsupported", str(error)))

    def _audit(
        self, main: Arrays, results: dict[str, Result], values: dict[str, float]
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
