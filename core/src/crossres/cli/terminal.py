"""Progress and results in a terminal."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import rich.box
import rich.progress
import rich.table
from rich.console import Console
from rich.text import Text

from crossres.harness.scheduler import Progress
from crossres.methods.registry import discover
from crossres.report import tables
from crossres.report.analysis import Analysis
from crossres.report.gaps import gaps
from crossres.results.model import Results


def console(stderr: bool = False) -> Console:
    """Return a console that prints text as it is, and wraps no line."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_display() -> Iterator[tuple[Progress, Callable[[str], None]]]:
    """Yield callbacks for progress and notes: a bar in a terminal, and a line a fifth in a log."""
    errors = console(stderr=True)
    for name, reason in discover().broken.items():
        errors.print(f"Plugin {name!r} is broken, and was left out: {reason}")
    columns = (
        *rich.progress.Progress.get_default_columns()[:2],
        rich.progress.MofNCompleteColumn(),
    )
    bar = rich.progress.Progress(
        *columns,
        rich.progress.TimeElapsedColumn(),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    task = bar.add_task("Loading faces", total=None)
    logged: set[tuple[str, int]] = set()

    def progress(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total)
        if not errors.is_terminal and (step := (stage, 5 * done // total)) not in logged:
            logged.add(step)
            errors.print(f"{stage}: {done} of {total} units")

    with bar:
        yield progress, errors.print


def show_results(results: Results, folder: Path) -> None:
    """Print the audit, the method-by-size tables, and the reasons for what is missing."""
    out, analysis = console(), Analysis(results)
    audits = [table for matcher in analysis.matchers if (table := tables.audit(analysis, matcher))]
    shown = [*audits, *tables.each(analysis, [analysis.headline], analysis.matchers)]
    unmatched = not results.experiment["matchers"]
    if unmatched and any(m.kind == "synthesizer" and not m.control for m in results.methods):
        shown += tables.each(analysis, ["psnr", "ssim", "brisque"], [""])
    for table in shown:
        out.print(f"\n{table.title}", style="bold")
        _print_table(table)
    out.print()
    notes = dict.fromkeys(note for table in shown for note in table.notes)
    for line in [*notes, *gaps(results.cells, [analysis.headline, "stranger_fpir"])]:
        out.print(line)
    out.print("Mean ± deviation over the repeats. A synthesized face is a guess, never evidence.")
    out.print(f"Report: {folder / 'report.html'}")


def _print_table(table: tables.Table) -> None:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for index, title in enumerate(table.header):
        heading = Text(textwrap.fill(title, 12))
        grid.add_column(heading, justify="right" if index else "left", no_wrap=True)
    for line in table.lines:
        values = [Text(f" {value.text}", "bold" if value.best else "") for value in line.values]
        grid.add_row(Text(line.label, "dim" if line.control else ""), *values)
    # However narrow the terminal, no figure or label is cut short.
    Console(width=10_000).print(grid)
