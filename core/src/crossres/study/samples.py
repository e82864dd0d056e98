"""Faces to look at: what each method makes of a probe, and of a stranger."""

from collections.abc import Sequence

import attrs
import numpy as np

from crossres.frames import Frame
from crossres.numerics.pixels import Bytes, Rows, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.recognition.pipeline.pictures import Use
from crossres.recognition.pipeline.pipeline import Pipeline
from crossres.recognition.recognizer import View
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Failure, Unit
from crossres.study.cells import CellWork
from crossres.study.results.model import Cell, Sheet

WARNING = "Synthesized faces are guesses, never evidence."

_ROWS, _STRANGERS = 6, 3


def draw_sheets(
    finished: Sequence[tuple[CellWork, Cell]], pipeline: Pipeline, scheduler: Scheduler
) -> dict[str, Sheet]:
    """Return the sheets of the first repeat."""
    shown = [
        (work, cell)
        for work, cell in finished
        if cell.repeat == 1 and cell.values and work.recognizer.synthesizes
        if cell.purpose == "quality" or not work.task.contender.listed.options.watchlist
    ]
    sampler = _Sampler(pipeline, scheduler)
    sheets = {
        "faces": sampler.probes([work for work, cell in shown if cell.purpose != "audit"]),
        "strangers": sampler.strangers([pair for pair in shown if pair[1].threshold is not None]),
    }
    return {name: sheet for name, sheet in sheets.items() if sheet}


@attrs.frozen
class _Sampler:
    pipeline: Pipeline
    scheduler: Scheduler

    def probes(self, works: Sequence[CellWork]) -> Sheet | None:
        if not works:
            return None
        frame, split = works[0].recognizer.frame, works[0].at.split
        by_column: dict[str, dict[tuple[str, int], CellWork]] = {}
        for work in works:
            listed = work.task.contender.listed
            # A matched gallery does not change the probe.
            same = listed.control and work.recognizer.gallery.view is View.SMALL
            if work.recognizer.frame == frame and not same:
                by_column.setdefault(listed.label, {}).setdefault(
                    (work.at.condition, work.at.size), work
                )
        population = self.pipeline.pictures.population
        lines = {(work.at.condition, work.at.size): work.at for work in works}
        probes, gallery = population.usable(split.probes), population.usable(split.gallery)
        probes = probes[np.isin(population.people[probes], population.people[gallery])]
        if not len(probes):  # A set of pairs need not say who its pictures show.
            return None
        firsts = probes[np.unique(population.people[probes], return_index=True)[1]]
        count = min(len(firsts), max(2, _ROWS // len(lines)))
        rows = firsts[np.linspace(0, len(firsts) - 1, count).astype(int)]
        mates = gallery[
            [np.argmax(population.people[gallery] == who) for who in population.people[rows]]
        ]
        ends = {"gallery": self._sharp(mates, frame)}
        if not population.real_probes:
            ends = {"true face": self._sharp(rows, frame), **ends}
        blocks = []
        for line, at in lines.items():
            small = self.pipeline.pictures.small(rows, frame, at.size, at.degradation, Use.PROBE)
            columns = [self._pictures(small, len(rows))]
            for column in by_column.values():
                blank = np.full_like(columns[0], 255)
                columns.append(self._synthesized(column[line], rows) if line in column else blank)
            blocks.append(np.stack([*columns, *ends.values()], axis=1))
        pictures = np.stack(blocks, axis=1).reshape(-1, *blocks[0].shape[1:])
        titles = [f"{condition} {size} px".strip() for _ in rows for condition, size in lines]
        return Sheet(WARNING, ["probe", *by_column, *ends], titles, [], pictures)

    def strangers(self, audited: Sequence[tuple[CellWork, Cell]]) -> Sheet | None:
        population = self.pipeline.pictures.population
        smallest = min((cell.size for _, cell in audited), default=0)
        rows, titles, captions = [], [], []
        for work, cell in audited:
            if cell.size != smallest or work.recognizer.gallery.view is View.SMALL:
                continue
            outcome = self.scheduler.arrays(work.units["main"])
            lineup = self.pipeline.lineup(work.at.split)
            probes, order = lineup.probes.firsts(), np.argsort(-outcome["top"], kind="stable")
            strange = (np.array(work.record.mates) < 0) & np.isfinite(outcome["top"])
            order = order[(strange & population.faces.usable[probes])[order]]
            worst = order[
                np.sort(np.unique(population.people[probes[order]], return_index=True)[1])
            ][:_STRANGERS]
            if len(worst) < _STRANGERS:
                continue
            frame, columns = work.recognizer.frame, lineup.columns
            seen = columns.where(population.faces.usable[columns.rows])
            taken_for = seen.rows[np.searchsorted(seen.owners, outcome["best"][worst])]
            triples = (
                self._sharp(probes[worst], frame),
                self._synthesized(work, probes[worst]),
                self._sharp(taken_for, frame),
            )
            rows.append(np.stack(triples, axis=1).reshape(-1, *triples[0].shape[1:]))
            titles.append(
                f"{cell.method} with {cell.matcher}{', ' * bool(cell.condition)}{cell.condition}"
            )
            verdicts = outcome["top"][worst].astype(float) >= (cell.threshold or 0.0)
            captions.append(
                [t for v in verdicts for t in ("", "accepted" if v else "rejected", "")]
            )
        title = (
            f"People who are not enrolled, synthesized from {smallest} px, beside the enrolled "
            f"person they were taken for. These are each method's highest-scoring strangers. "
            f"{WARNING}"
        )
        names = ["stranger", "synthesized", "taken for"] * _STRANGERS
        return Sheet(title, names, titles, captions, np.stack(rows)) if rows else None

    def _sharp(self, rows: Rows, frame: Frame) -> Bytes:
        return self.pipeline.pictures.population.faces.take(rows).crops(frame)

    def _synthesized(self, work: CellWork, rows: Rows) -> Bytes:
        return self._pictures(
            self.pipeline.synthesized(work.recognizer, work.at).take(rows), len(rows)
        )

    def _pictures(self, unit: Unit, count: int) -> Bytes:
        """Return the first frame of each face, enlarged without smoothing; or blanks."""
        large = self.pipeline.pictures.large
        channels = self.pipeline.pictures.population.faces.channels
        if isinstance(result := self.scheduler.result(unit), Failure):
            return np.full((count, *large, channels), 255, np.uint8)
        firsts = result["values"][:: len(result["values"]) // count]
        return to_bytes(resize(to_images(firsts), large, "nearest"))
