"""What every kind of method shares: its description, its fit, and the checks on its outputs."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import attrs
import numpy as np

from crossres.contract import Training
from crossres.errors import ContractError, Unsupported
from crossres.frames import DLIB, FRAMES, Frame
from crossres.methods.capabilities import Capabilities
from crossres.methods.front import Front, part_of
from crossres.methods.protection import locked, private_pictures, protected
from crossres.methods.registry import Kind
from crossres.methods.structure import unstructure, values_of
from crossres.numerics.batching import batches
from crossres.numerics.pixels import (
    Array,
    Bytes,
    Images,
    Shape,
    State,
    shape_of,
)

if TYPE_CHECKING:
    from crossres.methods.checked import CheckedMatcher

_TURNS: defaultdict[type, threading.RLock] = defaultdict(threading.RLock)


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
        matchers = (method for method in self.inner if method.kind == "matcher")
        return cast("CheckedMatcher | None", next(matchers, None))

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
        return {**self._state(self._call("fit", protected(train), rng)), **state}

    @classmethod
    def fit_each(
        cls, settings: Sequence[Self], train: Training, rng: np.random.Generator
    ) -> Iterator[State | Unsupported]:
        """Yield the state of each setting, through the plugin's own ``fit_grid``."""
        instances = [setting.instance for setting in settings]
        shared, train = settings[0]._fit_front(train, rng)
        states = instances[0].fit_grid(instances, protected(train), rng)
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
            batch = private_pictures(images[rows])
            shape = len(batch), parts[0].shape[1] if parts else None
            parts.append(self._array(step, self._call(step, locked(state), batch), shape))
        return np.concatenate(parts)

    def _blame(self, step: str, what: str) -> ContractError:
        return ContractError(f"{self.name}.{step} of plugin {self.plugin!r} returned {what}")
