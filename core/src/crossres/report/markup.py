"""Tables as Markdown and LaTeX, with users' text kept as text."""

import re
from collections.abc import Iterable

from crossres.report.tables import DASH, Table, Value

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
    }
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def markdown(tables: Iterable[Table]) -> str:
    """Return the tables as GitHub-flavoured Markdown."""
    lines = []
    for table in tables:
        rows = [
            [_markdown(text) for text in table.header],
            ["---", *["---:"] * (len(table.header) - 1)],
            *([_markdown(line.label), *map(_markdown_value, line.values)] for line in table.lines),
        ]
        lines += [f"### {_markdown(table.title)}", ""]
        lines += [f"| {' | '.join(row)} |" for row in rows]
        lines += ["", *(f"{_markdown(note)}\n" for note in table.notes)]
    return "\n".join(lines)


def latex(tables: Iterable[Table]) -> str:
    """Return the tables as LaTeX floats."""
    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables:
        caption = " ".join([f"{table.title}.", *table.notes]).translate(_LATEX)
        rows = [[line.label.translate(_LATEX), *map(_latex, line.values)] for line in table.lines]
        lines += [
            "",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            " & ".join(text.translate(_LATEX) for text in table.header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", text).translate(_ENTITIES)


def _markdown_value(value: Value) -> str:
    return f"**{_markdown(value.text)}**" if value.best else _markdown(value.text)


def _latex(value: Value) -> str:
    text = value.text.translate(_LATEX)
    return rf"\textbf{{{text}}}" if value.best else text
