"""What an experiment asks for: one task for each row, matcher, condition and size."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import attrs

from crossres.experiment.schema import Experiment, Listed, Point
from crossres.harness.pipeline import Situation
from crossres.methods.structure import unstructure
from crossres.protocols.splits import Split
from crossres.recognition.recognizer import Recognizer, View
from crossres.results.model import Purpose


@attrs.frozen(eq=False)
class Contender:
    """A row of the tables, joined to its matcher if it needs one.

    Attributes
    ----------
    settings, points
        Its recognizer at each point of its search, as in `Listed`.
    selection
        How one of them is chosen: ``validation``, ``oracle``, or empty if there is no choice.
    """

    listed: Listed
    matcher: str
    settings: Sequence[Recognizer]
    points: Sequence[Point]
    grid: Mapping[str, list[Any]]
    selection: str

    @classmethod
    def alone(cls, listed: Listed, matcher: str = "") -> Self:
        """Return a row that no matcher follows. `matcher` labels one that it is built on."""
        return cls(
            listed,
            matcher,
            listed.settings,
            listed.points,
            listed.grid,
            listed.options.select if listed.grid else "",
        )

    @classmethod
    def joined(cls, listed: Listed, matcher: Listed) -> Self:
        """Return a row with a matcher after it."""
        settings = [one.then(other) for one in listed.settings for other in matcher.settings]
        points = [
            Point(_both(one.values, other.values), one.plain and other.plain)
            for one in listed.points
            for other in matcher.points
        ]
        selection = next((part.options.select for part in (listed, matcher) if part.grid), "")
        return cls(
            listed, matcher.label, settings, points, _both(listed.grid, matcher.grid), selection
        )

    def chosen(self, index: int) -> dict[str, Any]:
        """Return the values of the parameters in one of its settings."""
        values = self.points[index].values
        return {key: unstructure(values.get(key, "default")) for key in self.grid}


def _both(own: Mapping[str, Any], matchers: Mapping[str, Any]) -> dict[str, Any]:
    """Join a row's parameters with those of its matcher."""
    return {**own, **{f"matcher.{key}": value for key, value in matchers.items()}}


@attrs.frozen(eq=False)
class Task:
    """One cell for each of `situations`, which differ in their split alone."""

    purpose: Purpose
    contender: Contender
    situations: Sequence[Situation]


def list_tasks(
    experiment: Experiment, splits: Sequence[Split], audits: Sequence[Split], quality: Sequence[str]
) -> Iterator[Task]:
    """Yield every task of an experiment."""
    audited = (experiment.audit.sizes or experiment.sizes) if experiment.audit else ()
    for condition, size, listed in itertools.product(
        experiment.conditions, experiment.sizes, experiment.methods
    ):
        main, opened = (
            [Situation(split, size, condition.degradation, condition.label) for split in group]
            for group in (splits, audits)
        )
        for contender in _contenders(listed, experiment.matchers):
            yield Task("recognition", contender, main)
            if size in audited:
                yield Task("audit", contender, opened)
        if quality_metrics(listed.settings[0], quality):
            yield Task("quality", Contender.alone(listed), main)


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
