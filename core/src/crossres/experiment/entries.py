"""The method tables of an experiment: names, labels, grids and control rows."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from crossres.errors import ConfigError, suggest
from crossres.experiment.schema import Entry, EntryOptions
from crossres.methods.registry import MODES, Kind, discover
from crossres.methods.resolve import choose, resolve
from crossres.methods.structure import parameters_of, structure, unstructure

MAX_SETTINGS = 10_000

_BICUBIC_MATCHED = {"name": "baselines:bicubic", "label": "bicubic-matched", "gallery": "matched"}
_CONTROLS: dict[str, list[dict[str, str]]] = {
    "synthesizer": [
        {"name": "hr"},
        {"name": "baselines:bicubic", "label": "bicubic"},
        _BICUBIC_MATCHED,
    ],
    "projector": [{"name": "baselines:lowres-nn", "label": "lowres-nn"}],
    "matcher": [],
}


def read_entries(tables: object, kind: Kind, base: Path, controls: bool) -> tuple[Entry, ...]:
    """Return the entries of one kind, after its controls if `controls`."""
    if not isinstance(tables, list):
        raise ConfigError(f"{kind}s must be a list of tables: write [[{kind}s]] above each")
    entries = [_entry(table, kind, f"{kind}s[{i}]", base) for i, table in enumerate(tables)]
    for table in reversed(_CONTROLS[kind] if controls else []):
        control = _entry(table, kind, "controls", base)
        others = (entry for entry in entries if entry.table != control.table)
        entries = [attrs.evolve(control, control=True), *others]
    return tuple(entries)


def _entry(given: object, kind: Kind, where: str, base: Path) -> Entry:
    if not isinstance(given, Mapping):
        raise ConfigError(f"{where} is {given!r}; it must be a table with a name")
    table = dict(given)
    if kind == "synthesizer" and table.get("name") == "bicubic-matched":
        table = _BICUBIC_MATCHED | {key: table[key] for key in table if key != "name"}
    harness_keys = set(parameters_of(EntryOptions))
    own = {key: table.pop(key) for key in harness_keys & set(table)}
    options = structure(EntryOptions, own, where)
    name = table.get("name")
    label = options.label if options.label is not None else str(name)
    if not label.strip() or not label.isprintable():
        raise ConfigError(f"{where}.label is {label!r}; it must be one line of visible text")

    if kind == "synthesizer" and name in ("hr", "original"):
        if extra := sorted((set(table) | set(own)) - {"name", "label"}):
            raise ConfigError(f"{where}.{extra[0]} has no meaning for {name!r}")
        return Entry(label, str(name), {"name": name, "label": label})
    if kind != "synthesizer" and "gallery" in own:
        raise ConfigError(f"{where}.gallery applies to synthesizers only")
    if kind == "synthesizer" and isinstance(name, str) and not discover().named(name):
        raise ConfigError(f"{where}: {discover().missing(name, (kind,), also=MODES)}")

    cls = choose(name, kind, where=where).load()
    for key in table:
        if key != "name" and key not in parameters_of(cls):
            hint = suggest(key, [*parameters_of(cls), *harness_keys])
            raise ConfigError(f"{where}.{key} is not a key of {name!r}. {hint}")
    grid = _grid(cls, table, options, where)
    points = [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]
    settings = tuple(resolve(table | point, kind, where=where, base=base) for point in points)
    if options.train_on and settings[0].train_on == "nothing":
        raise ConfigError(f"{where}.train_on has no meaning: {name!r} learns from no pictures")

    resolved = {key: value for key, value in settings[0].as_table().items() if key not in grid}
    resolved["label"] = label
    if settings[0].train_on != "nothing":
        resolved["train_on"] = options.train_on
    if kind == "synthesizer":
        resolved["gallery"] = options.gallery
    if grid:
        resolved |= {"grid": unstructure(grid), "select": options.select}
    return Entry(label, kind, resolved, settings, grid, options)


def _grid(
    cls: type, table: Mapping[str, Any], options: EntryOptions, where: str
) -> dict[str, list[Any]]:
    """Return the values to search: the user's, and the method's own for unset parameters."""
    for key, values in (options.grid or {}).items():
        if key not in parameters_of(cls):
            hint = suggest(key, parameters_of(cls))
            raise ConfigError(f"{where}.grid.{key} is not a parameter. {hint}")
        if key in table:
            raise ConfigError(f"{where}.{key} is both set and in the grid; keep one")
        if not values:
            raise ConfigError(f"{where}.grid.{key} is empty; list at least one value")
    default = {} if options.grid == {} else getattr(cls, "default_grid", {})
    grid = {key: list(values) for key, values in default.items() if key not in table}
    grid |= options.grid or {}
    if (count := math.prod(map(len, grid.values()))) > MAX_SETTINGS:
        raise ConfigError(f"{where}.grid has {count} settings; the limit is {MAX_SETTINGS}")
    return grid
