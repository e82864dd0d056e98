"""Adding people to a watchlist, and removing them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from crossres.errors import ConfigError, suggest
from crossres.faces.faces import Faces
from crossres.faces.names import note, tidy
from crossres.faces.survey import Progress, quietly
from crossres.numerics.pixels import Rows
from crossres.recognition.builder import Builder, Tools
from crossres.recognition.calibration.strangers import most_strangers
from crossres.watchlist.contents import VERSION, Contents
from crossres.watchlist.from_faces import (
    calibrator_of,
    failure_notes,
    made_again,
    signed_again,
    with_templates,
)
from crossres.watchlist.labels import Judge
from crossres.watchlist.load import read_model
from crossres.watchlist.model import Model
from crossres.watchlist.portraits import roll_of
from crossres.watchlist.roll import Roll
from crossres.watchlist.sources import Source, newcomers, read_gallery, read_strangers
from crossres.watchlist.store import Overtaken, claim_model


def enrol(
    model: Model | str | Path,
    source: Any = None,
    *,
    name: str | None = None,
    remove: str | Iterable[str] = (),
    strangers: Source | None = None,
    layout: str | None = None,
    encoding: str | None = None,
    trust_labels: bool = False,
    allow_programs: bool = False,
    progress: Progress = quietly,
) -> Model:
    """Return a model with some people removed, and then the faces of `source` added.

    Only the new faces are enrolled. A method that has learned from the gallery is fitted again
    instead, so that nothing of a removed person stays in it.

    Parameters
    ----------
    model
        A model, which stays as it is; or a file, which is changed in place. If something else
        changes the file meanwhile, both changes are kept.
    source
        Any source that `fit_gallery` takes, or one picture: a file, an array or a Pillow image.
        Pictures of someone who is enrolled join their others.
    name
        Whom one picture, or a folder of pictures, shows. By default, the name of its file.
    remove
        The subjects to remove.
    strangers
        The faces of other people, in place of any that the thresholds rest on now.
    layout
        How a folder names its files.
    encoding
        That of a manifest, if it is in doubt.
    trust_labels
        As in `fit_gallery`.
    allow_programs
        As in `load`.
    """
    gone = {tidy(subject) for subject in ([remove] if isinstance(remove, str) else remove)}
    if name is not None and source is None:
        raise ConfigError("a name goes with a picture of that person; give the picture too")
    reading = {key: value for key, value in (("layout", layout), ("encoding", encoding)) if value}
    change = _Change(source, name, gone, strangers, reading, trust_labels)
    if isinstance(model, Model):
        return change.made_to(model, progress)
    while True:
        loaded = read_model(Path(model), allow_programs, (), progress, searched=False)
        claim_model(Path(model))
        changed = change.made_to(loaded, progress)
        try:
            changed.save(model)
        except Overtaken:
            continue
        return attrs.evolve(changed, notes=(*loaded.notes[:1], *changed.notes))


@attrs.frozen
class _Change:
    """The arguments of `enrol`."""

    source: Any
    name: str | None
    gone: set[str]
    strangers: Source | None
    reading: dict[str, str]
    trust_labels: bool

    def made_to(self, model: Model, progress: Progress) -> Model:
        if self.source is None and not self.gone and self.strangers is None:
            # All that is left to do is to store what loading has brought up to date.
            if not model.notes and model.contents.version == VERSION:
                raise ConfigError("give faces to add, or a subject to remove")
            return attrs.evolve(model, notes=())
        self._check(model)
        header, judge = model.header, Judge.of(model.recognizer)
        with Tools.opened(progress, fits=header.learned_from_gallery) as tools:
            roll = model.contents.roll.without(self.gone)
            if header.learned_from_gallery and roll.cards:
                roll = signed_again(model, roll, tools)
            faces, new, notes = self._newcomers(model, roll, judge, tools)
            if not (roll.named or new.named):
                raise ConfigError("that would leave nobody; delete the model instead")
            others = None
            if self.strangers is not None:
                fpir, keys = model.calibration.fpir, self._keys(model)
                others = read_strangers(self.strangers, keys, fpir, header.seed, tools)
            if header.learned_from_gallery:
                notes.append("The method learns from the gallery, so it was fitted again.")
                changed = made_again(model, roll.plus(new), tools, others)
            else:
                changed = _extended(model, roll, new, faces, others, tools)
        return attrs.evolve(changed, notes=(*notes, *changed.notes))

    def _check(self, model: Model) -> None:
        contents = model.contents
        _ = model.calibration
        for subject in sorted(self.gone.difference(contents.roll.named)):
            hint = suggest(subject, contents.roll.named[:1000])
            raise ConfigError(f"{subject!r} is not enrolled. {hint}"[:300])
        if self.source is None and len(self.gone) == len(contents.roll.named):
            raise ConfigError("that would leave nobody; delete the model instead")
        if contents.header.learned_from_gallery and not contents.roll.has_pictures:
            why = (
                "was saved in format 1" if model.header.first_format else "has learned its gallery"
            )
            raise ConfigError(
                f"this model {why}, and does not hold the pictures to fit it again from. Run fit "
                "on the whole gallery"
            )
        model.require_current()

    def _keys(self, model: Model) -> dict[str, Any]:
        """Return the keys of ``[data]`` with which faces are found as the model's own were."""
        if (high := model.header.high)[0] != high[1]:
            raise ConfigError(
                f"this model's gallery pictures have the shape {high}; files need a square size"
            )
        keys = {"align": bool(model.aligner), "frame": model.header.frame}
        return keys | ({"aligner": model.aligner} if model.aligner else {})

    def _newcomers(
        self, model: Model, roll: Roll, judge: Judge, tools: Tools
    ) -> tuple[Faces | None, Roll, list[str]]:
        """Return the faces that are not on a roll yet, their signed cards, and notes on them."""
        if self.source is None:
            return None, Roll(), []
        listed = newcomers(self.source, self.name, self._keys(model) | self.reading)
        faces = attrs.evolve(read_gallery(listed, tools), channels=model.header.channels)
        new, poor = roll_of(faces, model.header)
        pictures, enrolled = new.pictures, set(roll.named)
        kept = {card[:3] for card in roll.cards if card.picture in pictures}
        known = np.array([card[:3] in kept for card in new.cards])
        wanted = ~known & ((faces.roles != "train") | model.header.learned_from_gallery)
        notes = [*faces.notes, *poor, *note("Enrolled already", faces.names[known].tolist())]
        if not wanted.any():
            return None, Roll(), notes
        faces = attrs.evolve(faces.take(np.flatnonzero(wanted)), notes=())
        new = attrs.evolve(new, cards=[new.cards[row] for row in np.flatnonzero(wanted).tolist()])
        new = new.with_signatures(judge.signatures(faces))
        if not self.trust_labels:
            judge.question(roll, new, faces)
        again = [subject for subject in new.named if subject in enrolled]
        return (
            faces,
            new,
            [*notes, *note("Added pictures to people who were enrolled already", again)],
        )


