"""The records of a run. They are stored as they are: see `crossres.results.store`."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from crossres.contract import Array
from crossres.errors import InputError
from crossres.numerics.pixels import Bytes

Purpose: TypeAlias = Literal["recognition", "audit", "quality"]


@attrs.frozen
class MethodRecord:
    """A row of the tables."""

    label: str
    kind: str
    control: bool


@attrs.frozen
class SplitRecord:
    """Who was searched for, and among whom.

    Attributes
    ----------
    probes, subjects
        The name and the person of each probe; with `pairs`, of each trial's probe.
    references
        The enrolled people, in the order of the scores' columns; with `pairs`, the person in each
        trial's gallery picture.
    mates
        The place of each probe's person in `references`, or -1.
    gallery, training
        The names of the gallery pictures, and the number of other training pictures.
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

    @property
    def strangers(self) -> int:
        """The number of searches for people who are not enrolled."""
        return 0 if self.pairs else self.mates.count(-1)

    @property
    def impostor_comparisons(self) -> int:
        """The number of scores between different people."""
        mated = len(self.mates) - self.mates.count(-1)
        return len(self.mates) * (1 if self.pairs else len(self.references)) - mated


@attrs.frozen
class Missing:
    """Why a figure is absent."""

    status: Literal["unsupported", "skipped", "failed"]
    reason: str


@attrs.frozen
class Cell:
    """One method, matcher, size and repeat.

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


@attrs.frozen
class Search:
    """The mean objective at each point of a grid, in the order of `itertools.product`."""

    method: str
    matcher: str
    size: int
    selection: str
    grid: dict[str, list[Any]]
    values: list[float | None]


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


@attrs.frozen(eq=False)
class Results:
    """Everything that a run found. `folder` holds the cells' outcome files."""

    experiment: dict[str, Any]
    provenance: dict[str, str]
    notes: list[str]
    methods: list[MethodRecord]
    splits: list[SplitRecord]
    cells: list[Cell]
    searches: list[Search]
    sheets: dict[str, Sheet]
    folder: Path

    def rows(self) -> list[Row]:
        """Return one row a figure, sorted. ``pandas.DataFrame(results.rows())`` makes a frame."""
        return sorted((row for cell in self.cells for row in _rows(cell)), key=lambda row: row[:5])

    def mean(self, method: str, matcher: str, size: int, metric: str = "rank1") -> float:
        """Return a figure's mean over the repeats. Raises `KeyError` if any repeat lacks it."""
        cells = self.series(method, matcher, size, metric)
        if not cells or any(metric in cell.missing for cell in cells):
            raise KeyError(f"there is no {metric} for {method!r} with {matcher!r} at {size} px")
        return fmean(cell.values[metric] for cell in cells)

    def series(self, method: str, matcher: str, size: int, metric: str) -> list[Cell]:
        """Return the cells, one a repeat, that hold a figure or the reason for its absence."""
        return [
            cell
            for cell in self.cells
            if (cell.method, cell.matcher, cell.size) == (method, matcher, size)
            and (metric in cell.values or metric in cell.missing)
        ]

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
        path = self.folder / f"{cell.outcome}.npz"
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
        yield Row(*place, metric, value, status, cell.trained_on, cell.selection)
