"""Plots of what a parameter search saw."""

import math
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from crossres.numerics.pixels import Array
from crossres.study.report.panels import Panels, method_style
from crossres.study.results.model import GridSearch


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
    panels = Panels(len(sizes), 3, names, width=4.0)
    for search in searches:
        axes, name = panels.axes[sizes.index(search.size)], _search_name(search)
        dimensions = np.array(search.grid["dimensions"], dtype=float)
        order = np.argsort(dimensions)
        values = _best_over_rest(search, ["dimensions"])[order]
        panels.plot(axes, name, dimensions[order], values, **method_style(names.index(name)))
        axes.set(title=f"{search.size} px", xlabel="dimensions", ylabel="accuracy (%)")
    return panels.finish()


def heat_maps(searches: Sequence[GridSearch]) -> Figure | None:
    """Plot each search over two parameters besides `dimensions`, at the best dimension."""
    searches = [search for search in searches if len(_map_keys(search)) == 2]
    if not searches:
        return None
    panels = Panels(len(searches), 3, [], width=4.6)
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
