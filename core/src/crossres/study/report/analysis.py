"""Means, intervals and paired comparisons."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from crossres.numerics.pixels import Array
from crossres.recognition.metrics import statistics
from crossres.storage.digest import seeded
from crossres.study.results import figures
from crossres.study.results.model import Cell, MethodRecord, Missing, Run

SIGNIFICANT = 0.05
ROUGH_BELOW = 100
"""With fewer unenrolled people than this, open-set figures are marked as rough."""


class Column(NamedTuple):
    """One column of the tables."""

    condition: str
    size: int

    def __str__(self) -> str:
        return f"{self.condition} {self.size} px".strip()


def marked(label: str, oracle: bool) -> str:
    """Return a row's name, which says so if its settings were chosen on the test set."""
    return f"{label} (oracle)" if oracle else label


@attrs.frozen
class Series:
    """One figure of one method, matcher and column, over the repeats."""

    method: MethodRecord
    metric: str
    cells: list[Cell]

    @property
    def missing(self) -> Missing | None:
        """Why there is no mean. One repeat without a figure is enough: the rest could flatter."""
        return next((c.missing[self.metric] for c in self.cells if self.metric in c.missing), None)

    @property
    def values(self) -> Array:
        """The figure in each repeat."""
        return np.array([cell.values[self.metric] for cell in self.cells])

    @property
    def mean(self) -> float:
        """The mean over the repeats."""
        return float(self.values.mean())

    @property
    def oracle(self) -> bool:
        """Whether its settings were chosen on the test set."""
        return self.cells[0].selection == "oracle"

    @property
    def name(self) -> str:
        """The method's label, marked if it is an oracle."""
        return marked(self.method.label, self.oracle)

    @property
    def title(self) -> str:
        """The same with its readable name, if it has one."""
        return marked(self.method.readable_name, self.oracle)


@attrs.frozen
class Comparison:
    """Two methods on the same probes. `difference` is the first's mean minus the second's."""

    matcher: str
    size: int
    first: str
    second: str
    difference: float
    p_people: float
    p_holm: float
    p_repeats: float
    condition: str


