"""The series of cells that an experiment asks for: a method, a matcher and a size each."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from crossres.errors import ConfigError
from crossres.experiment.schema import Entry, Experiment
from crossres.methods.checked import Method
from crossres.protocols.population import Population, Rows
from crossres.protocols.splits import Split, joined
from crossres.results.model import Purpose


@attrs.frozen(eq=False)
class Setup:
    """One setting of a row and of its matcher. Modes have no method, and projectors no matcher."""

    entry: Entry
    method: Method | None
    matcher_entry: Entry | None
    matcher: Method | None
    chosen: Mapping[str, object]


@attrs.frozen(eq=False)
class Task:
    """One cell for each of `splits`."""

    purpose: Purpose
    entry: Entry
    matcher: Entry | None
    matcher_label: str
    size: int
    splits: Sequence[Split]

    @property
    def grid(self) -> dict[str, list[object]]:
        """The values to search, the matcher's among them."""
        others = self.matcher.grid if self.matcher else {}
        return {**self.entry.grid, **{f"matcher.{key}": others[key] for key in others}}

    @property
    def selection(self) -> str:
        """How settings are chosen: ``validation``, ``oracle``, or empty if there is no choice."""
        entries = (entry for entry in (self.entry, self.matcher) if entry and entry.grid)
        return next((entry.options.select for entry in entries), "")

    @property
    def setting_count(self) -> int:
        """The number of points in `grid`."""
        return int(np.prod([len(values) for values in self.grid.values()]))

    def setup(self, index: int) -> Setup:
        """Return the setup at a point of `grid`, counted as by `itertools.product`."""
        matchers = self.matcher.settings if self.matcher else (None,)
        method, matcher = divmod(index, len(matchers))
        point = np.unravel_index(index, [len(values) for values in self.grid.values()])
        chosen = {key: self.grid[key][place] for key, place in zip(self.grid, point, strict=True)}
        methods = self.entry.settings or (None,)
        return Setup(self.entry, methods[method], self.matcher, matchers[matcher], chosen)


def list_tasks(
    experiment: Experiment, splits: Sequence[Split], audits: Sequence[Split], quality: Sequence[str]
) -> Iterator[Task]:
    """Yield every task of an experiment."""
    audited = (experiment.audit.sizes or experiment.sizes) if experiment.audit else ()
    for size in experiment.sizes:
        for entry in experiment.methods:
            for matcher, label in _matchers(entry, experiment.matchers):
                yield Task("recognition", entry, matcher, label, size, splits)
                if size in audited:
                    yield Task("audit", entry, matcher, label, size, audits)
            if quality_metrics(entry, quality):
                yield Task("quality", entry, None, "", size, splits)


def quality_metrics(entry: Entry, wanted: Sequence[str]) -> tuple[str, ...]:
    """Return those of `wanted` that mean something for a row."""
    if entry.kind == "hr":
        return tuple(metric for metric in wanted if metric == "brisque")
    return tuple(wanted) if entry.kind == "synthesizer" else ()


def training_rows(entry: Entry, split: Split, population: Population) -> tuple[Rows, str]:
    """Return the rows that an entry learns from on a split, and the word for them."""
    wanted = entry.train_on
    if wanted == "nothing":
        return joined([]), ""
    if not split.gallery_trains:
        if entry.options.train_on == "gallery" or not len(split.training):
            raise ConfigError(
                f"{entry.label!r} learns, and in the 'pairs' protocol it may learn only from a "
                "second data set: add [training], and leave train_on unset"
            )
        wanted = "training"
    if wanted == "training" and not len(split.training):
        raise ConfigError(
            f"{entry.label!r} has train_on = 'training', but there are no training pictures: "
            "add [training] or protocol.train_subjects"
        )
    if wanted == "both" and not len(split.training):
        wanted = "gallery"
    gallery = split.gallery[population.usable[split.gallery]]
    groups = {"gallery": [gallery], "training": [split.training], "both": [gallery, split.training]}
    return joined(groups[wanted]), wanted


def _matchers(entry: Entry, matchers: Sequence[Entry]) -> list[tuple[Entry | None, str]]:
    if entry.kind != "projector":
        return [(matcher, matcher.label) for matcher in matchers]
    if inner := entry.settings[0].inner_matcher:
        same = sorted(matcher.label for matcher in matchers if matcher.settings == (inner,))
        return [(None, same[0] if same else inner.name)]
    return [(None, "")]
