"""Progress and results in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import category

import click

from crossres.errors import InputError
from crossres.methods.registry import discover

if TYPE_CHECKING:
    from crossres.faces.survey import Progress
    from crossres.study.results.model import Run

ARGUMENTS = "crossres.arguments"
"""The key under which a click context holds the whole command line."""

_QUIET_SECONDS, _LONGEST_SILENCE = 2, 15


@contextmanager
def progress_display(
    *, quiet_start: bool = False
) -> "Iterator[tuple[Progress, Callable[[str], None]]]":
    """Yield callbacks for progress and for notes: a bar in a terminal, and lines in a log.

    A command's second display has a `quiet_start`: it repeats no note, and draws no bar until there
    is progress.
    """
    for name, reason in () if quiet_start else discover().broken.items():
        note(f"Plugin {name!r} is broken, and was left out: {reason}")
    if not sys.stderr.isatty():
        yield _logger(), note
        return
    import rich.progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    text = rich.progress.TextColumn("{task.description}", markup=False)
    columns = (
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    with rich.progress.Progress(
        text, *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("Listing the pictures", total=None, visible=not quiet_start)
        yield (
            (
                lambda stage, done, total: bar.update(
                    task,
                    description=shown(stage),
                    completed=done,
                    total=total or None,
                    visible=True,
                )
            ),
            console.print,
        )


def note(sentence: str) -> None:
    """Print a sentence on standard error."""
    click.echo(sentence, err=True)


def shown(name: object) -> str:
    """Escape what would break a line or steer a terminal."""
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else repr(c)[1:-1] for c in str(name)
    )


def report_unusable(errors: Sequence[object], answered: int) -> None:
    """Raise `InputError` if some probes could not be used."""
    if errors:
        heading = f"{len(errors)} of {len(errors) + answered} probes could not be used:"
        raise InputError("\n  ".join([heading, *map(shown, errors)]))


def _logger() -> "Progress":
    """Log each stage as it starts, then each fifth of it, and at least every so often."""
    last, when = ("", 0), time.monotonic()

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last, when
        place = (stage.partition(" (")[0], 5 * done // total if total else 0)
        silent = time.monotonic() - when
        if place[0] != last[0] or silent > (_LONGEST_SILENCE if place == last else _QUIET_SECONDS):
            last, when = place, time.monotonic()
            note(f"{shown(stage)}: {done}" + (f" of {total}" if total else ""))

    return progress


def show_results(results: "Run", folder: Path) -> None:
    """Print the audit, the headline tables, and the reasons for what is missing."""
    from crossres.study.report import markup, tables
    from crossres.study.report.analysis import Analysis
    from crossres.study.report.gaps import gaps

    analysis = Analysis(results)
    audits = [table for matcher in analysis.matchers if (table := tables.audit(analysis, matcher))]
    click.echo(f"\n{markup.plain([*audits, *tables.summary(analysis)])}")
    for line in gaps(results.cells, [analysis.headline, "stranger_fpir"]):
        click.echo(line)
    click.echo(f"A synthesized face is a guess, never evidence.\nReport: {folder / 'report.html'}")
