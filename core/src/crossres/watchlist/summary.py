"""What ``crossres info`` says of a model."""

import json
from collections import Counter
from collections.abc import Iterator
from importlib import metadata

import numpy as np

from crossres.recognition.calibration.thresholds import Calibration
from crossres.watchlist.contents import Contents


def summary(contents: Contents) -> Iterator[str]:
    """Yield the lines that describe a model."""
    header, roll = contents.header, contents.roll
    writer = f", written by crossres {contents.writer}" if contents.writer else ""
    yield f"Method: {header.description}"
    yield f"Format: {contents.version}{writer}. This is crossres {metadata.version('crossres')}."
    for method in filter(None, [*header.methods, header.aligner]):
        parameters = {key: value for key, value in method.table.items() if key != "name"}
        yield f"  {method.kind} {method.table.get('name')} {json.dumps(parameters)}"
        if method.files:
            hashes = sorted({file[:12] for file in method.files})
            yield f"    weights (SHA-256): {', '.join(hashes)}"
    if contents.calibration is None:
        yield "It has no gallery, and only synthesizes."
        return
    yield from _thresholds(contents.calibration)
    pictures = Counter(card.subject for card in roll.cards if card.role == "gallery")
    distractors = len(roll.subjects) - len(roll.named)
    yield f"People: {len(roll.named)}" + (f", and {distractors} distractors" if distractors else "")
    for subject in roll.named:
        yield f"  {subject} ({pictures[subject]} picture{'' if pictures[subject] == 1 else 's'})"


def _thresholds(calibration: Calibration) -> Iterator[str]:
    source = f"measured on {calibration.strangers} strangers"
    if calibration.shipped:
        checked = f", and checked on {calibration.strangers} strangers"
        source = "shipped with the method" + (checked if calibration.strangers else "")
    yield f"Thresholds: for at most {100 * calibration.fpir:g}% of strangers, {source}"
    for size, row in zip(calibration.sizes, calibration.thresholds, strict=True):
        by_person = f", from {row.min():.3g} to {row.max():.3g} by person" if np.ptp(row) else ""
        yield f"  {size:>3} px: {np.median(row):.3g}{by_person}"
    yield from calibration.warnings
