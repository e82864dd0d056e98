"""The conformance checks. Each raises `ContractError`, or `Unsupported` if it cannot run."""

import copy
import inspect
import io
import json
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from crossres.conformance import HIGH_SIZE, SIZE
from crossres.conformance.members import false_claims
from crossres.conformance.outputs import (
    Case,
    Output,
    Spy,
    fit,
    outputs_of,
    require_enrolment,
    require_same,
)
from crossres.conformance.samples import sample_faces
from crossres.errors import (
    ConfigError,
    ContractError,
    CrossresError,
    Unavailable,
    Unsupported,
    explain,
)
from crossres.methods.method import Method
from crossres.methods.registry import METHOD_KINDS, ON_THE_SPOT
from crossres.methods.resolve import Choice, as_table, prepare, resolve
from crossres.methods.structure import Opaque, leaves
from crossres.numerics.pixels import Array, State, shape_of
from crossres.numerics.resize import resize
from crossres.storage.arrays import write_arrays

LARGEST_SIZE = 256

# The same arithmetic may differ by rounding, and other arithmetic by half a grey level.
_EXACT = 1e-6
_CLOSE = 2e-3


class Finding(NamedTuple):
    """The result of one check on one kind of picture."""

    check: str
    pictures: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.status:<8}{self.check:<11}{self.pictures:<11}{self.detail}".rstrip()


@attrs.define
class Trial:
    """A method's first run on a case, which each check then varies in one way.

    `unused` is a copy of its instance from before any work.
    """

    method: Method
    table: Mapping[str, Any]
    case: Case
    unused: object
    state: State = attrs.field(factory=dict)
    first: list[Output] = attrs.field(factory=list)
    touched: list[str] = attrs.field(factory=list)

    def fresh(self, **changes: Any) -> Method:
        """Build the method anew from its parameters, as another process would."""
        table = self.method.as_table()
        if self.method.plugin == ON_THE_SPOT or any(
            isinstance(value, Opaque) for value in leaves(table)
        ):
            table = {"name": copy.copy(self.unused)}
        else:
            table = json.loads(json.dumps(table))
        method: Method = resolve(table | changes, self.method.kind)
        prepare(method)
        return method


def members(trial: Trial) -> None:
    """Each optional member has a value of the right kind, and names only what exists."""
    shapes = shape_of(trial.case.low), shape_of(trial.case.high)
    if faults := list(false_claims(trial.method, shapes)):
        raise ContractError("; ".join(faults))


def outputs(trial: Trial) -> None:
    """Every step runs, and returns the right shape, finite and in range."""
    watched = attrs.evolve(trial.method, instance=Spy(trial.method.instance, trial.touched))
    trial.state = fit(watched, trial.case.train)
    found = outputs_of(watched, trial.state, trial.case)
    require_enrolment(found)
    trial.first = found


def inputs(trial: Trial) -> None:
    """No step writes to its pictures or its state."""
    if trial.touched:
        raise ContractError(f"{trial.touched[0]} writes to an argument; change a copy instead")


def flat(trial: Trial) -> None:
    """A black and a mid-grey probe, which have no contrast to divide by, give finite answers."""
    outputs_of(trial.method, trial.state, trial.case.flat())


def sizes(trial: Trial) -> None:
    """A matcher compares small probes with a large gallery, or declines to."""
    outputs_of(trial.method, trial.state, trial.case._replace(high=trial.case.low))


