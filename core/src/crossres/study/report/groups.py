"""Results broken down by a column of the data, such as the camera or the gender."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crossres.errors import ConfigError, suggest
from crossres.faces.names import natural
from crossres.numerics.pixels import Array
from crossres.recognition.metrics import statistics
from crossres.recognition.metrics.verification import accepted, supports, threshold_at
from crossres.storage.digest import seeded
from crossres.study.report.analysis import Analysis, Series
from crossres.study.report.tables import (
    DASH,
    Line,
    Table,
    Value,
    label_of,
    notes_for,
    title_of,
    titled,
)
from crossres.study.results import figures
from crossres.study.results.model import Cell

_RATES = (0.01, 0.1)
"""False matches are counted at the lowest of these rates that the impostors support."""


class GroupRow(NamedTuple):
    """One line of ``groups.csv``. `low` and `high` bound a 95% interval over people."""

    method: str
    matcher: str
    condition: str
    size: int
    column: str
    group: str
    metric: str
    value: float
    low: float
    high: float
    people: int
    trials: int


def break_down(analysis: Analysis, titles: Sequence[str]) -> tuple[list[GroupRow], list[Table]]:
    """Return the headline figure and the false matches of each group, as rows and as tables."""
    known = analysis.results.splits[0].columns
    for title in titles:
        if title not in known:
            raise ConfigError(f"the results have no column {title!r}. {suggest(title, known)}")
    rows: list[GroupRow] = []
    tables = []
    for title in titles:
        for matcher in analysis.matchers:
            for column in analysis.columns:
                for metric in (analysis.headline, "eer"):
                    found = [
                        (s, list(_groups(analysis, s, title)))
                        for s in analysis.complete(matcher, column, metric)
                    ]
                    if found := [(series, own) for series, own in found if own]:
                        rows += [row for _, own in found for row in own]
                        tables.append(_table(found, f"by {title}, {column}", matcher))
    return list(dict.fromkeys(rows)), tables


def _groups(analysis: Analysis, series: Series, title: str) -> Iterator[GroupRow]:
    parts = [_trials(analysis, cell, series.metric) for cell in series.cells]
    if len(metrics := {metric for metric, _, _ in parts}) > 1 or "" in metrics:
        return
    splits = [analysis.results.split_of(cell) for cell in series.cells]
    subjects, groups = (
        np.concatenate(
            [np.array(values)[among] for values, (_, among, _) in zip(lists, parts, strict=True)]
        )
        for lists in ([s.subjects for s in splits], [s.columns[title] for s in splits])
    )
    hits, cell = np.concatenate([hit for _, _, hit in parts]), series.cells[0]
    for group in sorted(set(groups.tolist()), key=natural):
        people = np.unique(subjects[groups == group], return_inverse=True)[1]
        counts = np.bincount(people, hits[groups == group]), np.bincount(people)
        bounds = statistics.interval(
            *counts, seeded(analysis.results.provenance["seed"], "bootstrap")
        )
        value, low, high = (round(float(x), 8) for x in (counts[0].sum() / len(people), *bounds))
        place = cell.method, cell.matcher, cell.condition, cell.size, title, group, parts[0][0]
        yield GroupRow(*place, value, low, high, len(counts[1]), len(people))


def _trials(analysis: Analysis, cell: Cell, metric: str) -> tuple[str, Array, Array]:
    """Return a metric's name, the probes that it is taken over, and which of those count."""
    split = analysis.results.split_of(cell)
    if metric != "eer":
        return metric, *figures.hits(split, analysis.arrays(cell), metric)
    # One threshold serves everyone, as it would in use. The groups then show who bears the errors.
    others = np.array(split.mates) < 0
    arrays = analysis.results.arrays(cell, scores=True) if split.pairs else analysis.arrays(cell)
    scores = arrays["scores" if split.pairs else "top"][others]
    for rate in (rate for rate in _RATES if supports(len(scores), rate)):
        return f"false_matches_at_{rate}", others, accepted(scores, threshold_at(scores, rate))
    return "", others, others


def _table(found: list[tuple[Series, list[GroupRow]]], where: str, matcher: str) -> Table:
    counts = {row.group: row for _, rows in found for row in rows}
    lines = [
        Line("people", [Value(str(row.people)) for row in counts.values()], control=True),
        Line(
            "trials, over all repeats",
            [Value(str(row.trials)) for row in counts.values()],
            control=True,
        ),
    ]
    for series, rows in found:
        values = {
            row.group: Value(
                f"{100 * row.value:.1f}", f"{100 * row.low:.1f} to {100 * row.high:.1f}"
            )
            for row in rows
        }
        line = [values.get(group, Value(DASH)) for group in counts]
        lines.append(
            Line(label_of(series), line, series.method.control, label_of(series, titled=True))
        )
    metric = found[0][1][0].metric
    header = ["method", *(group or "(none)" for group in counts)]
    return Table(
        titled(f"{title_of(metric)} {where}", matcher),
        header,
        lines,
        notes_for([s for s, _ in found]),
    )
