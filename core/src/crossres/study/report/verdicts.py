"""Where each listed method stands against the controls."""

from typing import NamedTuple

from crossres.study.report.analysis import Analysis, Column, Series
from crossres.study.report.tables import label_of

SIGNIFICANT = 0.05


class Standing(NamedTuple):
    """One method in one column."""

    method: str
    figure: str
    finding: str


def verdicts(analysis: Analysis) -> dict[str, dict[Column, list[Standing]]]:
    """Return each method's standing, best first, by its matcher and then by column.

    A method that uses no matcher is under the empty name, and meets the controls that use none.
    """
    found: dict[str, dict[Column, list[Standing]]] = {}
    for matcher in dict.fromkeys([*analysis.matchers, ""]):
        table = matcher or analysis.matchers[0]
        for column in analysis.columns:
            rows = analysis.series(table, column, analysis.headline)
            rows = [s for s in rows if not s.method.control and s.cells[0].matcher == matcher]
            rows.sort(key=lambda series: 1 if series.missing else -series.mean)
            if standings := [_standing(analysis, table, column, series) for series in rows]:
                found.setdefault(matcher, {})[column] = standings
    return found


def _standing(analysis: Analysis, table: str, column: Column, series: Series) -> Standing:
    if series.missing:
        return Standing(label_of(series), "", f"{series.missing.status}: {series.missing.reason}")
    figure, alone = f"{100 * series.mean:.1f}", not series.cells[0].matcher
    if series.method.ceiling:
        return Standing(
            label_of(series), figure, "it saw the probes undegraded, so it is not judged"
        )
    controls = [
        c for c in analysis.contenders(table, column)[1] if not (alone and c.cells[0].matcher)
    ]
    clear = [analysis.comparison(table, column, series, c).p_holm < SIGNIFICANT for c in controls]
    if not controls:
        finding = "no controls were run"
    elif series.mean > controls[0].mean:
        beaten = "beats the control" if alone else "beats every control"
        finding = beaten if all(clear) else "ahead, but not significantly"
    else:
        finding = "loses to the control" if clear[0] else "no better than the control"
    finding += f" ({_named(controls[0])})" if controls else ""
    stronger = [
        c
        for matcher in analysis.matchers
        for c in analysis.contenders(matcher, column)[1]
        if c.cells[0].matcher
    ]
    if alone and stronger:
        best = max(stronger, key=lambda control: control.mean)
        finding += f"; with {best.cells[0].matcher}, the best control is {_named(best)}"
    return Standing(label_of(series), figure, finding)


def _named(series: Series) -> str:
    return f"{series.name}, {100 * series.mean:.1f}"
