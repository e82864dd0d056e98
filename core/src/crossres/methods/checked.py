"""Methods as the core calls them: inputs protected, outputs checked, the plugin named."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array, State, Templates, Training
from crossres.errors import ContractError, Unsupported
from crossres.methods.registry import Kind
from crossres.methods.structure import unstructure
from crossres.numerics.batching import batches
from crossres.numerics.distance import negative_distance
from crossres.numerics.pixels import Bytes, Images, Shape, to_images

_RANGE_SLACK = 1e-4


@attrs.frozen
class Method:
    """A plugin's class with its parameters set."""

    kind: ClassVar[Kind]
    required: ClassVar[tuple[str, ...]]

    plugin: str
    name: str
    instance: Any

    @property
    def full_name(self) -> str:
        """``plugin:name``."""
        return f"{self.plugin}:{self.name}"

    @property
    def learns(self) -> bool:
        """Whether it has a ``fit``."""
        return hasattr(self.instance, "fit")

    @property
    def train_on(self) -> str:
        """The pictures that it learns from by default."""
        return str(getattr(self.instance, "train_on", "both")) if self.learns else "nothing"

    @property
    def values(self) -> tuple[Any, ...]:
        """The values of its parameters."""
        return attrs.astuple(self.instance, recurse=False)

    @property
    def inner_matcher(self) -> "CheckedMatcher | None":
        """The matcher that it is built on, if any."""
        return next((value for value in self.values if isinstance(value, CheckedMatcher)), None)

    def as_table(self) -> dict[str, Any]:
        """Return its name and every parameter as JSON types, from which it can be built again."""
        return {"name": self.full_name, **unstructure(self.instance)}

    def _fit(self, *arguments: Any) -> State:
        return self._state(self.instance.fit(*arguments)) if self.learns else {}

    def _state(self, state: Any) -> State:
        if not isinstance(state, Mapping):
            raise self._blame("fit", f"a {type(state).__name__}, not a mapping of arrays")
        arrays = {key: np.asarray(value) for key, value in state.items()}
        for key, array in arrays.items():
            if not isinstance(key, str) or array.dtype.kind not in "biufcU":
                raise self._blame("fit", f"{key!r}, which is not a named array of numbers or text")
            if array.dtype.kind in "fc" and not np.isfinite(array).all():
                raise self._blame("fit", f"NaN or infinity in {key!r}")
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

    def _blame(self, step: str, what: str) -> ContractError:
        return ContractError(f"{self.name}.{step} of plugin {self.plugin!r} returned {what}")


@attrs.frozen
class PairedMethod(Method):
    """A method that learns from pairs of small and large faces."""

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        """Return the learned state."""
        return self._fit(_protected(train), rng)

    @classmethod
    def fit_grid(
        cls, settings: Sequence[Self], train: Training, rng: np.random.Generator
    ) -> Iterator[State | Unsupported]:
        """Yield the state of each setting, through the plugin's own ``fit_grid``."""
        instances = [setting.instance for setting in settings]
        states = instances[0].fit_grid(instances, _protected(train), rng)
        for setting, state in zip(settings, states, strict=True):
            yield state if isinstance(state, Unsupported) else setting._state(state)


@attrs.frozen
class CheckedSynthesizer(PairedMethod):
    """A `crossres.Synthesizer`."""

    kind = "synthesizer"
    required = ("synthesize",)

    def synthesize(self, state: State, low: Images | Bytes, shape: Shape) -> Images:
        """Return (n, *shape, channels) pictures in 0..1."""
        high = np.empty((len(low), *shape, low.shape[3]), dtype=np.float32)
        for rows in batches(len(low)):
            output = self.instance.synthesize(_locked(state), _pictures(low[rows]), shape)
            output = self._array("synthesize", output, high[rows].shape)
            if output.min() < -_RANGE_SLACK or output.max() > 1 + _RANGE_SLACK:
                span = f"{output.min():.4g} to {output.max():.4g}"
                raise self._blame("synthesize", f"values from {span}; they must lie in 0..1")
            high[rows] = np.clip(output, 0, 1)
        return high


