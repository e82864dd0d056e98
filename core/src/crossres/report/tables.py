"""The tables of a report, as plain text that each format escapes in its own way."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import attrs

from crossres.report.analysis import Analysis, Series, marked
from crossres.results import figures
from crossres.results.model import Cell

DASH = "\N{EN DASH}"

TITLES = {
    "rank1": "Rank-1 (%)",
    "rank5": "Rank-5 (%)",
    "rank10": "Rank-10 (%)",
    "top20pct": "Found in the top 20% of the gallery (%)",
    "accuracy": "Verification accuracy (%)",
    "eer": "Equal error rate (%)",
    **{name: f"FNMR at {100 * rate:g}% FMR (%)" for name, rate in figures.FNMR.items()},
    **{name: f"FNIR at {100 * rate:g}% FPIR (%)" for name, rate in figures.FNIR.items()},
    "psnr": "PSNR (dB)",
    "ssim": "SSIM",
    "brisque": "BRISQUE (lower is better)",
}
_UNSCALED = {"psnr": ".2f", "ssim": ".3f", "brisque": ".1f"}
_AUDIT_COLUMNS = {
    "stranger_fpir": "strangers accepted",
    "mates_found": "mates found",
    "noise_fpir": "noise accepted",
    "fnir_at_fpir_0.01": "mates missed at its own 1% FPIR",
}
_GALLERY_NOTE = "† Learns from the gallery."
_ORACLE_NOTE = "(oracle): settings were chosen on the test set, so the figure is optimistic."


@attrs.frozen
class Value:
    """One place in a table."""

    text: str
    interval: str = ""
    best: bool = False


@attrs.frozen
class Line:
    """One row of a table."""

    label: str
    values: list[Value]
    control: bool = False


@attrs.frozen
class Table:
    """A title, a header that starts with the labels' column, rows and footnotes."""

    title: str
    header: list[str]
    lines: list[Line]
    notes: list[str] = attrs.field(factory=list)


def by_size(analysis: Analysis, matcher: str, metric: str) -> Table | None:
    """Return methods against sizes for one metric, or None if no row has it."""
    columns = {size: analysis.series(matcher, size, metric) for size in analysis.sizes}
    columns = {size: column for size, column in columns.items() if column}
    everything = [series for column in columns.values() for series in column]
    if not everything or (metric != analysis.headline and all(s.missing for s in everything)):
        return None
    values: dict[str, list[Value]] = defaultdict(list)
    for size, column in columns.items():
        rivals = [s for group in analysis.contenders(matcher, size) for s in group if not s.oracle]
        top = max((s.mean for s in rivals), default=None) if metric == analysis.headline else None
        for series in column:
            best = series in rivals and series.mean == top
            values[series.method.label].append(attrs.evolve(_value(analysis, series), best=best))
    first = next(iter(columns.values()))
    lines = [Line(_label(s), values[s.method.label], s.method.control) for s in first]
    header = ["method", *(f"{size} px" for size in columns)]
    rough = _rough_note(analysis) if metric in figures.FNIR else []
    return Table(_title(TITLES[metric], matcher), header, lines, _notes(everything) + rough)


def each(analysis: Analysis, metrics: Iterable[str], matchers: Sequence[str]) -> list[Table]:
    """Return the tables of `metrics` that have rows."""
    tables = (by_size(analysis, matcher, metric) for metric in metrics for matcher in matchers)
    return [table for table in tables if table]


def audit(analysis: Analysis, matcher: str) -> Table | None:
    """Return the stranger audit, with the mates found always beside the strangers accepted."""
    lines, everything = [], []
    for size in analysis.sizes:
        columns = [
            {series.method.label: series for series in analysis.series(matcher, size, metric)}
            for metric in _AUDIT_COLUMNS
        ]
        for label, series in columns[0].items():
            values = [Value(f"{size} px"), *(_value(analysis, column[label]) for column in columns)]
            lines.append(Line(_label(series), values, series.method.control))
            everything.append(series)
    if not lines:
        return None
    notes = [
        "At the threshold that accepts 1% of unenrolled people at full resolution. "
        "A method that accepts no strangers and finds no mates has merely rejected everyone.",
        *_notes(everything),
        *_rough_note(analysis),
    ]
    title = _title(f"Stranger audit{', rough' if analysis.rough else ''} (%)", matcher)
    return Table(title, ["method", "size", *_AUDIT_COLUMNS.values()], lines, notes)


