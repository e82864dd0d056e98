"""The records of a run. They are stored as they are: see `crossres.study.results.store`."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from crossres.errors import InputError
from crossres.numerics.pixels import Array, Bytes

Purpose: TypeAlias = Literal["recognition", "audit", "quality"]

WEIGHTS = "weights of"
"""The start of the keys under which a run's provenance holds the hashes of weights."""


@attrs.frozen
class MethodRecord:
    """A row of the tables.

    Attributes
    ----------
    ceiling
        Whether it sees the probes undegraded, and so is no rival of the others.
    title
        Its name in a paper.
    """

    label: str
    control: bool
    ceiling: bool
    title: str = ""

    @property
    def readable_name(self) -> str:
        """Its title, or its label if it has none."""
        return self.title or self.label


@attrs.frozen
class SplitRecord:
    """Who was searched for, and among whom.

    Attributes
    ----------
    probes, subjects
        The name and the person of each probe; with `pairs`, of each pair's probe.
    references
        The enrolled people, in the order of the scores' columns; with `pairs`, the person in each
        pair's gallery picture.
    mates
        The place of each probe's person in `references`, or -1.
    gallery, training
        The names of the gallery pictures, and the number of other training pictures.
    columns
        Further facts about each probe, by which results can be broken down.
    folds
        With `pairs`, the fold of each, if the set defines folds.
    """

    repeat: int
    audit: bool
    pairs: bool
    probes: list[str]
    subjects: list[str]
    mates: list[int]
    references: list[str]
    gallery: list[str]
    training: int
    columns: dict[str, list[str]] = attrs.field(factory=dict)
    folds: list[int] = attrs.field(factory=list)

    @property
    def strangers(self) -> int:
        """The number of searches for people who are not enrolled."""
        return 0 if self.pairs else self.mates.count(-1)


@attrs.frozen
class Missing:
    """Why a figure is absent."""

    status: Literal["unsupported", "skipped", "failed"]
    reason: str


@attrs.frozen
class Cell:
    """One method, matcher, condition, size and repeat.

    Attributes
    ----------
    chosen
        The parameters that a search picked.
    outcome
        The name of the file with its per-probe arrays, if it has one.
    threshold
        The score that the audit accepted.
    seconds
        The time of each step behind it: whole for a fit, and by picture for the others.
    """

    method: str
    matcher: str
    size: int
    repeat: int
    purpose: Purpose
    trained_on: str = ""
    selection: str = ""
    chosen: dict[str, Any] = attrs.field(factory=dict)
    values: dict[str, float] = attrs.field(factory=dict)
    missing: dict[str, Missing] = attrs.field(factory=dict)
    outcome: str = ""
    threshold: float | None = None
    seconds: dict[str, float] = attrs.field(factory=dict)
    condition: str = ""


@attrs.frozen
class GridSearch:
    """The mean objective at each point of a grid, in the order of `itertools.product`."""

    method: str
    matcher: str
    size: int
    selection: str
    grid: dict[str, list[Any]]
    values: list[float | None]
    condition: str = ""


@attrs.frozen(eq=False)
class Sheet:
    """Faces in rows and columns: `pictures` is (rows, columns, side, side, channels)."""

    title: str
    columns: list[str]
    rows: list[str]
    captions: list[list[str]]
    pictures: Bytes


class Row(NamedTuple):
    """One line of ``results.csv``."""

    method: str
    matcher: str
    size: int
    repeat: int
    metric: str
    value: float | None
    status: str
    trained_on: str
    selection: str
    condition: str


