"""Reading and checking an experiment, before any work starts."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crossres.degradation import Degradation
from crossres.errors import ConfigError
from crossres.faces.names import is_one_line
from crossres.faces.spec import DataSpec
from crossres.methods.registry import METHOD_KINDS
from crossres.methods.structure import structure
from crossres.recognition.listed import read_imported, read_list
from crossres.study.experiment.schema import Condition, Experiment

MAX_BYTES = 1_000_000

_BACKSLASH = "Inside double quotes a backslash starts an escape: use / or single quotes in paths."
_SLIPS = (
    (r'"[^"]*\\', _BACKSLASH),
    ("[\u201c\u201d\u2018\u2019]", "Use straight quotes, not curly ones."),
    ("[\xa0\u202f\u3000]", "Replace the non-breaking space with a plain one."),
    (r"=\s*-?\d+,\d", "Write decimals with a point, and lists in [brackets]."),
    (r"\[[^\]]*;", "Separate the items of a list with commas."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*(?!true|false)[A-Za-z]", "Put text in quotes."),
    (r"^\s*[^=\[#\s][^=]*$", "A line that is not 'key = value' or a [table] must start with #."),
)


def read_experiment(path: str | Path) -> Experiment:
    """Read a TOML experiment. Its relative paths start from its own folder."""
    path = Path(path)
    try:
        return parse_experiment(_read_table(path), path.absolute().parent)
    except ConfigError as error:
        raise type(error)(f"{path}: {error}") from error


def parse_experiment(table: Mapping[str, Any], base: Path = Path()) -> Experiment:
    """Build an experiment from the tables of its file."""
    _refuse_control_characters(table, "")
    controls = table.get("controls") is not False
    ready: dict[str, Any] = {
        f"{kind}s": read_list(table.get(f"{kind}s", []), kind, base, controls=controls)
        for kind in METHOD_KINDS
    }
    ready |= {
        "imported": read_imported(table.get("imported", []), base),
        "conditions": _conditions(table),
    }
    sources = {
        key: {"source": table[key]}
        for key in ("data", "training")
        if isinstance(table.get(key), str | Path)
    }
    experiment = structure(Experiment, {**table, **sources}, "", base, ready)
    if not experiment.methods:
        raise ConfigError("there is nothing to run: add [[synthesizers]] or [[projectors]]")
    if (
        not (experiment.matchers or experiment.projectors or experiment.imported)
        and experiment.quality == ()
    ):
        raise ConfigError("there is nothing to measure: add [[matchers]], or a quality metric")
    for group in (experiment.methods, experiment.matchers, experiment.swept_conditions):
        for label, count in Counter(item.label for item in group).items():
            if count > 1:
                raise ConfigError(
                    f"{count} rows are labelled {label!r}; give each its own label, in a table "
                    "with the keys name and label"
                )
    searched = [e for e in experiment.synthesizers if e.grid]
    for matcher in (listed for listed in experiment.matchers if listed.grid):
        if other := next((e for e in searched if e.options.select != matcher.options.select), None):
            raise ConfigError(
                f"{other.label!r} and {matcher.label!r} are searched together, "
                "so they need the same select"
            )
    for spec in (experiment.data, experiment.training):
        if isinstance(spec, DataSpec):
            spec.check()
    return experiment


def _conditions(table: Mapping[str, Any]) -> tuple[Condition, ...]:
    """Return the listed conditions, or the one that the degradation gives."""
    if "conditions" not in table:
        base = table.get("degradation", {})
        if not isinstance(base, Degradation):
            base = structure(Degradation, base, "degradation")
        return (Condition("", base),)
    if "degradation" in table:
        raise ConfigError("[[conditions]] and [degradation] both say how probes are made; keep one")
    listed = table["conditions"]
    if (
        not isinstance(listed, list)
        or not listed
        or not all(isinstance(t, Mapping) for t in listed)
    ):
        raise ConfigError("conditions must be a list of tables: write [[conditions]] above each")
    conditions = []
    for index, keys in enumerate(map(dict, listed)):
        label = keys.pop("label", None)
        if not (isinstance(label, str) and is_one_line(label)):
            raise ConfigError(f"conditions[{index}].label must be one line of visible text")
        conditions.append(Condition(label, structure(Degradation, keys, f"conditions[{index}]")))
    return tuple(conditions)


def _read_table(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"an experiment file may hold at most {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise ConfigError("this is not UTF-8 text; save it with the encoding UTF-8") from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1].strip()
        hint = next((hint for pattern, hint in _SLIPS if re.search(pattern, line)), "")
        raise ConfigError(f"not valid TOML: {error}: {line[:120]!r}. {hint}".strip()) from error


def _refuse_control_characters(value: object, where: str) -> None:
    """Catch "D:\\faces\\test", which is valid TOML with a form feed and a tab in it."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            _refuse_control_characters(item, f"{where}.{key}" if where else str(key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _refuse_control_characters(item, f"{where}[{index}]")
    elif isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
        raise ConfigError(f"{where} is {value!r}, which holds a control character. {_BACKSLASH}")
