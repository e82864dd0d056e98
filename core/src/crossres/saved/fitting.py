"""Fitting a model, from a set of faces or from pairs of arrays."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossres.camera import Camera
from crossres.data.catalogue import catalogue_of
from crossres.data.faces import Faces, listing, objects
from crossres.data.layouts.folders import AnyNames
from crossres.data.limits import MAX_SIDE
from crossres.data.spec import DataSpec
from crossres.data.survey import Progress, quietly
from crossres.degradation import Degradation
from crossres.errors import ConfigError, InputError, Unavailable
from crossres.experiment.listed import read_listed
from crossres.frames import Frame
from crossres.harness import crops
from crossres.harness.pictures import Pictures, Use
from crossres.harness.tasks import Contender
from crossres.harness.units import Unit
from crossres.methods.resolve import Choice, as_table, choose, prepare
from crossres.methods.structure import parameters_of, structure
from crossres.numerics.pixels import Images, Rows, Shape, shape_of, to_bytes
from crossres.params import BUILT_ON, number
from crossres.recognition.recognizer import View
from crossres.saved.building import Plan, build
from crossres.saved.labels import question_labels
from crossres.saved.model import Model, as_images
from crossres.saved.strangers import most_strangers
from crossres.saved.workshop import Tools
from crossres.storage.digest import seeded

DEFAULT_MATCHER = "sface"
DEFAULT_FPIR = 0.01

Source = str | Path | DataSpec | Faces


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
        The faces of other people, which a small gallery needs to show that `fpir` holds.
    fpir
        The share of strangers' searches that may end in a match.
    degradation
        What the probes suffer. By default: the camera, or bicubic shrinking if `size` is given.
    identifies
        False makes a model that only synthesizes, and needs no matcher.
    trust_labels
        True goes on where two names hardly differ, or one person's pictures plainly do.
    """
    options = structure(_Options, {"fpir": fpir, "seed": seed})
    source = checked(gallery, {"align": align})
    spec = source.spec if isinstance(source, Faces) else source
    contender = _contender(method or default_method(matcher), matcher, identifies=identifies)
    recognizer = contender.settings[0]
    if recognizer.probe.view is View.SHARP:
        size = spec.size or recognizer.frame.side
    if size is None and (sized := [m for m in recognizer.methods if not m.any_size]):
        raise ConfigError(
            f"{sized[0].name} is fitted for one size of probe; give that size (--size)"
        )
    with Tools.opened(progress) as tools:
        faces, left_out = read_faces(source, tools)
        if size is None or recognizer.probe.view is View.SHARP:
            side = faces.spec.size or recognizer.frame.side
            faces = attrs.evolve(faces, spec=attrs.evolve(faces.spec, size=side))
        _check_sizes([faces.side if size is None else size], [faces.side])
        if not trust_labels:
            question_labels(faces, recognizer)
        if strangers is not None:
            faces = _with_strangers(faces, strangers, tools, options)
        plan = Plan(
            contender=contender,
            size=size,
            degradation=degradation or Degradation(camera=None if size else Camera()),
            aligner=faces.spec.make_aligner() if faces.spec.aligns else None,
            fpir=options.fpir,
            seed=options.seed,
        )
        model = build(plan, faces, tools)
    return attrs.evolve(model, notes=(*left_out, *model.notes))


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

    Parameters
    ----------
    method
        A name, an instance, or a table such as ``{"name": "sdsr", "levels": 1}``.
    low, high : (n, height, width[, channels])
        The same faces, as floats in 0..1 or as uint8, in the matcher's frame.
    subjects
        Who each shows. If given, `high` is enrolled and the model can identify.
    degradation
        What made `low` from `high`; by default, bicubic shrinking.

    The other parameters are those of `fit_gallery`.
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
    plan = Plan(
        contender=_contender(method, matcher, identifies=subjects is not None),
        size=min(shape_of(small)),
        degradation=degradation or Degradation(),
        aligner=None,
        fpir=options.fpir,
        seed=options.seed,
        make_pictures=partial(_GivenPictures, low=small, high=large),
    )
    names = list(range(len(large)) if subjects is None else subjects)
    catalogue = catalogue_of(large, names, None, {}, {"colour": large.shape[3] == 3})
    with Tools.opened(quietly) as tools:
        faces = tools.read(catalogue)
        return build(plan, attrs.evolve(faces, notes=(), usable=np.ones(len(faces), bool)), tools)


