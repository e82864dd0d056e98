"""Curves: accuracy by size, CMC, DET, and what a parameter search saw."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator

from crossres.numerics.pixels import Array
from crossres.recognition.metrics import verification
from crossres.recognition.metrics.identification import cmc
from crossres.study.report.analysis import Analysis, Column, Series, marked
from crossres.study.report.tables import title_of
from crossres.study.results import figures
from crossres.study.results.model import Cell, GridSearch

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label with dollar signs is text.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "svg.hashsalt": "crossres",
    "pdf.fonttype": 42,
}
_CONTROLS = {
    "hr": ("#000000", ":"),
    "bicubic": ("#8c8c8c", "--"),
    "bicubic-matched": ("#404040", "--"),
    "lowres-nn": ("#8c8c8c", "-."),
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
_MARKERS = "os^Dv"

Curve = Callable[[Cell], tuple[Array, Array]]


class Plot(NamedTuple):
    """A figure, with its file's name, and its section and caption on the page."""

    name: str
    section: str
    caption: str
    figure: Figure


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Show in a notebook, whether or not pyplot was ever imported there."""
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def every_plot(analysis: Analysis) -> Iterator[Plot]:
    """Yield the plots that a run has the figures for. Each is drawn when its turn comes."""
    makers: list[tuple[str, str, str, Callable[[], Figure | None]]] = [
        ("accuracy", "accuracy", "Accuracy by the size of the probe", partial(accuracy, analysis)),
        ("sweep", "accuracy", "Accuracy along the sweep", partial(sweep, analysis)),
    ]
    for number, matcher in enumerate(analysis.matchers, 1):
        of, given = f", matcher {matcher}" if matcher else "", (analysis, matcher)
        makers += [
            (f"cmc-{number}", "ranks", f"CMC{of}", partial(cmc_curves, *given)),
            (f"det-{number}", "errors", f"DET{of}", partial(det_curves, *given)),
            (
                f"search-det-{number}",
                "errors",
                f"DET of open-set search{of}",
                partial(search_det_curves, *given),
            ),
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


class _Panels:
    """Rows of axes with one legend. Margins are fixed, as a layout pass would double the time."""

    def __init__(self, count: int, columns: int, names: Sequence[str], width: float = 3.0) -> None:
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        wide = max(width * columns + 0.3, 5.2)
        entry = 0.7 + 0.068 * max(map(len, names), default=0)  # Inches.
        wide = max(wide, min(entry, 12))
        self._legend_columns = max(1, int(wide / entry))
        foot = 0.6 + 0.22 * math.ceil(len(names) / self._legend_columns)
        tall = 2.9 * rows - 0.3 + foot
        self.figure = _Figure(figsize=(wide, tall))
        margins = {"left": 0.65 / wide, "right": 1 - 0.2 / wide, "top": 1 - 0.35 / tall}
        grid = self.figure.add_gridspec(
            rows, columns, bottom=foot / tall, wspace=0.28, hspace=0.42, **margins
        )
        self.axes = [self.figure.add_subplot(grid[index]) for index in range(count)]
        self._handles: dict[str, Line2D] = {}

    def plot(self, axes: Axes, name: str, x: Any, y: Any, **style: Any) -> None:
        (self._handles[name],) = axes.plot(x, y, linewidth=1.4, markersize=4, **style)

    def finish(self) -> Figure:
        if self._handles:
            handles, columns = list(self._handles.values()), self._legend_columns
            legend = self.figure.legend(
                handles, ["-"] * len(handles), loc="lower center", ncols=columns, frameon=False
            )
            # Set afterwards, because a legend drops labels that start with an underscore.
            for text, name in zip(legend.get_texts(), self._handles, strict=True):
                text.set_text(name)
        return self.figure


def accuracy(analysis: Analysis) -> Figure:
    """Plot the headline metric against probe size, one panel for each matcher and condition."""
    panels = {
        (matcher, condition): {c: c.size for c in analysis.columns if c.condition == condition}
        for matcher in analysis.matchers
        for condition in analysis.results.conditions
    }
    return _lines(analysis, panels, "probe side (px)")


def sweep(analysis: Analysis) -> Figure | None:
    """Plot the headline metric against the swept value, one panel for each matcher and size."""
    if not (swept := analysis.results.experiment.get("sweep")):
        return None
    values = dict(zip(analysis.results.conditions, swept["values"], strict=True))
    panels = {
        (matcher, f"{size} px"): {
            c: values[c.condition] for c in analysis.columns if c.size == size
        }
        for matcher in analysis.matchers
        for size in analysis.sizes
    }
    return _lines(analysis, panels, swept["key"])


def _lines(
    analysis: Analysis, places: Mapping[tuple[str, str], Mapping[Column, float]], across: str
) -> Figure:
    """Plot one line a method. `places` gives, by matcher and title, where each column stands."""
    panels = _Panels(len(places), 2 if len(places) == 4 else 3, _names(analysis), width=4.0)
    for axes, ((matcher, title), columns) in zip(panels.axes, places.items(), strict=True):
        lines: dict[str, list[tuple[float, Series]]] = {}
        for column in sorted(columns, key=columns.__getitem__):
            for series in analysis.complete(matcher, column, analysis.headline):
                lines.setdefault(series.name, []).append((columns[column], series))
        for index, (name, line) in enumerate(lines.items()):
            # With a single size, methods stand side by side so that none hides another.
            aside = (index - (len(lines) - 1) / 2) * (len(columns) == 1)
            x, style = [place + aside for place, _ in line], _style(analysis, line[0][1])
            means = np.array([100 * series.mean for _, series in line])
            spread = np.array([100 * (analysis.deviation(series) or 0) for _, series in line])
            panels.plot(axes, name, x, means, **{"marker": ".", **style})
            axes.vlines(x, means - spread, means + spread, style["color"], linewidth=0.8)
        heading = ", ".join(filter(None, [matcher and f"matcher {matcher}", title]))
        axes.set(xticks=list(columns.values()), ylim=(0, 102), xlabel=across)
        axes.set(title=heading, ylabel=title_of(analysis.headline))
    return panels.finish()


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

    return _curves(analysis, matcher, "eer", curve, "FMR (%)", "FNMR (%)")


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
        "FPIR (%)",
        "FNIR (%)",
    )


def by_dimension(searches: Sequence[GridSearch]) -> Figure | None:
    """Plot the objective against `dimensions`, at the best of the other parameters."""
    searches = [
        search
        for search in searches
        if all(isinstance(value, int) for value in search.grid.get("dimensions", [None]))
    ]
    sizes = sorted({search.size for search in searches})
    names = list(dict.fromkeys(map(_search_name, searches)))
    if not searches:
        return None
    panels = _Panels(len(sizes), 3, names, width=4.0)
    for search in searches:
        axes, name = panels.axes[sizes.index(search.size)], _search_name(search)
        dimensions = np.array(search.grid["dimensions"], dtype=float)
        order = np.argsort(dimensions)
        values = _best_over_rest(search, ["dimensions"])[order]
        panels.plot(axes, name, dimensions[order], values, **_method_style(names.index(name)))
        axes.set(title=f"{search.size} px", xlabel="dimensions", ylabel="accuracy (%)")
    return panels.finish()


def heat_maps(searches: Sequence[GridSearch]) -> Figure | None:
    """Plot each search over two parameters besides `dimensions`, at the best dimension."""
    searches = [search for search in searches if len(_map_keys(search)) == 2]
    if not searches:
        return None
    panels = _Panels(len(searches), 3, [], width=4.6)
    for axes, search in zip(panels.axes, searches, strict=True):
        keys = _map_keys(search)
        mesh = axes.pcolormesh(_best_over_rest(search, keys), cmap=matplotlib.colormaps["viridis"])
        for axis, key in zip((axes.yaxis, axes.xaxis), keys, strict=True):
            labels = [_tick(value) for value in search.grid[key]]
            axis.set_ticks(np.arange(len(labels)) + 0.5, labels, fontsize=7)
            axis.set_label_text(key)
        axes.grid(False)
        axes.set_title(f"{_search_name(search)}, {search.size} px")
        panels.figure.colorbar(mesh, ax=axes, label="accuracy (%)")
    return panels.finish()


def _curves(
    analysis: Analysis, matcher: str, metric: str, curve: Curve, across: str, up: str
) -> Figure | None:
    columns = {column: analysis.complete(matcher, column, metric) for column in analysis.columns}
    columns = {column: rows for column, rows in columns.items() if rows}
    if not columns:
        return None
    panels = _Panels(len(columns), 3, _names(analysis))
    for axes, (column, rows) in zip(panels.axes, columns.items(), strict=True):
        for series in rows:
            points = [curve(cell) for cell in series.cells]
            x, mean = points[0][0], 100 * np.mean([y for _, y in points], axis=0)
            known, style = np.isfinite(mean), _style(analysis, series)
            panels.plot(axes, series.name, x[known], mean[known], **style, markevery=0.25)
        axes.set(xscale="log", ylim=(0, 102), title=str(column), xlabel=across, ylabel=up)
        left, right = axes.get_xlim()
        ticks = [10.0**power for power in range(-4, 7) if left <= 10.0**power <= right]
        if right < 100 * left:
            ticks = sorted(k * t for t in (0.1, 1, 10) for k in (1, 2, 5) if left <= k * t <= right)
        axes.xaxis.set_major_locator(FixedLocator(ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
    return panels.finish()


def _names(analysis: Analysis) -> list[str]:
    cells = [cell for cell in analysis.results.cells if cell.outcome]
    return sorted({marked(cell.method, cell.selection == "oracle") for cell in cells})


def _style(analysis: Analysis, series: Series) -> dict[str, Any]:
    if series.method.control:
        colour, dashes = _CONTROLS[series.method.label]
        return {"color": colour, "linestyle": dashes}
    return _method_style(
        [m for m in analysis.results.methods if not m.control].index(series.method)
    )


def _method_style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def _search_name(search: GridSearch) -> str:
    name = f"{search.method} with {search.matcher}" if search.matcher else search.method
    return f"{name} ({', '.join(filter(None, [search.condition, search.selection]))})"


def _map_keys(search: GridSearch) -> list[str]:
    return [key for key, values in search.grid.items() if key != "dimensions" and len(values) > 1]


def _best_over_rest(search: GridSearch, keys: Sequence[str]) -> Array:
    shape = [len(values) for values in search.grid.values()]
    values = 100 * np.array(search.values, dtype=float).reshape(shape)
    others = tuple(axis for axis, key in enumerate(search.grid) if key not in keys)
    return np.asarray(np.fmax.reduce(values, axis=others))


def _tick(value: object) -> str:
    if not isinstance(value, float) or value <= 0:
        return str(value)
    if (power := math.log2(value)).is_integer():
        return "2" + str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value:g}"
