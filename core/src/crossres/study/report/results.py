"""`Results`: a run's figures, with the ways of looking at them from Python."""

import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from crossres.study.report import markup, tables
from crossres.study.report.analysis import Analysis
from crossres.study.report.paper import paper_tables
from crossres.study.results.model import Row, Run
from crossres.study.results.store import read_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False, slots=False)
class Results(Run):
    """What `run` and `load_results` return. It prints as a table, and shows as one in Jupyter."""

    def to_frame(self) -> Any:
        """Return ``results.csv`` as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.rows(), columns=Row._fields).astype({"value": float})

    def to_latex(
        self,
        titles: Mapping[str, str] | None = None,
        *,
        together: bool = False,
        **chosen: Sequence[object],
    ) -> str:
        """Return tables for a paper, as ``crossres latex`` prints them.

        Parameters
        ----------
        titles
            The name to print for each label.
        together
            Whether the rows of all matchers share one table, with paired tests. A row's label is
            then like ``bicubic with sface``.
        chosen
            Lists of the wanted ``metric``, ``row``, ``matcher``, ``condition`` and ``size``. By
            default the tables hold the headline metric, with every row and column.
        """
        return paper_tables(self, chosen, titles or {}, together=together)

    def plots(self) -> "dict[str, Figure]":
        """Return the report's plots by name, as matplotlib figures."""
        from crossres.study.report.plots import every_plot

        return {plot.name: plot.figure for plot in every_plot(Analysis(self))}

    def plot(self, name: str = "accuracy") -> "Figure":
        """Return one of `plots`: by default, the accuracy at each size."""
        from crossres.study.report.plots import every_plot

        for plot in every_plot(Analysis(self)):
            if plot.name == name:
                return plot.figure
        raise KeyError(f"there is no plot {name!r}; there are {', '.join(self.plots())}")

    def __repr__(self) -> str:
        return markup.plain(tables.summary(Analysis(self))) + self._failures()

    def _repr_html_(self) -> str:
        return markup.html(tables.summary(Analysis(self))) + html.escape(self._failures())

    def _failures(self) -> str:
        missing = (why for cell in self.cells for why in cell.missing.values())
        reasons = dict.fromkeys(why.reason for why in missing if why.status == "failed")
        return "".join(f"\nFailed: {reason}" for reason in list(reasons)[:3])


def load_results(folder: str | Path) -> Results:
    """Read a result folder."""
    return read_run(Results, folder)
