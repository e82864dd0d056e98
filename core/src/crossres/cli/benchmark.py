"""The commands that run experiments."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from crossres.experiment.schema import Experiment

ExperimentFile = Annotated[Path, typer.Argument(metavar="EXPERIMENT.toml", show_default=False)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=0, help="Worker processes: one a core by default; 0 works in this process."),
]
NoFaces = Annotated[bool, typer.Option("--no-faces", help="Leave out every picture of a face.")]


def demo(out: Out = Path("crossres-demo"), jobs: Jobs = None) -> None:
    """Compare the methods on the ORL faces, from 8 to 48 px."""
    from crossres.experiment.reader import read_experiment

    _run(read_experiment(Path(__file__).parents[1] / "demo.toml"), out, jobs, None, skip=True)


def run(
    experiment: ExperimentFile,
    out: Out,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    no_faces: NoFaces = False,
) -> None:
    """Run an experiment. A run that was stopped resumes where it was."""
    import attrs

    from crossres.experiment.reader import read_experiment

    read = read_experiment(experiment)
    _run(attrs.evolve(read, faces=read.faces and not no_faces), out, jobs, scheduler, skip=False)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", show_default=False)],
    no_faces: NoFaces = False,
    scores: Annotated[
        bool, typer.Option("--scores", help="Also write the raw scores in Bob's CSV format.")
    ] = False,
) -> None:
    """Draw the report again from a result folder."""
    from crossres.cli.terminal import show_results
    from crossres.report.writer import write_folder
    from crossres.results.store import load_results

    results = load_results(folder)
    write_folder(results, folder, store=False, faces=not no_faces, scores=scores)
    show_results(results, folder)


def export_probes(experiment: ExperimentFile, out: Out) -> None:
    """Write the small pictures for another tool to enlarge."""
    from crossres.experiment.reader import read_experiment
    from crossres.harness.export import export_probes

    count = export_probes(read_experiment(experiment), out)
    typer.echo(
        f"Wrote {count} pictures in {out}. Enlarge them under the same names, and give their "
        "folder to the synthesizer 'precomputed'."
    )


def _run(
    experiment: "Experiment", out: Path, jobs: int | None, scheduler: str | None, skip: bool
) -> None:
    from crossres.api import run
    from crossres.cli.terminal import progress_display, show_results

    with progress_display() as (progress, notify):
        results = run(
            experiment,
            out,
            jobs=jobs,
            scheduler=scheduler,
            skip_unavailable=skip,
            progress=progress,
            notify=notify,
        )
    show_results(results, out)
    if results.failed:
        raise typer.Exit(1)