def default_method(matcher: Choice) -> str:
    """Return the best method for a matcher. The network for tiny faces suits SFace alone."""
    chosen = as_table(matcher or DEFAULT_MATCHER)["name"]
    return "adapted-net" if choose(chosen, "matcher").name == DEFAULT_MATCHER else "adapted"


def checked(source: Source, keys: Mapping[str, Any]) -> DataSpec | Faces:
    """Return a source that is ready to be listed. A path gets these keys of ``[data]``."""
    if isinstance(source, Faces):
        return source
    spec = source if isinstance(source, DataSpec) else DataSpec.of({"source": source, **keys})
    spec.check()
    return spec


def read_faces(source: DataSpec | Faces, tools: Tools) -> tuple[Faces, list[str]]:
    """Return a set without its probes, and a note if it had any."""
    listed = listing(source)
    probes = np.array(listed.roles) == "probe"
    if probes.all():
        raise InputError(f"{listed.spec.source} has no face to enrol: every picture is a probe")
    notes = [f"Left out {probes.sum()} pictures whose role is probe."] if probes.any() else []
    return tools.read(listed.take(np.flatnonzero(~probes))), notes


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


def _with_strangers(faces: Faces, source: Source, tools: Tools, options: _Options) -> Faces:
    """Add one picture of each of some other people, with the role ``probe``."""
    shared = "size", "align", "aligner", "frame", "encoding"
    keys = {key: getattr(faces.spec, key) for key in shared}
    if isinstance(source, str | Path) and Path(source).is_dir():
        keys["layout"] = AnyNames()
    listed = listing(checked(source, keys))
    subjects = list(listed.subjects)
    labelled, enrolled = len(set(subjects)) > 1, set(faces.subjects)
    firsts = {
        subject if labelled and subject else row: row
        for row, subject in reversed(list(enumerate(subjects)))
    }
    rows = np.array(sorted(firsts.values()))
    rows = np.sort(seeded(options.seed, "others").permutation(rows)[: most_strangers(options.fpir)])
    others = tools.read(listed.take(rows))
    others = others.take(np.flatnonzero(others.usable & ~np.isin(others.ids, faces.ids)))
    names = objects(
        f"stranger {row}" + "'" * (f"stranger {row}" in enrolled) for row in range(len(others))
    )
    others = attrs.evolve(
        others,
        subjects=names,
        roles=np.full(len(others), "probe", "U10"),
        tracks=objects([""] * len(others)),
    )
    return attrs.evolve(
        faces.plus(others), notes=(*faces.notes, f"{len(others)} other people serve as strangers.")
    )


def _check_sizes(low: Sequence[int], high: Sequence[int]) -> None:
    for small, large in zip(low, high, strict=True):
        if large > MAX_SIDE:
            raise InputError(f"the faces are {large} pixels a side; the limit is {MAX_SIDE}")
        if not 2 <= small <= large:
            raise ConfigError(
                f"the probe size is {small}; it must be from 2 to the high resolution, which is "
                f"{large}"
            )


@attrs.define(eq=False)
class _GivenPictures(Pictures):
    """Pairs of arrays, which are used as they are, in any shape."""

    low: Images = attrs.field(kw_only=True)
    high: Images = attrs.field(kw_only=True)

    @property
    def large(self) -> Shape:
        return shape_of(self.high)

    def small_shape(self, size: int) -> Shape:
        return shape_of(self.low)

    def sharp(self, rows: Rows, frame: Frame, side: int | None = None) -> Unit:
        return self._given(self.high, rows)

    def small(
        self, rows: Rows, frame: Frame, size: int, degradation: Degradation, use: Use
    ) -> Unit:
        return self._given(self.low, rows)

    def _given(self, pictures: Images, rows: Rows) -> Unit:
        values = pictures[self.population.source(rows)]
        if (rows < len(pictures)).all():
            return self.units(crops.given, values, stored=False)
        named = {"values": to_bytes(values), "ids": rows.astype(str)}
        return self.units(crops.twin, named, self.seed, stored=False)
