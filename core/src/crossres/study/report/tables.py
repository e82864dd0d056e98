"""The tables of a report, as plain text that each format escapes in its own way."""

import itertools
import math
from collections.abc import Iterable, Sequence
from statistics import fmean

import attrs

from crossres.study.report.analysis import Analysis, Column, Series, marked
from crossres.study.results import figures
from crossres.study.results.model import Cell

DASH = "\N{EN DASH}"

QUALITY = ("psnr", "ssim", "brisque")

_TITLES = {
    "top20pct": "Found in the top 20% of the gallery (%)",
    "map": "Mean average precision (%)",
    "accuracy": "Verification accuracy (%)",
    "eer": "Equal error rate (%)",
    "mates_matched": "Enrolled people whom the watchlist matched (%)",
    "mates_misnamed": "Enrolled people whom the watchlist matched to another (%)",
    "strangers_matched": "Strangers whom the watchlist matched (%)",
    "cllr": "Cllr",
    "min_cllr": "Minimum Cllr",
    "psnr": "PSNR (dB)",
    "ssim": "SSIM",
    "brisque": "BRISQUE (lower is better)",
}
_LOWER_IS_BETTER = (
    "eer",
    "fnmr",
    "fnir",
    "brisque",
    *figures.COSTS,
    "mates_misnamed",
    "strangers_matched",
)
_UNSCALED = {"psnr": ".2f", "ssim": ".3f", "brisque": ".1f"} | dict.fromkeys(figures.COSTS, ".3f")
_AUDIT_COLUMNS = {
    "stranger_fpir": "strangers accepted",
    "mates_found": "mates found",
    "noise_fpir": "noise accepted",
    "fnir_at_fpir_0.01": "mates missed at its own 1% FPIR",
}
_GALLERY_NOTE = (
    "† The method or its matcher learns from the people who are tested, such as the gallery."
)
_ORACLE_NOTE = "(oracle): settings were chosen on the test set, so the figure is optimistic."


@attrs.frozen
class Value:
    """One place in a table."""

    text: str
    interval: str = ""
    best: bool = False


@attrs.frozen
class Line:
    """One row of a table. `title` is its label as a paper would print it."""

    label: str
    values: list[Value]
    control: bool = False
    title: str = ""


@attrs.frozen
class Table:
    """A title, a header that starts with the labels' column, rows and footnotes.

    `spans` are headings above the header, each with the number of columns that it covers.
    """

    title: str
    header: list[str]
    lines: list[Line]
    notes: list[str] = attrs.field(factory=list)
    spans: list[tuple[str, int]] = attrs.field(factory=list)

    @property
    def flat_header(self) -> list[str]:
        """The header for formats with one row of headings."""
        above = ["", *(text for text, count in self.spans for _ in range(count))]
        return [
            " ".join(pair).strip()
            for pair in itertools.zip_longest(above, self.header, fillvalue="")
        ]


def title_of(metric: str) -> str:
    """Return a metric's name in words."""
    if metric in _TITLES:
        return _TITLES[metric]
    kind, _, rate = metric.rpartition("_")
    if figures.RANK.fullmatch(metric):
        return f"Rank-{metric[4:]} (%)"
    if point := figures.OPEN_SET.fullmatch(metric):
        what = f"TPIR at rank {point['rank']} and" if point["rank"] else "FNIR at"
        return f"{what} {100 * float(rate):g}% FPIR (%)"
    if figures.FNMR.fullmatch(metric):
        return f"FNMR at {100 * float(rate):g}% FMR (%)"
    if kind == "false_matches_at":
        return f"False matches (%) at {100 * float(rate):g}% overall,"
    return f"{metric} (%)"


def sections(analysis: Analysis) -> dict[str, list[Table]]:
    """Return every table of a report, by the section of the page that shows it."""
    matchers, metrics = analysis.matchers, analysis.metrics
    ranks = [
        m for m in metrics if m != analysis.headline and (figures.RANK.fullmatch(m) or m == "map")
    ]
    errors = [
        m
        for m in metrics
        if m == "eer" or figures.FNMR.fullmatch(m) or figures.OPEN_SET.fullmatch(m)
    ]
    tests = against_controls, against_the_best
    return {
        "accuracy": each(analysis, [analysis.headline], matchers),
        "tests": [t for m in matchers for test in tests if (t := test(analysis, m))],
        "decisions": each(analysis, figures.DECISIONS, matchers),
        "ranks": each(analysis, ranks, matchers),
        "audit": [table for m in matchers if (table := audit(analysis, m))],
        "errors": each(analysis, errors, matchers),
        "evidence": each(analysis, figures.COSTS, matchers),
        "quality": each(analysis, QUALITY, [""]),
        "time": [timing(analysis)],
    }


