"""One self-contained page, with each probe as it was captured beside its candidates."""

import base64
from collections.abc import Sequence
from pathlib import Path

from crossres.errors import ConfigError
from crossres.faces.video import clock
from crossres.storage.atomic import atomic_write
from crossres.storage.outdir import require_writable
from crossres.storage.pages import template
from crossres.watchlist.model import Model
from crossres.watchlist.sightings import Sighting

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
    path: Path, model: Model, sightings: Sequence[Sighting], empty: Sequence[Path]
) -> None:
    """Write the page, readable by its owner only. `empty` are the pictures with nobody in them."""
    claim_page(path)
    people = {c.subject: c.number for found in sightings for c in found.candidates if c.subject}
    portraits = model.contents.roll.portraits(people)
    text = template("crossres.watchlist", "candidates.html").render(
        mark=_MARK,
        model=model,
        calibration=model.calibration,
        sightings=[found for found in sightings if found.face],
        errors=[found.reason for found in sightings if not found.face],
        empty=empty,
        portraits={people[subject]: content for subject, content in portraits.items() if content},
        address=_address,
        clock=clock,
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def _address(picture: bytes) -> str:
    """Return a PNG or JPEG file as an address that holds it."""
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
