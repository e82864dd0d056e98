"""Choosing a model's setting, fitting it and enrolling its gallery, where there are no probes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import NamedTuple, Self

import attrs
import numpy as np

from crossres.camera import Camera
from crossres.contract import Templates
from crossres.degradation import Degradation
from crossres.faces.catalogue import Catalogue
from crossres.faces.faces import Faces
from crossres.faces.survey import Progress
from crossres.methods.finders import CheckedAligner
from crossres.methods.fingerprint import Fingerprints
from crossres.numerics.batching import core_count
from crossres.numerics.pixels import Rows, State
from crossres.recognition.calibration.imitation import sizes_for
from crossres.recognition.contender import Contender
from crossres.recognition.pipeline.pictures import GivenPairs, Pictures, Use
from crossres.recognition.pipeline.pipeline import Pipeline, Situation
from crossres.recognition.pipeline.tuning import Task, tune
from crossres.recognition.protocols.population import populate
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.recognition.protocols.splits import Split, joined, separate
from crossres.recognition.reader import Setup
from crossres.recognition.recognizer import Fitted, Recognizer, View
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Failure, Unit, Units
from crossres.recognition.work.workers import Threads
from crossres.storage.cache import Cache

NOMINAL_SIZE = 16
"""The size of the training pairs, and of a grid's search, in a model for probes of any size."""


def setup_for(
    recognizer: Recognizer,
    faces: Faces,
    size: int | None,
    degradation: Degradation | None,
    seed: int,
) -> Setup:
    """Return the setup that ``fit`` gives a gallery. `size` is None for probes of any size."""
    sharp = recognizer.probe.view is View.SHARP
    side = faces.spec.size or (recognizer.frame.side if size is None or sharp else None)
    size = side if sharp else size
    return Setup(
        low=None if size is None else (size, size),
        high=(side or faces.side,) * 2,
        high_is_set=bool(side),
        channels=3 if faces.channels == 3 else 1,
        frame=faces.spec.frame,
        degradation=degradation or Degradation(camera=None if size else Camera()),
        seed=seed,
    )


def number_people(subjects: Sequence[str], roles: Sequence[str]) -> tuple[list[str], Rows]:
    """Return a gallery's people, and the number of each picture's person.

    The named people come first, and then the distractors, each of which is a person without a
    name. A training picture has the number -1.
    """
    numbers: dict[str, int] = {}
    owners = np.array(
        [
            -1 if role in ("train", "distractor") else numbers.setdefault(subject, len(numbers))
            for subject, role in zip(subjects, roles, strict=True)
        ],
        np.int64,
    )
    distractors = [row for row, role in enumerate(roles) if role == "distractor"]
    owners[distractors] = len(numbers) + np.arange(len(distractors))
    return [*numbers, *[""] * len(distractors)], owners


@attrs.frozen
class Tools:
    """The means of doing the work. Nothing is cached, so a removed person leaves no trace here."""

    cache: Cache
    prints: Fingerprints
    scheduler: Scheduler
    progress: Progress

    @classmethod
    @contextmanager
    def opened(cls, progress: Progress, *, fits: bool = True) -> Iterator[Self]:
        """Yield the tools, and clear up after them. They start sooner if nothing `fits`."""
        if fits:
            import scipy.linalg  # noqa: F401  Its BLAS must be loaded for the limit to reach it.
        with closing(Cache(lasting=False)) as cache, closing(Threads(core_count())) as workers:
            prints = Fingerprints(lasting=False)
            yield cls(cache, prints, Scheduler(cache, workers, progress, np.inf), progress)

    def read(self, listed: Catalogue | Faces) -> Faces:
        """Read some pictures, and find their faces."""
        return Faces.of(listed, self.cache, self.prints, self.progress)


class Enrolment(NamedTuple):
    """The rows of a table that were enrolled, and what became of each."""

    rows: Rows
    templates: Templates


