"""One self-contained page, with each probe as it was captured beside its candidates."""

import base64
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossres.errors import ConfigError
from crossres.report.markup import template
from crossres.saved.identifying import Sighting, Unanswered
from crossres.saved.model import Model
from crossres.saved.portraits import portrait_of
from crossres.storage.atomic import atomic_write
from crossres.storage.outdir import require_writable

_MARK = '<meta name="generator" content="crossres identify">'


def claim_page(path: Path) -> None:
    """Raise `ConfigError` unless `path` can be written, and is free or holds such a page."""
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(400)
    if (path.exists() or path.is_symlink()) and _MARK.encode() not in start:
        raise ConfigError(
            f"{path} exists and is not a page of candidates, so it stays. Choose another name."
        )
    require_writable(path.parent)


def write_page(
    path: Path, model: Model, sightings: Sequence[Sighting], unanswered: Unanswered
) -> None:
    """Write the page, readable by its owner only."""
    claim_page(path)
    shown = sorted(
        {candidate.number for sighting in sightings for candidate in sighting.candidates}
    )
    portraits = {number: _base64(portrait_of(model.extras, number)) for number in shown}
    text = template("candidates.html", "crossres.saved").render(
        mark=_MARK,
        model=model,
        calibration=model.calibration,
        sightings=sightings,
        unanswered=unanswered,
        portraits=portraits,
        base64=_base64,
        reliability=lambda size: reliability(model, size),
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def reliability(model: Model, size: int) -> str:
    """Say how often the first candidate is right for a face of some size, and how that is known."""
    bands = model.calibration.bands
    # The nearest size below, because a larger one would flatter.
    band = bands[max(0, int(np.searchsorted([band.size for band in bands], size, "right")) - 1)]
    if band.first_right is None or size < band.size:
        return "How often the first candidate is right at this size has not been measured."
    own = f"{band.first_right:.0%} of {band.searches} simulated searches among {band.among} people"
    if not band.same_photo:
        return f"For an enrolled person at {band.size} px, the first candidate was right in {own}."
    # A gallery of single portraits cannot show it, so a method's own benchmark says more.
    measured = getattr(model.fitted.recognizer.comparer.instance, "first_right", {})
    if known := max((known for known in measured if known <= size), default=0):
        return (
            f"For an enrolled person at {known} px, the first candidate was right "
            f"{measured[known]:.0%} of the time in this method's benchmark, with 237 people and a "
            "simulated camera. Your own pictures may do worse."
        )
    return (
        f"Probes made from the enrolled photographs themselves were right in {own} at {band.size} "
        "px; another photograph does worse."
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
