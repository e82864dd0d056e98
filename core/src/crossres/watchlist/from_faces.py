"""Making a whole model from faces: for the first time, or again from the pictures that it keeps."""

import attrs

from crossres.faces.faces import Faces
from crossres.faces.survey import Progress
from crossres.methods.resolve import resolve
from crossres.recognition.assembly import assemble
from crossres.recognition.builder import Builder, Enrolment, Tools
from crossres.recognition.calibration.calibrator import Calibrator
from crossres.recognition.calibration.thresholds import SAMPLE
from crossres.recognition.recognizer import Recognizer
from crossres.watchlist.contents import Contents
from crossres.watchlist.header import Header, refuse_programs
from crossres.watchlist.labels import Judge
from crossres.watchlist.model import Model
from crossres.watchlist.portraits import faces_of
from crossres.watchlist.roll import PORTRAIT, Card, Roll


def synthesizing_model(builder: Builder, recognizer: Recognizer) -> Model:
    """Return a model that has no gallery, and so keeps no picture."""
    ((fitted, _),) = builder.run("Fitting", recognizer, [builder.whole])
    header = Header.of(builder, recognizer)
    return Model(Contents(header, fitted.states), recognizer, builder.aligner)


def new_model(
    builder: Builder, recognizer: Recognizer, roll: Roll, fpir: float, others: Faces | None
) -> Model:
    """Return the model of a builder's faces.

    The roll has a signed card for each of them in order, and may have portraits besides. `others`
    are the faces of strangers.
    """
    judge = Judge.of(recognizer)
    doubles = {name for pair in judge.doubles(roll, roll) for name in pair}
    others, notes = judge.strangers_among(others, roll)
    searcher, enrolment, strangers = assemble(builder, recognizer, fpir, others, doubles)
    roll = with_templates(roll, enrolment)
    if builder.pairs:  # Nobody could make the user's small pictures again from the large ones.
        portraits = [Card(card.subject, PORTRAIT, card.picture) for card in roll.cards]
        bare = [card._replace(picture="") for card in roll.cards]
        roll = attrs.evolve(roll, cards=[card.sealed() for card in [*bare, *portraits]])
    if not any(method.learns for method in recognizer.methods):
        roll = attrs.evolve(roll, cards=[card for card in roll.cards if card.role != "train"])
    header = Header.of(builder, recognizer)
    contents = Contents(header, searcher.fitted.states, roll, searcher.calibration, strangers)
    notes += [*failure_notes(roll, roll), *searcher.calibration.warnings]
    return Model(contents, recognizer, builder.aligner, tuple(notes))


def signed_again(model: Model, roll: Roll, tools: Tools) -> Roll:
    """Return a roll without templates, whose signatures are made anew from its pictures."""
    rows, faces = roll.face_rows, faces_of(roll, model.header, tools)
    signatures = Judge.of(model.recognizer).signatures(faces)
    signed = roll.with_signatures({rows[row]: value for row, value in signatures.items()})
    return signed.with_templates({})


def made_again(model: Model, roll: Roll, tools: Tools, others: Faces | None = None) -> Model:
    """Return a model like another, fitted to the kept pictures of a signed roll."""
    header, old, recognizer = model.header, model.calibration, model.recognizer
    notes = []
    if header.successor:
        recognizer = Recognizer.of(successor := resolve(header.successor, "projector"))
        refuse_programs(successor)
        notes.append(
            f"The model now uses {recognizer.comparer.name}, which has replaced "
            f"{model.recognizer.comparer.name} as the default, and takes changes at once."
        )
    builder = Builder(header, model.aligner, faces_of(roll, header, tools), tools)
    made = new_model(builder, recognizer, roll, old.fpir, others)
    contents = made.contents
    if others is None and made.calibration.shipped:
        contents = attrs.evolve(contents, calibration=made.calibration.with_margins_of(old))
    elif others is None and old.strangers > len(model.subjects):
        notes.append("A model keeps no picture of a stranger, so give --strangers to enrol again.")
    return attrs.evolve(
        made, contents=contents, notes=(*notes, *made.notes), revisions=model.revisions
    )


def calibrator_of(model: Model, roll: Roll, progress: Progress) -> Calibrator:
    """Return what finds a model's thresholds for the people of a roll."""
    sample, fpir = roll.first_templates(SAMPLE), model.calibration.fpir
    return Calibrator(model.fitted, model.reader, roll.named, sample, (), fpir, progress)


def with_templates(roll: Roll, enrolment: Enrolment) -> Roll:
    """Put the templates of a builder's faces on their cards."""
    rows, (values, ok) = roll.face_rows, enrolment.templates
    found = zip(enrolment.rows[ok].tolist(), values[ok], strict=True)
    return roll.with_templates({rows[row]: template for row, template in found})


def failure_notes(new: Roll, whole: Roll) -> list[str]:
    """Say how many of some new pictures could not be enrolled, and who has no other."""
    failed = [c for c in new.cards if c.role in ("gallery", "distractor") and not c.template]
    if not failed:
        return []
    found = {card.subject for card in whole.cards if card.template}
    lost = ", ".join(
        dict.fromkeys(c.subject for c in failed if c.subject and c.subject not in found)
    )
    return [
        f"The matcher failed to enrol {len(failed)} pictures."
        + (f" These people cannot be found: {lost}." if lost else "")
    ]
