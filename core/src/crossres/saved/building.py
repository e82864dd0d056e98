"""Building a model from faces: search the grid, fit, enrol and calibrate, as a benchmark would."""

from collections.abc import Callable

import attrs
import numpy as np

from crossres.data.faces import Faces
from crossres.degradation import Degradation
from crossres.errors import CrossresError, InputError, Unsupported
from crossres.harness.pictures import Pictures
from crossres.harness.pipeline import Pipeline, Situation
from crossres.harness.tasks import Contender, Task
from crossres.harness.tuning import tune
from crossres.harness.units import Failure, Unit
from crossres.methods.aligner import CheckedAligner
from crossres.numerics.pixels import Array, Rows
from crossres.protocols.population import populate
from crossres.protocols.spec import ProtocolSpec
from crossres.protocols.splits import Split, joined, separate
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Fitted, View
from crossres.saved.calibration import Calibration, Sample
from crossres.saved.header import Header, SavedMethod
from crossres.saved.imitation import Imitation, imitations
from crossres.saved.model import Model
from crossres.saved.portraits import draw_portraits, packed
from crossres.saved.reading import Reader
from crossres.saved.strangers import Strangers, calibrated, held_out, measure_band, most_strangers
from crossres.saved.workshop import Tools, Workshop, block_size
from crossres.storage.digest import seeded

NOMINAL_SIZE = 16
"""The size of the training pairs, and of a grid's search, in a model for probes of any size."""

_MOST_KEPT_BYTES = 2**29


@attrs.frozen(kw_only=True)
class Plan:
    """What to build. `size` is None for probes of any size."""

    contender: Contender
    size: int | None
    degradation: Degradation
    aligner: CheckedAligner | None
    fpir: float
    seed: int
    make_pictures: Callable[..., Pictures] = Pictures


def build(plan: Plan, faces: Faces, tools: Tools) -> Model:
    """Return the model for some faces. Those with the role ``probe`` serve as strangers."""
    population = populate(faces, None, ProtocolSpec(), tools.cache, tools.prints.core())
    enrolled = population.usable(population.with_role("", "gallery", "distractor"))
    if not len(population.named(enrolled)):
        raise InputError(
            " ".join([f"{faces.spec.source} has no face to enrol.", *population.notes])
        )
    # The name is that of a benchmark's first split, which gives every fit the same seed as there.
    split = separate(population, Split("1", enrolled, joined([]), population.with_role("train")))
    pictures = plan.make_pictures(population, tools.units(), plan.seed, block_size(len(enrolled)))
    low = pictures.small_shape(plan.size) if plan.size else None
    kinds = imitations(low, pictures.large, aligned=bool(plan.aligner))
    sizes = () if low else tuple(dict.fromkeys(kind.size for kind in kinds))
    at = Situation(split, plan.size or min(NOMINAL_SIZE, faces.side), plan.degradation, sizes=sizes)
    pipeline = Pipeline(pictures, [split], ProtocolSpec(), real_probes=bool(plan.aligner))
    task = Task("recognition", plan.contender, [at])
    (choice,) = tune([task], pipeline, tools.scheduler)[0][task]
    if isinstance(choice, Failure):
        raise (Unsupported if choice.status == "unsupported" else CrossresError)(choice.reason)
    recognizer, notes = plan.contender.settings[choice], list(population.notes)
    if chosen := plan.contender.chosen(choice):
        notes.append(
            f"Chosen on validation pictures: {', '.join(f'{k} = {v}' for k, v in chosen.items())}."
        )

    shop = Workshop(recognizer, pipeline, at, plan.aligner, tools)
    tools.scheduler.run(
        "Fitting", [state for state in shop.states().values() if isinstance(state, Unit)]
    )
    fitted = shop.fitted()
    learned = any(
        pipeline.training_rows(m, at)[1] in ("gallery", "both") for m in recognizer.methods
    )
    parts = _Enrolled()
    if recognizer.compares:
        parts = _enrol(shop, fitted, kinds, plan.fpir, learned=learned)
        if learned and plan.make_pictures is Pictures:
            parts.extras.update(_kept_faces(shop))
    header = Header(
        methods=tuple(map(SavedMethod.of, recognizer.methods)),
        aligner=SavedMethod.of(plan.aligner) if plan.aligner else None,
        gallery="small" if recognizer.gallery.view is View.SMALL else "sharp",
        low=low,
        high=pictures.large,
        high_is_set=bool(faces.spec.size),
        channels=faces.channels,
        frame=faces.spec.frame,
        degradation=plan.degradation,
        seed=plan.seed,
        learned_from_gallery=learned,
        subjects=parts.subjects,
        calibration=parts.calibration,
    )
    reader = Reader(header, recognizer.frame, plan.aligner)
    return Model(
        header,
        fitted,
        reader,
        parts.gallery,
        parts.thresholds,
        parts.extras,
        (*notes, *parts.notes),
    )


