"""Sentences on what is missing from the tables, and on pictures that could not be used."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from crossres.study.results.model import Cell

_WHY = "no face was found, the picture is flat, or the matcher gave an embedding of zeros"
_COUNTED = {
    "probes_failed": f"of the probes failed to enrol, and count as misses ({_WHY})",
    "probes_unaligned": "of the camera's frames showed no landmarks, so their boxes were used",
    "gallery_failed": "of the gallery failed to enrol",
    "brisque_unscored": "of the pictures are flat or tiny, and have no BRISQUE score",
}


def gaps(cells: Sequence[Cell], shown: Sequence[str] | None = None) -> list[str]:
    """Say why each figure is absent: all of them, or the failed ones and the `shown` dashes."""
    places: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    metrics: dict[tuple[str, str], list[str]] = defaultdict(list)
    for cell in cells:
        for metric, why in cell.missing.items():
            dash = shown is None or (metric in shown and why.status == "unsupported")
            if dash or why.status == "failed":
                places[why.status, why.reason].append(cell)
                metrics[why.status, why.reason].append(metric if cell.values else "")
    sentences = []
    for (status, reason), found in places.items():
        partly = _listed(metrics[status, reason]) if all(metrics[status, reason]) else ""
        what = f"{partly} {status}".strip()
        sentences.append(f"{_where(found)}: {what}: {reason}")
    return [*sentences, *_counted(cells)]


def _counted(cells: Sequence[Cell]) -> Iterator[str]:
    for metric, what in _COUNTED.items():
        by_row: dict[tuple[str, str], list[Cell]] = defaultdict(list)
        for cell in cells:
            if cell.values.get(metric):
                by_row[cell.method, cell.matcher].append(cell)
        by_share: dict[float, list[Cell]] = defaultdict(list)
        for row in by_row.values():
            by_share[max(cell.values[metric] for cell in row)] += row
        for share, found in by_share.items():
            yield f"{_where(found)}: up to {100 * share:.3g}% {what}"


def _where(cells: Sequence[Cell]) -> str:
    text = _listed(cell.method for cell in cells)
    if matchers := _listed(cell.matcher for cell in cells):
        text += f" with {matchers}"
    text += f" at {_listed(sorted(cell.size for cell in cells))} px"
    conditions = _listed(cell.condition for cell in cells)
    return f"{text} ({conditions})" if conditions else text


def _listed(items: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(str(item) for item in items if item))
