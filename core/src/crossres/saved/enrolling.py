"""Adding people to a model's gallery, and removing them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from crossres.data.catalogue import catalogue_of
from crossres.data.faces import Faces
from crossres.data.names import tidy
from crossres.data.survey import Progress, quietly
from crossres.errors import ConfigError, InputError, suggest
from crossres.experiment.schema import Listed
from crossres.harness.pictures import Pictures
from crossres.harness.pipeline import Situation
from crossres.harness.tasks import Contender
from crossres.protocols.population import populate
from crossres.protocols.spec import ProtocolSpec
from crossres.protocols.splits import Split, joined
from crossres.recognition.gallery import Gallery
from crossres.saved.building import (
    NOMINAL_SIZE,
    Plan,
    build,
    failure_notes,
    names_of,
    number_people,
)
from crossres.saved.fitting import Source, checked, read_faces
from crossres.saved.format_1 import Format1Model
from crossres.saved.imitation import Imitation, imitations
from crossres.saved.labels import question_labels
from crossres.saved.model import Model
from crossres.saved.portraits import draw_portraits, packed, portrait_of
from crossres.saved.strangers import Strangers, calibrated, most_strangers
from crossres.saved.workshop import FittedPipeline, Tools, Workshop, block_size


def enrol(
    model: Model,
    source: Source | None = None,
    *,
    remove: str | Iterable[str] = (),
    layout: str | None = None,
    encoding: str | None = None,
    trust_labels: bool = False,
    progress: Progress = quietly,
) -> Model:
    """Return a model with some people removed, and then the faces of `source` added.

    Only the new faces are enrolled, and the thresholds are measured again. A method that has
    learned from the gallery is fitted again instead, so that nothing of a removed person stays in
    it.

    Parameters
    ----------
    source
        Any source that `fit_gallery` takes. Pictures of someone who is enrolled join their others.
    remove
        The subjects to remove.
    layout, encoding
        How a folder names its files, and the encoding of a manifest if that is in doubt.
    trust_labels
        As in `fit_gallery`.
    """
    header = model.header
    gone = {tidy(name) for name in ([remove] if isinstance(remove, str) else remove)}
    _ = model.calibration
    for name in sorted(gone - set(model.subjects)):
        raise ConfigError(f"{name!r} is not enrolled. {suggest(name, model.subjects[:1000])}"[:300])
    if source is None and not gone:
        raise ConfigError("give faces to add, or a subject to remove")
    if source is None and gone >= set(model.subjects):
        raise ConfigError("that would leave nobody; delete the model instead")
    if header.learned_from_gallery and "faces/crops" not in model.extras:
        why = (
            "is in format 1" if isinstance(model, Format1Model) else "has learned from its gallery"
        )
        raise ConfigError(
            f"this model {why}, and does not hold the pictures to fit it again from. Run fit on "
            "the whole gallery"
        )
    with Tools.opened(progress) as tools:
        reading = {"layout": layout, "encoding": encoding}
        new, notes = (None, []) if source is None else _read(model, source, reading, tools)
        if new is not None and not trust_labels:
            staying = [name for name in model.subjects if name not in gone]
            question_labels(new, model.fitted.recognizer, staying)
        change = _fitted_again if header.learned_from_gallery else _changed
        changed = change(model, new, gone, tools)
    return attrs.evolve(changed, notes=(*notes, *changed.notes))


def _read(
    model: Model, source: Source, reading: Mapping[str, str | None], tools: Tools
) -> tuple[Faces, list[str]]:
    """Return new faces, found and cut as the model's own were, and notes on them."""
    header = model.header
    size = min(header.high) if header.high_is_set else None
    keys: dict[str, Any] = {"size": size, "align": bool(header.aligner), "frame": header.frame}
    keys |= {"aligner": model.reader.aligner} if model.reader.aligner else {}
    keys |= {key: value for key, value in reading.items() if value}
    new, notes = read_faces(checked(source, keys), tools)
    if not (new.usable & (new.roles != "train")).any():
        raise InputError(" ".join([f"{Path(new.spec.source)} has no face to enrol.", *new.notes]))
    spec = attrs.evolve(new.spec, size=size)
    return attrs.evolve(new, channels=header.channels, spec=spec), notes


def _fitted_again(model: Model, new: Faces | None, gone: set[str], tools: Tools) -> Model:
    header, crops = model.header, model.extras["faces/crops"]
    subjects, roles = model.extras["faces/subjects"], model.extras["faces/roles"]
    kept = ~np.isin(subjects, list(gone))
    faces = new
    if kept.any():
        old = tools.read(catalogue_of(crops[kept], subjects[kept], roles[kept], {}, {}))
        faces = old if new is None else attrs.evolve(old.plus(new), notes=new.notes)
    assert faces is not None
    spec = attrs.evolve(
        faces.spec, size=min(header.high) if header.high_is_set else None, frame=header.frame
    )
    spec = attrs.evolve(spec, aligner=model.reader.aligner or spec.aligner)
    plan = Plan(
        contender=Contender.alone(Listed("", {}, (model.fitted.recognizer,))),
        size=min(header.low) if header.low else None,
        degradation=header.degradation,
        aligner=model.reader.aligner,
        fpir=model.calibration.fpir,
        seed=header.seed,
    )
    fitted = build(plan, attrs.evolve(faces, spec=spec, channels=header.channels), tools)
    return attrs.evolve(
        fitted, notes=("The method learns from the gallery, so it was fitted again.", *fitted.notes)
    )


