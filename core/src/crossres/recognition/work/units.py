"""Units of work: a function and its arguments, named by a hash of everything they depend on."""

import json
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeAlias, runtime_checkable

import attrs
import numpy as np

from crossres.errors import ContractError, CrossresError, Unsupported, explain
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.method import Method
from crossres.recognition.recognizer import Recognizer, Step
from crossres.recognition.scoring import Arrays
from crossres.storage.cache import Key
from crossres.storage.digest import digest

TIMES = "@times"
"""An entry in every result: JSON of the seconds of each step behind it, and of the ``unit``."""


@runtime_checkable
class Material(Protocol):
    """An argument that stands for files, such as `crossres.Faces`."""

    def content(self) -> str:
        """Hash all that a result could depend on."""

    def in_memory(self) -> Self:
        """Return it with the content of its files, for a machine that cannot read them."""


@attrs.frozen
class Failure:
    """Why there is no result."""

    status: Literal["unsupported", "skipped", "failed"]
    reason: str

    def error(self) -> CrossresError:
        """Return it as an error to raise."""
        return (Unsupported if self.status == "unsupported" else CrossresError)(self.reason)


@attrs.frozen(eq=False)
class Unit:
    """A call whose arguments may be other units, or lists of them.

    Attributes
    ----------
    name
        What it does, for the table of times and for progress.
    stored
        False for a result that is bulky or quick: it is made in the worker that needs it.
    pictures
        What its time is divided by.
    """

    key: Key
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    name: str
    stored: bool
    pictures: int

    def needs(self) -> Iterator["Unit"]:
        """Yield the stored units that must finish first."""
        for unit in self._inputs():
            yield from [unit] if unit.stored else unit.needs()

    def work(self) -> Iterator[tuple[Method, str]]:
        """Yield each method that runs in this unit's worker, with the name of what it does."""
        for unit in self._inputs():
            yield from () if unit.stored else unit.work()
        yield from ((method, self.name) for method in _methods(self.arguments))

    def pack(self, fetch: Callable[["Unit"], Arrays], *, remote: bool = False) -> "Call":
        """Return the call with its inputs filled in, so that a worker needs no cache.

        A `remote` worker cannot read this machine's pictures either, so they go with the call.
        """
        times: dict[str, float] = {}

        def filled(argument: Any) -> Any:
            if isinstance(argument, list):
                return list(map(filled, argument))
            if isinstance(argument, Material) and remote:
                return argument.in_memory()
            if not isinstance(argument, Unit):
                return argument
            if not argument.stored:
                return argument.pack(fetch, remote=remote)
            arrays = dict(fetch(argument))
            times.update(json.loads(str(arrays.pop(TIMES))))
            return arrays

        return Call(
            self.function, tuple(map(filled, self.arguments)), self.name, self.pictures, times
        )

    def _inputs(self) -> Iterator["Unit"]:
        for argument in self.arguments:
            items = argument if isinstance(argument, list) else [argument]
            yield from (item for item in items if isinstance(item, Unit))


@attrs.frozen
class Units:
    """Makes units, and gives each the key of its arguments."""

    prints: Fingerprints

    def __call__(
        self,
        function: Callable[..., Arrays],
        *arguments: Any,
        name: str = "",
        stored: bool = True,
        pictures: int = 1,
    ) -> Unit:
        keys: list[Key] = []

        def described(argument: Any) -> Any:
            if isinstance(argument, Unit | Method):
                keys.append(
                    argument.key if isinstance(argument, Unit) else self.prints.of(argument)
                )
                return keys[-1].digest
            if isinstance(argument, Step):
                return argument.name, described(argument.method)
            if isinstance(argument, Recognizer):
                routes = argument.probe, argument.gallery
                return [(route.view.value, described(route.steps)) for route in routes]
            if isinstance(argument, list | tuple):
                return list(map(described, argument))
            return argument.content() if isinstance(argument, Material) else argument

        text = digest(self.prints.core(), function.__name__, described(arguments))
        key = Key(text, all(key.lasting for key in keys))
        return Unit(key, function, arguments, name or function.__name__, stored, max(pictures, 1))


@attrs.frozen(eq=False)
class Call:
    """A unit on its way to a worker."""

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    name: str
    pictures: int
    times: dict[str, float]


Result: TypeAlias = Arrays | Failure


def execute(call: Call) -> Result:
    """Run a call. A plugin's exception comes back as a value."""
    times: dict[str, float] = {}
    start = time.perf_counter()
    try:
        result = _evaluate(call, times)
    except _Failed as failed:
        return failed.failure
    times["unit"] = time.perf_counter() - start
    return {**result, TIMES: np.array(json.dumps(times))}


class _Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def _evaluate(call: Any, times: dict[str, float]) -> Any:
    if isinstance(call, list):
        return [_evaluate(item, times) for item in call]
    if not isinstance(call, Call):
        return call
    times.update(call.times)
    arguments = [_evaluate(argument, times) for argument in call.arguments]
    start = time.perf_counter()
    try:
        result = call.function(*arguments)
    except (Unsupported, ContractError) as error:
        status = "unsupported" if isinstance(error, Unsupported) else "failed"
        raise _Failed(Failure(status, str(error))) from error  # type: ignore[arg-type]
    except (Exception, SystemExit) as error:
        who = next((method.full_name for method in _methods(call.arguments)), "crossres")
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = (
            ""
            if isinstance(error, CrossresError)
            else f" ({Path(frame.filename).name}, line {frame.lineno})"
        )
        raise _Failed(Failure("failed", f"{who}: {explain(error)}{place}")) from error
    times[call.name] = (time.perf_counter() - start) / call.pictures
    return result


def _methods(arguments: Sequence[Any]) -> Iterator[Method]:
    for argument in arguments:
        first = argument[0] if isinstance(argument, tuple) and argument else argument
        if isinstance(first, Method | Step):
            yield first.method if isinstance(first, Step) else first
        elif isinstance(first, Recognizer):
            yield from first.methods
