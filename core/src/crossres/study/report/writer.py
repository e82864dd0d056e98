"""Writing a result folder."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib import metadata
from pathlib import Path

import attrs
import numpy as np

from crossres.storage.cache import Cache, Key
from crossres.storage.digest import digest, file_digest
from crossres.storage.outdir import output_folder
from crossres.storage.text import write_csv
from crossres.study.report import exports, markup, tables
from crossres.study.report.across import across_matchers
from crossres.study.report.analysis import Analysis
from crossres.study.report.folder import DRAWN
from crossres.study.report.groups import GroupRow, break_down
from crossres.study.report.page import Picture, write_page
from crossres.study.report.sheets import draw_grid
from crossres.study.results.model import Run
from crossres.study.results.store import STORED, write_run


@attrs.frozen(kw_only=True)
class Extras:
    """What a report shows.

    Attributes
    ----------
    faces
        False leaves out every picture of a face.
    scores
        Also write the raw scores in Bob's format.
    by
        Columns to break the results down by, besides those that the experiment names.
    """

    faces: bool = True
    scores: bool = False
    by: Sequence[str] = ()


def write_run_folder(
    results: Run, folder: Path, extras: Extras | None = None, *, cache: bool = True
) -> None:
    """Store a run in `folder`, in the place of any earlier one, and draw its report there."""
    with output_folder(folder, [*DRAWN, "figures/*", f"{STORED}/*", "scores/*"]) as staging:
        write_run(results, staging)
        _draw(results, staging, extras or Extras(), cache=cache)


def redraw(results: Run, folder: Path, extras: Extras) -> None:
    """Draw the report of the run that `folder` holds. Files keep their permissions."""
    with output_folder(folder, [*DRAWN, "figures/*"], keep_permissions=True) as staging:
        _draw(results, staging, extras, cache=True)


def _draw(results: Run, folder: Path, extras: Extras, *, cache: bool) -> None:
    analysis = Analysis(results)
    if extras.scores:
        exports.write_scores(results, folder / "scores")
    exports.write_tables(analysis, folder)
    asked = dict.fromkeys([*results.experiment.get("metrics", {}).get("by", ()), *extras.by])
    rows, by_group = break_down(analysis, list(asked))
    if rows:
        write_csv(folder / "groups.csv", GroupRow._fields, rows)
    with closing(Cache(lasting=cache)) as store:
        pictures = _plots(analysis, folder, store)
    sheets = results.sheets if extras.faces else {}
    for name, sheet in sheets.items():
        grid = sheet.pictures, sheet.columns, sheet.rows, sheet.captions
        draw_grid(folder / f"{name}.png", *grid, sheet.title)
    across = Analysis(across_matchers(results)) if len(analysis.matchers) > 1 else None
    sections = tables.sections(analysis) | {
        "groups": by_group,
        "across": tables.together(across, [across.headline]) if across else [],
    }
    everything = [table for section in sections.values() for table in section]
    texts = {
        "tables.md": markup.markdown(everything),
        "tables.tex": markup.latex(everything),
        "references.bib": "".join(f"{entry}\n\n" for entry in results.references),
        "resolved.toml": exports.resolved_toml(results),
    }
    for name, text in texts.items():
        if text:
            (folder / name).write_text(text, encoding="utf-8")
    write_page(folder, analysis, across, sections, pictures, sheets)


def _plots(analysis: Analysis, folder: Path, cache: Cache) -> list[Picture]:
    """Write the plots. They take most of a repeated run's time, so they are cached too."""
    (folder / "figures").mkdir()
    analysis.read_outcomes()
    key = _plots_key(analysis.results)
    if (found := cache.get(key)) is None:
        index = json.dumps(list(_draw_plots(analysis, folder)))
        files = (path for path in folder.rglob("*") if path.suffix in (".svg", ".pdf", ".png"))
        found = {
            p.relative_to(folder).as_posix(): np.frombuffer(p.read_bytes(), np.uint8) for p in files
        }
        cache.put(key, found := found | {"index": np.array(index)})
    pictures = [Picture(*fields) for fields in json.loads(str(found.pop("index")))]
    for name, content in found.items():
        (folder / name).write_bytes(content.tobytes())
    return pictures


def _plots_key(results: Run) -> Key:
    """Hash the code that draws the plots, and all that they show. None shows the times."""
    parts = "study/report", "study/results", "recognition/metrics"
    folders = (Path(__file__).parents[2] / part for part in parts)
    code = [file_digest(path) for folder in folders for path in sorted(folder.glob("*.py"))]
    cells = [attrs.evolve(cell, seconds={}) for cell in results.cells]
    outcomes = [file_digest(results.files[cell.outcome]) for cell in cells if cell.outcome]
    shown = cells, outcomes, results.methods, results.splits, results.searches
    sweep = [results.experiment.get(key) for key in ("sweep", "conditions")]
    return Key(digest("plots", code, metadata.version("matplotlib"), shown, sweep))


def _draw_plots(analysis: Analysis, folder: Path) -> Iterator[Picture]:
    import matplotlib

    from crossres.study.report import plots
    from crossres.study.report.panels import STYLE

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such labels whole.
        for name, section, caption, figure in plots.every_plot(analysis):
            path = folder / "figures" / f"{name}.svg"
            figure.savefig(path, metadata={"Date": None})
            figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
            if f"{name}.png" in DRAWN:
                figure.savefig(folder / f"{name}.png", dpi=130)
            yield Picture(section, caption, f"figures/{name}.svg")
