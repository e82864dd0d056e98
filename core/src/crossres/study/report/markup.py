"""Tables as plain text, HTML, Markdown and LaTeX, with users' text kept as text."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable

import attrs

from crossres.storage.pages import template
from crossres.study.report.tables import DASH, Line, Table, Value

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's \\, these two would be read as its arguments.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "†": r"\dag{}",
        DASH: "--",
        **dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "~"),
    }
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def html(tables: Iterable[Table]) -> str:
    """Return the tables as a piece of HTML, without their intervals."""
    show = template("crossres.study.report", "table.html").module.show

    def bare(line: Line) -> Line:
        return attrs.evolve(
            line, values=[attrs.evolve(value, interval="") for value in line.values]
        )

    return "".join(
        show(attrs.evolve(table, lines=list(map(bare, table.lines)))) for table in tables
    )


def plain(tables: Iterable[Table]) -> str:
    """Return the tables in columns of plain text, and then their notes."""
    lines, notes = [], dict[str, None]()
    for table in tables:
        # A long heading takes several lines, which end level with each other.
        headings = [textwrap.wrap(text, 14) for text in table.header]
        for heading, text in zip(
            headings[1:], (t for t, count in table.spans for _ in range(count)), strict=False
        ):
            heading.insert(0, text)
        tall = max(map(len, headings))
        above = zip(*([""] * (tall - len(heading)) + heading for heading in headings), strict=True)
        rows = [*above, *((line.label, *(v.text for v in line.values)) for line in table.lines)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        texts = (
            "  ".join([label.ljust(first), *map(str.rjust, rest, widths)]) for label, *rest in rows
        )
        lines += [table.title, *texts, ""]
        notes |= dict.fromkeys(table.notes)
    return "\n".join([*lines, *notes]).rstrip()


def markdown(tables: Iterable[Table]) -> str:
    """Return the tables as GitHub-flavoured Markdown."""
    lines = []
    for table in tables:
        rows = [
            [_markdown(text) for text in table.flat_header],
            ["---", *["---:"] * (len(table.header) - 1)],
            *([_markdown(line.label), *map(_markdown_value, line.values)] for line in table.lines),
        ]
        lines += [f"### {_markdown(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in rows]
        lines += ["", *(f"{_markdown(note)}\n" for note in table.notes)]
    return "\n".join(lines)


def latex(tables: Iterable[Table]) -> str:
    """Return the tables as LaTeX floats. One that is too wide for the page is scaled down."""
    lines, labels = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."], Counter[str]()
    for table in tables:
        caption = " ".join([f"{table.title}.", *table.notes]).translate(_LATEX)
        label = "-".join(re.findall(r"[a-z0-9]+", table.title.lower()))
        labels[label] += 1
        lines += [
            "",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\label{{tab:{label}{f'-{labels[label]}' if labels[label] > 1 else ''}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            *_latex_spans(table),
            " & ".join(
                text.translate(_LATEX) for text in [table.header[0].capitalize(), *table.header[1:]]
            )
            + r" \\",
        ]
        for number, line in enumerate(table.lines):
            if not number or (table.lines[number - 1].control and not line.control):
                lines.append(r"\midrule")
            name = (line.title or line.label).translate(_LATEX)
            lines.append(" & ".join([name, *map(_latex, line.values)]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _latex_spans(table: Table) -> list[str]:
    headings, rules, start = [""], "", 2
    for text, count in table.spans:
        headings.append(rf"\multicolumn{{{count}}}{{c}}{{{text.translate(_LATEX)}}}")
        rules, start = rules + rf"\cmidrule(lr){{{start}-{start + count - 1}}}", start + count
    return [" & ".join(headings) + r" \\", rules] if table.spans else []


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", text).translate(_ENTITIES)


def _markdown_value(value: Value) -> str:
    return f"**{_markdown(value.text)}**" if value.best else _markdown(value.text)


def _latex(value: Value) -> str:
    text = value.text.translate(_LATEX)
    return rf"\textbf{{{text}}}" if value.best else text
