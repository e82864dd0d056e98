"""Methods as the core calls them: inputs protected, outputs checked, the plugin named."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from crossres.contract import Templates, Training
from crossres.errors import ContractError, Unsupported
from crossres.frames import DLIB, FRAMES, Frame
from crossres.methods.capabilities import Capabilities
from crossres.methods.front import Front, part_of
from crossres.methods.registry import Kind
from crossres.methods.structure import unstructure, values_of
from crossres.numerics.batching import batches
from crossres.numerics.distance import negative_distance
from crossres.numerics.pixels import (
    Array,
    Bytes,
    Images,
    Shape,
    State,
    flatten,
    shape_of,
    to_images,
)

_TURNS: defaultdict[type, threading.RLock] = defaultdict(threading.RLock)
_RANGE_SLACK = 1e-4


@attrs.frozen
class Method:
    """A plugin's class with its parameters set.

    Attributes
    ----------
    asked_train_on
        The pictures that the user wants it to learn from, if they said.
    front
        The synthesizer that its probes go through first, if any.
    """

    kind: ClassVar[Kind]
    required: ClassVar[tuple[str, ...]]

    plugin: str
    name: str
    instance: Any
    asked_train_on: str | None = attrs.field(default=None, eq=False)
    front: Front | None = None

    @property
    def full_name(self) -> str:
        """``plugin:name``."""
        return f"{self.plugin}:{self.name}"

    @cached_property
    def can(self) -> Capabilities:
        """Its optional members. Raises `ConfigError` if one is wrong."""
        return Capabilities.of(self.instance, self.name)

    @property
    def has_fit(self) -> bool:
        """Whether it has to be fitted."""
        return "fit" in self.can.calls or self.front is not None

    @property
    def learns(self) -> bool:
        """Whether its fit looks at pictures."""
        own = "fit" in self.can.calls and self.can.train_on != "nothing"
        return own or bool(self.front and self.front.synthesizer.learns)

    @property
    def any_size(self) -> bool:
        """Whether one fit serves probes of every size."""
        if self.front:  # Behind it, every probe has one size.
            return self.front.synthesizer.any_size
        return not self.has_fit or self.can.any_size

    @property
    def inner(self) -> list["Method"]:
        """The methods that it is built on, and any in front of it."""
        own = [value for value in values_of(self.instance).values() if isinstance(value, Method)]
        return [*own, self.front.synthesizer] if self.front else own

    @property
    def inner_matcher(self) -> "CheckedMatcher | None":
        """The matcher that it is built on, if any."""
        return next((method for method in self.inner if isinstance(method, CheckedMatcher)), None)

    @property
    def frame(self) -> Frame:
        """The frame of the crops that it expects."""
        inner = self.inner_matcher
        frame: Frame | str = self.can.frame or (inner.frame if inner else DLIB)
        return FRAMES[frame] if isinstance(frame, str) else frame

    @property
    def holds_device(self) -> bool:
        """Whether it, or a method inside it, works on a GPU."""
        return str(self.can.device) != "cpu" or any(method.holds_device for method in self.inner)

    def train_on(self, low: Shape, high: Shape) -> str:
        """Return the pictures that it learns from at these shapes, or ``"nothing"``."""
        if not self.front:
            return self._own_train_on(low, high)
        first = self.front.synthesizer.train_on(low, high)
        wanted = {first, self._own_train_on(self.front.shape(high), high)} - {"nothing"}
        if not wanted:
            return "nothing"
        return self.asked_train_on or (wanted.pop() if len(wanted) == 1 else "both")

    def as_table(self) -> dict[str, Any]:
        """Return its name and every parameter as JSON types, from which it can be built again."""
        front = self.front.as_table() if self.front else {}
        return {**unstructure(values_of(self.instance)), **front, "name": self.full_name}

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        """Return the state that it learns from `train`."""
        state, train = self._fit_front(train, rng)
        if "fit" not in self.can.calls:
            return state
        return {**self._state(self._call("fit", _protected(train), rng)), **state}

    @classmethod
    def fit_each(
        cls, settings: Sequence[Self], train: Training, rng: np.random.Generator
    ) -> Iterator[State | Unsupported]:
        """Yield the state of each setting, through the plugin's own ``fit_grid``."""
        instances = [setting.instance for setting in settings]
        shared, train = settings[0]._fit_front(train, rng)
        states = instances[0].fit_grid(instances, _protected(train), rng)
        for setting, state in zip(settings, states, strict=True):
            yield state if isinstance(state, Unsupported) else {**setting._state(state), **shared}

    def _own_train_on(self, low: Shape, high: Shape) -> str:
        calls = self.can.calls
        declines = "needs_training" in calls and not self._call("needs_training", low, high)
        if declines or "fit" not in calls or self.can.train_on == "nothing":
            return "nothing"
        return self.asked_train_on or self.can.train_on

    def _fit_front(self, train: Training, rng: np.random.Generator) -> tuple[State, Training]:
        """Return the state of any synthesizer in front, and what is left for this method."""
        if not self.front:
            return {}, train
        high, state = shape_of(train.high), self.front.fit(train, rng, self.asked_train_on)
        own = part_of(train, self._own_train_on(self.front.shape(high), high))
        return state, self.front.behind(state, own)

    def _enlarged(self, state: State, low: Images | Bytes) -> Images | Bytes:
        return self.front.enlarged(state, low) if self.front else low

    def _call(self, step: str, *arguments: Any) -> Any:
        with nullcontext() if self.can.thread_safe else _TURNS[type(self.instance)]:
            return getattr(self.instance, step)(*arguments)

    def _state(self, state: Any, step: str = "fit") -> State:
        if not isinstance(state, Mapping):
            raise self._blame(step, f"a {type(state).__name__}, not a mapping of arrays")
        arrays = {key: np.asarray(value) for key, value in state.items()}
        for key, array in arrays.items():
            if not isinstance(key, str) or array.dtype.kind not in "biufcU":
                raise self._blame(step, f"{key!r}, which is not a named array of numbers or text")
            if array.dtype.kind in "fc" and not np.isfinite(array).all():
                raise self._blame(step, f"NaN or infinity in {key!r}")
        return arrays

    def _array(self, step: str, output: Any, shape: tuple[int | None, ...]) -> Array:
        array = np.asarray(output)
        if array.dtype.kind not in "biuf":
            raise self._blame(step, f"a {type(output).__name__}, not an array of real numbers")
        if array.ndim != len(shape) or any(
            got != wanted if wanted is not None else got == 0
            for got, wanted in zip(array.shape, shape, strict=True)
        ):
            wanted = str(shape).replace("None", "d")
            raise self._blame(step, f"shape {array.shape}; it must be {wanted}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise self._blame(step, "NaN or infinity")
        return array

    def _vectors(self, step: str, state: State, images: Images | Bytes) -> Array:
        parts: list[Array] = []
        for rows in batches(len(images)):
            batch = _pictures(images[rows])
            shape = len(batch), parts[0].shape[1] if parts else None
            parts.append(self._array(step, self._call(step, _locked(state), batch), shape))
        return np.concatenate(parts)

    def _blame(self, step: str, what: str) -> ContractError:
        return ContractError(f"{self.name}.{step} of plugin {self.plugin!r} returned {what}")


@attrs.frozen
class Comparer(Method):
    """A method that scores probes against a gallery: a projector or a matcher."""

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores between templates; higher is closer."""
        scores = self._call("compare", _locked(state), read_only(probes), read_only(gallery))
        return self._array("compare", scores, (len(probes), len(gallery)))

    def adapt(self, state: State, mean: Array, people: int) -> State:
        """Return the state for searching a gallery, given the mean template of its people."""
        return self._state(self._call("adapt", _locked(state), read_only(mean), people), "adapt")

    def thresholds(
        self, state: State, people: int, fpir: float, sample: Array
    ) -> dict[int, float] | None:
        """Return the threshold that it ships for each size of probe, if it has any."""
        if "thresholds" not in self.can.calls or self.front:
            return None
        if (
            found := self._call("thresholds", _locked(state), people, fpir, read_only(sample))
        ) is None:
            return None
        if not (isinstance(found, Mapping) and found and all(type(size) is int for size in found)):
            raise self._blame("thresholds", f"{found!r}, not a score for each of some sizes")
        self._array("thresholds", list(found.values()), (len(found),))
        return dict(sorted(found.items()))

    def evidence(self, state: State, probes: Array, scores: Array) -> Array:
        """Return the likelihood ratio of each of some (p, k) scores, as a power of ten."""
        ratios = self._call("evidence", _locked(state), read_only(probes), read_only(scores))
        return self._array("evidence", ratios, scores.shape)

    def weigh(self, state: State, probes: Array) -> Array:
        """Return how much each template counts among the frames of its track."""
        if "weigh" not in self.can.calls:
            return np.ones(len(probes))
        weights = self._call("weigh", _locked(state), read_only(probes))
        if (self._array("weigh", weights, (len(probes),)) <= 0).any():
            raise self._blame("weigh", "a weight that is not above 0")
        return np.asarray(weights)

    def pool(self, state: State, frames: Array) -> Array:
        """Return one template that stands for all the frames of a track."""
        return self._array(
            "pool", self._call("pool", _locked(state), read_only(frames)), frames.shape[1:]
        )

    def recentre(self, state: State, probe: Array, others: Array) -> Array:
        """Return a template without what it shares with other people's from the same footage."""
        moved = self._call("recentre", _locked(state), read_only(probe), read_only(others))
        return self._array("recentre", moved, probe.shape)

    def agreement(self, state: State, one: Array, other: Array) -> float:
        """Tell whether two groups of frames plainly show one person (1 or more), or two (-1)."""
        answer = self._call("agreement", _locked(state), read_only(one), read_only(other))
        return float(self._array("agreement", answer, ()))

    def features(self, state: State, templates: Array) -> Array:
        """Return the (n, d) part of some templates that takes part in scores: by default, all."""
        if "features" not in self.can.calls:
            return flatten(templates)
        features = self._call("features", _locked(state), read_only(templates))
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
            probes = _pictures(self._enlarged(state, low[rows]))
            output = self._call("synthesize", _locked(state), probes, shape)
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
        output = self._call("enrol", _locked(state), _pictures(images))
        if not isinstance(output, tuple) or len(output) != 2:
            raise self._blame("enrol", f"a {type(output).__name__}, not Templates(values, ok)")
        values, ok = np.asarray(output[0]), np.asarray(output[1])
        if ok.dtype != bool or ok.shape != (len(images),) or values.shape[:1] != ok.shape:
            shapes = f"values {values.shape} and a {ok.dtype} mask {ok.shape}"
            raise self._blame("enrol", f"{shapes} for {len(images)} pictures")
        self._array("enrol", values[ok], (int(ok.sum()), *values.shape[1:]))
        return Templates(values, ok)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _copy(array: Array) -> Array:
    """Copy, because a view's ``base`` would show a plugin the pictures beside its own."""
    return read_only(array.copy())


def _pictures(pictures: Images | Bytes) -> Images:
    """Return a private copy. 8-bit pictures are converted here, a batch at a time."""
    return (
        read_only(to_images(np.asarray(pictures, np.uint8)))
        if pictures.dtype == np.uint8
        else _copy(pictures)
    )


def _locked(state: State) -> State:
    return {key: read_only(array) for key, array in state.items()}


def _protected(train: Training) -> Training:
    arrays = {
        key: value for key, value in values_of(train).items() if isinstance(value, np.ndarray)
    }
    copies: dict[str, Any] = {key: _copy(array) for key, array in arrays.items()}
    return attrs.evolve(train, **copies)
