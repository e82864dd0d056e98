"""Choosing among a grid's settings: on validation splits, or as an oracle on the test set."""

import numpy as np

from crossres.contract import Array
from crossres.errors import Unsupported
from crossres.harness.pipeline import Pipeline
from crossres.harness.scheduler import Scheduler
from crossres.harness.tasks import Setup, Task
from crossres.harness.units import Failure, Unit
from crossres.methods.structure import unstructure
from crossres.protocols.splits import Split
from crossres.protocols.validation import validation_splits
from crossres.results.model import Search


class Searcher:
    """Finds the setup for each split of one task."""

    def __init__(self, task: Task, pipeline: Pipeline) -> None:
        self._task, self._pipeline = task, pipeline
        self._trials: list[list[list[Unit]]] = []  # By split, then fold, then setting.
        self._refusal: Failure | None = None
        try:
            if task.selection:
                self._trials = [[self._units(f) for f in self._folds(s)] for s in task.splits]
        except Unsupported as error:
            self._refusal = Failure("unsupported", str(error))

    def units(self) -> list[Unit]:
        """Return the work that `choose` will need."""
        return [unit for split in self._trials for fold in split for unit in fold]

    def choose(self, scheduler: Scheduler) -> tuple[list[Setup | Failure], Search | None]:
        """Return a setup for each split, and the record of the search if there was one."""
        task, count = self._task, len(self._task.splits)
        if self._refusal or not task.selection:
            return [self._refusal or task.setup(0)] * count, None
        found = [_mean([_values(fold, scheduler) for fold in split]) for split in self._trials]
        overall = _mean(found)
        setups = [
            values if isinstance(values, Failure) else task.setup(_best(values))
            for values in ([overall] * count if task.selection == "oracle" else found)
        ]
        if isinstance(overall, Failure) or task.purpose != "recognition":
            return setups, None
        values = [None if np.isnan(value) else float(value) for value in overall[:, 0]]
        grid = unstructure(task.grid)
        return setups, Search(
            task.entry.label, task.matcher_label, task.size, task.selection, grid, values
        )

    def _folds(self, split: Split) -> list[Split]:
        if self._task.selection == "oracle":
            return [split]
        return validation_splits(self._pipeline.population, split, self._pipeline.pictures.seed)

    def _units(self, split: Split) -> list[Unit]:
        task, pipeline = self._task, self._pipeline
        if task.entry.kind == "projector":
            return [pipeline.projector_search(task.entry, task.size, split)]
        build = pipeline.quality_search if task.purpose == "quality" else pipeline.outcome
        return [build(task.setup(index), task.size, split) for index in range(task.setting_count)]


def _values(units: list[Unit], scheduler: Scheduler) -> Array | Failure:
    """Return the (settings, 2) objectives of one fold. Unsupported settings drop out as NaN."""
    rows, refusal = [], None
    for result in map(scheduler.result, units):
        if isinstance(result, Failure):
            if result.status != "unsupported":
                return result
            refusal = result
        rows.append([[np.nan] * 2] if isinstance(result, Failure) else result["objective"])
    values = np.concatenate(rows)
    return refusal if refusal and np.isnan(values).all() else values


def _mean(parts: list[Array | Failure]) -> Array | Failure:
    if failure := next((part for part in parts if isinstance(part, Failure)), None):
        return failure
    mean: Array = np.mean([part for part in parts if not isinstance(part, Failure)], axis=0)
    if np.isnan(mean).all():
        return Failure("unsupported", "no setting of the grid is supported on every split")
    return mean


def _best(values: Array) -> int:
    """Return the first setting with the highest objective."""
    first, second = np.nan_to_num(values, nan=-np.inf).round(9).T
    return int(np.lexsort((-second, -first))[0])
