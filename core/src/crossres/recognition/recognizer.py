"""`Recognizer`: what happens to a probe, what happens to a gallery picture, and how they compare.

Every row of a table is one, the controls included:

====================  ==============================  ==============================
Row                   Probe                           Gallery picture
====================  ==============================  ==============================
``hr``                sharp, enrol                    sharp, enrol
a synthesizer         small, synthesize, enrol        sharp, enrol
a matched gallery     small, synthesize, enrol        small, synthesize, enrol
a projector           small, ``project_low``          sharp, ``project_high``
====================  ==============================  ==============================
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any, Self

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.errors import CrossresError, explain
from crossres.frames import DLIB, Frame
from crossres.methods.checked import CheckedSynthesizer, Comparer
from crossres.methods.method import Method
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array, Rows, Shape, State, to_bytes


class View(Enum):
    """What of a face goes into a route."""

    SHARP = "sharp"
    SMALL = "small"
    NAME = "name"
    """Its picture's name, for results that were computed elsewhere."""
    EXPORTED = "exported"
    """The name under which ``export-probes`` wrote it."""


@attrs.frozen
class Step:
    """One call that a method makes on pictures. `name` is the name of that call."""

    name: str
    method: Any

    def __call__(self, state: State, pictures: Array | list[Array], shape: Shape) -> Templates:
        """Return what becomes of some pictures. A synthesizer's have `shape`, and are 8-bit.

        The pictures of a list may differ in size. The method gets those of one size together.
        """
        if isinstance(pictures, list):
            by_shape: dict[tuple[int, ...], list[int]] = {}
            for row, picture in enumerate(pictures):
                by_shape.setdefault(picture.shape, []).append(row)
            stacks = (np.stack([pictures[row] for row in rows]) for rows in by_shape.values())
            order = np.concatenate(list(by_shape.values()))
            return joined_templates([self(state, stack, shape) for stack in stacks], order)
        if isinstance(self.method, CheckedSynthesizer):
            output = np.empty((len(pictures), *shape, pictures.shape[3]), np.uint8)
            for rows in batches(len(pictures)):
                output[rows] = to_bytes(self.method.synthesize(state, pictures[rows], shape))
        elif isinstance(output := getattr(self.method, self.name)(state, pictures), Templates):
            return output
        return Templates(output, np.ones(len(output), bool))


@attrs.frozen
class Route:
    """What happens to the pictures of one side."""

    view: View
    steps: tuple[Step, ...] = ()


@attrs.frozen
class Recognizer:
    """A route for probes and a route for gallery pictures. The last method compares their ends."""

    probe: Route
    gallery: Route

    @classmethod
    def unchanged(cls, view: View) -> Self:
        """Return the recognizer that hands a view of each probe straight to a matcher."""
        return cls(Route(view), Route(View.SHARP))

    @classmethod
    def of(cls, method: Method, gallery: View = View.SHARP) -> Self:
        """Return a method's recognizer. A synthesizer's needs a matcher's after it: see `then`."""
        if isinstance(method, CheckedSynthesizer):
            probe = Route(View.SMALL, (Step("synthesize", method),))
            return cls(probe, probe if gallery is View.SMALL else Route(View.SHARP))
        low, high = (
            ("project_low", "project_high") if method.kind == "projector" else ("enrol",) * 2
        )
        return cls(
            Route(View.SMALL, (Step(low, method),)), Route(View.SHARP, (Step(high, method),))
        )

    def then(self, other: Self) -> Self:
        """Return this recognizer with another's steps after its own."""
        return type(self)(
            Route(self.probe.view, self.probe.steps + other.probe.steps),
            Route(self.gallery.view, self.gallery.steps + other.gallery.steps),
        )

    def at_full_resolution(self) -> Self:
        """Return the same comparison on sharp pictures, without any synthesis."""
        return type(self)(*(Route(View.SHARP, r.steps[-1:]) for r in (self.probe, self.gallery)))

    @property
    def methods(self) -> list[Method]:
        """Its methods, in the order in which a probe meets them. No two are of one kind."""
        return [step.method for step in self.probe.steps]

    @property
    def compares(self) -> bool:
        """Whether it ends in a method that compares."""
        return any(isinstance(method, Comparer) for method in self.methods)

    @property
    def synthesizes(self) -> bool:
        """Whether it starts with a synthesizer."""
        return any(isinstance(method, CheckedSynthesizer) for method in self.methods)

    @property
    def comparer(self) -> Comparer:
        """The matcher or projector that scores templates."""
        method: Comparer = self.probe.steps[-1].method
        return method

    @property
    def frame(self) -> Frame:
        """The frame in which all of its pictures are cut: the one that its comparer expects."""
        return self.comparer.frame if self.compares else DLIB


