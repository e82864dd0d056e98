"""Rows of several matchers in one table, with paired tests between them."""

import attrs

from crossres.study.results.model import Cell, MethodRecord, Run


def across_matchers(results: Run) -> Run:
    """Return a run in which each method with each matcher is a row, and none has a matcher.

    All rows have searched for the same probes, so they can be paired as any others can.
    """
    scored = [cell for cell in results.cells if cell.purpose != "quality"]
    rows = {}
    for method in results.methods:
        for cell in (cell for cell in scored if cell.method == method.label):
            title = _joined(method.readable_name, cell)
            label = _joined(method.label, cell)
            rows[label] = MethodRecord(label, method.control, method.ceiling, title)
    cells = [attrs.evolve(c, method=_joined(c.method, c), matcher="") for c in scored]
    return attrs.evolve(results, methods=list(rows.values()), cells=cells, searches=[])


def _joined(name: str, cell: Cell) -> str:
    return f"{name} with {cell.matcher}" if cell.matcher else name
