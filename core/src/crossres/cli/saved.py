"""``crossres fit``, ``synthesize`` and ``identify``."""

import csv
import sys
from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from crossres.cli.settings import Settings, parse_settings
from crossres.errors import InputError

ModelPath: TypeAlias = Annotated[Path, typer.Argument(help="A file that `crossres fit` wrote.")]
Probes: TypeAlias = Annotated[list[Path], typer.Argument(help="Pictures of faces.")]
AllowPrograms: TypeAlias = Annotated[
    bool, typer.Option("--allow-programs", help="Let the model run the program that it names.")
]


def fit(
    gallery: Annotated[
        str, typer.Argument(help="A folder of person/picture files, a manifest, a .mat or 'orl'.")
    ],
    method: Annotated[str, typer.Option(help="A synthesizer or projector.")],
    size: Annotated[int, typer.Option(help="The side of the probes in pixels.")],
    out: Annotated[Path, typer.Option(help="The model file to write, such as model.npz.")],
    matcher: Annotated[str | None, typer.Option(help="The face engine; dlib by default.")] = None,
    no_align: Annotated[
        bool, typer.Option("--no-align", help="The pictures are crops already.")
    ] = False,
    settings: Settings = None,
    matcher_set: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A parameter of the matcher.")
    ] = None,
    degrade: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="What probes suffer: blur, noise, jpeg, jitter."),
    ] = None,
    fpir: Annotated[float, typer.Option(help="The share of strangers that may match.")] = 0.01,
    high_size: Annotated[
        int | None, typer.Option(help="The side of the gallery's crops; 96 by default.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = 0,
) -> None:
    """Enrol a gallery, fit a method to it and save the model."""
    from crossres.data import DataSpec
    from crossres.degradation import Degradation
    from crossres.methods.structure import structure
    from crossres.saved.archive import claim_model
    from crossres.saved.fitting import DEFAULT_MATCHER, fit_gallery

    claim_model(out)
    engine = {"name": matcher or DEFAULT_MATCHER, **parse_settings(matcher_set, "--matcher-set")}
    model = fit_gallery(
        structure(DataSpec, {"source": gallery, "size": high_size, "align": not no_align}),
        {"name": method, **parse_settings(settings)},
        size,
        matcher=engine if matcher or matcher_set else None,
        fpir=fpir,
        degradation=structure(Degradation, parse_settings(degrade, "--degrade"), "degradation"),
        seed=seed,
    )
    model.save(out)
    for note in model.notes:
        typer.echo(note, err=True)
    typer.echo(f"Saved {_shown(out)}: {method} for {size} px probes.")
    if calibration := model.header.calibration:
        rate = max(calibration.fpir, calibration.lowest_fpir)
        typer.echo(
            f"{len(model.header.subjects)} people are enrolled. A match scores above "
            f"{calibration.threshold:.4g}, which aims at {100 * rate:.2g}% false positives."
        )


def synthesize(
    model: ModelPath,
    probes: Probes,
    out: Annotated[Path, typer.Option(help="The folder for the synthesized faces.")],
    allow_programs: AllowPrograms = False,
) -> None:
    """Guess a large face for each probe. A guess is never evidence."""
    from crossres.saved import load
    from crossres.saved.files import synthesize_files

    errors: list[InputError] = []
    loaded = load(model, allow_programs=allow_programs)
    for probe, face in synthesize_files(loaded, probes, out, errors):
        typer.echo(f"{_shown(probe)} -> {_shown(face)}")
    typer.echo("A synthesized face is a guess, never evidence.", err=True)
    _report(errors, len(probes))


def identify(
    model: ModelPath,
    probes: Probes,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    allow_programs: AllowPrograms = False,
) -> None:
    """Answer match or no-match for each probe. A match is a lead to check, never proof."""
    from crossres.saved import load
    from crossres.saved.files import identify_files
    from crossres.storage.text import spreadsheet_text

    errors: list[InputError] = []
    loaded = load(model, allow_programs=allow_programs)
    for warning in loaded.calibration.warnings:
        typer.echo(warning, err=True)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if as_csv:
        writer.writerow(["probe", "decision", "subject", "score"])
    for probe, (decision, subject, score) in identify_files(loaded, probes, errors):
        if as_csv:
            texts = _shown(probe), decision, _shown(subject or "")
            writer.writerow([*map(spreadsheet_text, texts), score])
        else:
            who = f" {_shown(subject)}" if subject else ""
            detail = "no usable face" if score is None else f"score {score:.4g}"
            typer.echo(f"{_shown(probe)}: {decision}{who} ({detail})")
    _report(errors, len(probes))


def _shown(name: object) -> str:
    """Escape what would break a line or steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def _report(errors: list[InputError], total: int) -> None:
    if errors:
        heading = f"{len(errors)} of {total} probes could not be used:"
        raise InputError("\n  ".join([heading, *map(_shown, errors)]))
