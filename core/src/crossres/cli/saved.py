"""``crossres fit``, ``enrol``, ``synthesize`` and ``identify``."""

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
    from crossres.saved.identifying import Sighting
    from crossres.saved.model import Model

_COLUMNS = ("probe", "decision", "subject", "score", "face", "x", "y", "width", "height")
_ON_A_PAGE = 5


@click.command()
@click.argument("gallery")
@click.option("--out", type=PATH, required=True, help="The model file to write, such as model.npz.")
@click.option("--method", help="A synthesizer or projector; by default, our best.")
@click.option("--size", type=int, help="The side of the probes; by default, any.")
@click.option(
    "--strangers", metavar="SOURCE", help="Other people's faces, which a small gallery needs."
)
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
    from crossres.data.spec import DataSpec
    from crossres.degradation import Degradation
    from crossres.methods.structure import structure
    from crossres.saved.archive import claim_model
    from crossres.saved.fitting import DEFAULT_MATCHER, default_method, fit_gallery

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
    _save(model, out)


@click.command()
@options.model
@click.argument("source", required=False)
@click.option(
    "--remove", multiple=True, metavar="SUBJECT", help="A person to remove. May be repeated."
)
@options.layout
@options.encoding
@options.trust_labels
@options.allow_programs
def enrol(
    model: Path, source: str | None, remove: Sequence[str], allow_programs: bool, **reading: Any
) -> None:
    """Add people to a model, or remove them. The file is changed in place.

    MODEL is a file that fit wrote. SOURCE holds the faces to add, in any form that fit takes.
    """
    from crossres.saved import enrolling
    from crossres.saved.archive import claim_model
    from crossres.saved.loading import load

    loaded = load(model, allow_programs=allow_programs)
    claim_model(model)
    with progress_display() as (progress, _):
        changed = enrolling.enrol(loaded, source, remove=remove, progress=progress, **reading)
    _save(changed, model.resolve() if model.is_symlink() else model)


@click.command()
@options.model
@options.probes
@options.out
@options.allow_programs
def synthesize(model: Path, probes: Sequence[Path], out: Path, allow_programs: bool) -> None:
    """Guess a large face for each probe. A guess is never evidence.

    MODEL is a file that fit wrote. PROBES are pictures, or folders of them.
    """
    from crossres.saved.loading import load
    from crossres.saved.synthesizing import synthesize_files

    errors: list[InputError] = []
    written = synthesize_files(load(model, allow_programs=allow_programs), probes, out, errors)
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
    from crossres.saved.identifying import Unanswered, identify_files
    from crossres.saved.loading import load

    if html:
        from crossres.saved.candidates import claim_page, write_page

        claim_page(html)
    loaded = load(model, allow_programs=allow_programs)
    for warning in loaded.calibration.warnings:
        note(warning)
    if as_csv and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if as_csv:
        writer.writerow([*_COLUMNS, *(["rank", "candidate"] if top else [])])
    unanswered = Unanswered()
    kept, answered, reasons = [], set(), dict[str, None]()
    for found in identify_files(
        loaded, probes, unanswered, top=top or _ON_A_PAGE, tracks=tracks, pictures=bool(html)
    ):
        if as_csv:
            writer.writerows(_rows(found, ranked=bool(top)))
        else:
            click.echo("\n".join(_lines(found, ranked=bool(top))))
        kept += [found] if html else []
        answered.add(found.probe)
        reasons[found.reason] = None
    for path in unanswered.empty:
        click.echo(f"{_shown(path)}: no faces", err=as_csv)
    for reason in filter(None, reasons if as_csv else ()):
        note(f"Undecided where {reason}.")
    if top and not as_csv:
        note("A candidate is a lead, not an identification.")
    if html and unanswered.errors and not kept:
        note(f"No face was searched for, so {_shown(html)} was not written.")
    elif html:
        write_page(html, loaded, kept, unanswered)
        note(f"Wrote {_shown(html)}")
    _report(unanswered.errors, len(answered) + len(unanswered.empty))


def _rows(found: "Sighting", *, ranked: bool) -> list[list[object]]:
    """Only a face's first row can be a match. Each row's score is that of its candidate."""
    from crossres.storage.text import spreadsheet_text

    def text(value: object) -> str:
        return spreadsheet_text(_shown(value or ""))

    place = [found.face, *(found.box or [None] * 4)]
    first = [text(found.probe), found.decision, text(found.subject), found.score, *place]
    if not ranked:
        return [first]
    later = "undecided" if found.decision == "undecided" else "no-match"
    rows = [
        [
            *(first if rank == 1 else [first[0], later, "", candidate.score, *place]),
            rank,
            text(candidate.subject),
        ]
        for rank, candidate in enumerate(found.candidates, 1)
    ]
    return rows or [[*first, None, None]]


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


def _save(model: "Model", path: Path) -> None:
    model.save(path)
    for sentence in model.notes:
        note(sentence)
    click.echo(f"Saved {_shown(path)}: {model.description}.")
    if calibration := model.header.calibration:
        rate = (
            f" At most {100 * calibration.fpir:g}% of strangers should match." * calibration.holds
        )
        click.echo(f"{len(model.subjects)} people are enrolled.{rate}")


def _shown(name: object) -> str:
    """Escape what would break a line or steer a terminal."""
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else repr(c)[1:-1] for c in str(name)
    )


def _report(errors: list[InputError], answered: int) -> None:
    if errors:
        heading = f"{len(errors)} of {len(errors) + answered} probes could not be used:"
        raise InputError("\n  ".join([heading, *map(_shown, errors)]))
