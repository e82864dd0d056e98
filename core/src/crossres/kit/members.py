"""What a method declares about itself in its optional members, and whether that makes sense."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from crossres.errors import ConfigError
from crossres.frames import FRAMES, Frame
from crossres.methods.checked import Method
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import Shape

_TRAIN_ON = ("both", "gallery", "training", "nothing")


def _is_frame(value: Any) -> bool:
    return not value or isinstance(value, Frame) or (isinstance(value, str) and value in FRAMES)


def _is_citation(value: Any) -> bool:
    return isinstance(value, str) and (not value or bool(re.search(r"^@\w+\s*\{", value, re.M)))


def _is_grid(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        not isinstance(values, str) and hasattr(values, "__len__") and len(values)
        for values in value.values()
    )


def _is_shares_by_size(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(size, Integral) and isinstance(share, Real) and 0 <= float(share) <= 1
        for size, share in value.items()
    )


_Rule = tuple[Callable[[Any], bool], str]
_FLAG: _Rule = (lambda value: isinstance(value, bool), "True or False")
_TEXT: _Rule = (lambda value: isinstance(value, str), "text")
_CALL: _Rule = (callable, "a method")
_RULES: dict[str, _Rule] = {
    "any_size": _FLAG,
    "citation": (_is_citation, "BibTeX entries, each starting a line with @"),
    "default_grid": (_is_grid, "a dictionary with a list of values for each parameter"),
    "device": (lambda value: bool(re.fullmatch(r"\w+(:\d+)?", str(value))), "such as 'cuda:1'"),
    "first_right": (_is_shares_by_size, "a dictionary from sizes to shares within 0..1"),
    "frame": (_is_frame, f"a crossres.frames.Frame, or one of {', '.join(map(repr, FRAMES))}"),
    "runs_programs": _FLAG,
    "thread_safe": _FLAG,
    "title": _TEXT,
    "train_on": (lambda value: value in _TRAIN_ON, f"one of {', '.join(map(repr, _TRAIN_ON))}"),
    "two_people_below": (lambda value: isinstance(value, Real), "a score"),
    **dict.fromkeys(("compare", "embed", "features", "fit", "fit_grid", "weigh"), _CALL),
    **dict.fromkeys(("needs_training", "prepare"), _CALL),
}


def faults_of(method: Method, shapes: Sequence[Shape]) -> list[str]:
    """Return what is wrong with a method's optional members, for pictures of two shapes."""
    instance = method.instance
    # A property that raises AttributeError would pass for a member that is not there.
    values = {name: getattr(instance, name) for name in _RULES if name in dir(instance)}
    faults = [
        f"{name} is {value!r}; it must be {_RULES[name][1]}"
        for name, value in values.items()
        if not _RULES[name][0](value)
    ]
    return faults or list(_false_claims(method, values, shapes))


def _false_claims(
    method: Method, values: Mapping[str, Any], shapes: Sequence[Shape]
) -> Iterator[str]:
    for file in prepare(method):
        if not file.exists():
            yield f"prepare returned {file}, which does not exist"
    if "needs_training" in values and values["needs_training"](*shapes) not in (True, False):
        yield "needs_training must return True or False"
    for key, searched in values.get("default_grid", {}).items():
        for value in searched:
            try:
                resolve({"name": method.instance, key: value}, method.kind)
            except ConfigError as error:
                yield f"default_grid holds a setting that is refused: {error}"
                break