def against_controls(analysis: Analysis, matcher: str) -> Table | None:
    """Return each method against the best low-resolution control of each size."""
    lines, everything = [], []
    for size in analysis.sizes:
        methods, controls = analysis.contenders(matcher, size)
        for series in methods if controls else []:
            test = analysis.comparison(matcher, size, series, controls[0])
            gain = f"{100 * (series.mean - controls[0].mean):+.1f}"
            texts = f"{size} px", controls[0].name, gain, _p(test.p_holm), _p(test.p_repeats)
            lines.append(Line(_label(series), [Value(text) for text in texts]))
            everything.append(series)
    header = ["method", "size", "best control", "points", "p, people (Holm)", "p, repeats"]
    notes = [
        "Trust the test over people. The t-test over repeats is the one the SDSR paper uses; "
        "repeats share their pictures, so it finds differences that other people would not show.",
        *_notes(everything),
    ]
    return Table(_title("Against the controls", matcher), header, lines, notes) if lines else None


def timing(analysis: Analysis) -> Table:
    """Return each method's mean time on one thread, measured when the work was first done."""
    lines = []
    for method in analysis.results.methods:
        cells = [cell for cell in analysis.results.cells if cell.method == method.label]
        if method.kind in ("synthesizer", "projector"):
            step = "synthesize" if method.kind == "synthesizer" else "project"
            name = marked(method.label, any(cell.selection == "oracle" for cell in cells))
            lines.append(Line(name, _times(cells, "fit", step), method.control))
    for matcher in filter(None, analysis.matchers):
        cells = [cell for cell in analysis.results.cells if cell.matcher == matcher]
        lines.append(Line(f"{matcher} (matcher)", _times(cells, "fit_matcher", "enrol")))
    note = "One thread, without parameter searches. A projector's includes its gallery's share."
    return Table("Time", ["method", "a fit (s)", "a picture (ms)"], lines, [note])


def _value(analysis: Analysis, series: Series) -> Value:
    if series.missing:
        return Value(DASH if series.missing.status == "unsupported" else series.missing.status)
    scale, form = (1, _UNSCALED[series.metric]) if series.metric in _UNSCALED else (100, ".1f")
    text = f"{scale * series.mean:{form}}"
    if series.deviation is not None:
        text += f" ± {scale * series.deviation:{form}}"
    bounds = analysis.interval(series)
    return Value(text, f"{100 * bounds[0]:.1f} to {100 * bounds[1]:.1f}" if bounds else "")


def _learns_from_gallery(series: Series) -> bool:
    return series.cells[0].trained_on in ("gallery", "both")


def _label(series: Series) -> str:
    return series.name + (" †" if _learns_from_gallery(series) else "")


def _notes(rows: Sequence[Series]) -> list[str]:
    notes = {
        _GALLERY_NOTE: any(map(_learns_from_gallery, rows)),
        _ORACLE_NOTE: any(series.oracle for series in rows),
    }
    return [note for note, applies in notes.items() if applies]


def _rough_note(analysis: Analysis) -> list[str]:
    return [f"Rough: only {analysis.rough} people are unenrolled."] if analysis.rough else []


def _title(title: str, matcher: str) -> str:
    return f"{title}, matcher {matcher}" if matcher else title


def _p(value: float) -> str:
    return DASH if value != value else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _times(cells: Sequence[Cell], fit: str, step: str) -> list[Value]:
    values = []
    for name, scale in ((fit, 1), (step, 1000)):
        seconds = [cell.seconds[name] for cell in cells if name in cell.seconds]
        values.append(Value(f"{scale * fmean(seconds):.2f}" if seconds else DASH))
    return values
