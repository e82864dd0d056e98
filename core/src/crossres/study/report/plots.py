"""The plots of a report: accuracy by size, CMC, DET and Tippett curves."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator

from crossres.numerics.pixels import Array
from crossres.recognition.metrics import verification
from crossres.recognition.metrics.identification import cmc
from crossres.study.report.analysis import Analysis, Column, Series, marked
from crossres.study.report.panels import STYLE, Panels, ShownFigure, method_style
from crossres.study.report.search_plots import by_dimension, heat_maps
from crossres.study.report.tables import title_of, titled
from crossres.study.results import figures
from crossres.study.results.model import Cell

_CONTROLS = {
    "hr": ("#000000", ":"),
    "bicubic": ("#8c8c8c", "--"),
    "bicubic-matched": ("#404040", "--"),
    "lowres-nn": ("#8c8c8c", "-."),
}
_BARS = "with 95% intervals"

Curve = Callable[[Cell], tuple[Array, Array]]


class Plot(NamedTuple):
    """A figure, with its file's name, and its section and caption on the page."""

    name: str
    section: str
    caption: str
    figure: Figure


def every_plot(analysis: Analysis) -> Iterator[Plot]:
    """Yield the plots that a run has the figures for. Each is drawn when its turn comes."""
    makers: list[tuple[str, str, str, Callable[[], Figure | None]]] = [
        ("accuracy", "accuracy", f"Accuracy at each size, {_BARS}", partial(accuracy, analysis)),
        ("sweep", "accuracy", f"Accuracy along the sweep, {_BARS}", partial(sweep, analysis)),
    ]
    for number, matcher in enumerate(analysis.matchers, 1):
        of, given = f", matcher {matcher}" if matcher else "", (analysis, matcher)
        makers += [
            (
                f"cmc-{number}",
                "ranks",
                f"The share of probes whose person is within each rank (CMC){of}",
                partial(cmc_curves, *given),
            ),
            (
                f"det-{number}",
                "errors",
                f"Errors of single comparisons (DET){of}",
                partial(det_curves, *given),
            ),
            (
                f"search-det-{number}",
                "errors",
                f"Errors of whole searches (DET){of}",
                partial(search_det_curves, *given),
            ),
            (f"tippett-{number}", "evidence", f"Tippett plot{of}", partial(tippett, *given)),
        ]
    searches, best = analysis.results.searches, "at the best of the other parameters"
    makers += [
        ("dimensions", "search", f"Accuracy by dimension, {best}", partial(by_dimension, searches)),
        ("grid", "search", "The grid, at the best dimension", partial(heat_maps, searches)),
    ]
    for *about, make in makers:
        with matplotlib.rc_context(STYLE):
            figure = make()
        if figure:
            yield Plot(about[0], about[1], about[2], figure)


def accuracy(analysis: Analysis) -> Figure:
    """Plot the headline metric against probe size, one panel for each matcher and condition."""
    if len(analysis.sizes) == 1:
        return _ranking(analysis)
    panels = {
        (matcher, condition): {c: c.size for c in analysis.columns if c.condition == condition}
        for matcher in analysis.matchers
        for condition in analysis.results.conditions
    }
    return _lines(analysis, panels, "probe side (px)")


def sweep(analysis: Analysis) -> Figure | None:
    """Plot the headline metric against the swept value, by matcher, condition and size."""
    if not (swept := analysis.results.experiment.get("sweep")):
        return None
    conditions, values = analysis.results.conditions, swept["values"]
    listed = analysis.results.experiment.get("conditions") or [{"label": ""}]
    panels: dict[tuple[str, str], dict[Column, float]] = {}
    for matcher, column in itertools.product(analysis.matchers, analysis.columns):
        base, place = divmod(conditions.index(column.condition), len(values))
        title = str(Column(listed[base]["label"], column.size))
        panels.setdefault((matcher, title), {})[column] = values[place]
    return _lines(analysis, panels, swept["key"])


