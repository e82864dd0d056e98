"""Means, intervals, paired comparisons and the verdict."""

import itertools
from functools import cached_property

import attrs
import numpy as np

from crossres.contract import Array
from crossres.metrics import statistics
from crossres.results import figures
from crossres.results.model import Cell, MethodRecord, Missing, Results
from crossres.storage.digest import seeded

SIGNIFICANT = 0.05
ROUGH_BELOW = 100
"""With fewer unenrolled people than this, open-set figures are marked as rough."""


def marked(label: str, oracle: bool) -> str:
    """Return a row's name, which says so if its settings were chosen on the test set."""
    return f"{label} (oracle)" if oracle else label


@attrs.frozen
class Series:
    """One figure of one method, matcher and size, over the repeats."""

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
    def deviation(self) -> float | None:
        """The sample standard deviation over the repeats, if there are several."""
        return float(self.values.std(ddof=1)) if len(self.cells) > 1 else None

    @property
    def oracle(self) -> bool:
        """Whether its settings were chosen on the test set."""
        return self.cells[0].selection == "oracle"

    @property
    def name(self) -> str:
        """The method's label, marked if it is an oracle."""
        return marked(self.method.label, self.oracle)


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


@attrs.frozen
class Verdict:
    """The best method at one size, against the best low-resolution control."""

    size: int
    best: Series
    control: Series | None
    finding: str


class Analysis:
    """Reads results by matcher. A projector that uses no matcher appears under every one."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.sizes = sorted({cell.size for cell in results.cells})
        self.headline = "accuracy" if results.splits[0].pairs else "rank1"
        scored = [cell for cell in results.cells if cell.purpose != "quality"]
        ran = [c for c in scored if not any(m.status == "skipped" for m in c.missing.values())]
        self.matchers = list(dict.fromkeys(c.matcher for c in ran if c.matcher)) or [""]
        self._arrays: dict[str, dict[str, Array]] = {}

    def series(self, matcher: str, size: int, metric: str) -> list[Series]:
        """Return every row that has a figure, or a reason for lacking it."""
        found = []
        for method in self.results.methods:
            cells = self.results.series(method.label, matcher, size, metric)
            if cells := cells or self.results.series(method.label, "", size, metric):
                found.append(Series(method, metric, cells))
        return found

    def complete(self, matcher: str, size: int, metric: str) -> list[Series]:
        """Return the rows that have a figure."""
        return [series for series in self.series(matcher, size, metric) if not series.missing]

    def arrays(self, cell: Cell) -> dict[str, Array]:
        """Return a cell's per-probe arrays."""
        if cell.outcome not in self._arrays:
            self._arrays[cell.outcome] = self.results.arrays(cell)
        return self._arrays[cell.outcome]

    def interval(self, series: Series) -> tuple[float, float] | None:
        """Return the 95% interval of a rank or of the accuracy.

        Open-set rates get none: most of their error comes from a threshold that a few impostors
        set, which resampling cannot estimate.
        """
        if series.metric not in (*figures.RANKS, "accuracy"):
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
        """Every pair of methods at every size. Each matcher's pairs are one family of tests."""
        found: list[Comparison] = []
        for matcher in self.matchers:
            family = [pair for size in self.sizes for pair in self._compare(matcher, size)]
            adjusted = statistics.holm(np.array([pair.p_people for pair in family])).tolist()
            found += [attrs.evolve(c, p_holm=p) for c, p in zip(family, adjusted, strict=True)]
        return found

    def comparison(self, matcher: str, size: int, one: Series, other: Series) -> Comparison:
        """Return the comparison of two rows, in either order."""
        wanted = matcher, size, {one.name, other.name}
        return next(
            c for c in self.comparisons if (c.matcher, c.size, {c.first, c.second}) == wanted
        )

    def contenders(self, matcher: str, size: int) -> tuple[list[Series], list[Series]]:
        """Return the methods and the low-resolution controls, each best first."""
        rows = [s for s in self.complete(matcher, size, self.headline) if s.method.kind != "hr"]
        rows.sort(key=lambda series: (-series.mean, series.name))
        return [s for s in rows if not s.method.control], [s for s in rows if s.method.control]

    def verdicts(self, matcher: str) -> list[Verdict]:
        """Return a verdict for each size. An oracle row wins only if there is no other."""
        verdicts = []
        for size in self.sizes:
            methods, controls = self.contenders(matcher, size)
            if not methods:
                continue
            best = next((series for series in methods if not series.oracle), methods[0])
            clear = [self.comparison(matcher, size, best, c).p_holm < SIGNIFICANT for c in controls]
            if not controls:
                finding = "no controls were run"
            elif best.mean > controls[0].mean:
                finding = "beats every control" if all(clear) else "ahead, but not significantly"
            elif clear[0]:
                finding = "loses to the control"
            else:
                finding = "no better than the control"
            verdicts.append(Verdict(size, best, controls[0] if controls else None, finding))
        return verdicts

    def _compare(self, matcher: str, size: int) -> list[Comparison]:
        rows = sorted(self.complete(matcher, size, self.headline), key=lambda series: series.name)
        hits = {series.name: self._by_person(series)[0] for series in rows}
        return [
            Comparison(
                *(matcher, size, one.name, other.name, one.mean - other.mean),
                p_people=statistics.paired_test(hits[one.name], hits[other.name]),
                p_holm=1.0,
                p_repeats=statistics.paired_t_test(one.values - other.values),
            )
            for one, other in itertools.combinations(rows, 2)
        ]

    def _by_person(self, series: Series) -> tuple[Array, Array]:
        """Return each person's hits and trials, summed over the repeats."""
        subjects, hits = [], []
        for cell in series.cells:
            split = self.results.split_of(cell)
            among, hit = figures.hits(split, self.arrays(cell), series.metric)
            subjects.append(np.array(split.subjects)[among])
            hits.append(hit)
        people = np.unique(np.concatenate(subjects), return_inverse=True)[1]
        return np.bincount(people, np.concatenate(hits)), np.bincount(people)
