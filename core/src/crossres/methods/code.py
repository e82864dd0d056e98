"""The code behind a plugin: its own files, and the versions of the libraries that it requires."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from crossres.storage.digest import digest, file_digest

_EXTRAS = ("dlib", "dlib-bin", "torch")
"""The libraries that crossres's own methods use if they are installed."""

_REQUIRED = re.compile(r"([\w.-]+)(?!.*\bextra\b)")


class Code(NamedTuple):
    """Some packages.

    Attributes
    ----------
    installed
        Whether all of them came from wheels, so that nobody is editing them.
    libraries
        The version of each installed distribution that they may use.
    """

    digest: str
    installed: bool
    libraries: dict[str, str]


def read_code(packages: Iterable[str], plugin: metadata.Distribution | None) -> Code:
    """Hash every file of some top-level packages or modules, and what their `plugin` requires."""
    roots = [root for name in sorted(packages) for root in _locations(name)]
    files = {file for root in roots for file in (root, *root.rglob("[!.]*"))}
    # A wheel may put helpers and weights beside the package. An editable one lists neither.
    listed = {Path(str(file.locate())) for file in (plugin.files or ())} if plugin else set()
    installed = all(root in listed or root / "__init__.py" in listed for root in roots)
    if installed and plugin and plugin.name != "crossres":
        files |= {file for file in listed if not file.parent.name.endswith(".dist-info")}
    hashes = {
        os.path.relpath(file, roots[0].parent): file_digest(file)
        for file in files
        if file.is_file() and "__pycache__" not in file.parts
    }
    libraries = versions(["crossres", *_EXTRAS, *(_required(plugin) if plugin else ())])
    return Code(digest(hashes), installed, libraries)


def distribution_of(plugin: str) -> metadata.Distribution | None:
    """Return the distribution whose entry point has a plugin's name."""
    return next(
        (point.dist for point in metadata.entry_points(group="crossres", name=plugin)), None
    )


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """Return the versions of some distributions, and of all that they require, if installed."""
    found: dict[str, str] = {}
    waiting = set(distributions)
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name not in found:
            found[name], required = _installed(name)
            waiting.update(required)
    return {name: version for name, version in sorted(found.items()) if version}


@cache
def _installed(name: str) -> tuple[str, list[str]]:
    """Return a library's version, which is empty if it is missing, and what it requires."""
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return "", []
    return distribution.version, _required(distribution)


def _required(distribution: metadata.Distribution) -> list[str]:
    return [found[1] for found in map(_REQUIRED.match, distribution.requires or ()) if found]


def _locations(name: str) -> list[Path]:
    """Return a top-level package's folders or a module's file, without importing it."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place and Path(place).exists()]
