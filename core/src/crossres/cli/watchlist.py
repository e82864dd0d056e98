"""``crossres fit``, ``enrol``, ``info``, ``synthesize`` and ``identify``."""

import csv
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import category

import click

from crossres.cli import options
from crossres.cli.options import PATH
from crossres.cli.settings import parse_settings
from crossres.cli.terminal import note, progress_display
from crossres.errors import InputError

if TYPE_CHECKING:
    from crossres.watchlist.model import Model
    from crossres.watchlist.sightings import Sighting

_COLUMNS = ("probe", "decision", "subject", "score", "face", "x", "y", "width", "height")
_ON_A_PAGE = 5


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
    from crossres.watchlist.fit import DEFAULT_MATCHER, default_method, fit_gallery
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

    click.echo("\n".join(map(_shown, summary(read_contents(model)[0]))))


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
    written = synthesize_files(_load(model, allow_programs), probes, out, errors)
    for probe, face in written:
        click.echo(f"{_shown(probe)} -> {_shown(face)}")
    note("A synthesized face is a guess, never evidence.")
    _report(errors, len(written))


@click.command()
@options.model
@options.probes
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "--top", type=click.IntRange(1), metavar="K", help="List the K closest people for each face."
)
@click.option("--tracks", is_flag=True, help="Each folder's pictures are the frames of one face.")
@click.option(
    "--html", type=PATH, metavar="FILE", help="Write a page with each probe beside its candidates."
)
@options.allow_programs
def identify(
    model: Path,
    probes: Sequence[Path],
    as_csv: bool,
    top: int | None,
    tracks: bool,
    html: Path | None,
    allow_programs: bool,
) -> None:
    """Search for every face in some pictures. A match is a lead to check, never proof.

    MODEL is a file that fit wrote. PROBES are pictures, or folders of them.
    """
    from crossres.watchlist.page import claim_page, write_page

    if html:
        claim_page(html)
    loaded = _load(model, allow_programs)
    lookout = loaded.lookout(top or _ON_A_PAGE, shows=bool(html))
    for warning in loaded.calibration.warnings:
        note(warning)
    if as_csv and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if as_csv:
        writer.writerow([*_COLUMNS, *(["rank", "candidate"] if top else []), "threshold", "reason"])

    kept, errors, answered, reasons = [], [], set(), dict[str, None]()
    for found in lookout.in_files(probes, tracks=tracks):
        kept += [found] if html else []
        if not found.face:
            errors.append(found.reason)
            continue
        if as_csv:
            writer.writerows(_rows(found, ranked=bool(top)))
        else:
            click.echo("\n".join(_lines(found, ranked=bool(top))))
        answered.add(found.probe)
        reasons[found.reason] = None

    for path in sorted(lookout.empty):
        click.echo(f"{_shown(path)}: no faces", err=as_csv)
    for reason in filter(None, reasons if as_csv else ()):
        note(f"Undecided where {reason}.")
    if top and not as_csv:
        note("A candidate is a lead, not an identification.")
    if html and errors and not answered:
        note(f"No face was searched for, so {_shown(html)} was not written.")
    elif html:
        write_page(html, loaded, kept, sorted(lookout.empty))
        note(f"Wrote {_shown(html)}")
    _report(errors, len(answered) + len(lookout.empty))


def _load(path: Path, allow_programs: bool) -> "Model":
    from crossres.watchlist.load import load

    with progress_display() as (progress, _):
        model = load(path, allow_programs=allow_programs, progress=progress)
    for sentence in model.notes:
        note(sentence)
    return model


def _rows(found: "Sighting", *, ranked: bool) -> list[list[object]]:
    """Only a face's first row can be a match. Each row's score is that of its candidate."""
    from crossres.storage.text import spreadsheet_text

    def text(value: object) -> str:
        return spreadsheet_text(_shown(value or ""))

    probe, place = text(found.probe), [found.face, found.x, found.y, found.width, found.height]
    first = [probe, found.decision, text(found.subject), found.score, *place]
    if not ranked or not found.candidates:
        return [[*first, *([None, None] if ranked else []), found.threshold, found.reason]]
    later = "undecided" if found.decision == "undecided" else "no-match"
    rows: list[list[object]] = []
    for rank, candidate in enumerate(found.candidates, 1):
        start = first if rank == 1 else [probe, later, "", candidate.score, *place]
        rows.append([*start, rank, text(candidate.subject), candidate.threshold, found.reason])
    return rows


def _lines(found: "Sighting", *, ranked: bool) -> list[str]:
    who = f" {_shown(found.subject)}" if found.subject else ""
    details = ["no usable face" if found.score is None else f"score {found.score:.4g}"]
    if found.box and found.score is not None:
        details.append(f"face {found.face}, {found.size} px at x {found.box[0]}, y {found.box[1]}")
    about = "; ".join(filter(None, [*details, found.reason]))
    first = f"{_shown(found.probe)}: {found.decision}{who} ({about})"
    candidates = enumerate(found.candidates if ranked else (), 1)
    return [
        first,
        *(f"  {n}. {_shown(c.subject) or '(a distractor)'} {c.score:.4g}" for n, c in candidates),
    ]


def _report_saved(model: "Model", path: Path) -> None:
    for sentence in model.notes:
        note(_shown(sentence))
    click.echo(f"Saved {_shown(path)}: {model.header.description}.")
    if calibration := model.contents.calibration:
        rate = f" At most {100 * calibration.fpir:g}% of strangers should match."
        people = "1 person is" if len(model.subjects) == 1 else f"{len(model.subjects)} people are"
        click.echo(f"{people} enrolled.{rate if calibration.holds else ''}")


def _shown(name: object) -> str:
    """Escape what would break a line or steer a terminal."""
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else repr(c)[1:-1] for c in str(name)
    )


def _report(errors: Sequence[object], answered: int) -> None:
    if errors:
        heading = f"{len(errors)} of {len(errors) + answered} probes could not be used:"
        raise InputError("\n  ".join([heading, *map(_shown, errors)]))