class _Roll(NamedTuple):
    """All that a model holds of each person, by their numbers. A distractor's name is empty."""

    names: list[str]
    portraits: list[bytes]
    gallery: Gallery
    strangers: Strangers

    def only(self, kept: Sequence[int]) -> "_Roll":
        """Return some people, who are numbered anew in the order given."""
        numbers = np.full(len(self.names), -1)
        numbers[list(kept)] = np.arange(len(kept))
        return _Roll(
            [self.names[number] for number in kept],
            [self.portraits[number] for number in kept],
            self.gallery.only(np.array(kept, np.int64)),
            self.strangers.renumbered(numbers),
        )


def _changed(model: Model, new: Faces | None, gone: set[str], tools: Tools) -> Model:
    header, calibration = model.header, model.calibration
    kinds = imitations(header.low, header.high, aligned=bool(header.aligner))
    portraits = [portrait_of(model.extras, number) for number in range(len(header.subjects))]
    strangers = Strangers.from_arrays(model.extras, kinds)
    roll, notes = _Roll(list(header.subjects), portraits, model.gallery, strangers), list[str]()
    roll = roll.only([number for number, name in enumerate(roll.names) if name not in gone])
    if new is not None:
        roll, notes = _added(roll, _workshop(model, new, tools), kinds, calibration.fpir)
    # The distractors come last.
    roll = roll.only(sorted(range(len(roll.names)), key=lambda number: not roll.names[number]))
    people, distractors = sum(map(bool, roll.names)), roll.names.count("")
    samples = roll.strangers.samples(model.fitted.scorer, roll.gallery.only(np.arange(people)))
    calibration, thresholds = calibrated(
        samples, calibration.bands, people, distractors, calibration.fpir
    )
    header = attrs.evolve(header, subjects=tuple(roll.names), calibration=calibration)
    extras = packed(roll.portraits) | roll.strangers.arrays()
    reader, notes = attrs.evolve(model.reader, header=header), [*notes, *calibration.warnings]
    return Model(header, model.fitted, reader, roll.gallery, thresholds, extras, tuple(notes))


def _added(
    roll: _Roll, shop: Workshop, kinds: Sequence[Imitation], fpir: float
) -> tuple[_Roll, list[str]]:
    """Return the roll with a workshop's faces enrolled, and notes on them."""
    population, (owners, firsts) = shop.pictures.population, number_people(shop)
    shop.tools.scheduler.run("Enrolling", [shop.enrolment()[1]])
    gallery, names = shop.gallery(owners, len(firsts)), names_of(shop, firsts)
    notes = [*population.notes, *failure_notes(shop, gallery, names)]
    known = {name: number for number, name in enumerate(roll.names) if name}
    if again := [name for name in names if name in known][:20]:
        notes.append(f"Added further pictures of people who were enrolled: {', '.join(again)}.")
    numbers = np.array([known.get(name, -1) for name in names])
    fresh = numbers < 0
    numbers[fresh] = len(roll.names) + np.arange(fresh.sum())
    # New people also serve as strangers to the others, until there are enough of those.
    room = most_strangers(fpir) - np.count_nonzero(roll.strangers.probes[kinds[0]][1] >= 0)
    rows = np.sort(population.named(firsts[fresh]))[: max(0, room)]
    of_faces = [kind for kind in kinds if kind.state != "wall"]
    return _Roll(
        [*roll.names, *(name for name in names if name not in known)],
        [*roll.portraits, *draw_portraits(population.faces, firsts[fresh])],
        roll.gallery.plus(gallery, numbers),
        roll.strangers.plus(Strangers.made(shop, of_faces, rows, numbers[owners[rows]])),
    ), notes


def _workshop(model: Model, faces: Faces, tools: Tools) -> Workshop:
    header = model.header
    if header.high[0] != header.high[1]:
        raise ConfigError(
            f"this model's gallery pictures have the shape {header.high}; files need a square size"
        )
    population = populate(faces, None, ProtocolSpec(), tools.cache, tools.prints.core())
    rows = population.usable(population.with_role("", "gallery", "distractor"))
    split = Split("1", rows, joined([]), joined([]))
    pictures = Pictures(population, tools.units(), header.seed, block_size(len(rows)))
    pipeline = FittedPipeline(pictures, [split], ProtocolSpec(), states=model.fitted.states)
    sizes = () if header.low else tuple(band.size for band in model.calibration.bands)
    at = Situation(
        split, min(header.low or (NOMINAL_SIZE, *header.high)), header.degradation, sizes=sizes
    )
    return Workshop(model.fitted.recognizer, pipeline, at, model.reader.aligner, tools)
