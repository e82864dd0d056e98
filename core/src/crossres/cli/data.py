"""``crossres data``: look at a face set before a long run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from crossres.data import DataSpec

_MANIFEST = "landmarks.csv"


def data(
    source: Annotated[
        str, typer.Argument(help="A folder, .csv manifest, .mat file, 'orl' or experiment file.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the sheets and the landmarks.")],
    layout: Annotated[str | None, typer.Option(help="How the folder names its files.")] = None,
    no_align: Annotated[
        bool, typer.Option("--no-align", help="The pictures are crops already.")
    ] = False,
    size: Annotated[int | None, typer.Option(help="The side of the crops in pixels.")] = None,
) -> None:
    """Summarise a face set and draw its crops. It also exports the landmarks."""
    from crossres.data import DataSpec
    from crossres.experiment.reader import read_experiment
    from crossres.methods.structure import structure, unstructure
    from crossres.storage.outdir import claim

    table: dict[str, Any] = {"source": source}
    training = None
    if source.lower().endswith(".toml"):
        experiment = read_experiment(Path(source))
        table, training = unstructure(experiment.data), experiment.training
    options = {"layout": layout, "align": False if no_align else None, "size": size}
    table |= {key: value for key, value in options.items() if value is not None}
    spec = structure(DataSpec, table)
    spec.check()
    claim(out, [_MANIFEST])
    _show(spec, out)
    if training:
        typer.echo("\nTraining set")
        _show(training, out / "training")


def _show(spec: "DataSpec", out: Path) -> None:
    from crossres.data.export import draw_sheets, export_landmarks, summary
    from crossres.data.lists import read_text
    from crossres.data.load import load_with_entries
    from crossres.data.pairs import pairs_file
    from crossres.storage.outdir import output_folder

    dataset, entries = load_with_entries(spec)
    typer.echo("\n".join(summary(dataset)))
    # ORL's files need repair and a .mat has none, so no manifest could name them.
    has_files = spec.kind in ("folder", "csv")
    with output_folder(out, sweep=["crops-*.png", _MANIFEST]) as staging:
        shown = draw_sheets(staging, dataset)
        if has_files:
            export_landmarks(staging / _MANIFEST, entries, spec.folder, out)
        pairs = pairs_file(spec)
        if has_files and dataset.pairs and pairs and pairs.resolve() != out.resolve() / "pairs.txt":
            (staging / "pairs.txt").write_text(read_text(pairs), encoding="utf-8")
    typer.echo(f"Drew {shown} of {len(entries)} crops in {out / 'crops-*.png'}")
    if has_files:
        _, side, _, channels = dataset.images.shape
        colour = "" if spec.colour is None else f", colour = {str(channels == 3).lower()}"
        typer.echo(
            f"For the same crops without a detector, use {out / _MANIFEST} as the source, "
            f"with size = {side}{colour}."
        )