def number_people(shop: Workshop) -> tuple[Rows, Rows]:
    """Return the owner of each row of the population, or -1, and the first row of each owner.

    The named people come first, and then the distractors.
    """
    population, rows = shop.pictures.population, shop.at.split.gallery
    keys = population.people[rows] + len(population) * (
        population.faces.roles[rows] == "distractor"
    )
    numbers = np.full(len(population), -1)
    _, firsts, numbers[rows] = np.unique(keys, return_index=True, return_inverse=True)
    return numbers, rows[firsts]


def names_of(shop: Workshop, firsts: Rows) -> list[str]:
    """Return the subject of each owner. A distractor has none."""
    faces = shop.pictures.population.faces
    return list(np.where(faces.roles[firsts] == "distractor", "", faces.subjects[firsts]))


def failure_notes(shop: Workshop, gallery: Gallery, names: list[str]) -> list[str]:
    """Say who could not be enrolled."""
    if not len(gallery.owners):
        raise InputError("the matcher could enrol none of the gallery's pictures")
    if not (failed := len(shop.at.split.gallery) - len(gallery.owners)):
        return []
    lost = ", ".join(
        name for name, has in zip(names, gallery.present, strict=True) if name and not has
    )
    return [
        f"The matcher failed to enrol {failed} pictures."
        + f" These people cannot be found: {lost}." * bool(lost)
    ]


@attrs.frozen
class _Enrolled:
    """What enrolling gives a model. The defaults are those of one that only synthesizes."""

    gallery: Gallery = attrs.Factory(lambda: Gallery(np.empty(0), joined([]), 0))
    subjects: tuple[str, ...] = ()
    calibration: Calibration | None = None
    thresholds: Array = attrs.Factory(lambda: np.empty((0, 0)))
    extras: dict[str, Array] = attrs.Factory(dict)
    notes: tuple[str, ...] = ()


def _enrol(
    shop: Workshop, fitted: Fitted, kinds: list[Imitation], fpir: float, *, learned: bool
) -> _Enrolled:
    population, (numbers, firsts) = shop.pictures.population, number_people(shop)
    rows, unit = shop.enrolment()
    shop.tools.scheduler.run("Enrolling", [unit])
    gallery, names = shop.gallery(numbers, len(firsts)), names_of(shop, firsts)
    notes, people = failure_notes(shop, gallery, names), len(population.named(firsts))
    named, rng = gallery.only(np.arange(people)), seeded(shop.pictures.seed, "strangers")
    outside = population.usable(population.with_role("probe"))
    inside, outside = (
        np.sort(rng.permutation(group)[: most_strangers(fpir)])
        for group in (firsts[:people], outside)
    )
    # A method that learned from someone is fitted again without them before it meets them.
    mated = [kind for kind in kinds if kind.state == ("camera" if shop.aligner else "told")]
    tried = mated if learned else [kind for kind in kinds if kind.state != "wall"]
    strangers = Strangers.made(shop, kinds, outside, numbers[outside])
    strangers = strangers.plus(Strangers.made(shop, tried, inside, numbers[inside]))
    samples = strangers.samples(fitted.scorer, named)
    # Where each person's first picture is among the templates, which are sorted by person.
    sources = np.searchsorted(gallery.owners, np.arange(people))
    removable, bands = not learned and len(rows) == len(gallery.owners), []
    for kind in mated:
        searches = samples[kind].insiders[0]
        bands.append(measure_band(kind, searches, sources[searches.own] if removable else None))
    if learned:
        folds = held_out(shop, kinds, inside, numbers, people)
        samples = {kind: Sample(folds[kind], samples[kind].others) for kind in kinds}
    calibration, thresholds = calibrated(samples, bands, people, len(firsts) - people, fpir)
    extras = packed(draw_portraits(population.faces, firsts))
    extras |= {} if learned else strangers.arrays()
    notes += calibration.warnings
    return _Enrolled(gallery, tuple(names), calibration, thresholds, extras, tuple(notes))


def _kept_faces(shop: Workshop) -> dict[str, Array]:
    """Return the crops from which `enrol` can fit the model again, unless they are too many."""
    faces, frame = shop.pictures.population.faces, shop.recognizer.frame
    rows, side = np.flatnonzero(faces.usable), faces.spec.size or max(faces.side, frame.side)
    if len(rows) * side**2 * faces.channels > _MOST_KEPT_BYTES:
        return {}
    crops = shop.tools.scheduler.arrays(shop.pictures.sharp(rows, frame, side))["values"]
    return {
        "faces/crops": crops,
        "faces/subjects": faces.subjects[rows].astype(str),
        "faces/roles": faces.roles[rows],
    }
