"""A fitted method and matcher, with the gallery that they search."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array, State, Templates, Training
from crossres.errors import CrossresError, InputError, explain
from crossres.methods.checked import (
    CheckedMatcher,
    CheckedProjector,
    CheckedSynthesizer,
    Method,
)
from crossres.metrics.identification import best_by_person
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Images, Shape, is_flat, shape_of, to_bytes, to_images
from crossres.storage.digest import seeded

Paired: TypeAlias = CheckedSynthesizer | CheckedProjector


class Found(NamedTuple):
    """For each of n probes: the closest person, their score, and the next person's or -inf."""

    subjects: NDArray[np.int64]
    best: Array
    second: Array


@attrs.frozen(eq=False)
class Engine:
    """Everything between a small probe and its scores.

    Attributes
    ----------
    shape
        Of the high-resolution pictures.
    matcher
        None for a projector, and for a synthesizer that identifies nobody.
    gallery, owners
        The enrolled templates or features, and the sorted number of each row's person.
    """

    method: Paired
    state: State
    shape: Shape
    matcher: CheckedMatcher | None
    matcher_state: State
    gallery: Array = attrs.field(factory=lambda: np.empty(0))
    owners: NDArray[np.int64] = attrs.field(factory=lambda: np.empty(0, dtype=np.int64))

    @classmethod
    def fit(
        cls, method: Paired, matcher: CheckedMatcher | None, train: Training, seed: int
    ) -> Self:
        """Return an engine that has learned from `train` and enrolled nobody."""
        with _blaming(method):
            state = method.fit(train, seeded(seed, method.full_name))
        matcher_state: State = {}
        if matcher:
            with _blaming(matcher):
                rng = seeded(seed, matcher.full_name)
                matcher_state = matcher.fit(train.high, train.subjects, rng)
        return cls(method, state, shape_of(train.high), matcher, matcher_state)

    def synthesize(self, low: Images) -> Images:
        """Return large faces, rounded to 8 bits as in a benchmark."""
        assert isinstance(self.method, CheckedSynthesizer)
        with _blaming(self.method):
            return to_images(to_bytes(self.method.synthesize(self.state, low, self.shape)))

    def templates(self, high: Images) -> Templates:
        """Return what the gallery keeps of large faces."""
        if self.matcher:
            with _blaming(self.matcher):
                return self.matcher.enrol(self.matcher_state, high)
        assert isinstance(self.method, CheckedProjector)
        with _blaming(self.method):
            return Templates(self.method.project_high(self.state, high), np.ones(len(high), bool))

    def enrolling(self, templates: Templates, subjects: NDArray[np.int64]) -> Self:
        """Return this engine with a gallery: those of `templates` that did not fail."""
        rows = np.flatnonzero(templates.ok)
        if not len(rows):
            raise InputError("the matcher could enrol too few of the gallery's pictures")
        rows = rows[np.argsort(subjects[rows], kind="stable")]
        return attrs.evolve(self, gallery=templates.values[rows], owners=subjects[rows])

    def search(self, low: Images) -> Found:
        """Search the gallery. A probe that is flat, or fails to enrol, scores -inf."""
        found = Found(np.full(len(low), -1), np.full(len(low), -np.inf), np.full(len(low), -np.inf))
        people, faces = np.unique(self.owners), np.flatnonzero(~is_flat(low))
        for block in batches(len(faces)):
            scores, ok = self._scores(low[faces[block]])
            rows = faces[block][ok]
            scores = best_by_person(scores.astype(np.float64), self.owners)
            closest = np.arange(len(rows)), scores.argmax(axis=1)
            found.subjects[rows], found.best[rows] = people[closest[1]], scores[closest]
            scores[closest] = -np.inf
            found.second[rows] = scores.max(axis=1)
        return found

    def _scores(self, low: Images) -> tuple[Array, NDArray[np.bool_]]:
        """Return the scores of the probes that enrol, and which those are."""
        if isinstance(self.method, CheckedProjector):
            with _blaming(self.method):
                probes = self.method.project_low(self.state, low)
                scores = self.method.compare(self.state, probes, self.gallery)
            return scores, np.ones(len(low), dtype=bool)
        assert self.matcher
        probes, ok = self.templates(self.synthesize(low))
        if not ok.any():
            return np.empty((0, len(self.gallery))), ok
        with _blaming(self.matcher):
            return self.matcher.compare(self.matcher_state, probes[ok], self.gallery), ok


@contextmanager
def _blaming(method: Method) -> Iterator[None]:
    try:
        yield
    except CrossresError:
        raise
    except Exception as error:
        raise CrossresError(
            f"{method.full_name} failed: {explain(error)}. Either the plugin is at fault, or a "
            "saved model does not suit it and must be fitted again."
        ) from error
