"""What a method receives, and what it must return.

A method is a frozen attrs class that holds only parameters. What it learns is the state that
``fit`` returns; a method that learns nothing leaves ``fit`` out and is given an empty state.
All inputs are read-only. The result for one picture must not depend on the others in its batch.

docs/interface.md lists the optional members, such as ``prepare``, ``train_on`` and ``frame``.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.degradation import Degradation
from crossres.frames import DLIB, Frame
from crossres.numerics.pixels import Array, Bytes, Images, Shape, State


@attrs.frozen(eq=False)
class Training:
    """The pictures that a method may learn from. None is a probe.

    Attributes
    ----------
    low : Images
        The n small faces.
    high : Images
        The same faces, large.
    subjects : int64 (n,)
        Who each face shows, numbered from 0.
    gallery : bool (n,)
        Which faces are enrolled. The others show people set apart for training.
    degradation : Degradation
        What made `low` from `high`.
    real : bool (n,)
        Which small faces were captured small, and not degraded. The large face beside one is
        another picture of that person if there is one, and otherwise its own enlargement.
    sizes
        The sides of the probes to come. It is that of `low`, except for a method with ``any_size``.
    frame
        The frame that the pictures are cut in.
    """

    low: Images
    high: Images
    subjects: NDArray[np.int64]
    gallery: NDArray[np.bool_]
    degradation: Degradation = attrs.field(factory=Degradation)
    real: NDArray[np.bool_] = attrs.field()
    sizes: tuple[int, ...] = attrs.field()
    frame: Frame = DLIB

    @real.default
    def _none_is_real(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.low), bool)

    @sizes.default
    def _own_size(self) -> tuple[int, ...]:
        return (min(self.low.shape[1:3]),)


class Templates(NamedTuple):
    """What a matcher keeps of n pictures.

    Attributes
    ----------
    values : (n, ...)
        Numbers, in a shape that depends at most on the shape of the pictures.
    ok : bool (n,)
        False where enrolment failed. Those rows are never compared, and count as misses.
    """

    values: Array
    ok: NDArray[np.bool_]


class Synthesizer(Protocol):
    """Guesses a large face from a small one. May have ``fit(train, rng) -> State``."""

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        """Return (n, *shape, channels) pictures in 0..1."""


class Projector(Protocol):
    """Maps small and large faces into one space. May have ``fit(train, rng) -> State``.

    ``compare(state, probes, gallery) -> (p, g)`` replaces the default score, the negative
    Euclidean distance. The class method ``fit_grid(settings, train, rng)`` shares work across a
    search: for each instance in `settings` it yields what ``fit`` would return, or the
    `Unsupported` that ``fit`` would raise.
    """

    def project_low(self, state: State, low: Images) -> Array:
        """Return (n, d) features of probes."""

    def project_high(self, state: State, high: Images) -> Array:
        """Return (n, d) features of gallery pictures."""


class Matcher(Protocol):
    """A face engine. May have `Embedder.embed` and ``fit(train, rng) -> State``."""

    def enrol(self, state: State, images: Images) -> Templates:
        """Return the templates of pictures of any size, grey or colour."""

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) finite scores between rows of template values; higher is closer."""


class Embedder(Protocol):
    """A matcher as another method sees it, through a `crossres.params.matcher` parameter."""

    @property
    def instance(self) -> Any:
        """The plugin's own object, with its parameters."""

    @property
    def frame(self) -> Frame:
        """The frame of the crops that it expects."""

    @property
    def learns(self) -> bool:
        """Whether its state depends on the pictures given to ``fit``."""

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        """Return the matcher's state, which is empty if it learns nothing."""

    def embed(self, state: State, images: Images) -> Array:
        """Return (n, d) finite vectors."""

    def weigh(self, state: State, probes: Array) -> Array:
        """Return how much each of some embeddings counts in a track: 1, unless the matcher says."""


class Enlarger(Synthesizer, Protocol):
    """A synthesizer as another method sees it, through a `crossres.params.synthesizer`."""

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        """Return the synthesizer's state, which is empty if it learns nothing."""


class CropAligner(Protocol):
    """An aligner as another method sees it, through a `crossres.params.aligner` parameter."""

    def align(
        self, crops: Sequence[Bytes], frame: Frame, side: int
    ) -> tuple[Bytes, NDArray[np.bool_]]:
        """Cut the face that fills each small crop, as probes are cut.

        Returns (n, side, side, channels) pictures, and which of them fell back on the whole crop
        because no landmarks were found.
        """