def _ranking(analysis: Analysis) -> Figure:
    """Plot one size: a named line for each method, in one panel for each matcher and condition."""
    rows = [
        m for m in analysis.results.methods if any(c.method == m.label for c in _scored(analysis))
    ]
    places = list(itertools.product(analysis.matchers, analysis.columns))
    across = min(len(analysis.columns), 3)
    down = math.ceil(len(places) / across)
    names = 0.4 + 0.07 * min(60, max(map(len, _names(analysis)), default=0))  # Inches.
    wide, tall = names + 2.9 * across, down * (1 + 0.22 * len(rows))
    figure = ShownFigure(figsize=(wide, tall))
    grid = figure.add_gridspec(
        down, across, left=names / wide, right=1 - 0.2 / wide, top=1 - 0.45 / tall,
        bottom=0.5 / tall, wspace=0.12, hspace=1 / (0.22 * len(rows) or 1),
    )  # fmt: skip
    for index, (matcher, column) in enumerate(places):
        axes, labels = figure.add_subplot(grid[index]), [m.readable_name for m in rows]
        found = {s.method: s for s in analysis.series(matcher, column, analysis.headline)}
        for y, series in enumerate(map(found.get, rows)):
            labels[y] = series.title if series else labels[y]
            if not series or series.missing:
                why = series.missing.status if series and series.missing else "not run"
                axes.text(1, y, why, va="center", color="0.4")
            else:
                colour = _style(analysis, series)["color"]
                axes.hlines(y, *_bounds(analysis, series), colour, linewidth=1.4)
                axes.plot(100 * series.mean, y, "o", color=colour, markersize=5)
        axes.set_yticks(range(len(rows)), labels if index % across == 0 else [""] * len(rows))
        axes.set(xlim=(0, 102), ylim=(len(rows) - 0.5, -0.5), xlabel=title_of(analysis.headline))
        axes.set_title(titled(str(column), matcher), fontsize=9)
    return figure


def _lines(
    analysis: Analysis, places: Mapping[tuple[str, str], Mapping[Column, float]], across: str
) -> Figure:
    """Plot one line a method. `places` gives, by matcher and title, where each column stands."""
    panels = Panels(len(places), 2 if len(places) == 4 else 3, _names(analysis), width=4.0)
    for axes, ((matcher, title), columns) in zip(panels.axes, places.items(), strict=True):
        lines: dict[str, list[tuple[float, Series]]] = {}
        for column in sorted(columns, key=columns.__getitem__):
            for series in analysis.complete(matcher, column, analysis.headline):
                lines.setdefault(series.name, []).append((columns[column], series))
        for line in lines.values():
            x, rows = zip(*line, strict=True)
            style, means = _style(analysis, rows[0]), [100 * series.mean for series in rows]
            panels.plot(axes, rows[0].title, x, means, **{"marker": ".", **style})
            low, high = zip(*(_bounds(analysis, series) for series in rows), strict=True)
            axes.vlines(x, low, high, style["color"], linewidth=0.8)
        heading = ", ".join(filter(None, [matcher and f"matcher {matcher}", title]))
        axes.set(xticks=list(columns.values()), ylim=(0, 102), xlabel=across)
        axes.set(title=heading, ylabel=title_of(analysis.headline))
    return panels.finish()


def _bounds(analysis: Analysis, series: Series) -> tuple[float, float]:
    low, high = analysis.interval(series) or (series.mean, series.mean)
    return 100 * low, 100 * high


def cmc_curves(analysis: Analysis, matcher: str) -> Figure | None:
    """Plot the share of probes found against rank, one panel a column."""

    def curve(cell: Cell) -> tuple[Array, Array]:
        split = analysis.results.split_of(cell)
        people = min(len(s.references) for s in analysis.results.splits if not s.audit)
        ranks = np.unique(np.geomspace(1, people, 60).round().astype(int))
        found = cmc(analysis.arrays(cell)["ranks"][np.array(split.mates) >= 0], people)
        return ranks, found[ranks - 1]

    return _curves(analysis, matcher, "rank1", curve, "rank", "found (%)")


def det_curves(analysis: Analysis, matcher: str) -> Figure | None:
    """Plot FNMR against FMR, as far as the number of impostors supports."""

    def curve(cell: Cell) -> tuple[Array, Array]:
        return 100 * analysis.arrays(cell)["fmr"], analysis.arrays(cell)["fnmr"]

    return _curves(analysis, matcher, "eer", curve, "false matches, FMR (%)", "misses, FNMR (%)")


