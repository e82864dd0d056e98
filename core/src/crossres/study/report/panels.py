"""What every plot shares: its style, and rows of axes with one legend."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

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
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")
_MARKERS = "os^Dv"


class ShownFigure(Figure):
    """A figure that needs no pyplot."""

    def _repr_png_(self) -> bytes:
        """Show in a notebook, whether or not pyplot was ever imported there."""
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


class Panels:
    """Rows of axes with one legend. Margins are fixed, as a layout pass would double the time."""

    def __init__(self, count: int, columns: int, names: Sequence[str], width: float = 3.0) -> None:
        columns = min(count, columns)
        rows = math.ceil(count / columns)
        wide = max(width * columns + 0.3, 5.2)
        entry = 0.7 + 0.068 * max(map(len, names), default=0)  # Inches.
        wide = max(wide, min(entry, 12))
        self._legend_columns = max(1, int(wide / entry))
        foot = 0.6 + 0.22 * math.ceil(len(names) / self._legend_columns)
        tall = 3.0 * rows - 0.3 + foot
        self.figure = ShownFigure(figsize=(wide, tall))
        margins = {"left": 0.65 / wide, "right": 1 - 0.2 / wide, "top": 1 - 0.45 / tall}
        grid = self.figure.add_gridspec(
            rows, columns, bottom=foot / tall, wspace=0.28, hspace=0.48, **margins
        )
        self.axes = [self.figure.add_subplot(grid[index]) for index in range(count)]
        self._handles: dict[str, Line2D] = {}

    def plot(self, axes: Axes, name: str, x: Any, y: Any, **style: Any) -> None:
        """Draw a line, and list it in the legend."""
        (self._handles[name],) = axes.plot(x, y, linewidth=1.4, markersize=4, **style)

    def finish(self) -> Figure:
        """Add the legend."""
        if self._handles:
            handles, columns = list(self._handles.values()), self._legend_columns
            legend = self.figure.legend(
                handles, ["-"] * len(handles), loc="lower center", ncols=columns, frameon=False
            )
            # Set afterwards, because a legend drops labels that start with an underscore.
            for text, name in zip(legend.get_texts(), self._handles, strict=True):
                text.set_text(name)
        return self.figure


def method_style(index: int) -> dict[str, Any]:
    """Return the colour and the marker of one of several methods."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}
