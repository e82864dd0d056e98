"""Whether what a method declares in its optional members is true."""

import re
from collections.abc import Iterator, Sequence

from crossres.errors import ConfigError
from crossres.methods.method import Method
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import Shape


def false_claims(method: Method, shapes: Sequence[Shape]) -> Iterator[str]:
    """Yield what is wrong with members whose values are of the right kind, at two shapes."""
    can = method.can
    if can.citation and not re.search(r"^@\w+\s*\{", can.citation, re.M):
        yield f"citation is {can.citation!r}; it must be BibTeX, whose entries start with @"
    for file in prepare(method):
        if not file.exists():
            yield f"prepare returned {file}, which does not exist"
    if "needs_training" in can.calls and method.instance.needs_training(*shapes) not in (
        True,
        False,
    ):
        yield "needs_training must return True or False"
    for key, searched in can.default_grid.items():
        for value in searched:
            try:
                resolve({"name": method.instance, key: value}, method.kind)
            except ConfigError as error:
                yield f"default_grid holds a setting that is refused: {error}"
                break
