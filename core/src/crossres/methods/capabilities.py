"""What a method says about itself in its optional members: read once, and checked."""

import inspect
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Self

import attrs

from crossres.errors import ConfigError, suggest
from crossres.frames import FRAMES, Frame

CALLS = (
    *("adapt", "agreement", "compare", "detect_all", "embed", "evidence", "features", "fit"),
    *("fit_grid", "locate", "needs_training", "pool", "prepare", "project_frames", "recentre"),
    *("thresholds", "weigh"),
)
"""The optional members that are methods."""

_TRAIN_ON = ("both", "gallery", "training", "nothing")


def _member(default: Any, is_right: Callable[[Any], object], wanted: str) -> Any:
    return attrs.field(default=default, metadata={"is_right": is_right, "wanted": wanted})


def _flag() -> Any:
    return _member(False, lambda value: value in (True, False), "True or False")


def _text() -> Any:
    return _member("", lambda value: isinstance(value, str), "text")


def _score() -> Any:
    return _member(None, lambda value: value is None or isinstance(value, Real), "a score")


def _is_grid(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        not isinstance(values, str) and hasattr(values, "__len__") and len(values)
        for values in value.values()
    )


def _is_frame(value: Any) -> bool:
    return not value or isinstance(value, Frame) or (isinstance(value, str) and value in FRAMES)


@attrs.frozen(kw_only=True)
class Capabilities:
    """A method's optional members, with their defaults. docs/interface.md explains each.

    `calls` are those of `CALLS` that it has.
    """

    calls: frozenset[str]
    any_size: bool = _flag()
    runs_programs: bool = _flag()
    thread_safe: bool = _flag()
    citation: str = _text()
    title: str = _text()
    one_person_above: float | None = _score()
    two_people_below: float | None = _score()
    train_on: str = _member("both", _TRAIN_ON.__contains__, f"one of {list(_TRAIN_ON)}")
    device: object = _member("cpu", lambda v: re.fullmatch(r"\w+(:\d+)?", str(v)), "like 'cuda:1'")
    frame: Any = _member(None, _is_frame, f"a Frame, or one of {list(FRAMES)}")
    default_grid: Mapping[str, Any] = _member({}, _is_grid, "a list of values for each parameter")
    pairs_at_once: int = _member(16, lambda v: isinstance(v, int) and v > 0, "a count")

    @classmethod
    def of(cls, instance: object, name: str) -> Self:
        """Read the members of a plugin's object, or raise `ConfigError` naming all wrong ones."""
        fields = {field.name: field.metadata for field in attrs.fields(cls) if field.metadata}
        # A property that raises AttributeError would pass for a member that is not there.
        present = [
            m for m in (*fields, *CALLS) if hasattr(type(instance), m) or hasattr(instance, m)
        ]
        members = {member: getattr(instance, member) for member in present}
        calls = {member: members.pop(member) for member in CALLS if member in members}
        faults = [
            f"{key} is {v!r}; it must be a method" for key, v in calls.items() if not callable(v)
        ]
        for key, value in members.items():
            if not fields[key]["is_right"](value):
                hint = (
                    f". {suggest(value, FRAMES)}" if key == "frame" and type(value) is str else ""
                )
                faults.append(f"{key} is {value!r}; it must be {fields[key]['wanted']}{hint}")
        if callable(fit := calls.get("fit")):
            try:
                inspect.signature(fit).bind("train", "rng")
            except TypeError:
                faults.append("fit must take (train, rng); the large pictures are train.high")
        if faults:
            raise ConfigError(f"{name}: {'; '.join(faults)}")
        return cls(calls=frozenset(calls), **members)
