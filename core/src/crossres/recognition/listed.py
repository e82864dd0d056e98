"""The method tables of an experiment: names, labels, grids and control rows."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from crossres.errors import ConfigError, suggest
from crossres.faces.names import is_one_line
from crossres.methods.front import FRONT_KEYS
from crossres.methods.method import Method
from crossres.methods.registry import Kind, discover
from crossres.methods.resolve import Choice, as_table, choose, resolve
from crossres.methods.structure import parameters_of, structure, unstructure
from crossres.recognition.contender import Listed, Options, Point
from crossres.recognition.imported import Imported, ImportedMethod
from crossres.recognition.recognizer import Recognizer, View

MAX_SETTINGS = 10_000

BUILT_IN = {
    "hr": "The undegraded probe: the ceiling.",
    "original": "The small probe goes to the matcher as it is.",
    "bicubic-matched": "Bicubic, with the gallery degraded and enlarged like the probe.",
}
"""Rows that are listed among the synthesizers, and that no plugin offers."""

_UNCHANGED = {"hr": View.SHARP, "original": View.SMALL}
_GALLERY = {"high": View.SHARP, "matched": View.SMALL}
_BICUBIC_MATCHED = {"name": "baselines:bicubic", "label": "bicubic-matched", "gallery": "matched"}
_CONTROLS: dict[str, list[Choice]] = {
    "synthesizer": ["hr", {"name": "baselines:bicubic", "label": "bicubic"}, _BICUBIC_MATCHED],
    "projector": [{"name": "baselines:lowres-nn", "label": "lowres-nn"}],
    "matcher": [],
}


def read_list(choices: object, kind: Kind, base: Path, *, controls: bool) -> tuple[Listed, ...]:
    """Return the methods of one kind, after its controls if `controls`."""
    if not isinstance(choices, list | tuple):
        raise ConfigError(f"{kind}s must be a list of tables: write [[{kind}s]] above each")
    found = [read_listed(c, kind, where=f"{kind}s[{i}]", base=base) for i, c in enumerate(choices)]
    for choice in reversed(_CONTROLS[kind] if controls else []):
        control = read_listed(choice, kind, where="controls")
        others = (listed for listed in found if listed.table != control.table)
        found = [attrs.evolve(control, control=True), *others]
    return tuple(found)


def read_listed(choice: Choice, *kinds: Kind, where: str = "", base: Path = Path()) -> Listed:
    """Return what one table lists: a method of one of `kinds`, or one of the `BUILT_IN` rows."""
    table = as_table(choice)
    name = table.get("name")
    built_in = name if "synthesizer" in kinds and isinstance(name, str) and name in BUILT_IN else ""
    if built_in == "bicubic-matched":
        table = _BICUBIC_MATCHED | {key: table[key] for key in table if key != "name"}
    own = {key: table.pop(key) for key in set(parameters_of(Options)) & set(table)}
    options, prefix = structure(Options, own, where), f"{where}." if where else ""
    if built_in in _UNCHANGED:
        if extra := sorted((set(table) | set(own)) - {"name", "label", "title"}):
            raise ConfigError(f"{prefix}{extra[0]} has no meaning for {name!r}")
        label = _label(options, built_in, prefix)
        resolved = {"name": name, "label": label, "title": options.title}
        return Listed(label, resolved, (Recognizer.unchanged(_UNCHANGED[built_in]),), {}, options)

    name = table.get("name")
    if "synthesizer" in kinds and isinstance(name, str) and not discover().named(name):
        raise ConfigError(
            f"{where}: {discover().missing(name, kinds, also=BUILT_IN)}".removeprefix(": ")
        )
    offer = choose(name, *kinds, where=where)
    cls, given = offer.load(), not isinstance(name, str | type)
    if offer.kind != "synthesizer" and "gallery" in own:
        raise ConfigError(f"{prefix}gallery applies to synthesizers only")
    if offer.kind == "matcher" and options.watchlist:
        raise ConfigError(f"{prefix}watchlist applies to synthesizers and projectors only")
    for key in table:
        if key not in ("name", *FRONT_KEYS, *parameters_of(cls)):
            hint = suggest(key, [*parameters_of(cls), *parameters_of(Options), *FRONT_KEYS])
            raise ConfigError(f"{prefix}{key} is not a key of {offer.name!r}. {hint}")
    # An instance has all its parameters set, so only a grid that the user gives is searched.
    default = {} if given or options.grid == {} else getattr(cls, "default_grid", {})
    grid = _grid(cls, table, default, options, prefix)
    points = _points(cls, grid, options.grid or {})
    methods = [resolve(table | dict(p.values), offer.kind, where=where, base=base) for p in points]
    if options.train_on and not methods[0].learns:
        raise ConfigError(
            f"{prefix}train_on has no meaning: {offer.name!r} learns from no pictures"
        )

    plain = name if isinstance(name, str) else cls.__name__
    label = _label(options, " then ".join([*_names_in_front(methods[0]), plain]), prefix)
    resolved = {key: value for key, value in methods[0].as_table().items() if key not in grid}
    resolved |= {"label": label, "title": options.title, "train_on": options.train_on}
    if offer.kind == "synthesizer":
        resolved["gallery"] = options.gallery
    if options.watchlist:
        resolved["watchlist"] = True
    if grid:
        # Only the user's part, because a default grid that is written out is searched otherwise.
        resolved |= {"grid": unstructure(options.grid), "select": options.select}
    elif getattr(cls, "default_grid", None):
        resolved["grid"] = {}
    asked = (attrs.evolve(method, asked_train_on=options.train_on) for method in methods)
    settings = tuple(Recognizer.of(method, _GALLERY[options.gallery]) for method in asked)
    return Listed(label, resolved, settings, grid, options, points)


def read_imported(tables: object, base: Path) -> tuple[Listed, ...]:
    """Return the rows of ``[[imported]]``."""
    if not isinstance(tables, list | tuple) or not all(isinstance(t, Mapping) for t in tables):
        raise ConfigError("imported must be a list of tables: write [[imported]] above each")
    found = []
    for index, table in enumerate(map(dict, tables)):
        where = f"imported[{index}]"
        options = structure(
            Options, {key: table.pop(key, None) for key in ("label", "title")}, where
        )
        files = structure(Imported, table, where, base)
        label = _label(options, (files.embeddings or files.scores or Path()).stem, f"{where}.")
        resolved = {**unstructure(files), "label": label, "title": options.title}
        recognizer = ImportedMethod("crossres", "imported", files).recognizer()
        found.append(Listed(label, resolved, (recognizer,), {}, options))
    return tuple(found)


def _names_in_front(method: Method) -> list[str]:
    first = method.front and method.front.synthesizer
    return [*_names_in_front(first), first.name] if first else []


def _label(options: Options, default: str, prefix: str) -> str:
    label = default if options.label is None else options.label
    for key, text in {"label": label, "title": options.title}.items():
        if text is not None and not is_one_line(text):
            raise ConfigError(f"{prefix}{key} is {text!r}; it must be one line of visible text")
    return label


def _grid(
    cls: type, table: Mapping[str, Any], default: Mapping[str, Any], options: Options, prefix: str
) -> dict[str, list[Any]]:
    """Return the values to search: the user's, and the method's own for unset parameters."""
    for key, values in (options.grid or {}).items():
        if key not in parameters_of(cls):
            hint = suggest(key, parameters_of(cls))
            raise ConfigError(f"{prefix}grid.{key} is not a parameter. {hint}")
        if key in table:
            raise ConfigError(f"{prefix}{key} is both set and in the grid; keep one")
        if not values:
            raise ConfigError(f"{prefix}grid.{key} is empty; list at least one value")
    grid = {key: list(values) for key, values in default.items() if key not in table}
    grid |= options.grid or {}
    if (count := math.prod(map(len, grid.values()))) > MAX_SETTINGS:
        raise ConfigError(f"{prefix}grid has {count} settings; the limit is {MAX_SETTINGS}")
    return grid


def _points(
    cls: type, grid: Mapping[str, list[Any]], asked: Mapping[str, list[Any]]
) -> tuple[Point, ...]:
    """Return every point of a grid, and then those of the part that the user `asked` for alone."""

    def every(part: Mapping[str, list[Any]], *, plain: bool) -> tuple[Point, ...]:
        combinations = itertools.product(*part.values())
        return tuple(Point(dict(zip(part, values, strict=True)), plain) for values in combinations)

    fields, unasked = parameters_of(cls), grid.keys() - asked.keys()
    if not unasked or any(
        key in fields and fields[key].default is attrs.NOTHING for key in unasked
    ):
        return every(grid, plain=True)
    return every(grid, plain=False) + every(asked, plain=True)