def any_size(trial: Trial) -> None:
    """A method that says so takes probes of several sizes, and between them, after one fit."""
    own, large = min(shape_of(trial.case.low)), min(shape_of(trial.case.high))
    told = tuple(sorted({max(2, own // 2), own, large}))
    state = fit(trial.method, attrs.evolve(trial.case.train, sizes=told))
    for size in sorted({*told, (told[0] + own) // 2, (own + large) // 2}):
        low = np.clip(resize(trial.case.high, (size, size)), 0, 1)
        # A matcher's probes are the case's large ones.
        high = low if trial.method.kind == "matcher" else trial.case.high
        outputs_of(trial.method, state, trial.case._replace(low=low, high=high))


def threads(trial: Trial) -> None:
    """A method that says that it is thread-safe gives each of several threads its own answers."""
    probes, gallery = np.arange(len(trial.case.low)), np.arange(len(trial.case.gallery))

    def in_turn(turn: int) -> None:
        rows = np.roll(probes, turn), np.roll(gallery, turn)
        try:
            _require_same_part(trial, *rows, "when several threads ran it")
        except Exception as error:  # A race can break a method in any way.
            raise ContractError(f"{explain(error)}; set thread_safe to False") from error

    with ThreadPoolExecutor(len(probes)) as pool:
        list(pool.map(in_turn, probes.tolist()))


def repeatable(trial: Trial) -> None:
    """The same pictures and seed give the same answers."""
    found = outputs_of(trial.method, fit(trial.method, trial.case.train), trial.case)
    require_same(found, trial.first, _EXACT, "on a second run; draw only from the rng given to fit")


def batch(trial: Trial) -> None:
    """A picture's answer does not depend on which others come with it."""
    probes, gallery = np.arange(len(trial.case.low)), np.arange(len(trial.case.gallery))
    for rows in (slice(1), slice(1, None)):
        _require_same_part(trial, probes[rows], gallery[rows], "in a smaller batch")


def order(trial: Trial) -> None:
    """A picture's answer does not depend on its place in the batch."""
    probes, gallery = np.arange(len(trial.case.low)), np.arange(len(trial.case.gallery))
    _require_same_part(trial, np.roll(probes, 1), np.roll(gallery, 1), "in another order")


def saving(trial: Trial) -> None:
    """The parameters as JSON and the state as ``.npz`` are all that the method needs."""
    write_arrays(file := io.BytesIO(), trial.state)
    state = dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
    # Another fit displaces whatever the first one left in a module or on the class.
    low, high, colour = trial.case.low, trial.case.high, trial.case.low.shape[3] == 3
    others = sample_faces(2, 2, low=shape_of(low), high=shape_of(high), colour=colour, seed=2)
    with suppress(Unsupported):
        fit(trial.fresh(), others)
    found = outputs_of(trial.fresh(), state, trial.case)
    require_same(found, trial.first, _EXACT, "after loading; keep all that fit learns in its state")


def grid(trial: Trial) -> None:
    """``fit_grid`` gives what ``fit`` gives, refusals included, in an order it cannot expect."""
    searched = trial.method.can.default_grid
    points = [
        {key: values[end] for key, values in searched.items() if key in keys}
        for keys in (set(searched) - set(trial.table), *({key} for key in searched))
        for end in (-1, 0)
    ]
    settings: list[Any] = [trial.fresh(**point) for point in [{}, *points, {}]]
    states = list(Method.fit_each(settings, trial.case.train, np.random.default_rng(0)))
    for setting, shared in zip(settings, states, strict=True):
        when = f"between fit and fit_grid for {setting.instance!r}"
        try:
            alone: State | Unsupported = fit(setting, trial.case.train)
        except Unsupported as refusal:
            alone = refusal
        if isinstance(alone, Unsupported) != isinstance(shared, Unsupported):
            raise ContractError(f"Unsupported is not the same {when}")
        if not isinstance(alone, Unsupported) and not isinstance(shared, Unsupported):
            found, wanted = (outputs_of(setting, state, trial.case) for state in (shared, alone))
            require_same(found, wanted, _CLOSE, when)


def cases(size: int = SIZE, high_size: int = HIGH_SIZE) -> dict[str, Case]:
    """Return the pictures that methods are checked on."""
    if not 2 <= size <= high_size <= LARGEST_SIZE:
        raise ConfigError(
            f"size is {size} and high size is {high_size}; "
            f"they must satisfy 2 <= size <= high size <= {LARGEST_SIZE}"
        )
    low, high = (size, size), (high_size, high_size)
    return {
        "grey": Case.drawn(low, high),
        "colour": Case.drawn(low, high, colour=True),
        "non-square": Case.drawn((size, size * 3 // 2), (high_size, high_size * 3 // 2)),
    }


def run_checks(choice: Choice, size: int = SIZE, high_size: int = HIGH_SIZE) -> Iterator[Finding]:
    """Check the method that `choice` chooses, and yield each finding as it is made.

    It may decline a kind of picture with `Unsupported`, but not both grey and colour.
    """
    pictures = cases(size, high_size)
    method: Method = resolve(choice, *METHOD_KINDS)
    unused = copy.copy(method.instance)
    declared = _finding(Trial(method, as_table(choice), pictures["grey"], unused), "any", members)
    yield declared
    if declared.status == "failed":
        return

    checks = [flat, repeatable, batch, order, saving]
    if method.has_fit and method.any_size:
        checks.append(any_size)
    if method.can.thread_safe:
        checks.append(threads)
    if method.kind == "matcher":
        checks.append(sizes)
    elif "fit_grid" in method.can.calls:
        checks.append(grid)

    declined = set()
    for label, case in pictures.items():
        trial = Trial(method, as_table(choice), case, unused)
        run = partial(_finding, trial, label)
        yield (first := run(outputs))
        if first.status == "skipped":
            declined.add(label)
        if trial.first or trial.touched:
            yield run(inputs)
        if trial.first and label != "non-square":
            yield from map(run, checks)
    if declined >= {"grey", "colour"}:
        yield Finding(
            "supported",
            "any",
            "failed",
            f"it declined both grey and colour pictures of {size} and {high_size} pixels, "
            "so nothing was checked; give sizes and parameters that it supports",
        )


class Findings(list[Finding]):
    """The findings of all the checks on one method. They print one to a line."""

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return list(dict.fromkeys(found.check for found in self if found.status == "failed"))

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def check(method: Choice, *, size: int = SIZE, high_size: int = HIGH_SIZE) -> Findings:
    """Run the conformance checks, as ``crossres check`` does.

    Parameters
    ----------
    method
        An instance, the name of an installed method, or a table of ``name`` and parameters.
    size
        The side of the small pictures.
    high_size
        The side of the large ones.
    """
    return Findings(run_checks(method, size, high_size))


def _require_same_part(trial: Trial, probes: Array, gallery: Array, when: str) -> None:
    found = outputs_of(trial.method, trial.state, trial.case.part(probes, gallery))
    require_same(found, [output.part(probes, gallery) for output in trial.first], _CLOSE, when)


def _finding(trial: Trial, pictures: str, run: Callable[[Trial], None]) -> Finding:
    try:
        run(trial)
    except Unsupported as refusal:
        # The other checks repeat work that the method has already accepted.
        if run in (outputs, flat, sizes):
            return Finding(run.__name__, pictures, "skipped", f"unsupported: {refusal}")
        return Finding(run.__name__, pictures, "failed", f"now unsupported: {refusal}")
    except Unavailable:
        raise
    except (Exception, SystemExit) as error:
        return Finding(run.__name__, pictures, "failed", explain(error) + _place(trial, error))
    return Finding(run.__name__, pictures, "passed")


def _place(trial: Trial, error: BaseException) -> str:
    """Name the last line of the method's own file that led to an unforeseen error."""
    steps = inspect.getmembers(type(trial.method.instance), inspect.isfunction)
    sources = {step.__code__.co_filename for name, step in steps if not name.startswith("__")}
    lines = [at for at in traceback.extract_tb(error.__traceback__) if at.filename in sources]
    return (
        f" ({lines[-1].filename}:{lines[-1].lineno})"
        if lines and not isinstance(error, CrossresError)
        else ""
    )
