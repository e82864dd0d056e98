"""The page of a report. It holds its plots, its faces and its tables' files."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crossres.numerics.pixels import Bytes
from crossres.storage.pages import template
from crossres.study.report import exports, tables
from crossres.study.report.analysis import Analysis
from crossres.study.report.gaps import gaps
from crossres.study.report.sheets import tile
from crossres.study.report.verdicts import lead, verdicts
from crossres.study.results.model import Sheet

_DOWNLOADS = {
    "results.csv": "every figure",
    "comparisons.csv": "every paired test",
    "groups.csv": "the figures of each group",
    "selection.csv": "the parameters that were chosen",
    "tables.tex": "the tables in LaTeX",
    "references.bib": "what a paper about this run should cite",
    "resolved.toml": "the experiment, ready to run again",
}


class Picture(NamedTuple):
    """A plot inside the page."""

    section: str
    caption: str
    file: str


def write_page(
    folder: Path,
    analysis: Analysis,
    across: Analysis | None,
    sections: Mapping[str, Sequence[tables.Table]],
    pictures: Sequence[Picture],
    sheets: Mapping[str, Sheet],
) -> None:
    """Write ``report.html`` into a folder that holds the other files already.

    `across` has the rows of all matchers together, if there are several.
    """
    results = analysis.results
    errors = [s for c in analysis.columns for s in analysis.series(analysis.matchers[0], c, "eer")]
    page = template("crossres.study.report", "page.html").render(
        results=results,
        source=Path(results.experiment["data"]["source"]).name,
        headline=tables.title_of(analysis.headline),
        spread=tables.spread_note(analysis),
        verdicts=verdicts(analysis),
        leads={column: lead(across, "", column) for column in across.columns} if across else {},
        smaller_gallery=" ".join(analysis.gallery_note(errors)),
        titles={method.label: method.title for method in results.methods},
        tables=sections,
        pictures=pictures,
        sheets=sheets,
        as_png=_as_png,
        content=lambda name: (folder / name).read_bytes(),
        downloads={name: what for name, what in _DOWNLOADS.items() if (folder / name).exists()},
        gaps=gaps(results.cells),
        chosen=[cell for cell in results.cells if cell.chosen and cell.purpose == "recognition"],
        resolved=exports.resolved_toml(results),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _as_png(picture: Bytes) -> bytes:
    tile(picture).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
