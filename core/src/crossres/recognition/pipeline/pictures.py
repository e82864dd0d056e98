"""The pictures that units are given: sharp, small, twinned or noise."""

from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossres.degradation import Degradation
from crossres.frames import Frame
from crossres.methods.finders import CheckedAligner
from crossres.numerics.pixels import Images, Rows, Shape, shape_of, to_bytes
from crossres.recognition.pipeline import crops
from crossres.recognition.protocols.population import Population
from crossres.recognition.work.blocks import Blocks
from crossres.recognition.work.units import Unit, Units
from crossres.storage.digest import digest


class Use(Enum):
    """What some pictures are for. It decides how they are made small."""

    PROBE = auto()
    GALLERY = auto()
    """As a probe, but with one frame and no jitter."""
    TRAINING = auto()
    """In register with the sharp picture."""


class GivenPairs(NamedTuple):
    """The small and the large picture of each face, in any shapes, as a user made them."""

    low: Images
    high: Images


@attrs.define(eq=False)
class Pictures:
    """Turns rows of a population into units that make their pictures.

    Attributes
    ----------
    block
        The most pictures in one unit.
    pairs
        The pictures themselves, if they are not to be cut and degraded here.
    """

    population: Population
    units: Units
    seed: int
    block: int = 256
    pairs: GivenPairs | None = None
    _blocks: dict[Hashable, Blocks] = attrs.field(init=False, factory=dict)
    _aligner: CheckedAligner | None = attrs.field(init=False, default=None)

    @property
    def large(self) -> Shape:
        """The shape of the pictures that methods learn from and synthesize."""
        return shape_of(self.pairs.high) if self.pairs else (self.population.faces.side,) * 2

    def small_shape(self, size: int) -> Shape:
        """The shape of the small pictures."""
        return shape_of(self.pairs.low) if self.pairs else (size, size)

    def content(self) -> str:
        """Hash the test pictures, with their people and roles and the way they are cropped."""
        faces = self.population.faces.take(
            self.population.with_role("", "gallery", "probe", "distractor")
        )
        cropping = [faces.as_table()[key] for key in ("size", "align", "aligner", "frame")]
        return digest(faces.ids, faces.subjects, faces.roles, faces.channels, cropping)

    def blocks(self, rows: Rows, make: Callable[[Rows], Unit], apart: ArrayLike = ()) -> Blocks:
        """Divide sorted rows into blocks, each of one role and made in one way.

        The rows of `apart` share no block with the others.
        """
        sources = self.population.source(rows)
        roles, real = self.population.faces.roles[sources], self.population.real[sources]
        kinds = 8 * (rows != sources) + 4 * (roles == "distractor") + 2 * (roles == "train") + real
        return Blocks(self.units, rows, kinds + 16 * np.isin(rows, apart), self.block, make)

    def keeps(self, block: Rows) -> bool:
        """Tell whether a block's pictures are worth caching. Distractors are used only once."""
        return bool(len(self.population.named(block[:1])))

    def frames(self, rows: Rows, degradation: Degradation) -> int:
        """Return how many small pictures each of some probes becomes."""
        made = (rows < len(self.population)).all() and not self.population.real[rows].any()
        return degradation.frames if made else 1

    def sharp(self, rows: Rows, frame: Frame, side: int | None = None) -> Unit:
        """The faces at full resolution."""
        if self.pairs:
            return self._given(self.pairs.high, rows)
        side = side or self.large[0]
        if not len(rows):
            return self.nothing((side, side))
        if (rows >= len(self.population)).any():
            originals = self.sharp(self.population.source(rows), frame, side)
            return self.units(crops.twin, originals, self.seed, stored=False)

        # Crops of another side, such as a matcher's own, are cut where they are used.
        shared = side == self.large[0]

        def make(block: Rows) -> Unit:
            faces = self.population.faces.take(block)
            return self.units(crops.crop, faces, frame, side, stored=shared and self.keeps(block))

        return self._shared(frame, make).take(rows) if shared else make(rows)

    def small(
        self, rows: Rows, frame: Frame, size: int, degradation: Degradation, use: Use
    ) -> Unit:
        """The faces at `size`."""
        if self.pairs:
            return self._given(self.pairs.low, rows)
        twins = (rows >= len(self.population)).any()
        if use is not Use.PROBE or (twins and degradation.camera):
            degradation = degradation.single()
        seed = self.seed if degradation.noise or degradation.jitter or degradation.camera else None

        def make(block: Rows) -> Unit:
            if not twins and (self.population.real[block[0]] or degradation.camera):
                faces, stored = self.population.faces.take(block), self.keeps(block)
                if self.population.real[block[0]]:
                    return self.units(
                        crops.as_captured, faces, frame, size, faces.side, stored=stored
                    )
                seen = faces, frame, size, degradation, seed
                if use is Use.TRAINING:
                    return self.units(crops.capture_in_register, *seen, stored=stored)
                self._aligner = self._aligner or faces.spec.make_aligner()
                return self.units(crops.capture, *seen, self._aligner, stored=stored)
            arguments = self.sharp(block, frame), frame, size, degradation, seed
            return self.units(crops.degrade, *arguments, stored=self.keeps(block))

        if not len(rows):
            return self.nothing(self.small_shape(size))
        what = frame, size, degradation, use is Use.TRAINING
        return make(rows) if twins else self._shared(what, make).take(rows)

    def names(self, rows: Rows, folder: str = "") -> Unit:
        """The faces' paths."""
        names = np.array([folder + name for name in self.population.faces.names[rows]])
        return self.units(crops.given, names, stored=False)

    def noise(self, size: int) -> Unit:
        """Pictures of uniform noise, which show nobody."""
        return self.units(
            crops.noise, size, self.population.faces.channels, self.seed, stored=False
        )

    def nothing(self, shape: Shape) -> Unit:
        """No pictures, of some shape."""
        empty = np.empty((0, *shape, self.population.faces.channels), np.uint8)
        return self.units(crops.given, empty, stored=False)

    def _given(self, pictures: Images, rows: Rows) -> Unit:
        values = pictures[self.population.source(rows)]
        if (rows < len(pictures)).all():
            return self.units(crops.given, values, stored=False)
        named = {"values": to_bytes(values), "ids": rows.astype(str)}
        return self.units(crops.twin, named, self.seed, stored=False)

    def _shared(self, what: Hashable, make: Callable[[Rows], Unit]) -> Blocks:
        """Return blocks of the whole population, from which every split takes its own rows."""
        if what not in self._blocks:
            self._blocks[what] = self.blocks(np.flatnonzero(self.population.faces.usable), make)
        return self._blocks[what]
