"""What a method receives, and what it must return.

A method is a frozen attrs class that holds only parameters. What it learns is the state that
``fit`` returns; a method that learns nothing leaves ``fit`` out and is given an empty state.
All inputs are read-only. The result for one picture must not depend on the others in its batch.

Optional members, for a method of any kind:

``prepare(self) -> Iterable[Path] | None``
    Called before any work. Fetch weights or raise `Unavailable`, and return the outside files
    that results depend on. Parameters of type `Path` need not be returned.
``train_on: ClassVar[str]``
    The default pictures for ``fit``: ``"both"``, ``"gallery"``, ``"training"``, or
    ``"nothing"`` for a ``fit`` that needs only shapes and the degradation.
``default_grid: ClassVar[Mapping[str, Sequence]]``
    Values to search for each parameter that the user leaves unset.
``runs_programs: ClassVar[bool]``
    True if parameters name a program to run. A saved model that holds one needs consent to load.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.degradation import Degradation
from crossres.numerics.pixels import Images, Shape

Array: TypeAlias = NDArray[Any]
State: TypeAlias = Mapping[str, Array]


@attrs.frozen(eq=False)
class Training:
    """The pictures that a synthesizer or projector may learn from. None is a probe.

    Attributes
    ----------
    low, high : Images
        The same n faces, small and large.
    subjects : int64 (n,)
        Who each face shows, numbered from 0.
    gallery : bool (n,)
        Which faces are enrolled. The others show people set apart for training.
    degradation : Degradation
        What made `low` from `high`.
    """

    low: Images
    high: Images
    subjects: NDArray[np.int64]
    gallery: NDArray[np.bool_]
    degradation: Degradation = attrs.field(factory=Degradation)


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
    """A face engine. May have ``fit(high, subjects, rng) -> State`` and `Embedder.embed`."""

    def enrol(self, state: State, images: Images) -> Templates:
        """Return the templates of pictures of any size, grey or colour."""

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) finite scores between rows of template values; higher is closer."""


class Embedder(Protocol):
    """A matcher as another method sees it, through a `crossres.params.matcher` parameter."""

    def fit(self, high: Images, subjects: NDArray[np.int64], rng: np.random.Generator) -> State:
        """Return the matcher's state, which is empty if it learns nothing."""

    def embed(self, state: State, images: Images) -> Array:
        """Return (n, d) finite vectors."""
