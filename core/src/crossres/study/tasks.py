"""What an experiment asks for: one task for each row, matcher, condition and size."""

import itertools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from crossres.methods.structure import unstructure
from crossres.numerics.pixels import Array
from crossres.recognition.contender import Contender, Listed
from crossres.recognition.pipeline.pipeline import Situation
from crossres.recognition.pipeline.tuning import Task
from crossres.recognition.protocols.splits import Split
from crossres.recognition.recognizer import Recognizer, View
from crossres.study.experiment.schema import Experiment
from crossres.study.results.model import GridSearch, Purpose


@attrs.frozen(eq=False)
class CellTask(Task):
    """One cell for each of its situations."""

    purpose: Purpose


def list_tasks(
    experiment: Experiment, splits: Sequence[Split], audits: Sequence[Split], quality: Sequence[str]
) -> Iterator[CellTask]:
    """Yield every task of an experiment."""
    audited = (experiment.audit.sizes or experiment.sizes) if experiment.audit else ()
    for condition, size, listed in itertools.product(
        experiment.swept_conditions, experiment.sizes, experiment.methods
    ):
        main, opened = (
            [Situation(split, size, condition.degradation, condition.label) for split in group]
            for group in (splits, audits)
        )
        for contender in _contenders(listed, experiment.matchers):
            yield CellTask(contender, main, "recognition")
            if size in audited:
                yield CellTask(contender, opened, "audit")
        if quality_metrics(listed.settings[0], quality):
            yield CellTask(Contender.alone(listed), main, "quality")


def quality_metrics(recognizer: Recognizer, wanted: Sequence[str]) -> tuple[str, ...]:
    """Return those of `wanted` that mean something for a row."""
    if recognizer.probe.view is View.SHARP:
        return tuple(metric for metric in wanted if metric == "brisque")
    return tuple(wanted) if recognizer.synthesizes else ()


def _contenders(listed: Listed, matchers: Sequence[Listed]) -> list[Contender]:
    if not listed.settings[0].compares:
        return [Contender.joined(listed, matcher) for matcher in matchers]
    if inner := listed.settings[0].comparer.inner_matcher:
        same = sorted(matcher.label for matcher in matchers if matcher.methods == [inner])
        return [Contender.alone(listed, same[0] if same else inner.name)]
    return [Contender.alone(listed)]


def search_record(task: Task, objective: Array) -> GridSearch:
    """Return what the report draws: the mean objective at each point of the whole grid."""
    contender, at = task.contender, task.situations[0]
    means = [
        None if np.isnan(mean) else float(mean)
        for mean, point in zip(objective, contender.points, strict=True)
        if len(point.values) == len(contender.grid)
    ]
    place = contender.listed.label, contender.matcher, at.size, contender.selection
    return GridSearch(*place, unstructure(contender.grid), means, at.condition)
