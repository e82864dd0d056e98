"""Fitting a new model, from a set of faces or from pairs of arrays."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossres.degradation import Degradation
from crossres.errors import ConfigError, InputError, Unavailable
from crossres.faces.catalogue import catalogue_of
from crossres.faces.faces import Faces, listing
from crossres.faces.limits import MAX_SIDE
from crossres.faces.pictures import as_images
from crossres.faces.survey import Progress, quietly
from crossres.methods.resolve import Choice, as_table, prepare
from crossres.methods.structure import parameters_of, structure
from crossres.numerics.pixels import shape_of
from crossres.params import BUILT_ON, number
from crossres.recognition.assembly import DEFAULT_FPIR
from crossres.recognition.builder import Builder, Tools, setup_for
from crossres.recognition.contender import Contender
from crossres.recognition.listed import read_listed
from crossres.recognition.pipeline.pictures import GivenPairs
from crossres.recognition.reader import Setup
from crossres.recognition.recognizer import View
from crossres.watchlist.defaults import DEFAULT_MATCHER, default_method
from crossres.watchlist.from_faces import new_model, synthesizing_model
from crossres.watchlist.labels import Judge
from crossres.watchlist.model import Model
from crossres.watchlist.portraits import roll_of
from crossres.watchlist.roll import Roll
from crossres.watchlist.sources import Source, checked, read_gallery, read_strangers


@attrs.frozen
class _Options:
    seed: int
    fpir: float = number(DEFAULT_FPIR, at_least=1e-6, at_most=0.5)


def fit_gallery(
    gallery: Source,
    method: Choice = None,
    size: int | None = None,
    *,
    matcher: Choice = None,
    align: bool = True,
    strangers: Source | None = None,
    fpir: float = DEFAULT_FPIR,
    degradation: Degradation | None = None,
    seed: int = 0,
    identifies: bool = True,
    trust_labels: bool = False,
    progress: Progress = quietly,
) -> Model:
    """Enrol a set of faces, and fit a method to it.

    Parameters
    ----------
    gallery
        `Faces`, or any source that `Faces.read` takes. Pictures with the role ``train`` are learned
        from, distractors are searched, and probes are left out.
    method
        A synthesizer or projector: its name, an instance, or a table as in an experiment. By
        default, the best one for tiny faces.
    size
        The side of the probes. By default the model takes probes of any size.
    matcher
        By default ``sface``.
    align
        False if the pictures are crops already. `Faces` say so themselves.
    strangers
        The faces of other people, to measure the thresholds with. A small gallery needs them
        unless its method ships thresholds, as the default one does.
    fpir
        The share of strangers' searches that may end in a match.
    degradation
        What the probes suffer. By default: the camera, or bicubic shrinking if `size` is given.
    identifies
        False makes a model that only synthesizes, and needs no matcher.
    trust_labels
        True goes on where one person may have two names, or one name may cover two people.
    """
    options = structure(_Options, {"fpir": fpir, "seed": seed})
    source = checked(gallery, {"align": align})
    contender = _contender(method or default_method(matcher), matcher, identifies=identifies)
    recognizer = contender.settings[0]
    sized = [m for m in recognizer.methods if not m.any_size]
    if size is None and sized and recognizer.probe.view is not View.SHARP:
        raise ConfigError(
            f"{sized[0].name} is fitted for one size of probe; give that size (--size)"
        )
    if size is not None and size < 2:
        raise ConfigError(f"the probe size is {size}; it must be at least 2")
    with Tools.opened(progress) as tools:
        faces = read_gallery(listing(source), tools)
        setup = setup_for(recognizer, faces, size, degradation, options.seed)
        _check_sizes(setup.low or setup.high, setup.high)
        others = None
        if strangers is not None and identifies:
            keys = {
                key: getattr(faces.spec, key) for key in ("align", "aligner", "frame", "encoding")
            }
            others = read_strangers(strangers, keys, options.fpir, options.seed, tools)
            others = others.take(np.flatnonzero(~np.isin(others.ids, faces.ids)))
        aligner = faces.spec.make_aligner() if faces.spec.aligns else None
        builder = Builder(setup, aligner, faces, tools)
        return _fitted(builder, contender, options.fpir, others, asks=not trust_labels)


def fit(
    method: Choice,
    low: ArrayLike,
    high: ArrayLike,
    subjects: Sequence[object] | None = None,
    *,
    matcher: Choice = None,
    fpir: float = DEFAULT_FPIR,
    degradation: Degradation | None = None,
    seed: int = 0,
) -> Model:
    """Fit a synthesizer or projector to pairs of small and large faces.

    The parameters that are not listed here are those of `fit_gallery`.

    Parameters
    ----------
    method
        A name, an instance, or a table such as ``{"name": "sdsr", "levels": 1}``.
    low
        Small faces of the shape (n, height, width[, channels]), as floats in 0..1 or as uint8. They
        are framed as the matcher expects.
    high
        The same faces, large.
    subjects
        Who each shows. If given, `high` is enrolled and the model can identify.
    degradation
        What made `low` from `high`; by default, bicubic shrinking.
    """
    small, large = as_images(low, "low"), as_images(high, "high")
    if not len(large) or (len(small), small.shape[3]) != (len(large), large.shape[3]):
        shapes = f"low has shape {small.shape} and high {large.shape}"
        raise InputError(f"{shapes}; they must hold the same faces, with the same channels")
    if subjects is not None and len(subjects) != len(large):
        raise InputError(f"there are {len(subjects)} subjects for {len(large)} faces")
    _check_sizes(shape_of(small), shape_of(large))
    options = structure(_Options, {"fpir": fpir, "seed": seed})
    if subjects is None and matcher is not None:
        raise ConfigError("subjects are missing; a matcher needs them")
    contender = _contender(method, matcher, identifies=subjects is not None)
    setup = Setup(
        low=shape_of(small),
        high=shape_of(large),
        high_is_set=True,
        channels=3 if large.shape[3] == 3 else 1,
        frame=None,
        degradation=degradation or Degradation(),
        seed=options.seed,
    )
    names = list(range(len(large)) if subjects is None else subjects)
    with Tools.opened(quietly) as tools:
        faces = tools.read(catalogue_of(large, names, None, {}, {}))
        faces = attrs.evolve(faces, notes=(), usable=np.ones(len(faces), bool))
        builder = Builder(setup, None, faces, tools, pairs=GivenPairs(small, large))
        return _fitted(builder, contender, options.fpir, None, asks=False)


def _fitted(
    builder: Builder, contender: Contender, fpir: float, others: Faces | None, *, asks: bool
) -> Model:
    """Check the labels if it `asks`, choose a setting, and make the model."""
    faces, first = builder.faces, contender.settings[0]
    if np.isin(faces.roles, ("train", "distractor")).all():
        raise InputError(f"{faces.spec.source} has no face to enrol: nobody in it has a name")
    roll, notes = Roll(), list[str]()
    if first.compares:
        roll, notes = roll_of(faces, builder.setup)
        judge = Judge.of(first)
        roll = roll.with_signatures(judge.signatures(faces))
        if asks:
            judge.question(Roll(), roll, faces)
    recognizer = contender.settings[choice := builder.choose(contender)]
    if chosen := contender.chosen(choice):
        values = ", ".join(f"{key} = {value}" for key, value in chosen.items())
        notes.append(f"Chosen on validation pictures: {values}.")
    if recognizer.compares:
        model = new_model(builder, recognizer, roll, fpir, others)
    else:
        model = synthesizing_model(builder, recognizer)
    return attrs.evolve(model, notes=(*builder.notes, *notes, *model.notes))


def _contender(method: Choice, matcher: Choice, *, identifies: bool) -> Contender:
    """Return what to fit, having made sure that it has its files."""
    listed = read_listed(method, "synthesizer", "projector")
    first = listed.settings[0]
    if listed.options.select == "oracle":
        raise ConfigError("select is 'oracle', which needs test probes; a saved model has none")
    if not identifies and not first.synthesizes:
        raise ConfigError(
            f"{listed.label} draws no faces, so it needs a gallery to search; subjects are missing"
        )
    if first.compares and matcher is not None:
        fields = parameters_of(type(first.comparer.instance))
        keys = [key for key, field in fields.items() if field.metadata.get(BUILT_ON) == "matcher"]
        if not keys:
            raise ConfigError(f"{listed.label} compares faces itself; leave the matcher out")
        listed = read_listed({**as_table(method), keys[0]: matcher}, "projector")
    contender = Contender.alone(listed)
    if identifies and not first.compares:
        contender = Contender.joined(
            listed, read_listed(DEFAULT_MATCHER if matcher is None else matcher, "matcher")
        )
    for part in contender.settings[0].methods:
        try:
            prepare(part)
        except Unavailable as error:
            if part.kind == "synthesizer":
                raise
            remedy = "Or choose a matcher without weights, such as lgbp"
            if first.synthesizes:
                remedy += ", or a model that only synthesizes (--only-synthesize)"
            raise Unavailable(f"{error} {remedy}.") from error
    return contender


def _check_sizes(low: Sequence[int], high: Sequence[int]) -> None:
    for small, large in zip(low, high, strict=True):
        if large > MAX_SIDE:
            raise InputError(f"the faces are {large} pixels a side; the limit is {MAX_SIDE}")
        if not 2 <= small <= large:
            raise ConfigError(
                f"the probe size is {small}; it must be from 2 to the high resolution, which is "
                f"{large}"
            )