def search_det_curves(analysis: Analysis, matcher: str) -> Figure | None:
    """Plot FNIR against FPIR, as far as the number of strangers supports."""

    def curve(cell: Cell) -> tuple[Array, Array]:
        outcome, rates = analysis.arrays(cell), verification.DET_RATES
        mated = np.array(analysis.results.split_of(cell).mates) >= 0
        genuine = figures.ranked_scores(outcome)[mated]
        impostors = verification.count_impostors(genuine, outcome["top"][~mated])
        passed = verification.passed_by(genuine, impostors)
        return 100 * rates, verification.miss_rates(passed, int(impostors.total), rates)

    return _curves(
        analysis,
        matcher,
        "fnir_at_fpir_0.1" if "fnir_at_fpir_0.1" in analysis.metrics else "fnir_at_fpir_0.01",
        curve,
        "strangers accepted, FPIR (%)",
        "enrolled people missed, FNIR (%)",
    )


def tippett(analysis: Analysis, matcher: str) -> Figure | None:
    """Plot the share of each kind of pair whose likelihood ratio reaches each value."""
    columns = {column: analysis.complete(matcher, column, "cllr") for column in analysis.columns}
    if not (columns := {column: rows for column, rows in columns.items() if rows}):
        return None
    panels, levels = Panels(len(columns), 3, _names(analysis)), np.linspace(-5, 5, 81)
    for axes, (column, rows) in zip(panels.axes, columns.items(), strict=True):
        axes.axvline(0, color="0.6", linewidth=0.6)
        for series in rows:
            style = _style(analysis, series)
            mated, impostor = (
                np.concatenate([analysis.arrays(cell)[name] for cell in series.cells])
                for name in ("mated_ratios", "impostor_ratios")
            )
            above = [
                100 - 100 * np.searchsorted(np.sort(r), levels) / len(r) for r in (mated, impostor)
            ]
            panels.plot(axes, series.title, levels, above[0], **style, markevery=0.25)
            axes.plot(levels, above[1], color=style["color"], linewidth=0.6)
        axes.set(xlabel="log10 likelihood ratio", ylabel="pairs at or above (%)")
        _entitle(axes, analysis, matcher, column, rows)
    return panels.finish()


def _curves(
    analysis: Analysis, matcher: str, metric: str, curve: Curve, across: str, up: str
) -> Figure | None:
    columns = {column: analysis.complete(matcher, column, metric) for column in analysis.columns}
    columns = {column: rows for column, rows in columns.items() if rows}
    if not columns:
        return None
    panels = Panels(len(columns), 3, _names(analysis))
    for axes, (column, rows) in zip(panels.axes, columns.items(), strict=True):
        for series in rows:
            points = [curve(cell) for cell in series.cells]
            x, mean = points[0][0], 100 * np.mean([y for _, y in points], axis=0)
            known, style = np.isfinite(mean), _style(analysis, series)
            panels.plot(axes, series.title, x[known], mean[known], **style, markevery=0.25)
        axes.set(xscale="log", ylim=(0, 102), xlabel=across, ylabel=up)
        _entitle(axes, analysis, matcher, column, rows)
        left, right = axes.get_xlim()
        ticks = [10.0**power for power in range(-4, 7) if left <= 10.0**power <= right]
        if right < 100 * left:
            ticks = sorted(k * t for t in (0.1, 1, 10) for k in (1, 2, 5) if left <= k * t <= right)
        axes.xaxis.set_major_locator(FixedLocator(ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    return panels.finish()


def _entitle(
    axes: Axes, analysis: Analysis, matcher: str, column: Column, rows: Sequence[Series]
) -> None:
    """Name a panel's probes, its matcher, and the size of its gallery, which an audit halves."""
    split = analysis.results.split_of(rows[0].cells[0])
    among = "" if split.pairs else f"\na gallery of {len(split.references):,}"
    axes.set_title(titled(str(column), matcher) + among, fontsize=9)


def _scored(analysis: Analysis) -> list[Cell]:
    return [cell for cell in analysis.results.cells if cell.purpose == "recognition"]


def _names(analysis: Analysis) -> list[str]:
    titles = {method.label: method.readable_name for method in analysis.results.methods}
    return sorted({marked(titles[c.method], c.selection == "oracle") for c in _scored(analysis)})


def _style(analysis: Analysis, series: Series) -> dict[str, Any]:
    if series.method.control:
        colour, dashes = _CONTROLS[series.method.label]
        return {"color": colour, "linestyle": dashes}
    return method_style([m for m in analysis.results.methods if not m.control].index(series.method))
