"""Units of work: a function and its arguments, named by a hash of everything they depend on."""

import json
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from crossres.contract import Array
from crossres.errors import ContractError, CrossresError, Unsupported, explain
from crossres.methods.checked import Method

Arrays: TypeAlias = dict[str, Array]

TIMES = "@times"
"""An entry in every result: JSON of the seconds of each step behind it, and of the ``unit``."""


@attrs.frozen
class Failure:
    """Why there is no result."""

    status: Literal["unsupported", "skipped", "failed"]
    reason: str


@attrs.frozen(eq=False)
class Lazy:
    """An argument whose key is known, and whose value is made only if a unit must run."""

    key: str
    load: Callable[[], Any]


@attrs.frozen(eq=False)
class Unit:
    """A call whose arguments may be other units, a `Part` of one, or `Lazy`.

    Attributes
    ----------
    stored
        False for a bulky result with one consumer: it is made in that consumer's worker.
    pictures
        What the time is divided by.
    """

    key: str
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    stored: bool = True
    pictures: int = 1

    def needs(self) -> Iterator["Unit"]:
        """Yield the stored units that must finish first."""
        for argument in self.arguments:
            unit = argument.unit if isinstance(argument, Part) else argument
            if isinstance(unit, Unit):
                yield from [unit] if unit.stored else unit.needs()

    def methods(self) -> Iterator[Method]:
        """Yield the methods that run in this unit's worker."""
        for argument in self.arguments:
            if isinstance(argument, Unit) and not argument.stored:
                yield from argument.methods()
        yield from _methods(self.arguments)

    def pack(self, fetch: Callable[["Unit"], Arrays]) -> "Call":
        """Return the call with its inputs filled in, so that a worker needs no cache."""
        times: dict[str, float] = {}

        def filled(argument: Any) -> Any:
            if isinstance(argument, Lazy):
                return argument.load()
            if isinstance(argument, Part):
                return {key: rows[argument.rows] for key, rows in filled(argument.unit).items()}
            if not isinstance(argument, Unit):
                return argument
            if not argument.stored:
                return argument.pack(fetch)
            arrays = fetch(argument)
            times.update(json.loads(str(arrays.pop(TIMES))))
            return arrays

        return Call(self.function, tuple(map(filled, self.arguments)), self.pictures, times)


@attrs.frozen(eq=False)
class Part:
    """Some rows of each array in a stored unit's result."""

    unit: Unit
    rows: Array


@attrs.frozen(eq=False)
class Call:
    """A unit on its way to a worker."""

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    pictures: int
    times: Mapping[str, float]


def execute(call: Call) -> Arrays | Failure:
    """Run a call on one thread. A plugin's exception comes back as a value."""
    import scipy.linalg  # noqa: F401  Its own BLAS must be loaded for the limit to reach it.

    times: dict[str, float] = {}
    with threadpool_limits(1):
        start = time.perf_counter()
        result = _evaluate(call, times)
        times["unit"] = time.perf_counter() - start
    return result if isinstance(result, Failure) else {**result, TIMES: np.array(json.dumps(times))}


def _evaluate(call: Call, times: dict[str, float]) -> Arrays | Failure:
    times.update(call.times)
    arguments = [_evaluate(a, times) if isinstance(a, Call) else a for a in call.arguments]
    if failure := next((a for a in arguments if isinstance(a, Failure)), None):
        return failure
    start = time.perf_counter()
    try:
        result = call.function(*arguments)
    except Unsupported as error:
        return Failure("unsupported", str(error))
    except ContractError as error:
        return Failure("failed", str(error))
    except (Exception, SystemExit) as error:
        who = next((method.full_name for method in _methods(call.arguments)), "crossres")
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f" ({Path(frame.filename).name}, line {frame.lineno})"
        reason = f"{who}: {explain(error)}"
        return Failure("failed", reason if isinstance(error, CrossresError) else reason + place)
    times[call.function.__name__] = (time.perf_counter() - start) / call.pictures
    return result


def _methods(arguments: tuple[Any, ...]) -> Iterator[Method]:
    for argument in arguments:
        first = argument[0] if isinstance(argument, tuple) and argument else argument
        if isinstance(first, Method):
            yield first
