"""Fitting a model, from arrays or from a folder of faces."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossres.contract import Templates, Training
from crossres.data import DataSpec, load_dataset
from crossres.data.limits import MAX_SIDE
from crossres.degradation import Degradation
from crossres.errors import ConfigError, InputError, Unavailable
from crossres.methods.checked import CheckedMatcher, CheckedProjector
from crossres.methods.resolve import resolve
from crossres.methods.structure import parameters_of, structure
from crossres.numerics.pixels import Images, shape_of, to_images
from crossres.params import MATCHER_DEFAULT, number
from crossres.saved.calibration import calibrate
from crossres.saved.engine import Engine, Paired
from crossres.saved.header import Header, Part
from crossres.saved.model import Model, as_images
from crossres.storage.digest import seeded

Choice: TypeAlias = str | Mapping[str, Any]
"""A method's name, or a table of ``name`` and parameters."""

DEFAULT_MATCHER = "dlib"
DEFAULT_FPIR = 0.01


def fit(
    method: Choice,
    low: ArrayLike,
    high: ArrayLike,
    subjects: Sequence[object] | None = None,
    *,
    matcher: Choice | None = None,
    fpir: float = DEFAULT_FPIR,
    degradation: Degradation | None = None,
    seed: int = 0,
) -> Model:
    """Fit a synthesizer or projector to pairs of small and large faces.

    Parameters
    ----------
    method
        A name, or a table such as ``{"name": "sdsr", "levels": 1}``.
    low, high : (n, height, width[, channels])
        The same faces, as floats in 0..1 or as uint8.
    subjects
        Who each shows. If given, `high` is enrolled and the model can identify.
    matcher
        By default ``dlib``. If its weights cannot be had, the model only synthesizes.
    fpir
        The share of strangers' searches that may end in a match.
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
    names = None if subjects is None else [str(subject) for subject in subjects]
    job = _Job.of(method, matcher, names is not None, fpir, seed, degradation)
    return job.run(small, large, names, small, align=False)


def fit_gallery(
    gallery: str | Path | DataSpec,
    method: Choice,
    size: int,
    *,
    matcher: Choice | None = None,
    align: bool = True,
    fpir: float = DEFAULT_FPIR,
    degradation: Degradation | None = None,
    seed: int = 0,
) -> Model:
    """Enrol a set of faces, and fit a method for probes of `size` pixels a side.

    Parameters
    ----------
    gallery
        A folder of ``person/picture`` files, a manifest, a ``.mat`` file, ``"orl"``, or a
        `DataSpec`. Pictures with a role other than ``gallery`` are left out.
    align
        False if the pictures are crops already. A `DataSpec` says so itself.

    The other parameters are those of `fit`.
    """
    spec = gallery if isinstance(gallery, DataSpec) else DataSpec(gallery, align=align)
    spec.check()
    _check_sizes((size,), (spec.size or MAX_SIDE,))
    job = _Job.of(method, matcher, True, fpir, seed, degradation)
    dataset = load_dataset(spec)
    wanted = np.isin(dataset.roles, ["", "gallery"]) & (np.array(dataset.subjects) != "")
    rows = np.flatnonzero(wanted & dataset.usable)
    if not len(rows):
        raise InputError(" ".join([f"{spec.source} has no face to enrol.", *dataset.notes]))
    notes = list(dataset.notes)
    if others := np.count_nonzero(~wanted):
        notes.append(f"Left out {others} pictures whose role is not gallery.")
    high, rng = to_images(dataset.images[rows]), seeded(seed, "degradation")
    _check_sizes((size, size), shape_of(high))
    low = probes = job.degradation.apply(high, (size, size), rng)
    if job.degradation.jitter:
        probes = job.degradation.apply(job.degradation.misalign(high, rng), (size, size), rng)
    names = [dataset.subjects[row] for row in rows]
    model = job.run(low, high, names, probes, align=spec.align and spec.kind != "mat")
    return attrs.evolve(model, notes=(*notes, *model.notes))


@attrs.frozen
class _Options:
    seed: int
    fpir: float = number(DEFAULT_FPIR, above=0, at_most=0.5)


@attrs.frozen
class _Job:
    """Choices that were checked, and whose files were found, before any picture is read."""

    method: Paired
    matcher: CheckedMatcher | None
    parts: tuple[Part, Part | None]
    options: _Options
    degradation: Degradation
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        choice: Choice,
        matcher_choice: Choice | None,
        enrols: bool,
        fpir: float,
        seed: int,
        degradation: Degradation | None,
    ) -> "_Job":
        options = structure(_Options, {"fpir": fpir, "seed": seed})
        method: Paired = resolve(choice, "synthesizer", "projector")
        projects = isinstance(method, CheckedProjector)
        if not enrols and (projects or matcher_choice):
            raise ConfigError("subjects are missing; a projector or a matcher needs them")
        if projects and matcher_choice:
            method = _built_on(method, matcher_choice)
        part, matcher, matcher_part = Part.of(method), None, None
        notes: tuple[str, ...] = ()
        if enrols and not projects:
            try:
                matcher = resolve(matcher_choice or DEFAULT_MATCHER, "matcher")
                matcher_part = Part.of(matcher)
            except Unavailable as error:
                if matcher_choice:
                    raise
                remedy = "Or choose a matcher without weights, such as lgbp."
                matcher, notes = None, (f"This model only synthesizes: {error} {remedy}",)
        parts = part, matcher_part
        return cls(method, matcher, parts, options, degradation or Degradation(), notes)

    def run(
        self, low: Images, high: Images, names: list[str] | None, probes: Images, align: bool
    ) -> Model:
        """Fit, and if there is a way to search, enrol and calibrate with `probes` as strangers."""
        people, subjects = np.unique(names or np.arange(len(high)), return_inverse=True)
        train = Training(low, high, subjects, np.ones(len(high), dtype=bool), self.degradation)
        projects, notes = isinstance(self.method, CheckedProjector), list(self.notes)
        matcher, (part, matcher_part) = self.matcher, self.parts
        if len(people) < 2 and (projects or matcher):
            why = "a threshold needs at least two people, and the gallery has one"
            if projects:
                raise InputError(why)
            matcher, matcher_part = None, None
            notes.append(f"This model only synthesizes: {why}.")
        engine = Engine.fit(self.method, matcher, train, self.options.seed)
        calibration = None
        if projects or matcher:
            templates = engine.templates(high)
            engine = engine.enrolling(templates, subjects)
            notes += _failures(templates, people, engine.owners)
            calibration = calibrate(
                lambda kept: self._refit(train, templates, kept),
                probes,
                subjects,
                self.options.fpir,
                seeded(self.options.seed, "folds"),
            )
            notes += calibration.warnings
        header = Header(
            kind="projector" if projects else "synthesizer",
            method=part,
            matcher=matcher_part,
            low=shape_of(low),
            high=shape_of(high),
            channels=high.shape[3],
            align=align,
            degradation=self.degradation,
            seed=self.options.seed,
            subjects=tuple(people.tolist()) if calibration else (),
            calibration=calibration,
        )
        return Model(header, engine, tuple(notes))

    def _refit(self, train: Training, templates: Templates, kept: NDArray[np.bool_]) -> Engine:
        subjects = np.unique(train.subjects[kept], return_inverse=True)[1]
        low, high, gallery = train.low[kept], train.high[kept], train.gallery[kept]
        fold = Training(low, high, subjects, gallery, train.degradation)
        engine = Engine.fit(self.method, self.matcher, fold, self.options.seed)
        if self.matcher and not self.matcher.learns:
            return engine.enrolling(Templates(templates.values[kept], templates.ok[kept]), subjects)
        return engine.enrolling(engine.templates(high), subjects)


def _built_on(projector: Paired, matcher: Choice) -> Paired:
    """Return the projector with `matcher` as its own, if it is built on one."""
    for key, field in parameters_of(type(projector.instance)).items():
        if MATCHER_DEFAULT in field.metadata:
            rebuilt: Paired = resolve({**projector.as_table(), key: matcher}, "projector")
            return rebuilt
    raise ConfigError(f"{projector.name} compares faces itself; leave the matcher out")


def _check_sizes(low: tuple[int, ...], high: tuple[int, ...]) -> None:
    for small, large in zip(low, high, strict=True):
        if large > MAX_SIDE:
            raise InputError(f"the faces are {large} pixels a side; the limit is {MAX_SIDE}")
        if not 2 <= small <= large:
            raise ConfigError(
                f"the probe size is {small}; it must be from 2 to the high resolution, "
                f"which is at most {large}"
            )


def _failures(templates: Templates, people: NDArray[Any], owners: NDArray[np.int64]) -> list[str]:
    if templates.ok.all():
        return []
    note = f"The matcher failed to enrol {np.count_nonzero(~templates.ok)} pictures."
    lost = ", ".join(np.delete(people, owners))
    return [f"{note} These people cannot be found: {lost}." if lost else note]