def _extended(
    model: Model, roll: Roll, new: Roll, faces: Faces | None, others: Faces | None, tools: Tools
) -> Model:
    """Return a model with what is left of its roll and some new cards. Nobody is enrolled again."""
    header, old, judge = model.header, model.calibration, Judge.of(model.recognizer)
    builder = None
    if faces is not None:
        builder = Builder(header, model.aligner, faces, tools, model.contents.states)
        ((_, enrolment),) = builder.run("Enrolling", model.recognizer, [builder.whole])
        new = with_templates(new, enrolment)
    whole = roll.plus(new)
    others, notes = judge.strangers_among(others, whole)

    calibrator = calibrator_of(model, whole, tools.progress)
    strangers = model.contents.strangers
    if calibrator.shipped and others is not None:
        calibration = calibrator.refined(whole.gallery(), others)
    elif calibrator.shipped:
        calibration = calibrator.shipped.with_margins_of(old)
    else:
        doubles = {subject for pair in judge.doubles(whole, new) for subject in pair}
        calibrator = attrs.evolve(calibrator, doubles=doubles)
        numbers = _numbers(model.subjects, whole.named, set(roll.named) - doubles)
        strangers = strangers.renumbered(numbers, others=others is None)
        if others is not None:
            strangers = strangers.plus(calibrator.outsiders(others))
        if builder:  # New people also serve as strangers to the others, until there are enough.
            room = max(0, most_strangers(old.fpir) - strangers.insiders)
            strangers = strangers.plus(calibrator.insiders(builder, room, roll.named))
        calibration = calibrator.measure(whole.gallery(), strangers)
    contents = Contents(header, model.contents.states, whole, calibration, strangers)
    notes += [*failure_notes(new, whole), *calibration.warnings]
    return attrs.evolve(model, contents=contents, notes=tuple(notes))


def _numbers(before: Sequence[str], after: Sequence[str], kept: set[str]) -> Rows:
    """Return the new number of each person, or -1 for those who are not `kept`."""
    numbers = {subject: number for number, subject in enumerate(after) if subject in kept}
    return np.array([numbers.get(subject, -1) for subject in before], np.int64)
