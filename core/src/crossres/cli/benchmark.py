"""The commands that run experiments."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crossres.errors import ConfigError, suggest

if TYPE_CHECKING:
    from crossres.experiment.schema import Experiment

ExperimentFile = Annotated[Path, typer.Argument(metavar="EXPERIMENT.toml", show_default=False)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=0, help="Worker processes: one a core by default; 0 works in this process."),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Reuse no earlier work, and keep none.")]
NoFaces = Annotated[bool, typer.Option("--no-faces", help="Leave out every picture of a face.")]
Several = Annotated[
    list[str] | None, typer.Option(help="May be repeated, or list several with commas.")
]


def demo(out: Out = Path("crossres-demo"), jobs: Jobs = None, no_cache: NoCache = False) -> None:
    """Compare the methods on the ORL faces, aligned and under a simulated camera."""
    from crossres.experiment.reader import read_experiment

    _run(
        read_experiment(Path(__file__).parents[1] / "demo.toml"),
        out,
        jobs=jobs,
        cache=not no_cache,
        skip_unavailable=True,
    )


def run(
    experiment: ExperimentFile,
    out: Out,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    no_faces: NoFaces = False,
    no_cache: NoCache = False,
    time_limit: Annotated[
        float | None,
        typer.Option(
            min=0.1, metavar="SECONDS", help="The longest that one unit of work may take."
        ),
    ] = None,
) -> None:
    """Run an experiment. A run that was stopped resumes where it was."""
    import attrs

    from crossres.experiment.reader import read_experiment

    read = read_experiment(experiment)
    read = attrs.evolve(
        read, faces=read.faces and not no_faces, time_limit=time_limit or read.time_limit
    )
    _run(read, out, jobs=jobs, scheduler=scheduler, cache=not no_cache)


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, in which several are joined.")
    ] = None,
    no_faces: NoFaces = False,
    scores: Annotated[
        bool, typer.Option("--scores", help="Also write the raw scores in Bob's CSV format.")
    ] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Break the results down by this column."),
    ] = None,
) -> None:
    """Draw a result folder's report again, or join several folders into one."""
    import attrs

    from crossres.cli.terminal import show_results
    from crossres.report.results import load_results
    from crossres.report.writer import Extras, redraw, write_run_folder
    from crossres.results.joining import join

    extras = Extras(faces=not no_faces, scores=scores, by=by or ())
    if len(folders) > 1 and (out is None or out.resolve() in [f.resolve() for f in folders]):
        raise ConfigError("joining folders needs --out, with a folder of its own")
    runs = {str(folder): load_results(folder) for folder in folders}
    results = join(runs) if len(runs) > 1 else runs[str(folders[0])]
    if out is None or out.resolve() == folders[0].resolve():
        redraw(results, folders[0], extras)
    else:
        write_run_folder(attrs.evolve(results, sheets={}) if no_faces else results, out, extras)
    show_results(results, out or folders[0])


def latex(
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    metric: Several = None,
    row: Several = None,
    matcher: Several = None,
    condition: Several = None,
    size: Several = None,
    title: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=NAME", help="The name to print for a row.")
    ] = None,
) -> None:
    """Print LaTeX tables of chosen rows and columns. By default: rank-1, with everything."""
    from crossres.report.results import load_results

    titles = dict(text.partition("=")[::2] for text in title or ())
    chosen = {
        "metric": metric,
        "row": row,
        "matcher": matcher,
        "condition": condition,
        "size": size,
    }
    given = {key: values for key, values in chosen.items() if values}
    typer.echo(load_results(folder).to_latex(titles, **given), nl=False)


def export_probes(
    experiment: ExperimentFile,
    out: Out,
    by_path: Annotated[
        str | None,
        typer.Option(
            metavar="FRAME", help="Keep their paths, and cut them in this frame: arcface or dlib."
        ),
    ] = None,
) -> None:
    """Write the small pictures for another tool to enlarge or to embed."""
    from crossres.cli.terminal import progress_display
    from crossres.experiment.reader import read_experiment
    from crossres.frames import FRAMES
    from crossres.harness.export import export_probes

    if by_path and by_path not in FRAMES:
        raise ConfigError(f"--by-path is {by_path!r}. {suggest(by_path, FRAMES)}")
    with progress_display() as (progress, _):
        count = export_probes(
            read_experiment(experiment), out, progress, by_path=FRAMES.get(by_path or "")
        )
    if by_path:
        typer.echo(
            f"Wrote {count} pictures in {out}. Embed them, and list the file under [[imported]] "
            "with exported = true."
        )
        return
    typer.echo(
        f"Wrote {count} pictures in {out}. Enlarge them under the same names, and give their "
        "folder to the synthesizer 'precomputed'."
    )


def _run(experiment: "Experiment", out: Path, **options: Any) -> None:
    from crossres.api import run
    from crossres.cli.terminal import progress_display, show_results

    with progress_display() as (progress, notify):
        results = run(experiment, out, progress=progress, notify=notify, **options)
    show_results(results, out)
    if results.failed:
        raise typer.Exit(1)