def together(analysis: Analysis, metrics: Iterable[str]) -> list[Table]:
    """Return the tables of a run whose matchers are part of its rows, and their paired tests."""
    return [*each(analysis, metrics, [""]), *filter(None, [against_the_best(analysis, "")])]


def summary(analysis: Analysis) -> list[Table]:
    """Return the headline tables, and those of image quality if there is no matcher."""
    results = analysis.results
    listed = {method.label for method in results.methods if not method.control}
    unmatched = not results.experiment["matchers"] and any(
        cell.purpose == "quality" and cell.method in listed for cell in results.cells
    )
    quality = each(analysis, QUALITY, [""]) if unmatched else []
    return [*each(analysis, [analysis.headline, *figures.DECISIONS], analysis.matchers), *quality]


def spread_note(analysis: Analysis) -> str:
    """Say what follows a figure's plus-minus sign, if anything does."""
    if analysis.over_folds:
        folds = len(set(analysis.results.splits[0].folds))
        return f"Mean ± standard deviation over the {folds} folds."
    repeats = max(split.repeat for split in analysis.results.splits)
    return f"Mean ± standard deviation over {repeats} repeats." if repeats > 1 else ""


def by_column(analysis: Analysis, matcher: str, metric: str) -> Table | None:
    """Return methods against conditions and sizes for one metric, or None if no row has it."""
    columns = {column: analysis.series(matcher, column, metric) for column in analysis.columns}
    columns = {column: rows for column, rows in columns.items() if rows}
    everything = [series for rows in columns.values() for series in rows]
    if not everything or (metric != analysis.headline and all(s.missing for s in everything)):
        return None
    values: dict[tuple[str, Column], Value] = {}
    for column, rows in columns.items():
        rivals = [s for s in rows if not (s.missing or s.oracle or s.method.ceiling)]
        better = min if metric.startswith(_LOWER_IS_BETTER) else max
        top = better((series.mean for series in rivals), default=0)
        leaders = [s.method for s in rivals if math.isclose(s.mean, top, abs_tol=1e-9)]
        for series in rows:
            value = attrs.evolve(_value(analysis, series), best=series.method in leaders)
            values[series.method.label, column] = value
    lines = []
    for method in analysis.results.methods:
        # A row has the mark if it learns from the gallery in any column.
        if own := sorted((s for s in everything if s.method == method), key=_learns_from_gallery):
            cells = [values.get((method.label, column), Value("not run")) for column in columns]
            lines.append(
                Line(label_of(own[-1]), cells, method.control, label_of(own[-1], titled=True))
            )
    header = ["method", *(f"{column.size} px" for column in columns)]
    conditions = itertools.groupby(column.condition for column in columns)
    spans = [(label, len(list(group))) for label, group in conditions if label]
    spread = [spread_note(analysis)] if any("±" in value.text for value in values.values()) else []
    rough = _rough_note(analysis) if figures.OPEN_SET.fullmatch(metric) else []
    notes = [*spread, *analysis.gallery_note(everything), *notes_for(everything), *rough]
    return Table(titled(title_of(metric), matcher), header, lines, notes, spans)


def each(analysis: Analysis, metrics: Iterable[str], matchers: Sequence[str]) -> list[Table]:
    """Return the tables of `metrics` that have rows."""
    tables = (by_column(analysis, matcher, metric) for metric in metrics for matcher in matchers)
    return [table for table in tables if table]


def audit(analysis: Analysis, matcher: str) -> Table | None:
    """Return the stranger audit, with the mates found always beside the strangers accepted."""
    lines, everything = [], []
    for column in analysis.columns:
        figures_of = [
            {series.method.label: series for series in analysis.series(matcher, column, metric)}
            for metric in _AUDIT_COLUMNS
        ]
        for label, series in figures_of[0].items():
            values = [Value(str(column)), *(_value(analysis, rows[label]) for rows in figures_of)]
            lines.append(
                Line(label_of(series), values, series.method.control, label_of(series, titled=True))
            )
            everything.append(series)
    if not lines:
        return None
    notes = [
        "At the threshold that accepts 1% of unenrolled people at full resolution. "
        "A method that accepts no strangers and finds no mates has merely rejected everyone.",
        *analysis.gallery_note(everything),
        *notes_for(everything),
        *_rough_note(analysis),
    ]
    title = titled(f"Stranger audit{', rough' if analysis.rough else ''} (%)", matcher)
    return Table(title, ["method", "size", *_AUDIT_COLUMNS.values()], lines, notes)


def against_controls(analysis: Analysis, matcher: str) -> Table | None:
    """Return each method against the best low-resolution control of each size."""
    pairs = []
    for column in analysis.columns:
        methods, controls = analysis.contenders(matcher, column)
        pairs += [(column, series, controls[0]) for series in methods if controls]
    return _tests(analysis, matcher, pairs, "Against the controls", "best control")


