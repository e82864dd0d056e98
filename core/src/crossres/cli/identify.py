"""``crossres identify`` and ``compare``."""

from collections.abc import Sequence
from pathlib import Path

import click

from crossres.cli import options
from crossres.cli.options import PATH
from crossres.cli.settings import parse_settings
from crossres.cli.terminal import note, shown
from crossres.cli.watchlist import load_model

_ON_A_PAGE = 5


@click.command()
@options.model
@options.probes
@options.as_csv
@click.option(
    "--top", type=click.IntRange(1), metavar="K", help="List the K closest people for each face."
)
@click.option("--tracks", is_flag=True, help="Each folder's pictures are frames, as of a video.")
@options.html
@options.boxes
@options.aspect
@click.option("--detector", help="What finds the faces; yunet-video by default, in videos.")
@click.option("--detector-set", multiple=True, metavar="KEY=VALUE", help="A parameter of it.")
@click.option("--tracker", help="What follows the faces; path-and-colour by default.")
@click.option("--tracker-set", multiple=True, metavar="KEY=VALUE", help="A parameter of it.")
@options.scheduler
@options.allow_programs
def identify(
    model: Path,
    probes: Sequence[Path],
    as_csv: bool,
    top: int | None,
    tracks: bool,
    html: Path | None,
    boxes: Sequence[str],
    aspect: str | None,
    detector: str | None,
    detector_set: Sequence[str],
    tracker: str | None,
    tracker_set: Sequence[str],
    scheduler: str | None,
    allow_programs: bool,
) -> None:
    """Search pictures and videos for the enrolled people. A match is a lead to check, never proof.

    MODEL is a file that fit wrote. PROBES are pictures, videos, or folders of them.
    """
    from crossres.cli.answers import Answers
    from crossres.cli.searching import search
    from crossres.watchlist.defaults import DEFAULT_DETECTOR, DEFAULT_TRACKER
    from crossres.watchlist.page.writer import claim_page

    if html:
        claim_page(html)
    loaded = load_model(model, allow_programs)
    search(
        Answers(model=loaded, as_csv=as_csv, ranked=bool(top), in_words=False),
        probes,
        sources=[model],
        html=html,
        tracks=tracks,
        scheduler=scheduler,
        options={
            "top": top or _ON_A_PAGE,
            "boxes": boxes,
            "aspect": aspect,
            "detector": _choice(detector, DEFAULT_DETECTOR, detector_set, "--detector-set"),
            "tracker": _choice(tracker, DEFAULT_TRACKER, tracker_set, "--tracker-set"),
        },
    )


@click.command()
@click.argument("probe", type=PATH)
@click.argument("portrait", type=PATH)
@options.as_csv
@options.html
@options.boxes
@options.aspect
def compare(
    probe: Path,
    portrait: Path,
    as_csv: bool,
    html: Path | None,
    boxes: Sequence[str],
    aspect: str | None,
) -> None:
    """Say how strongly a face or a track points to one person. It never proves identity.

    PROBE is a picture, a folder of frames or a video. PORTRAIT is a sharp picture of the person,
    or a folder of several.
    """
    from crossres.cli.answers import Answers
    from crossres.cli.searching import search
    from crossres.faces.pictures import is_picture
    from crossres.watchlist.compare import model_of
    from crossres.watchlist.items import files_in
    from crossres.watchlist.page.writer import claim_page

    if html:
        claim_page(html)
    model = model_of(portrait)
    for sentence in model.notes:
        note(shown(sentence))
    search(
        Answers(model=model, as_csv=as_csv, ranked=False, in_words=True),
        [probe],
        sources=list(files_in([portrait], is_picture)),
        html=html,
        tracks=probe.is_dir(),
        options={"top": 1, "boxes": boxes, "aspect": aspect},
    )


def _choice(name: str | None, default: str, settings: Sequence[str], option: str) -> object:
    """Return the table of a method, or None if the user said nothing of it."""
    if not (name or settings):
        return None
    return {"name": name or default, **parse_settings(settings, option)}
