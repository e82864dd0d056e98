"""What fitting a model and changing its gallery share: the harness, and a gallery's upkeep."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Self

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.data.catalogue import Catalogue
from crossres.data.faces import Faces
from crossres.data.survey import Progress
from crossres.harness import steps
from crossres.harness.pictures import Pictures, Use
from crossres.harness.pipeline import Pipeline, Situation
from crossres.harness.scheduler import Scheduler
from crossres.harness.units import Unit, Units
from crossres.harness.workers import Threads
from crossres.methods.aligner import CheckedAligner
from crossres.methods.checked import Method
from crossres.methods.fingerprint import Fingerprints
from crossres.numerics.batching import core_count
from crossres.numerics.pixels import Rows, State
from crossres.protocols.splits import Split
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Fitted, Recognizer
from crossres.saved.imitation import Imitation, imitate, walls
from crossres.storage.cache import Cache


@attrs.frozen
class Tools:
    """The means of doing the work. Nothing is cached, so a removed person leaves no trace here."""

    cache: Cache
    prints: Fingerprints
    scheduler: Scheduler
    progress: Progress

    @classmethod
    @contextmanager
    def opened(cls, progress: Progress) -> Iterator[Self]:
        """Yield the tools, and clear up after them."""
        with closing(Cache(lasting=False)) as cache, closing(Threads(core_count())) as workers:
            yield cls(cache, Fingerprints(), Scheduler(cache, workers, progress, np.inf), progress)

    def read(self, listed: Catalogue | Faces) -> Faces:
        """Read some pictures, and find their faces."""
        return Faces.of(listed, self.cache, self.prints, self.progress)

    def units(self) -> Units:
        """Return a maker of units."""
        return Units(self.prints)


def block_size(pictures: int) -> int:
    """Return a block that is small enough for every core to have work, however few the pictures."""
    return int(np.clip(pictures // 8, 16, 256))


@attrs.frozen
class Workshop:
    """One recognizer, and the faces that it is to enrol and be calibrated with."""

    recognizer: Recognizer
    pipeline: Pipeline
    at: Situation
    aligner: CheckedAligner | None
    tools: Tools

    @property
    def pictures(self) -> Pictures:
        """The maker of its pictures."""
        return self.pipeline.pictures

    def on(self, split: Split) -> Self:
        """Return the same workshop on another split."""
        return attrs.evolve(self, at=attrs.evolve(self.at, split=split))

    def states(self) -> dict[str, Unit | State]:
        """What each method learns, by its kind."""
        return {
            m.kind: self.pipeline.state(m, self.recognizer, self.at)
            for m in self.recognizer.methods
        }

    def fitted(self) -> Fitted:
        """Fit the methods."""
        arrays = self.tools.scheduler.arrays
        states = {
            kind: arrays(s) if isinstance(s, Unit) else s for kind, s in self.states().items()
        }
        return Fitted(self.recognizer, states, self.pictures.large)

    def enrolment(self) -> tuple[Rows, Unit]:
        """The gallery's usable rows, and their templates."""
        rows = self.pictures.population.usable(self.at.split.gallery)
        return rows, self.pipeline.results(
            self.recognizer.gallery, self.recognizer, self.at, Use.GALLERY
        ).take(rows)

    def gallery(self, numbers: Rows, count: int) -> Gallery:
        """Enrol the gallery. `numbers` gives each row of the population its owner."""
        rows, unit = self.enrolment()
        return Gallery.of(self.templates(unit), numbers[rows], count)

    def templates(self, unit: Unit) -> Templates:
        """Return a unit's templates."""
        arrays = self.tools.scheduler.arrays(unit)
        return Templates(arrays["values"], arrays["ok"])

    def probes(self, kind: Imitation, rows: Rows) -> Unit:
        """The templates of one kind of probe, made from some sorted rows, or of walls."""
        pictures, recognizer, at = self.pictures, self.recognizer, self.at
        through, frame = self.pipeline.along(recognizer.probe, recognizer, at), recognizer.frame
        if kind.state == "wall":
            channels = pictures.population.faces.channels
            return through(pictures.units(walls, kind, channels, pictures.seed, stored=False), 1)

        def make(block: Rows) -> Unit:
            if (
                kind.state == "told"
                and kind.size == at.size
                and not (at.sizes or at.degradation.camera)
            ):
                return through(
                    pictures.small(block, frame, at.size, at.degradation, Use.PROBE), len(block)
                )
            arguments = (
                pictures.sharp(block, frame),
                kind,
                at.degradation,
                frame,
                pictures.seed,
                self.aligner,
            )
            return through(pictures.units(imitate, *arguments, stored=False), len(block))

        return pictures.blocks(rows, make).take(rows)


@attrs.define(eq=False)
class FittedPipeline(Pipeline):
    """A pipeline whose methods have been fitted already."""

    states: Mapping[str, State] = attrs.field(kw_only=True)

    def training_rows(self, method: Method, at: Situation) -> tuple[Rows, str]:
        return np.empty(0, np.int64), ""

    def state(self, method: Method, recognizer: Recognizer, at: Situation) -> Unit:
        return self.pictures.units(steps.known, dict(self.states[method.kind]), stored=False)