def against_the_best(analysis: Analysis, matcher: str) -> Table | None:
    """Return each row against the best one of its size."""
    pairs = []
    for column in analysis.columns:
        rivals = analysis.rivals(matcher, column)
        pairs += [(column, series, rivals[0]) for series in rivals[1:]]
    return _tests(analysis, matcher, pairs, "Against the best row", "best row")


def _tests(
    analysis: Analysis,
    matcher: str,
    pairs: Sequence[tuple[Column, Series, Series]],
    title: str,
    other: str,
) -> Table | None:
    lines = []
    for column, series, rival in pairs:
        test = analysis.comparison(matcher, column, series, rival)
        gain = f"{100 * (series.mean - rival.mean):+.1f}"
        texts = str(column), rival.title, gain, p_value(test.p_holm), p_value(test.p_repeats)
        values = [Value(text) for text in texts]
        lines.append(Line(label_of(series), values, title=label_of(series, titled=True)))
    header = ["method", "size", other, "points", "p, people (Holm)", "p, repeats"]
    notes = [
        "Trust the test over people. The t-test over repeats is the one the SDSR paper uses; "
        "repeats share their pictures, so it finds differences that other people would not show.",
        *notes_for([series for _, series, _ in pairs]),
    ]
    return Table(titled(title, matcher), header, lines, notes) if lines else None


def timing(analysis: Analysis) -> Table:
    """Return each method's mean time on one thread, measured when the work was first done."""
    lines = []
    for method in analysis.results.methods:
        cells = [cell for cell in analysis.results.cells if cell.method == method.label]
        for step in ("synthesize", "project"):
            if any(step in cell.seconds for cell in cells):
                name = marked(method.label, any(cell.selection == "oracle" for cell in cells))
                title = name.replace(method.label, method.readable_name, 1)
                lines.append(Line(name, _times(cells, "fit", step), method.control, title))
    for matcher in filter(None, analysis.matchers):
        cells = [cell for cell in analysis.results.cells if cell.matcher == matcher]
        lines.append(Line(f"{matcher} (matcher)", _times(cells, "fit_matcher", "enrol")))
    note = "One thread, without parameter searches. A picture's time is that of a probe."
    return Table("Time", ["method", "a fit (s)", "a picture (ms)"], lines, [note])


def _value(analysis: Analysis, series: Series) -> Value:
    if series.missing:
        return Value(DASH if series.missing.status == "unsupported" else series.missing.status)
    scale, form = (1, _UNSCALED[series.metric]) if series.metric in _UNSCALED else (100, ".1f")
    text = f"{scale * series.mean:{form}}"
    if (deviation := analysis.deviation(series)) is not None:
        text += f" ± {scale * deviation:{form}}"
    bounds = analysis.interval(series)
    return Value(text, f"{100 * bounds[0]:.1f} to {100 * bounds[1]:.1f}" if bounds else "")


def _learns_from_gallery(series: Series) -> bool:
    return series.cells[0].trained_on in ("gallery", "both")


def label_of(series: Series, *, titled: bool = False) -> str:
    """Return a row's label, or with `titled` its name in a paper, with its marks."""
    name = series.method.title if titled and series.method.title else series.method.label
    return marked(name, series.oracle) + (" †" if _learns_from_gallery(series) else "")


def notes_for(rows: Sequence[Series]) -> list[str]:
    """Return the footnotes that explain some rows' marks."""
    alone = dict.fromkeys(series.title for series in rows if not series.cells[0].matcher)
    mixed = 0 < len(alone) < len({series.name for series in rows})
    notes = {
        _GALLERY_NOTE: any(map(_learns_from_gallery, rows)),
        _ORACLE_NOTE: any(series.oracle for series in rows),
        f"These rows use no matcher: {', '.join(alone)}.": mixed,
    }
    return [note for note, applies in notes.items() if applies]


def _rough_note(analysis: Analysis) -> list[str]:
    return [f"Rough: only {analysis.rough} people are unenrolled."] if analysis.rough else []


def titled(title: str, matcher: str) -> str:
    """Add a matcher to a title."""
    return f"{title}, matcher {matcher}" if matcher else title


def p_value(value: float) -> str:
    """Return a p-value as a table shows it."""
    return DASH if value != value else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _times(cells: Sequence[Cell], fit: str, step: str) -> list[Value]:
    values = []
    for name, scale in ((fit, 1), (step, 1000)):
        seconds = [cell.seconds[name] for cell in cells if name in cell.seconds]
        values.append(Value(f"{scale * fmean(seconds):.2f}" if seconds else DASH))
    return values
