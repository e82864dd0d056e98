"""``crossres data``: look at a face set before a long run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crossres.cli import options

if TYPE_CHECKING:
    from crossres.faces.spec import DataSpec

_MANIFEST = "landmarks.csv"


@click.command()
@click.argument("source")
@options.out
@options.layout
@options.encoding
@options.no_align
@click.option("--size", type=int, help="The side of the crops in pixels.")
def data(
    source: str,
    out: Path,
    layout: str | None,
    encoding: str | None,
    no_align: bool,
    size: int | None,
) -> None:
    """Summarise a face set and draw its crops. It also exports the landmarks.

    SOURCE is a folder, a manifest, a .mat or .bin file, 'orl' or an experiment file.
    """
    from crossres.faces.spec import DataSpec
    from crossres.methods.structure import unstructure
    from crossres.storage.outdir import claim
    from crossres.study.experiment.reader import read_experiment

    table: dict[str, Any] = {"source": source}
    training, cached = None, True
    if source.lower().endswith(".toml"):
        experiment = read_experiment(Path(source))
        table, training = unstructure(experiment.data), experiment.training
        cached = experiment.faces
    keys = {
        "layout": layout,
        "encoding": encoding,
        "align": False if no_align else None,
        "size": size,
    }
    table |= {key: value for key, value in keys.items() if value is not None}
    spec = DataSpec.of(table)
    spec.check()
    claim(out, [_MANIFEST])
    _show(spec, out, cached=cached)
    if isinstance(training, DataSpec):
        click.echo("\nTraining set")
        _show(training, out / "training", cached=cached)


def _show(spec: "DataSpec", out: Path, *, cached: bool) -> None:
    from contextlib import closing

    import attrs

    from crossres.cli.terminal import progress_display
    from crossres.faces.catalogue import read_catalogue
    from crossres.faces.faces import Faces
    from crossres.faces.lists import read_text
    from crossres.faces.originals import describe_copies, find_originals
    from crossres.methods.fingerprint import Fingerprints
    from crossres.storage.cache import Cache
    from crossres.storage.outdir import output_folder
    from crossres.study.report.crops import draw_sheets, export_landmarks, summary

    with closing(Cache(lasting=cached)) as cache, progress_display() as (progress, _):
        faces = Faces.of(read_catalogue(spec), cache, prints := Fingerprints(), progress)
        copies = describe_copies(faces, find_originals(faces, cache, prints.core()))
    click.echo("\n".join(summary(attrs.evolve(faces, notes=(*faces.notes, *copies)))))
    # ORL's files need repair and a .mat has none, so no manifest could name them.
    has_files = spec.kind in ("folder", "manifest")
    with output_folder(out, sweep=["crops-*.png", _MANIFEST]) as staging:
        shown = draw_sheets(staging, faces)
        if has_files:
            export_landmarks(staging / _MANIFEST, faces, out)
        pairs = spec.pairs_file
        if has_files and faces.pairs and pairs and pairs.resolve().parent != out.resolve():
            (staging / "pairs.txt").write_text(read_text(pairs, spec.encoding), encoding="utf-8")
    click.echo(f"Drew {shown} of {len(faces)} crops in {out / 'crops-*.png'}")
    if has_files:
        keys = {"size": spec.size, "colour": spec.colour, "frame": spec.frame}
        same = ", ".join(
            f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None
        )
        click.echo(
            f"For the same crops without a detector, use {out / _MANIFEST} as the "
            f"source{', with ' * bool(same)}{same}."
        )