@attrs.frozen(eq=False)
class Fitted:
    """A recognizer with what its methods have learned, by their kinds.

    `shape` is that of the large pictures.
    """

    recognizer: Recognizer
    states: Mapping[str, State]
    shape: Shape

    def run(self, route: Route, pictures: Array | list[Array]) -> Templates:
        """Take some pictures along a route that has at least one step."""
        output = joined_templates([])
        for step in route.steps if len(pictures) else ():
            with blaming(step.method):
                output = step(self.states[step.method.kind], pictures, self.shape)
            pictures = output.values
        return output

    @property
    def scorer(self) -> "Scorer":
        """Its comparer, with its state."""
        return Scorer(self.recognizer.comparer, self.states[self.recognizer.comparer.kind])


@attrs.frozen(eq=False)
class Scorer:
    """A comparer with what it has learned. Unless it `may_pool`, a track's scores are averaged."""

    comparer: Comparer
    state: State
    may_pool: bool = True

    @property
    def pools(self) -> bool:
        """Whether the frames of a track become one template."""
        return self.may_pool and "pool" in self.comparer.can.calls

    def pool(self, frames: Array, others: Array | None = None) -> Array:
        """Return one template for a track, centred on any `others` from the same footage."""
        with blaming(self.comparer):
            pooled = self.comparer.pool(self.state, frames) if len(frames) > 1 else frames[0]
            return pooled if others is None else self.comparer.recentre(self.state, pooled, others)

    def compare(self, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores in single precision.

        That is what is stored, so stored scores give the reported figures, and ties are the same
        everywhere.
        """
        scores = self.comparer.compare(self.state, probes, gallery)
        if scores.dtype == np.float32:
            return scores
        limit = np.finfo(np.float32).max
        with np.errstate(over="ignore"):
            scores = scores.astype(np.float32)
        return np.clip(scores, -limit, limit, out=scores)

    def adapted(self, total: Array, people: int) -> Self:
        """Return it ready for a gallery, given the sum of its people's mean templates."""
        if not people:
            return self
        mean = (total / people).astype(np.float32)
        return attrs.evolve(self, state=self.comparer.adapt(self.state, mean, people))

    def weigh(self, probes: Array) -> Array:
        """Return how much each template counts among the frames of its track."""
        return self.comparer.weigh(self.state, probes)

    def features(self, templates: Array) -> Array:
        """Return the part of each template that takes part in scores, as a vector."""
        return self.comparer.features(self.state, templates)


def joined_templates(parts: Sequence[Templates], rows: Rows | None = None) -> Templates:
    """Return the templates of several batches, each at its place in `rows`.

    A batch in which all failed may have any shape.
    """
    like = next((part.values[:0] for part in parts if part.ok.any()), np.empty((0, 0)))
    values = [
        part.values if part.ok.any() else np.zeros((len(part.ok), *like.shape[1:]), like.dtype)
        for part in parts
    ]
    ok = np.concatenate([np.empty(0, bool), *(part.ok for part in parts)])
    order = slice(None) if rows is None else np.argsort(rows)
    return Templates(np.concatenate([like, *values])[order], ok[order])


@contextmanager
def blaming(method: Method) -> Iterator[None]:
    """Turn an unforeseen error into a message that names the method."""
    try:
        yield
    except CrossresError:
        raise
    except Exception as error:
        raise CrossresError(
            f"{method.full_name} failed: {explain(error)}. Either the plugin is at fault, or a "
            "saved model does not suit it and must be fitted again."
        ) from error
