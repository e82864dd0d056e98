"""Who leads each column, and where each listed method stands against the controls.

Both rest on the paired tests that the tables of tests show, so they cannot tell another story.
"""

from collections.abc import Iterator
from typing import NamedTuple

from crossres.study.report.analysis import SIGNIFICANT, Analysis, Column, Series
from crossres.study.report.tables import label_of, p_value


class Standing(NamedTuple):
    """One method in one column."""

    method: str
    figure: str
    finding: str


class Verdict(NamedTuple):
    """One column: a sentence on its leader, and the standing of each method, best first."""

    lead: str
    standings: list[Standing]


def verdicts(analysis: Analysis) -> dict[str, dict[Column, Verdict]]:
    """Return the verdict on each column, by matcher. A method without a matcher is under each."""
    return {
        matcher: {
            column: Verdict(
                lead(analysis, matcher, column), [*_standings(analysis, matcher, column)]
            )
            for column in analysis.columns
        }
        for matcher in analysis.matchers
    }


def lead(analysis: Analysis, matcher: str, column: Column) -> str:
    """Say whether the best row's lead over the next is significant."""
    rivals = analysis.rivals(matcher, column)
    if len(rivals) < 2:
        return "Fewer than two rows have a figure that can be compared."
    best, second = rivals[:2]
    p_holm = analysis.comparison(matcher, column, best, second).p_holm
    if (points := _points(best, second)) == "0.0":
        return f"{_named(best)} and {_named(second)} are level."
    found = "is significant" if p_holm < SIGNIFICANT else "is not significant, so it may be chance"
    test = p_value(p_holm) if p_holm < 0.001 else f"= {p_value(p_holm)}"
    return (
        f"{_named(best)} leads {_named(second)} by {points} points. That lead {found} (p {test})."
    )


def _standings(analysis: Analysis, matcher: str, column: Column) -> Iterator[Standing]:
    rows = [s for s in analysis.series(matcher, column, analysis.headline) if not s.method.control]
    for series in sorted(rows, key=lambda series: 1 if series.missing else -series.mean):
        name = label_of(series, titled=True)
        if series.missing:
            yield Standing(name, "", f"{series.missing.status}: {series.missing.reason}")
        else:
            finding = _finding(analysis, matcher, column, series)
            yield Standing(name, f"{100 * series.mean:.1f}", finding)


def _finding(analysis: Analysis, matcher: str, column: Column, series: Series) -> str:
    if series.method.ceiling:
        return "It saw the probes undegraded, so it is not judged."
    if not (controls := analysis.contenders(matcher, column)[1]):
        return "No controls were run."
    best = controls[0]
    clear = analysis.comparison(matcher, column, series, best).p_holm < SIGNIFICANT
    if clear:
        finding = "It beats" if series.mean > best.mean else "It loses to"
        finding += f" the best control, {_named(best)}, by {_points(series, best)} points."
    else:
        finding = f"It does not differ significantly from the best control, {_named(best)}."
    return finding + (" It uses no matcher." if matcher and not series.cells[0].matcher else "")


def _named(series: Series) -> str:
    return f"{series.title} at {100 * series.mean:.1f}"


def _points(one: Series, other: Series) -> str:
    return f"{100 * abs(one.mean - other.mean):.1f}"
