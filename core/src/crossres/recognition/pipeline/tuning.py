"""Choosing among a grid's settings: on validation splits, or as an oracle on the test set.

Validation has few probes and a grid has many settings, so the best score there is often luck. A
setting from a method's default grid therefore replaces the plain one only if its lead is clear.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import attrs
import numpy as np

from crossres.errors import Unsupported
from crossres.numerics.pixels import Array
from crossres.recognition.contender import Contender
from crossres.recognition.pipeline.pipeline import Pipeline, Situation
from crossres.recognition.protocols.splits import Split
from crossres.recognition.protocols.validation import validation_splits
from crossres.recognition.scoring import Arrays
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Failure, Unit

CLEAR_LEAD = 2.0
"""The lead over the plain setting that counts as clear, in standard errors of the paired trials."""

_Choice = int | Failure
"""The place of a setting among its contender's, or the reason why there is none."""


@attrs.frozen(eq=False)
class Task:
    """A contender in some situations, which differ in their split alone."""

    contender: Contender
    situations: Sequence[Situation]


class _Measured(NamedTuple):
    """How every setting of a grid did. One that is unsupported has NaN for its objective.

    Attributes
    ----------
    objective : (settings, 2)
        The figure that ranks the settings, and one that settles ties.
    trials : (settings, probes)
        Each probe's part in the first figure.
    """

    objective: Array
    trials: Array


def tune(
    tasks: Sequence[Task], pipeline: Pipeline, scheduler: Scheduler
) -> tuple[dict[Task, list[_Choice]], dict[Task, Array]]:
    """Return the place of the setting for each situation, and each setting's mean objective."""
    choices: dict[Task, list[_Choice]] = {task: [0] * len(task.situations) for task in tasks}
    folds_of: dict[Split, list[Split]] = {}

    def folds(task: Task, at: Situation) -> list[Situation]:
        if task.contender.selection == "oracle":
            return [at]
        if at.split not in folds_of:
            pictures = pipeline.pictures
            folds_of[at.split] = validation_splits(pictures.population, at.split, pictures.seed)
        return [attrs.evolve(at, split=split) for split in folds_of[at.split]]

    work: dict[Task, list[list[list[Unit]]]] = {}  # By split, then fold, then setting.
    for task in (task for task in tasks if task.contender.selection):
        try:
            work[task] = [
                [_search(task.contender, fold, pipeline) for fold in folds(task, at)]
                for at in task.situations
            ]
        except Unsupported as error:
            choices[task] = [Failure("unsupported", str(error))] * len(task.situations)
    scheduler.run(
        "Searching the grids",
        [u for splits in work.values() for s in splits for fold in s for u in fold],
    )

    objectives, preferences = {}, {}
    for task, splits in work.items():
        found = [_pooled([_measured(fold, scheduler) for fold in split]) for split in splits]
        overall = _pooled(found)
        for repeat, own in enumerate(found):
            measured = overall if task.contender.selection == "oracle" else own
            if isinstance(measured, Failure):
                choices[task][repeat] = measured
            else:
                preferences[task, repeat] = _preferred(measured, task.contender)
        if not isinstance(overall, Failure):
            objectives[task] = overall.objective[:, 0]
    for (task, repeat), choice in _first_that_fits(preferences, pipeline, scheduler).items():
        choices[task][repeat] = choice
    return choices, objectives


def _search(contender: Contender, at: Situation, pipeline: Pipeline) -> list[Unit]:
    """Plain settings go apart: their work can be far more than the grid's settings share."""
    runs = groupby(
        zip(contender.points, contender.settings, strict=True), lambda pair: pair[0].plain
    )
    return [unit for _, run in runs for unit in pipeline.grid_search([each for _, each in run], at)]


def _measured(units: list[Unit], scheduler: Scheduler) -> _Measured | Failure:
    """Return how the settings did on one fold."""
    results = list(map(scheduler.result, units))
    failures = [result for result in results if isinstance(result, Failure)]
    if crash := next((f for f in failures if f.status != "unsupported"), None):
        return crash
    parts = [None if isinstance(result, Failure) else _part(result) for result in results]
    if not any(part and not np.isnan(part.objective).all() for part in parts):
        refusals = (str(r["refusal"]) if isinstance(r, dict) else r.reason for r in results)
        return Failure("unsupported", next(refusals))
    probes = next(part.trials.shape[1] for part in parts if part)
    refused = _Measured(np.full((1, 2), np.nan), np.zeros((1, probes)))
    return _Measured(*map(np.concatenate, zip(*(part or refused for part in parts), strict=True)))


def _part(result: Arrays) -> _Measured:
    """Read the result of a search's own unit, or the outcome of a split."""
    if "trials" in result:
        return _Measured(result["objective"], result["trials"])
    hits = result["right"] if "right" in result else result["ranks"] == 1
    return _Measured(result["objective"], hits[None])


def _pooled(parts: list[_Measured | Failure]) -> _Measured | Failure:
    """Return the mean objective of some folds or splits, with all of their trials."""
    if failure := next((part for part in parts if isinstance(part, Failure)), None):
        return failure
    objectives, trials = zip(*(p for p in parts if not isinstance(p, Failure)), strict=True)
    mean: Array = np.mean(objectives, axis=0)
    if np.isnan(mean).all():
        return Failure("unsupported", "no setting of the grid is supported on every split")
    return _Measured(mean, np.hstack(trials))


def _preferred(measured: _Measured, contender: Contender) -> list[int]:
    """Return the supported settings, best first. Of those that tie, the earlier one leads."""
    first, second = np.nan_to_num(measured.objective, nan=-np.inf).round(9).T
    order = [int(index) for index in np.lexsort((-second, -first)) if first[index] > -np.inf]
    plain = [index for index in order if contender.points[index].plain]
    if not plain or contender.selection == "oracle":
        return order
    gains = measured.trials.astype(np.float64) - measured.trials[plain[0]]
    # For hits and misses, this is McNemar's test.
    clear = gains.sum(axis=1) > CLEAR_LEAD * np.linalg.norm(gains, axis=1)
    return sorted(order, key=lambda index: not (clear[index] or contender.points[index].plain))


def _first_that_fits(
    preferences: dict[tuple[Task, int], list[int]], pipeline: Pipeline, scheduler: Scheduler
) -> dict[tuple[Task, int], int]:
    """Return each cell's best setting that can be fitted to the cell's own training pictures.

    Validation fitted it to other pictures. The fits that succeed here are those that scoring needs.
    """
    chosen = {cell: order[0] for cell, order in preferences.items()}
    waiting = {
        cell: order
        for cell, order in preferences.items()
        if cell[0].contender.selection == "validation"
    }
    while waiting:
        fits = {}
        for (task, repeat), order in waiting.items():
            recognizer, at = task.contender.settings[order[0]], task.situations[repeat]
            states = (pipeline.state(method, recognizer, at) for method in recognizer.methods)
            fits[task, repeat] = [state for state in states if isinstance(state, Unit)]
        scheduler.run("Fitting", [unit for units in fits.values() for unit in units])
        for cell, units in fits.items():
            best, *rest = waiting.pop(cell)
            failure = scheduler.failure(units)
            if not failure or failure.status != "unsupported":
                chosen[cell] = best
            elif rest:
                waiting[cell] = rest
    return chosen