@attrs.frozen(eq=False, slots=False)
class Builder:
    """Fits and enrols some usable faces, through the pipeline that studies use.

    Attributes
    ----------
    faces
        The gallery, with its distractors and any training pictures.
    states
        What the methods have learned already. With these, nothing is fitted.
    pairs
        The pictures themselves, if the user made the small ones.
    """

    setup: Setup
    aligner: CheckedAligner | None
    faces: Faces
    tools: Tools
    states: Mapping[str, State] | None = None
    pairs: GivenPairs | None = None

    @cached_property
    def whole(self) -> Split:
        """The gallery and the training pictures."""
        population = self._pictures.population
        gallery = population.with_role("", "gallery", "distractor")
        # The name is that of a study's first split, which gives every fit the same seed as there.
        return separate(population, Split("1", gallery, joined([]), population.with_role("train")))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the faces."""
        return self._pictures.population.notes

    def choose(self, contender: Contender) -> int:
        """Return the place of the best setting, by validation if there is a choice."""
        task = Task(contender, [self._at(self.whole)])
        (choice,) = tune([task], self._pipeline, self.tools.scheduler)[0][task]
        if isinstance(choice, Failure):
            raise choice.error()
        return choice

    def learns_gallery(self, recognizer: Recognizer) -> bool:
        """Tell whether some method's state would depend on the enrolled people."""
        words = {
            self._pipeline.training_rows(m, self._at(self.whole))[1] for m in recognizer.methods
        }
        return bool(words & {"gallery", "both"})

    def without(self, rows: Rows, name: str) -> Split:
        """Return a split that holds some rows out of the gallery, and out of every fit."""
        population = self._pictures.population
        kept = np.setdiff1d(population.named(self.whole.gallery), rows)
        return separate(population, Split(name, kept, rows, self.whole.training))

    def run(
        self, stage: str, recognizer: Recognizer, splits: Sequence[Split]
    ) -> Iterator[tuple[Fitted, Enrolment]]:
        """Fit the recognizer on each split, and enrol its gallery if the recognizer compares."""
        pipeline, scheduler, work = self._pipeline, self.tools.scheduler, []
        for split in splits:
            at = self._at(split)
            states = {m.kind: pipeline.state(m, recognizer, at) for m in recognizer.methods}
            rows = split.gallery[: None if recognizer.compares else 0]
            blocks = pipeline.results(recognizer.gallery, recognizer, at, Use.GALLERY)
            work.append((states, rows, blocks.take(rows)))
        units = [unit for states, _, last in work for unit in (*states.values(), last)]
        scheduler.run(stage, [unit for unit in units if isinstance(unit, Unit)])
        for states, rows, unit in work:
            learned: dict[str, State] = {
                k: scheduler.arrays(s) if isinstance(s, Unit) else s for k, s in states.items()
            }
            enrolled = scheduler.arrays(unit)
            templates = Templates(enrolled["values"], enrolled["ok"])
            yield Fitted(recognizer, learned, self.setup.high), Enrolment(rows, templates)

    @cached_property
    def _pictures(self) -> Pictures:
        size = min(self.setup.high) if self.setup.high_is_set else None
        spec = attrs.evolve(
            self.faces.spec, size=size, aligner=self.aligner or self.faces.spec.aligner
        )
        faces = attrs.evolve(self.faces, spec=spec, channels=self.setup.channels)
        tools = self.tools
        population = populate(faces, None, ProtocolSpec(), tools.cache, tools.prints.core())
        # Small enough for every core to have work, however few the pictures.
        block = int(np.clip(len(faces) // 8, 16, 64))
        return Pictures(population, Units(tools.prints), self.setup.seed, block, self.pairs)

    @cached_property
    def _pipeline(self) -> Pipeline:
        real = bool(self.aligner)
        return Pipeline(
            self._pictures, [self.whole], ProtocolSpec(), real_probes=real, states=self.states
        )

    def _at(self, split: Split) -> Situation:
        low, high = self.setup.low, self.setup.high
        sizes = () if low else tuple(sizes_for(low, high))
        return Situation(
            split, min(low or (NOMINAL_SIZE, *high)), self.setup.degradation, sizes=sizes
        )
