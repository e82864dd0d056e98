"""Faces to look at: what each method makes of a probe, and of a stranger."""

from collections.abc import Sequence

import numpy as np

from crossres.harness.cells import CellWork
from crossres.harness.pipeline import Pipeline
from crossres.harness.scheduler import Scheduler
from crossres.harness.tasks import Setup
from crossres.harness.units import Failure
from crossres.numerics.pixels import Bytes, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.protocols.population import Rows
from crossres.results.model import Cell, Sheet

WARNING = "Synthesized faces are guesses, never evidence."

_ROWS, _STRANGERS = 6, 3


def draw_sheets(
    finished: Sequence[tuple[CellWork, Cell]], pipeline: Pipeline, scheduler: Scheduler
) -> dict[str, Sheet]:
    """Return the sheets of the first repeat."""
    shown = [
        (work, cell)
        for work, cell in finished
        if cell.repeat == 1 and cell.values and work.task.entry.kind == "synthesizer"
    ]
    sheets = {
        "faces": _probes([w for w, cell in shown if cell.purpose != "audit"], pipeline, scheduler),
        "strangers": _strangers(shown, pipeline, scheduler),
    }
    return {name: sheet for name, sheet in sheets.items() if sheet}


def _probes(works: Sequence[CellWork], pipeline: Pipeline, scheduler: Scheduler) -> Sheet | None:
    if not works:
        return None
    by_column: dict[str, dict[int, CellWork]] = {}
    for work in works:
        # A matched gallery does not change the probe.
        if not (work.task.entry.control and work.task.entry.options.gallery == "matched"):
            by_column.setdefault(work.task.entry.label, {}).setdefault(work.task.size, work)
    population, split = pipeline.population, works[0].split
    sizes = sorted({work.task.size for work in works})
    probes = pipeline.usable(split.probes)
    enrolled = np.flatnonzero(np.isin(population.people[probes], population.people[split.gallery]))
    firsts = enrolled[np.unique(population.people[probes[enrolled]], return_index=True)[1]]
    count = min(len(firsts), max(2, _ROWS // len(sizes)))
    places = firsts[np.linspace(0, len(firsts) - 1, count).astype(int)]
    rows = probes[places]
    ends = {"gallery": _gallery_faces(pipeline, split.gallery, population.people[rows])}
    if not population.real:
        ends = {"true face": population.images[rows], **ends}
    blocks = []
    for size in sizes:
        columns = [_enlarged(pipeline, rows, size)]
        for column in by_column.values():
            columns.append(_synthesized(column.get(size), places, pipeline, scheduler))
        blocks.append(np.stack([*columns, *ends.values()], axis=1))
    pictures = np.stack(blocks, axis=1).reshape(-1, *blocks[0].shape[1:])
    titles = [f"{size} px" for _ in rows for size in sizes]
    return Sheet(WARNING, ["probe", *by_column, *ends], titles, [], pictures)


def _strangers(
    shown: Sequence[tuple[CellWork, Cell]], pipeline: Pipeline, scheduler: Scheduler
) -> Sheet | None:
    audited = [(work, cell) for work, cell in shown if cell.threshold is not None]
    if not audited:
        return None
    population, smallest = pipeline.population, min(cell.size for _, cell in audited)
    rows, titles, captions = [], [], []
    for work, cell in audited:
        if cell.size != smallest or work.task.entry.options.gallery == "matched":
            continue
        outcome, split = scheduler.result(work.units["main"]), work.split
        assert not isinstance(outcome, Failure) and cell.threshold is not None
        order = np.argsort(-outcome["top"], kind="stable")
        order = order[(np.array(work.record.mates)[order] < 0) & np.isfinite(outcome["top"][order])]
        firsts = np.unique(population.people[split.probes[order]], return_index=True)[1]
        worst = order[np.sort(firsts)][:_STRANGERS]
        if len(worst) < _STRANGERS:
            continue
        probes = split.probes[worst]
        places = np.searchsorted(pipeline.usable(split.probes), probes)
        taken_for = np.unique(population.people[split.gallery])[outcome["best"][worst]]
        triples = (
            population.images[probes],
            _synthesized(work, places, pipeline, scheduler),
            _gallery_faces(pipeline, split.gallery, taken_for),
        )
        rows.append(np.stack(triples, axis=1).reshape(-1, *population.images.shape[1:]))
        titles.append(f"{cell.method} with {cell.matcher}")
        verdicts = [float(score) >= cell.threshold for score in outcome["top"][worst]]
        captions.append([t for v in verdicts for t in ("", "accepted" if v else "rejected", "")])
    title = (
        f"People who are not enrolled, synthesized from {smallest} px, beside the enrolled person "
        f"they were taken for. These are each method's highest-scoring strangers. {WARNING}"
    )
    columns = ["stranger", "synthesized", "taken for"] * _STRANGERS
    return Sheet(title, columns, titles, captions, np.stack(rows)) if rows else None


def _synthesized(
    work: CellWork | None, places: Rows, pipeline: Pipeline, scheduler: Scheduler
) -> Bytes:
    """Return a cell's pictures of some probes, or blanks if it has none."""
    if work and isinstance(work.setup, Setup):
        unit, probes = pipeline.synthesized(work.setup, work.task.size, work.split)
        if not isinstance(result := scheduler.result(unit), Failure):
            return np.asarray(result["images"][probes[places]])
    return np.full((len(places), *pipeline.population.images.shape[1:]), 255, dtype=np.uint8)


def _enlarged(pipeline: Pipeline, rows: Rows, size: int) -> Bytes:
    low, side = pipeline.pictures.low(rows, size, probes=True).load(), pipeline.population.side
    return to_bytes(resize(to_images(low), (side, side), "nearest"))


def _gallery_faces(pipeline: Pipeline, gallery: Rows, people: Rows) -> Bytes:
    owners = pipeline.population.people[gallery]
    rows: Rows = gallery[(owners == people[:, None]).argmax(axis=1)]
    return pipeline.population.images[rows]
