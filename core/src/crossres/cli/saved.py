"""``crossres fit``, ``enrol``, ``synthesize`` and ``identify``."""

import csv
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from crossres.cli.settings import Settings, parse_settings
from crossres.cli.terminal import note, progress_display
from crossres.errors import InputError

if TYPE_CHECKING:
    from crossres.saved.identifying import Sighting
    from crossres.saved.model import Model

ModelPath: TypeAlias = Annotated[Path, typer.Argument(help="A file that `crossres fit` wrote.")]
Probes: TypeAlias = Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")]
Layout: TypeAlias = Annotated[str | None, typer.Option(help="How the folder names its files.")]
AllowPrograms: TypeAlias = Annotated[
    bool, typer.Option("--allow-programs", help="Let the model run the program that it names.")
]

_COLUMNS = ("probe", "decision", "subject", "score", "face", "x", "y", "width", "height")
_ON_A_PAGE = 5


def fit(
    gallery: Annotated[
        str,
        typer.Argument(
            help="A folder of Name.jpg files or of people's folders, a manifest, a .mat or 'orl'."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model file to write, such as model.npz.")],
    method: Annotated[
        str | None, typer.Option(help="A synthesizer or projector; by default, our best.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="The side of the probes; by default, any.")
    ] = None,
    strangers: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="Other people's faces, which a small gallery needs."),
    ] = None,
    fpir: Annotated[float, typer.Option(help="The share of strangers that may match.")] = 0.01,
    matcher: Annotated[str | None, typer.Option(help="The face engine; sface by default.")] = None,
    only_synthesize: Annotated[
        bool,
        typer.Option(
            "--only-synthesize", help="Make a model that needs no matcher, and identifies nobody."
        ),
    ] = False,
    no_align: Annotated[
        bool, typer.Option("--no-align", help="The pictures are crops already.")
    ] = False,
    layout: Layout = None,
    aligner: Annotated[
        str | None, typer.Option(help="What finds the faces; yunet by default.")
    ] = None,
    settings: Settings = None,
    matcher_set: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A parameter of the matcher.")
    ] = None,
    degrade: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="What probes suffer: blur, noise, jpeg, jitter or camera."
        ),
    ] = None,
    high_size: Annotated[int | None, typer.Option(help="The side of the gallery's crops.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes every random choice.")] = 0,
) -> None:
    """Enrol a gallery, fit a method to it and save the model."""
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
            progress=progress,
        )
    _save(model, out)


def enrol(
    model: ModelPath,
    source: Annotated[str | None, typer.Argument(help="The faces to add, as for fit.")] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="SUBJECT", help="A person to remove. May be repeated."),
    ] = None,
    layout: Layout = None,
    allow_programs: AllowPrograms = False,
) -> None:
    """Add people to a model, or remove them. The file is changed in place."""
    from crossres.saved import enrolling
    from crossres.saved.archive import claim_model
    from crossres.saved.loading import load

    loaded = load(model, allow_programs=allow_programs)
    claim_model(model)
    with progress_display() as (progress, _):
        changed = enrolling.enrol(
            loaded, source, remove=remove or (), layout=layout, progress=progress
        )
    _save(changed, model.resolve() if model.is_symlink() else model)


def synthesize(
    model: ModelPath,
    probes: Probes,
    out: Annotated[Path, typer.Option(help="The folder for the synthesized faces.")],
    allow_programs: AllowPrograms = False,
) -> None:
    """Guess a large face for each probe. A guess is never evidence."""
    from crossres.saved.loading import load
    from crossres.saved.synthesizing import synthesize_files

    errors: list[InputError] = []
    written = synthesize_files(load(model, allow_programs=allow_programs), probes, out, errors)
    for probe, face in written:
        typer.echo(f"{_shown(probe)} -> {_shown(face)}")
    note("A synthesized face is a guess, never evidence.")
    _report(errors, len(written))


def identify(
    model: ModelPath,
    probes: Probes,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="List the K closest people for each face."),
    ] = None,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Each folder's pictures are the frames of one face.")
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a page with each probe beside its candidates."),
    ] = None,
    allow_programs: AllowPrograms = False,
) -> None:
    """Search for every face in some pictures. A match is a lead to check, never proof."""
    from crossres.saved.identifying import identify_files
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
    errors: list[InputError] = []
    kept, answered, reasons = [], set(), dict[str, None]()
    for found in identify_files(
        loaded, probes, errors, top=top or _ON_A_PAGE, tracks=tracks, pictures=bool(html)
    ):
        if as_csv:
            writer.writerows(_rows(found, ranked=bool(top)))
        else:
            typer.echo("\n".join(_lines(found, ranked=bool(top))))
        kept += [found] if html else []
        answered.add(found.probe)
        reasons[found.reason] = None
    for reason in filter(None, reasons if as_csv else ()):
        note(f"Undecided where {reason}.")
    if top and not as_csv:
        note("A candidate is a lead, not an identification.")
    if html:
        write_page(html, loaded, kept, errors)
        note(f"Wrote {_shown(html)}")
    _report(errors, len(answered))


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
    typer.echo(f"Saved {_shown(path)}: {model.description}.")
    if calibration := model.header.calibration:
        rate = (
            f" At most {100 * calibration.fpir:g}% of strangers should match." * calibration.holds
        )
        typer.echo(f"{len(model.subjects)} people are enrolled.{rate}")


def _shown(name: object) -> str:
    """Escape what would break a line or steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))


def _report(errors: list[InputError], answered: int) -> None:
    if errors:
        heading = f"{len(errors)} of {len(errors) + answered} probes could not be used:"
        raise InputError("\n  ".join([heading, *map(_shown, errors)]))
