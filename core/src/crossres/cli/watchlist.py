"""``crossres fit``, ``enrol``, ``info`` and ``synthesize``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crossres.cli import options
from crossres.cli.options import PATH
from crossres.cli.settings import parse_settings
from crossres.cli.terminal import note, progress_display, report_unusable, shown
from crossres.errors import InputError

if TYPE_CHECKING:
    from crossres.watchlist.model import Model


@click.command()
@click.argument("gallery")
@click.option("--out", type=PATH, required=True, help="The model file to write, such as model.npz.")
@click.option("--method", help="A synthesizer or projector; by default, our best.")
@click.option("--size", type=int, help="The side of the probes; by default, any.")
@options.strangers
@click.option("--fpir", default=0.01, help="The share of strangers that may match.")
@click.option("--matcher", help="The face engine; sface by default.")
@click.option(
    "--only-synthesize",
    is_flag=True,
    help="Make a model that needs no matcher, and identifies nobody.",
)
@options.no_align
@options.layout
@options.encoding
@options.trust_labels
@click.option("--aligner", help="What finds the faces; yunet by default.")
@options.settings
@click.option(
    "--matcher-set", multiple=True, metavar="KEY=VALUE", help="A parameter of the matcher."
)
@click.option(
    "--degrade",
    multiple=True,
    metavar="KEY=VALUE",
    help="What probes suffer: blur, noise, jpeg, jitter or camera.",
)
@click.option("--high-size", type=int, help="The side of the gallery's crops.")
@click.option("--seed", default=0, help="Fixes every random choice.")
def fit(
    gallery: str,
    out: Path,
    method: str | None,
    size: int | None,
    strangers: str | None,
    fpir: float,
    matcher: str | None,
    only_synthesize: bool,
    no_align: bool,
    layout: str | None,
    encoding: str | None,
    trust_labels: bool,
    aligner: str | None,
    settings: Sequence[str],
    matcher_set: Sequence[str],
    degrade: Sequence[str],
    high_size: int | None,
    seed: int,
) -> None:
    """Enrol a gallery, fit a method to it and save the model.

    GALLERY is a folder of Name.jpg files or of people's folders, a manifest, a .mat or 'orl'.
    """
    from crossres.degradation import Degradation
    from crossres.faces.spec import DataSpec
    from crossres.methods.structure import structure
    from crossres.watchlist.defaults import DEFAULT_MATCHER, default_method
    from crossres.watchlist.fit import fit_gallery
    from crossres.watchlist.store import claim_model

    claim_model(out)
    engine = {"name": matcher or DEFAULT_MATCHER, **parse_settings(matcher_set, "--matcher-set")}
    keys = {
        "source": gallery,
        "size": high_size,
        "align": not no_align,
        "layout": layout,
        "encoding": encoding,
        "aligner": aligner,
    }
    with progress_display() as (progress, _):
        model = fit_gallery(
            DataSpec.of({key: value for key, value in keys.items() if value is not None}),
            {"name": method or default_method(matcher), **parse_settings(settings)},
            size,
            matcher=engine if matcher or matcher_set else None,
            strangers=strangers,
            fpir=fpir,
            degradation=structure(Degradation, parse_settings(degrade, "--degrade"), "degradation")
            if degrade
            else None,
            seed=seed,
            identifies=not only_synthesize,
            trust_labels=trust_labels,
            progress=progress,
        )
    model.save(out)
    _report_saved(model, out)


@click.command()
@options.model
@click.argument("source", required=False)
@click.option("--name", help="Whom SOURCE shows, if it is one picture or a folder of one person.")
@click.option(
    "--remove", multiple=True, metavar="SUBJECT", help="A person to remove. May be repeated."
)
@options.strangers
@options.layout
@options.encoding
@options.trust_labels
@options.allow_programs
def enrol(model: Path, source: str | None, **change: Any) -> None:
    """Add people to a model, or remove them. The file is changed in place.

    MODEL is a file that fit wrote. SOURCE holds the faces to add: one picture, or any form that
    fit takes.
    """
    from crossres.watchlist import changes

    with progress_display() as (progress, _):
        changed = changes.enrol(model, source, progress=progress, **change)
    _report_saved(changed, model)


@click.command()
@options.model
def info(model: Path) -> None:
    """List a model's method, versions, thresholds and people. None of its methods is run."""
    from crossres.watchlist.store import read_contents
    from crossres.watchlist.summary import summary

    click.echo("\n".join(map(shown, summary(read_contents(model)[0]))))


@click.command()
@options.model
@options.probes
@options.out
@options.allow_programs
def synthesize(model: Path, probes: Sequence[Path], out: Path, allow_programs: bool) -> None:
    """Guess a large face for each probe. A guess is never evidence.

    MODEL is a file that fit wrote. PROBES are pictures, or folders of them.
    """
    from crossres.watchlist.guesses import synthesize_files

    errors: list[InputError] = []
    written = synthesize_files(load_model(model, allow_programs), probes, out, errors)
    for probe, face in written:
        click.echo(f"{shown(probe)} -> {shown(face)}")
    note("A synthesized face is a guess, never evidence.")
    report_unusable(errors, len(written))


def load_model(path: Path, allow_programs: bool) -> "Model":
    """Load a model with progress, and print its notes."""
    from crossres.watchlist.load import load

    with progress_display() as (progress, _):
        model = load(path, allow_programs=allow_programs, progress=progress)
    for sentence in model.notes:
        note(sentence)
    return model


def _report_saved(model: "Model", path: Path) -> None:
    for sentence in model.notes:
        note(shown(sentence))
    click.echo(f"Saved {shown(path)}: {model.header.description}.")
    if calibration := model.contents.calibration:
        rate = f" At most {100 * calibration.fpir:g}% of strangers should match."
        people = "1 person is" if len(model.subjects) == 1 else f"{len(model.subjects)} people are"
        click.echo(f"{people} enrolled.{rate if calibration.holds else ''}")
