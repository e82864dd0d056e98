"""``crossres identify``."""

from collections.abc import Sequence
from pathlib import Path

import click

from crossres.cli import options
from crossres.cli.options import PATH
from crossres.cli.settings import parse_settings
from crossres.cli.terminal import note, progress_display, report_unusable, shown
from crossres.cli.watchlist import load_model

_ON_A_PAGE = 5


@click.command()
@options.model
@options.probes
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "--top", type=click.IntRange(1), metavar="K", help="List the K closest people for each face."
)
@click.option("--tracks", is_flag=True, help="Each folder's pictures are frames, as of a video.")
@click.option(
    "--html", type=PATH, metavar="FILE", help="Write a page with each probe beside its candidates."
)
@click.option(
    "--box",
    "boxes",
    multiple=True,
    metavar="X,Y,W,H[@TIME]",
    help="Search only for the face in this box, and follow it in a video. May be repeated.",
)
@click.option(
    "--aspect",
    metavar="RATIO",
    help="The true shape: the screen's, such as 16:9 or 4:3, or a pixel's width over its height.",
)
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
    from crossres.watchlist.defaults import DEFAULT_DETECTOR, DEFAULT_TRACKER
    from crossres.watchlist.page import claim_page, write_page

    if html:
        claim_page(html)
    loaded = load_model(model, allow_programs)
    for warning in loaded.calibration.warnings:
        note(warning)
    answers, kept = Answers(as_csv=as_csv, ranked=bool(top)), []
    try:
        with progress_display(quiet_start=True) as (progress, tell):
            lookout = loaded.lookout(
                top or _ON_A_PAGE,
                boxes=boxes,
                aspect=aspect,
                detector=_choice(detector, DEFAULT_DETECTOR, detector_set, "--detector-set"),
                tracker=_choice(tracker, DEFAULT_TRACKER, tracker_set, "--tracker-set"),
                progress=progress,
                shows=bool(html),
            )
            sightings = lookout.in_files(probes, tracks=tracks, scheduler=scheduler)
            for sentence in lookout.notes:
                tell(sentence)
            answers.begin()
            for found in sightings:
                kept += [found] if html else []
                answers.add(found)
    except KeyboardInterrupt:
        answers.end([])
        note("The search was stopped, so this is only what it had found until then.")
        raise
    answers.end(sorted(lookout.empty))
    if html and answers.errors and not answers.answered:
        note(f"No face was searched for, so {shown(html)} was not written.")
    elif html:
        write_page(html, loaded, kept, sorted(lookout.empty))
        note(f"Wrote {shown(html)}")
    report_unusable(
        list(answers.errors.values()),
        len(answers.answered - set(answers.errors)) + len(lookout.empty),
    )


def _choice(name: str | None, default: str, settings: Sequence[str], option: str) -> object:
    """Return the table of a method, or None if the user said nothing of it."""
    if not (name or settings):
        return None
    return {"name": name or default, **parse_settings(settings, option)}
