"""Method parameters on the command line, as ``--set key=value``."""

import tomllib
from collections.abc import Iterable
from typing import Any

from crossres.errors import ConfigError


def parse_settings(settings: Iterable[str], option: str = "--set") -> dict[str, Any]:
    """Return the parameters as a table. A value is read as TOML, or else is plain text.

    A key such as ``camera.blur`` sets one key of an inner table.
    """
    table: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise ConfigError(f"{option} is {setting!r}; it must have the form key=value")
        if key == "name":
            raise ConfigError(f"{option} cannot set name, which chooses the method")
        if key in table:
            raise ConfigError(f"{option} gives {key} twice; keep one")
        outer, _, inner = key.partition(".")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        if not inner:
            table[outer] = value
        elif isinstance(own := table.setdefault(outer, {}), dict):
            own[inner] = value
        else:
            raise ConfigError(f"{option} gives both {outer} and {key}; keep one")
    return table