@attrs.frozen
class CheckedProjector(PairedMethod):
    """A `crossres.Projector`."""

    kind = "projector"
    required = ("project_low", "project_high")

    def project_low(self, state: State, low: Images | Bytes) -> Array:
        """Return (n, d) features of probes."""
        return self._project("project_low", state, low)

    def project_high(self, state: State, high: Images | Bytes) -> Array:
        """Return (n, d) features of gallery pictures."""
        return self._project("project_high", state, high)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores; higher is closer."""
        if hasattr(self.instance, "compare"):
            scores = self.instance.compare(_locked(state), _view(probes), _view(gallery))
        elif probes.shape[1] != gallery.shape[1]:
            sizes = f"{probes.shape[1]} features, but project_high {gallery.shape[1]}"
            raise self._blame("project_low", sizes)
        else:
            scores = negative_distance(probes, gallery)
        return self._array("compare", scores, (len(probes), len(gallery)))

    def _project(self, step: str, state: State, images: Images | Bytes) -> Array:
        parts: list[Array] = []
        for rows in batches(len(images)):
            batch = _pictures(images[rows])
            output = getattr(self.instance, step)(_locked(state), batch)
            parts.append(self._array(step, output, (len(batch), _width(parts))))
        return np.concatenate(parts)


@attrs.frozen
class CheckedMatcher(Method):
    """A `crossres.Matcher`."""

    kind = "matcher"
    required = ("enrol", "compare")

    def fit(
        self, high: Images | Bytes, subjects: NDArray[np.int64], rng: np.random.Generator
    ) -> State:
        """Return the learned state."""
        return self._fit(_pictures(high), _copy(subjects), rng)

    def enrol(self, state: State, images: Images | Bytes) -> Templates:
        """Return templates, and which of them can be compared."""
        parts = [self._enrol(state, images[rows]) for rows in batches(len(images))]
        if len({part.values.shape[1:] for part in parts}) > 1:
            raise self._blame("enrol", "templates whose shape changes from batch to batch")
        return Templates(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Return (p, g) scores between enrolled templates; higher is closer."""
        scores = self.instance.compare(_locked(state), _view(probes), _view(gallery))
        return self._array("compare", scores, (len(probes), len(gallery)))

    def embed(self, state: State, images: Images | Bytes) -> Array:
        """Return (n, d) embeddings."""
        parts: list[Array] = []
        for rows in batches(len(images)):
            batch = _pictures(images[rows])
            output = self.instance.embed(_locked(state), batch)
            parts.append(self._array("embed", output, (len(batch), _width(parts))))
        return np.concatenate(parts)

    def _enrol(self, state: State, images: Images | Bytes) -> Templates:
        output = self.instance.enrol(_locked(state), _pictures(images))
        if not isinstance(output, tuple) or len(output) != 2:
            raise self._blame("enrol", f"a {type(output).__name__}, not Templates(values, ok)")
        values, ok = np.asarray(output[0]), np.asarray(output[1])
        if ok.dtype != bool or ok.shape != (len(images),) or values.shape[:1] != ok.shape:
            shapes = f"values {values.shape} and a {ok.dtype} mask {ok.shape}"
            raise self._blame("enrol", f"{shapes} for {len(images)} pictures")
        self._array("enrol", values[ok], (int(ok.sum()), *values.shape[1:]))
        return Templates(values, ok)


def _width(parts: list[Array]) -> int | None:
    return parts[0].shape[1] if parts else None


def _view(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _copy(array: Array) -> Array:
    """Copy, because a view's ``base`` would show a plugin the pictures beside its own."""
    return _view(array.copy())


def _pictures(pictures: Images | Bytes) -> Images:
    """Return a private copy. 8-bit pictures are converted here, a batch at a time."""
    return (
        _view(to_images(np.asarray(pictures, np.uint8)))
        if pictures.dtype == np.uint8
        else _copy(pictures)
    )


def _locked(state: State) -> State:
    return {key: _view(array) for key, array in state.items()}


def _protected(train: Training) -> Training:
    low, high, subjects, gallery = train.low, train.high, train.subjects, train.gallery
    return Training(_copy(low), _copy(high), _copy(subjects), _copy(gallery), train.degradation)
