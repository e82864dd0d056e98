"""Results as files for other programs."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import tomli_w

from crossres.errors import InputError
from crossres.storage.text import write_csv
from crossres.study.report.analysis import Analysis, Comparison
from crossres.study.results.model import WEIGHTS, Cell, Row, Run

_BOB_COLUMNS = ("probe_template_id", "probe_subject_id", "bio_ref_subject_id", "score")


def write_tables(analysis: Analysis, folder: Path) -> None:
    """Write ``results.csv``, ``comparisons.csv`` and, after a search, ``selection.csv``."""
    results = analysis.results
    write_csv(folder / "results.csv", Row._fields, results.rows())
    pairs = sorted(attrs.astuple(comparison) for comparison in analysis.comparisons)
    write_csv(folder / "comparisons.csv", list(attrs.fields_dict(Comparison)), pairs)
    chosen = sorted(
        (
            c.method,
            c.matcher,
            c.size,
            c.repeat,
            c.purpose,
            c.selection,
            json.dumps(c.chosen),
            c.condition,
        )
        for c in results.cells
        if c.chosen
    )
    if chosen:
        header = (
            "method",
            "matcher",
            "size",
            "repeat",
            "purpose",
            "selection",
            "chosen",
            "condition",
        )
        write_csv(folder / "selection.csv", header, chosen)


def resolved_toml(results: Run) -> str:
    """Return the experiment with every default filled in, as a file that runs."""

    def without_unset(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_unset(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [without_unset(item) for item in value if item is not None]
        return value

    # As comments, because they describe this run, and are no settings for the next.
    hashes = (item for item in results.provenance.items() if item[0].startswith(WEIGHTS))
    comments = "".join(f"# SHA-256 of the {json.dumps(key)[1:-1]}: {own}\n" for key, own in hashes)
    return comments + tomli_w.dumps(without_unset(results.experiment))


def write_scores(results: Run, folder: Path) -> None:
    """Write each cell's raw scores in Bob's format, and ``index.csv``, which lists the files."""
    folder.mkdir()
    index = []
    for number, cell in enumerate((cell for cell in results.cells if cell.outcome), 1):
        words = f"{cell.method[:40]} {cell.matcher[:40]} {cell.size}px {cell.repeat}"
        name = f"{number:04}-{re.sub(r'[^A-Za-z0-9]+', '-', words).strip('-')}.csv"
        if (scores := results.arrays(cell, scores=True).get("scores")) is None:
            split = results.split_of(cell)
            count = len(split.probes) * len(split.references)
            raise InputError(
                f"the raw scores cannot be written: a cell has {count:,}, and the run kept only "
                f"their figures. Add max_scores = {count} to the experiment and run it again, "
                "which reuses its cached templates"
            )
        write_csv(folder / name, _BOB_COLUMNS, _score_rows(results, cell, scores))
        index.append(
            (name, cell.method, cell.matcher, cell.size, cell.repeat, cell.purpose, cell.condition)
        )
    write_csv(
        folder / "index.csv",
        ("file", "method", "matcher", "size", "repeat", "purpose", "condition"),
        index,
    )


def _score_rows(results: Run, cell: Cell, scores: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Yield one row a comparison. A failure stays -inf: Bob would count a NaN as a hit."""
    split = results.split_of(cell)
    if split.pairs:
        yield from zip(split.probes, split.subjects, split.references, scores, strict=True)
        return
    for probe, subject, row in zip(split.probes, split.subjects, scores, strict=True):
        for reference, score in zip(split.references, row, strict=True):
            yield probe, subject, reference, score
