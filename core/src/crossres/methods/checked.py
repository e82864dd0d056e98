"""Synthesizers, projectors and matchers as the core calls them, with each output checked."""

from collections.abc import Mapping

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.methods.method import Method
from crossres.methods.protection import locked, private_pictures, read_only
from crossres.numerics.batching import batches
from crossres.numerics.distance import negative_distance
from crossres.numerics.pixels import (
    Array,
    Bytes,
    Images,
    Shape,
    State,
    flatten,
)

_RANGE_SLACK = 1e-4


@attrs.frozen
class Comparer(Method):
    """A method that scores probes against a gallery: a projector or a matcher."""

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores between templates; higher is closer."""
        scores = self._call("compare", locked(state), read_only(probes), read_only(gallery))
        return self._array("compare", scores, (len(probes), len(gallery)))

    def adapt(self, state: State, mean: Array, people: int) -> State:
        """Return the state for searching a gallery, given the mean template of its people."""
        return self._state(self._call("adapt", locked(state), read_only(mean), people), "adapt")

    def thresholds(
        self, state: State, people: int, fpir: float, sample: Array
    ) -> dict[int, float] | None:
        """Return the threshold that it ships for each size of probe, if it has any."""
        if "thresholds" not in self.can.calls or self.front:
            return None
        if (
            found := self._call("thresholds", locked(state), people, fpir, read_only(sample))
        ) is None:
            return None
        if not (isinstance(found, Mapping) and found and all(type(size) is int for size in found)):
            raise self._blame("thresholds", f"{found!r}, not a score for each of some sizes")
        self._array("thresholds", list(found.values()), (len(found),))
        return dict(sorted(found.items()))

    def evidence(self, state: State, probes: Array, scores: Array) -> Array:
        """Return the likelihood ratio of each of some (p, k) scores, as a power of ten."""
        ratios = self._call("evidence", locked(state), read_only(probes), read_only(scores))
        return self._array("evidence", ratios, scores.shape)

    def weigh(self, state: State, probes: Array) -> Array:
        """Return how much each template counts among the frames of its track."""
        if "weigh" not in self.can.calls:
            return np.ones(len(probes))
        weights = self._call("weigh", locked(state), read_only(probes))
        if (self._array("weigh", weights, (len(probes),)) <= 0).any():
            raise self._blame("weigh", "a weight that is not above 0")
        return np.asarray(weights)

    def pool(self, state: State, frames: Array) -> Array:
        """Return one template that stands for all the frames of a track."""
        return self._array(
            "pool", self._call("pool", locked(state), read_only(frames)), frames.shape[1:]
        )

    def recentre(self, state: State, probe: Array, others: Array) -> Array:
        """Return a template without what it shares with other people's from the same footage."""
        moved = self._call("recentre", locked(state), read_only(probe), read_only(others))
        return self._array("recentre", moved, probe.shape)

    def agreement(self, state: State, one: Array, other: Array) -> float:
        """Tell whether two groups of frames plainly show one person (1 or more), or two (-1)."""
        answer = self._call("agreement", locked(state), read_only(one), read_only(other))
        return float(self._array("agreement", answer, ()))

    def features(self, state: State, templates: Array) -> Array:
        """Return the (n, d) part of some templates that takes part in scores: by default, all."""
        if "features" not in self.can.calls:
            return flatten(templates)
        features = self._call("features", locked(state), read_only(templates))
        return self._array("features", features, (len(templates), None))


@attrs.frozen
class CheckedSynthesizer(Method):
    """A `crossres.Synthesizer`."""

    kind = "synthesizer"
    required = ("synthesize",)

    def synthesize(self, state: State, low: Images | Bytes, shape: Shape) -> Images:
        """Return (n, *shape, channels) pictures in 0..1."""
        high = np.empty((len(low), *shape, low.shape[3]), dtype=np.float32)
        for rows in batches(len(low)):
            probes = private_pictures(self._enlarged(state, low[rows]))
            output = self._call("synthesize", locked(state), probes, shape)
            output = self._array("synthesize", output, high[rows].shape)
            if output.min() < -_RANGE_SLACK or output.max() > 1 + _RANGE_SLACK:
                span = f"{output.min():.4g} to {output.max():.4g}"
                raise self._blame("synthesize", f"values from {span}; they must lie in 0..1")
            high[rows] = np.clip(output, 0, 1)
        return high


@attrs.frozen
class CheckedProjector(Comparer):
    """A `crossres.Projector`."""

    kind = "projector"
    required = ("project_low", "project_high")

    def project_low(self, state: State, low: Images | Bytes) -> Array:
        """Return (n, d) features of probes."""
        return self._vectors("project_low", state, self._enlarged(state, low))

    def project_frames(self, state: State, low: Images | Bytes) -> Array:
        """Return the same for frames that will be pooled, which a method may do more cheaply."""
        step = "project_frames" if "project_frames" in self.can.calls else "project_low"
        return self._vectors(step, state, self._enlarged(state, low))

    def project_high(self, state: State, high: Images | Bytes) -> Array:
        """Return (n, d) features of gallery pictures."""
        return self._vectors("project_high", state, high)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores; higher is closer."""
        if "compare" in self.can.calls:
            return super().compare(state, probes, gallery)
        if probes.shape[1] != gallery.shape[1]:
            sizes = f"{probes.shape[1]} features, but project_high {gallery.shape[1]}"
            raise self._blame("project_low", sizes)
        return negative_distance(probes, gallery)


@attrs.frozen
class CheckedMatcher(Comparer):
    """A `crossres.Matcher`."""

    kind = "matcher"
    required = ("enrol", "compare")

    def enrol(self, state: State, images: Images | Bytes) -> Templates:
        """Return templates, and which of them can be compared."""
        parts = [self._enrol(state, images[rows]) for rows in batches(len(images))]
        if len({part.values.shape[1:] for part in parts}) > 1:
            raise self._blame("enrol", "templates whose shape changes from batch to batch")
        return Templates(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def embed(self, state: State, images: Images | Bytes) -> Array:
        """Return (n, d) embeddings."""
        return self._vectors("embed", state, images)

    def _enrol(self, state: State, images: Images | Bytes) -> Templates:
        output = self._call("enrol", locked(state), private_pictures(images))
        if not isinstance(output, tuple) or len(output) != 2:
            raise self._blame("enrol", f"a {type(output).__name__}, not Templates(values, ok)")
        values, ok = np.asarray(output[0]), np.asarray(output[1])
        if ok.dtype != bool or ok.shape != (len(images),) or values.shape[:1] != ok.shape:
            shapes = f"values {values.shape} and a {ok.dtype} mask {ok.shape}"
            raise self._blame("enrol", f"{shapes} for {len(images)} pictures")
        self._array("enrol", values[ok], (int(ok.sum()), *values.shape[1:]))
        return Templates(values, ok)
