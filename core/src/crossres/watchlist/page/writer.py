"""One self-contained page, with each probe as it was captured beside its candidates."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crossres.errors import ConfigError
from crossres.faces.video import clock
from crossres.storage.atomic import atomic_write
from crossres.storage.digest import digest
from crossres.storage.outdir import require_writable
from crossres.storage.pages import template
from crossres.watchlist import wording
from crossres.watchlist.model import Model
from crossres.watchlist.page.overview import Card, by_person, timelines
from crossres.watchlist.page.record import Record
from crossres.watchlist.portraits import cutouts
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


def write_page(path: Path, model: Model, sightings: Sequence[Sighting], record: Record) -> None:
    """Write the page, readable by its owner only."""
    claim_page(path)
    faces = [found for found in sightings if found.face]
    cards = [_card(number, found, record) for number, found in enumerate(faces, 1)]
    people = {c.subject: c.number for found in faces for c in found.candidates if c.subject}
    portraits = cutouts(model.contents.roll, people)
    scenes = (found.exhibit.scene for found in faces if found.exhibit)
    pieces = template("crossres.watchlist.page", "candidates.html").generate(
        mark=_MARK,
        model=model,
        searched=model.searcher.gallery.count,
        record=record,
        cards=cards,
        decisions=Counter(found.decision for found in faces),
        files=list(dict.fromkeys(str(found.probe) for found in faces)),
        people=sorted({f.candidates[0].subject for f in faces if f.candidates} - {""}),
        matches=by_person(cards),
        timelines=timelines(cards),
        errors=[found.reason for found in sightings if not found.face],
        portraits={people[subject]: cutout.picture for subject, cutout in portraits.items()},
        scenes={own: n for n, own in enumerate(dict.fromkeys(s.picture for s in scenes if s))},
        weighed=any(found.log10_lr is not None for found in faces),
        wording=wording,
        clock=clock,
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.writelines(piece.encode(errors="replace") for piece in pieces)


def _card(number: int, found: Sighting, record: Record) -> Card:
    sha256 = record.inputs.get(found.files[0] if found.files else Path(str(found.probe)), "")
    place = str(found.probe), sha256, found.face, found.box, found.start
    return Card(number, found, digest(list(record.sources.values()), place), sha256)
