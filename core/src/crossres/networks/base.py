"""What every kind of network offers to a method."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import params
from crossres.errors import ConfigError, Unsupported
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array, Images, Shape
from crossres.numerics.resize import resize

_BATCH = 8
_ROUNDING = 5e-3  # As a share of an answer's length. Half precision on a GPU stays below it.
_QUANTISING = 0.1  # A network that rounds each batch to 8 bits stays below this.


@attrs.frozen(kw_only=True)
class Running:
    """The parameters of any method that runs a network.

    Attributes
    ----------
    device
        ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. ONNX Runtime also takes ``"coreml"`` and ``"dml:N"``,
        and torch takes its own names, such as ``"mps"``.
    threads
        For each worker. The workers already use every core, so raise this only with fewer jobs.
    """

    thread_safe: ClassVar[bool] = True

    device: str = attrs.field(default="cpu")
    threads: int = params.number(1, at_least=1, at_most=1024)

    @device.validator
    def _is_a_device(self, _: object, value: str) -> None:
        if not re.fullmatch(r"cpu|(?!cpu)[a-z]+(:\d+)?", value):
            raise ValueError(f"device is {value!r}; it must be such as 'cpu', 'cuda' or 'cuda:1'")


class Network(ABC):
    """A user's network that takes a batch of pictures.

    Attributes
    ----------
    shape
        Of its input. None stands for a length that is free or unknown.
    white
        If it scales its own input: the value that it expects for white, with 0 for black.
    files
        Any files besides its own that hold its weights.
    """

    name: str
    shape: tuple[int | None, ...] = (None,) * 4
    white: float | None = None
    files: tuple[Path, ...] = ()
    _one_at_a_time = False
    _steady = False

    def run(self, pictures: Array) -> Array:
        """Return the first output, with one entry a picture.

        Raises
        ------
        Unsupported
            If the network fails even on a single picture of that shape.
        """
        count = self.shape[0] or (1 if self._one_at_a_time else _BATCH)
        outputs = []
        for rows in batches(len(pictures), count):
            given = pictures[rows]
            batch = np.resize(given, (count, *given.shape[1:])) if self.shape[0] else given
            try:
                output = np.asarray(self._run(batch))
                output = (
                    output
                    if output.shape[:1] == batch.shape[:1]
                    else output.reshape(len(batch), -1)
                )
            except Exception as error:  # Neither library's errors share a narrower base class.
                if len(batch) == 1 or self.shape[0]:
                    why = " ".join(str(error).split())[-300:]
                    raise Unsupported(
                        f"{self.name} fails on an input of shape {list(batch.shape)}: {why}"
                    ) from error
                # Many exports name a free batch size, and fix it at one inside.
                self._one_at_a_time = True
                return self.run(pictures)
            outputs.append(output[: len(given)])
        return np.concatenate(outputs)

    def require_steady(self, answer: Callable[[Images], Array], shape: Shape) -> None:
        """Raise `ConfigError` if the network behaves as it does in training.

        `answer` runs it on pictures of `shape`, as its method does.
        """
        if self._steady:
            return
        blotches = np.random.default_rng(0).random((1, 6, 6, 3), np.float32)
        picture = np.clip(resize(blotches, shape), 0, 1)
        before = self._statistics()
        first, again, beside_black = (
            answer(np.concatenate([picture, other]))[0] for other in (picture, picture, 0 * picture)
        )
        length = np.linalg.norm(first)
        if np.linalg.norm(again - first) > _ROUNDING * length:
            fault = "gives another answer each time for the same picture"
        elif np.linalg.norm(beside_black - first) > _QUANTISING * length:
            fault = "gives answers that depend on the other pictures in a batch"
        elif not all(map(np.array_equal, before, self._statistics())):
            fault = "changes its own statistics as it runs"
        else:
            self._steady = True
            return
        raise ConfigError(
            f"{self.name} {fault}. Call .eval() on the module before you export or trace it, and "
            "turn off any noise that it adds"
        )

    def _statistics(self) -> list[Array]:
        """Return a copy of whatever it would update in training, if that can be seen."""
        return []

    @abstractmethod
    def _run(self, batch: Array) -> Array:
        """Return the first output for a float32 batch."""
