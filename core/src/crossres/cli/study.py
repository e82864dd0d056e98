"""The commands that run experiments."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crossres.cli import options
from crossres.cli.options import PATH
from crossres.errors import ConfigError, suggest

if TYPE_CHECKING:
    from crossres.study.experiment.schema import Experiment

_SEVERAL = "May be repeated, or list several with commas."


@click.command()
@click.option(
    "--out", type=PATH, default="crossres-demo", metavar="DIR", help="The folder to write in."
)
@options.jobs
@options.no_cache
def demo(out: Path, jobs: int | None, no_cache: bool) -> None:
    """Compare the methods on the ORL faces, aligned and under a simulated camera."""
    from crossres.study.experiment.reader import read_experiment

    _run(
        read_experiment(Path(__file__).parents[1] / "demo.toml"),
        out,
        jobs=jobs,
        cache=not no_cache,
        skip_unavailable=True,
    )


@click.command()
@options.experiment
@options.out
@options.jobs
@options.scheduler
@options.no_faces
@options.no_cache
@click.option(
    "--time-limit",
    type=click.FloatRange(0.1),
    metavar="SECONDS",
    help="The longest that one unit of work may take.",
)
def run(
    experiment: Path,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    no_faces: bool,
    no_cache: bool,
    time_limit: float | None,
) -> None:
    """Run an experiment. A run that was stopped resumes where it was."""
    import attrs

    from crossres.study.experiment.reader import read_experiment

    read = read_experiment(experiment)
    read = attrs.evolve(
        read, faces=read.faces and not no_faces, time_limit=time_limit or read.time_limit
    )
    _run(read, out, jobs=jobs, scheduler=scheduler, cache=not no_cache)


@click.command()
@click.argument("folders", type=PATH, nargs=-1, required=True, metavar="DIR...")
@click.option("--out", type=PATH, metavar="DIR", help="A new folder, in which several are joined.")
@options.no_faces
@click.option("--scores", is_flag=True, help="Also write the raw scores in Bob's CSV format.")
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="Break the results down by this column."
)
def report(
    folders: Sequence[Path], out: Path | None, no_faces: bool, scores: bool, by: Sequence[str]
) -> None:
    """Draw a result folder's report again, or join several folders into one."""
    import attrs

    from crossres.cli.terminal import show_results
    from crossres.study.report.results import load_results
    from crossres.study.report.writer import Extras, redraw, write_run_folder
    from crossres.study.results.joining import join

    extras = Extras(faces=not no_faces, scores=scores, by=by)
    if len(folders) > 1 and (out is None or out.resolve() in [f.resolve() for f in folders]):
        raise ConfigError("joining folders needs --out, with a folder of its own")
    runs = {str(folder): load_results(folder) for folder in folders}
    results = join(runs) if len(runs) > 1 else runs[str(folders[0])]
    if out is None or out.resolve() == folders[0].resolve():
        redraw(results, folders[0], extras)
    else:
        write_run_folder(attrs.evolve(results, sheets={}) if no_faces else results, out, extras)
    show_results(results, out or folders[0])


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--metric", multiple=True, help=_SEVERAL)
@click.option("--row", multiple=True, help=_SEVERAL)
@click.option("--matcher", multiple=True, help=_SEVERAL)
@click.option("--condition", multiple=True, help=_SEVERAL)
@click.option("--size", multiple=True, help=_SEVERAL)
@click.option("--title", multiple=True, metavar="LABEL=NAME", help="The name to print for a row.")
@click.option(
    "--together", is_flag=True, help="Put the rows of all matchers in one table, with paired tests."
)
def latex(folder: Path, title: Sequence[str], together: bool, **chosen: Sequence[str]) -> None:
    """Print LaTeX tables of chosen rows and columns. By default: rank-1, with everything."""
    from crossres.study.report.results import load_results

    titles = dict(text.partition("=")[::2] for text in title)
    given = {key: values for key, values in chosen.items() if values}
    click.echo(load_results(folder).to_latex(titles, together=together, **given), nl=False)


@click.command()
@options.experiment
@options.out
@click.option(
    "--by-path",
    metavar="FRAME",
    help="Keep their paths, and cut them in this frame: arcface or dlib.",
)
def export_probes(experiment: Path, out: Path, by_path: str | None) -> None:
    """Write the small pictures for another tool to enlarge or to embed."""
    from crossres.cli.terminal import progress_display
    from crossres.frames import FRAMES
    from crossres.study.experiment.reader import read_experiment
    from crossres.study.export import export_probes

    if by_path and by_path not in FRAMES:
        raise ConfigError(f"--by-path is {by_path!r}. {suggest(by_path, FRAMES)}")
    with progress_display() as (progress, _):
        count = export_probes(
            read_experiment(experiment), out, progress, by_path=FRAMES.get(by_path or "")
        )
    if by_path:
        click.echo(
            f"Wrote {count} pictures in {out}. Embed them, and list the file under [[imported]] "
            "with exported = true."
        )
        return
    click.echo(
        f"Wrote {count} pictures in {out}. Enlarge them under the same names, and give their "
        "folder to the synthesizer 'precomputed'."
    )


def _run(experiment: "Experiment", out: Path, **settings: Any) -> None:
    from crossres.cli.terminal import progress_display, show_results
    from crossres.study.api import run

    with progress_display() as (progress, notify):
        results = run(experiment, out, progress=progress, notify=notify, **settings)
    show_results(results, out)
    if results.failed:
        sys.exit(1)