@attrs.frozen(eq=False, repr=False, slots=False)
class Run:
    """Everything that a run found. `crossres.Results` adds the ways of showing it.

    Attributes
    ----------
    references
        BibTeX entries for the methods and the data.
    files
        Where each cell's outcome is, by its name.
    keeper
        Whatever has to stay alive for those files to stay.
    """

    experiment: dict[str, Any]
    provenance: dict[str, str]
    notes: list[str]
    methods: list[MethodRecord]
    splits: list[SplitRecord]
    cells: list[Cell]
    searches: list[GridSearch]
    sheets: dict[str, Sheet]
    files: Mapping[str, Path]
    references: list[str] = attrs.field(factory=list)
    keeper: object = None

    def rows(self) -> list[Row]:
        """Return the lines of ``results.csv``: one a figure, sorted."""
        rows = (row for cell in self.cells for row in _rows(cell))
        return sorted(rows, key=lambda row: (*row[:2], row.condition, *row[2:5]))

    def mean(
        self, method: str, matcher: str, size: int, metric: str = "", condition: str | None = None
    ) -> float:
        """Return a figure's mean over the repeats.

        Parameters
        ----------
        method
            The row's label.
        matcher
            The matcher's label. A row that uses none is found under any, as it is in the tables.
        metric
            By default ``rank1``, or ``accuracy`` for pairs.
        condition
            Its label, if the run has several.

        Raises
        ------
        KeyError
            If any repeat lacks the figure. The message says why.
        """
        metric = metric or self.headline
        if condition is None and len(self.conditions) > 1:
            raise KeyError(f"name one of the conditions {self.conditions}, as condition=...")
        cells = self.series(method, matcher, size, metric, condition)
        reasons = [cell.missing[metric].reason for cell in cells if metric in cell.missing]
        if not cells or reasons:
            what = f"there is no {metric} for {method!r} with {matcher!r} at {size} px"
            raise KeyError(": ".join([what, *reasons[:1]]))
        return fmean(cell.values[metric] for cell in cells)

    def series(
        self, method: str, matcher: str, size: int, metric: str, condition: str | None = None
    ) -> list[Cell]:
        """Return the cells, one a repeat, that hold a figure or the reason for its absence."""
        condition = self.conditions[0] if condition is None else condition
        cells = [
            c
            for c in self._index.get((method, condition, size), ())
            if metric in c.values or metric in c.missing
        ]
        own = [cell for cell in cells if cell.matcher == matcher]
        if matcher:
            return own or [cell for cell in cells if not cell.matcher]
        return own or (cells if len({cell.matcher for cell in cells}) == 1 else [])

    @cached_property
    def conditions(self) -> list[str]:
        """The labels of the conditions. Without ``[[conditions]]`` the only one is empty."""
        return list(dict.fromkeys(cell.condition for cell in self.cells)) or [""]

    @property
    def headline(self) -> str:
        """The metric that the verdict rests on."""
        return "accuracy" if self.splits[0].pairs else "rank1"

    @cached_property
    def _index(self) -> dict[tuple[str, str, int], list[Cell]]:
        index = defaultdict(list)
        for cell in self.cells:
            index[cell.method, cell.condition, cell.size].append(cell)
        return index

    @property
    def failed(self) -> bool:
        """Whether any cell failed."""
        return any(why.status == "failed" for cell in self.cells for why in cell.missing.values())

    def split_of(self, cell: Cell) -> SplitRecord:
        """Return the split on which a cell was scored."""
        wanted = cell.repeat, cell.purpose == "audit"
        return next(split for split in self.splits if (split.repeat, split.audit) == wanted)

    def arrays(self, cell: Cell, *, scores: bool = False) -> dict[str, Array]:
        """Return a cell's per-probe arrays, and with `scores` its raw scores too."""
        path = self.files[cell.outcome]
        try:
            with path.open("rb") as file, np.load(file) as archive:
                return {name: archive[name] for name in archive if scores or name != "scores"}
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is missing or damaged; run the experiment again") from error


def _rows(cell: Cell) -> Iterator[Row]:
    found = [(metric, round(value, 8), "ok") for metric, value in cell.values.items()]
    absent = [(metric, None, why.status) for metric, why in cell.missing.items()]
    for metric, value, status in [*found, *absent]:
        place = cell.method, cell.matcher, cell.size, cell.repeat
        yield Row(*place, metric, value, status, cell.trained_on, cell.selection, cell.condition)