class Analysis:
    """Reads results by matcher. A projector that uses no matcher appears under every one."""

    def __init__(self, results: Run) -> None:
        self.results = results
        self.sizes = sorted({cell.size for cell in results.cells})
        used = {(cell.condition, cell.size) for cell in results.cells}
        self.columns = [
            Column(c, s) for c in results.conditions for s in self.sizes if (c, s) in used
        ]
        self.headline = results.headline
        self.metrics = list(
            dict.fromkeys(m for c in results.cells for m in (*c.values, *c.missing))
        )
        scored = [cell for cell in results.cells if cell.purpose != "quality"]
        ran = [c for c in scored if not any(m.status == "skipped" for m in c.missing.values())]
        self.matchers = list(dict.fromkeys(c.matcher for c in ran if c.matcher)) or [""]
        self._arrays: dict[str, dict[str, Array]] = {}

    def series(self, matcher: str, column: Column, metric: str) -> list[Series]:
        """Return every row that has a figure, or a reason for lacking it."""
        found = []
        for method in self.results.methods:
            cells = self.results.series(
                method.label, matcher, column.size, metric, column.condition
            )
            if cells and cells[0].matcher in (matcher, ""):
                found.append(Series(method, metric, cells))
        return found

    def complete(self, matcher: str, column: Column, metric: str) -> list[Series]:
        """Return the rows that have a figure."""
        return [series for series in self.series(matcher, column, metric) if not series.missing]

    def arrays(self, cell: Cell) -> dict[str, Array]:
        """Return a cell's per-probe arrays."""
        if cell.outcome not in self._arrays:
            self._arrays[cell.outcome] = self.results.arrays(cell)
        return self._arrays[cell.outcome]

    def read_outcomes(self) -> None:
        """Read every cell's arrays, so that a damaged file is named before anything is drawn."""
        for cell in self.results.cells:
            if cell.outcome:
                self.arrays(cell)

    @cached_property
    def over_folds(self) -> bool:
        """Whether the accuracy's deviation is over the folds of the pairs, and not over repeats."""
        return len(self.results.splits) == 1 and bool(self.results.splits[0].folds)

    def deviation(self, series: Series) -> float | None:
        """Return the sample standard deviation over the repeats or folds, if there are several."""
        values = series.values
        if self.over_folds and series.metric == "accuracy":
            folds = np.unique(self.results.splits[0].folds, return_inverse=True)[1]
            values = np.bincount(folds, self.arrays(series.cells[0])["right"]) / np.bincount(folds)
        return float(values.std(ddof=1)) if len(values) > 1 else None

    def interval(self, series: Series) -> tuple[float, float] | None:
        """Return the 95% interval of a rank or of the accuracy.

        Open-set rates get none: most of their error comes from a threshold that a few impostors
        set, which resampling cannot estimate.
        """
        if not (figures.RANK.fullmatch(series.metric) or series.metric in ("accuracy", "map")):
            return None
        rng = seeded(self.results.provenance["seed"], "bootstrap")
        return statistics.interval(*self._by_person(series), rng)

    @cached_property
    def rough(self) -> int:
        """The number of unenrolled people, if there are some but too few to trust a rate of 1%."""
        counts = [
            len({who for who, mate in zip(split.subjects, split.mates, strict=True) if mate < 0})
            for split in self.results.splits
            if split.strangers
        ]
        return min(counts) if counts and min(counts) < ROUGH_BELOW else 0

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Every pair of methods in every column. Each matcher's pairs are one family of tests."""
        found: list[Comparison] = []
        for matcher in self.matchers:
            family = [pair for column in self.columns for pair in self._compare(matcher, column)]
            adjusted = statistics.holm(np.array([pair.p_people for pair in family])).tolist()
            found += [attrs.evolve(c, p_holm=p) for c, p in zip(family, adjusted, strict=True)]
        return found

    def comparison(self, matcher: str, column: Column, one: Series, other: Series) -> Comparison:
        """Return the comparison of two rows, in either order."""
        return self._comparisons[matcher, column, frozenset([one.name, other.name])]

    @cached_property
    def _comparisons(self) -> dict[tuple[str, Column, frozenset[str]], Comparison]:
        return {
            (c.matcher, Column(c.condition, c.size), frozenset([c.first, c.second])): c
            for c in self.comparisons
        }

    def rivals(self, matcher: str, column: Column) -> list[Series]:
        """Return the rows that saw small probes and have the headline figure, best first."""
        rows = [s for s in self.complete(matcher, column, self.headline) if not s.method.ceiling]
        return sorted(rows, key=lambda series: (-series.mean, series.name))

    def contenders(self, matcher: str, column: Column) -> tuple[list[Series], list[Series]]:
        """Return the methods and the controls among the `rivals`."""
        rows = self.rivals(matcher, column)
        return [s for s in rows if not s.method.control], [s for s in rows if s.method.control]

    def gallery_note(self, rows: Sequence[Series]) -> list[str]:
        """Say so if some rows' figures come from the audit's smaller gallery."""
        cell = next((series.cells[0] for series in rows), None)
        if not cell or cell.purpose != "audit":
            return []
        half, whole = (
            len(s.references) for s in (self.results.split_of(cell), self.results.splits[0])
        )
        return [
            f"Only {half} of the {whole} people are enrolled here, and the others serve as "
            "strangers. So these figures come from other searches than the ranks do."
        ]

    def _compare(self, matcher: str, column: Column) -> list[Comparison]:
        rows = sorted(self.complete(matcher, column, self.headline), key=lambda series: series.name)
        hits = {series.name: self._by_person(series)[0] for series in rows}
        return [
            Comparison(
                *(matcher, column.size, one.name, other.name, one.mean - other.mean),
                p_people=statistics.paired_test(hits[one.name], hits[other.name]),
                p_holm=1.0,
                p_repeats=statistics.paired_t_test(one.values - other.values),
                condition=column.condition,
            )
            for one, other in itertools.combinations(rows, 2)
        ]

    @cached_property
    def _people(self) -> dict[tuple[bool, int], Array]:
        names = np.unique(
            [subject for split in self.results.splits for subject in set(split.subjects)]
        )
        return {
            (s.audit, s.repeat): np.searchsorted(names, s.subjects) for s in self.results.splits
        }

    def _by_person(self, series: Series) -> tuple[Array, Array]:
        """Return each person's hits and trials, summed over the repeats."""
        subjects, hits = [], []
        for cell in series.cells:
            split = self.results.split_of(cell)
            among, hit = figures.hits(split, self.arrays(cell), series.metric)
            subjects.append(self._people[split.audit, split.repeat][among])
            hits.append(hit)
        people = np.unique(np.concatenate(subjects), return_inverse=True)[1]
        return np.bincount(people, np.concatenate(hits)), np.bincount(people)
