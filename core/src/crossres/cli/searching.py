"""Running one search for ``identify`` or ``compare``, with its progress, answers and page."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from crossres.cli.answers import Answers
from crossres.cli.terminal import ARGUMENTS, note, progress_display, report_unusable, shown
from crossres.watchlist.page.record import Record
from crossres.watchlist.page.writer import write_page
from crossres.watchlist.sightings import Sighting


def search(
    answers: Answers,
    probes: Sequence[Path],
    *,
    sources: Sequence[Path],
    html: Path | None,
    tracks: bool,
    scheduler: str | None = None,
    options: Mapping[str, Any],
) -> None:
    """Search some files for a model's people.

    `sources` are the files that the model comes from, and `options` go to `Model.lookout`.
    """
    model, kept = answers.model, list[Sighting]()
    for warning in model.calibration.warnings:
        note(warning)
    command = shlex.join(["crossres", *click.get_current_context().meta[ARGUMENTS]])
    record = Record.begun(command, sources) if html else None
    try:
        with progress_display(quiet_start=True) as (progress, tell):
            lookout = model.lookout(**options, progress=progress, shows=bool(html))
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
    elif html and record:
        write_page(html, model, kept, record.ended(lookout))
        note(f"Wrote {shown(html)}")
    report_unusable(
        list(answers.errors.values()),
        len(answers.answered - set(answers.errors)) + len(lookout.empty),
    )
