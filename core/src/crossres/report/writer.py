"""Writing a result folder."""

import base64
import warnings
from collections.abc import Iterator
from pathlib import Path

import attrs
import jinja2
import matplotlib
from matplotlib.figure import Figure

from crossres.report import exports, markup, plots, tables
from crossres.report.analysis import Analysis
from crossres.report.folder import DRAWN
from crossres.report.gaps import gaps
from crossres.report.sheets import draw_grid
from crossres.results import figures
from crossres.results.model import Results
from crossres.results.store import STORED, save_results
from crossres.storage.outdir import output_folder


@attrs.frozen
class _Picture:
    """A figure inside the page."""

    section: str
    caption: str
    uri: str


def write_folder(
    results: Results, folder: Path, *, store: bool, faces: bool = True, scores: bool = False
) -> None:
    """Draw `results` into `folder`.

    Parameters
    ----------
    store
        Also write what a later report is drawn from, replacing an earlier run's.
    faces
        False leaves out every picture of a face.
    scores
        Also write the raw scores in Bob's format.
    """
    analysis = Analysis(results)
    sweep = [*DRAWN, "figures/*", *([f"{STORED}/*", "scores/*"] if store else [])]
    with output_folder(folder, sweep) as staging:
        if store:
            save_results(results, staging)
        if scores:
            exports.write_scores(results, staging / "scores")
        exports.write_tables(analysis, staging)
        pictures = [
            *_draw_figures(analysis, staging),
            *(_sheets(results, staging) if faces else []),
        ]
        sections = _tables(analysis)
        everything = [table for section in sections.values() for table in section]
        texts = {
            "tables.md": markup.markdown(everything),
            "tables.tex": markup.latex(everything),
            "resolved.toml": exports.resolved_toml(results),
            "report.html": _page(analysis, sections, pictures),
        }
        for name, text in texts.items():
            (staging / name).write_text(text, encoding="utf-8")


def _tables(analysis: Analysis) -> dict[str, list[tables.Table]]:
    matchers = analysis.matchers
    return {
        "accuracy": tables.each(analysis, [analysis.headline], matchers),
        "tests": [t for m in matchers if (t := tables.against_controls(analysis, m))],
        "ranks": tables.each(analysis, figures.RANKS[1:], matchers),
        "audit": [t for m in matchers if (t := tables.audit(analysis, m))],
        "errors": tables.each(analysis, ["eer", *figures.FNMR, *figures.FNIR], matchers),
        "quality": tables.each(analysis, ["psnr", "ssim", "brisque"], [""]),
        "time": [tables.timing(analysis)],
    }


def _figures(analysis: Analysis) -> Iterator[tuple[str, str, str, Figure | None]]:
    """Yield each figure's file name, section and caption."""
    yield "accuracy", "accuracy", "Mean and deviation over the repeats", plots.accuracy(analysis)
    for number, matcher in enumerate(analysis.matchers, 1):
        of = f", matcher {matcher}" if matcher else ""
        yield f"cmc-{number}", "ranks", f"CMC{of}", plots.cmc_curves(analysis, matcher)
        yield f"det-{number}", "errors", f"DET{of}", plots.det_curves(analysis, matcher)
        curves = plots.search_det_curves(analysis, matcher)
        yield f"search-det-{number}", "errors", f"DET of open-set search{of}", curves
    searches = analysis.results.searches
    caption = "Accuracy by dimension, at the best of the other parameters"
    yield "dimensions", "search", caption, plots.by_dimension(searches)
    yield "grid", "search", "The grid, at the best dimension", plots.heat_maps(searches)


def _draw_figures(analysis: Analysis, folder: Path) -> list[_Picture]:
    (folder / "figures").mkdir()
    pictures = []
    with matplotlib.rc_context(plots.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such labels whole.
        for name, section, caption, figure in _figures(analysis):
            if figure is None:
                continue
            path = folder / "figures" / f"{name}.svg"
            figure.savefig(path, metadata={"Date": None})
            figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
            if section in ("accuracy", "search"):
                figure.savefig(folder / f"{name}.png", dpi=130)
            pictures.append(_Picture(section, caption, _data_uri(path, "image/svg+xml")))
    return pictures


def _sheets(results: Results, folder: Path) -> Iterator[_Picture]:
    for name, sheet in results.sheets.items():
        path = folder / f"{name}.png"
        draw_grid(path, sheet.pictures, sheet.columns, sheet.rows, sheet.captions, sheet.title)
        yield _Picture(name, sheet.title, _data_uri(path, "image/png"))


def _data_uri(path: Path, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _page(
    analysis: Analysis, sections: dict[str, list[tables.Table]], pictures: list[_Picture]
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crossres.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    results = analysis.results
    return environment.get_template("page.html").render(
        results=results,
        analysis=analysis,
        source=Path(results.experiment["data"]["source"]).name,
        headline=tables.TITLES[analysis.headline],
        tables=sections,
        pictures=pictures,
        gaps=gaps(results.cells),
        chosen=[cell for cell in results.cells if cell.chosen and cell.purpose == "recognition"],
        resolved=exports.resolved_toml(results),
    )
