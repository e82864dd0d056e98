"""The code behind a plugin: its own files, the modules that it imports, and their versions."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from crossres.storage.digest import digest, file_digest

_FILE_NAME = re.compile(r"[^\n\0]{1,250}\.\w{1,12}")
_REQUIRED = re.compile(r"([\w.-]+)(?!.*\bextra\b)")


class Code(NamedTuple):
    """Some packages, and all that they import.

    Attributes
    ----------
    installed
        Whether all of it came from wheels, so that nobody is editing it.
    libraries
        The version of each installed distribution that it imports, or that those require.
    """

    digest: str
    installed: bool
    libraries: dict[str, str]


class Codes:
    """Reads the code of plugins, and remembers what it has read."""

    def __init__(self) -> None:
        self._codes: dict[frozenset[str], Code] = {}
        self._requirements: dict[str, tuple[str, list[str]]] = {}
        self._records: dict[Path, list[tuple[metadata.Distribution, str]]] = {}

    def of(self, packages: frozenset[str]) -> Code:
        """Hash some top-level packages or modules.

        What they import is followed. A library from a wheel counts by its version, and any other
        module by its content. A file that the code names in a string counts too.
        """
        if packages not in self._codes:
            self._codes[packages] = self._read(packages)
        return self._codes[packages]

    def versions(self, distributions: Iterable[str]) -> dict[str, str]:
        """Return the versions of some distributions, and of all that they require."""
        found: dict[str, str] = {}
        waiting = set(distributions)
        while waiting:
            name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
            if name not in found and name != "crossres":
                found[name], required = self._requirement(name)
                waiting.update(required)
        return {name: version for name, version in sorted(found.items()) if version}

    def _read(self, packages: frozenset[str]) -> Code:
        hashes: dict[str, str] = {}
        libraries: set[str] = set()
        seen, waiting, installed = {"crossres", *sys.stdlib_module_names}, set(packages), True
        while waiting := waiting - seen:
            seen.add(name := waiting.pop())
            for root in _locations(name):
                owners = self._owners(root)
                installed &= bool(owners)
                libraries.update(owners)
                if owners and name not in packages:
                    continue
                for file in _files(root, set(owners) - {"crossres"}):
                    hashes[os.path.relpath(file, root.parent)] = file_digest(file)
                    imports, texts = _mentions(file)
                    waiting |= imports
                    for text in texts:
                        for place, folder in enumerate(
                            (file.parent, root.parent, root.parent.parent, Path())
                        ):
                            if os.path.isfile(folder / text):  # noqa: PTH113  It takes any text.
                                hashes[f"{place} {text}"] = file_digest(folder / text)
        versions = self.versions(libraries)
        return Code(digest(hashes, versions), installed, versions)

    def _owners(self, root: Path) -> list[str]:
        """Return the distributions whose wheels put a package or module where it is."""
        if root.parent not in self._records:
            # Searching these lists as text takes a tenth of the time of parsing them.
            found = metadata.distributions(path=[str(root.parent)])
            self._records[root.parent] = [(d, f"\n{d.read_text('RECORD')}") for d in found]
        line = f"\n{root.name}{'/' if root.is_dir() else ','}"
        return [owner.name for owner, record in self._records[root.parent] if line in record]

    def _requirement(self, name: str) -> tuple[str, list[str]]:
        if name not in self._requirements:
            try:
                record = metadata.metadata(name)
                lines = map(_REQUIRED.match, record.get_all("Requires-Dist") or ())
                self._requirements[name] = record["Version"], [m[1] for m in lines if m]
            except metadata.PackageNotFoundError:
                self._requirements[name] = "", []
        return self._requirements[name]


def _locations(name: str) -> list[Path]:
    """Return a top-level package's folders or a module's file, without importing it."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place and Path(place).exists()]


def _files(root: Path, owners: Iterable[str]) -> Iterator[Path]:
    """Yield a package's files, and those that its wheel put beside it."""
    found = {root, *root.rglob("[!.]*")}
    for owner in owners:
        listed = (file for file in metadata.files(owner) or () if ".dist-info" not in file.parts[0])
        found.update(Path(str(file.locate())) for file in listed)
    return (file for file in sorted(found) if file.is_file() and "__pycache__" not in file.parts)


def _mentions(file: Path) -> tuple[set[str], set[str]]:
    """Return the top-level names that a source file imports, and the file names in it."""
    imports: set[str] = set()
    texts: set[str] = set()
    try:
        nodes = ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ()
    except (SyntaxError, ValueError):  # It cannot be imported either.
        nodes = ()
    for node in nodes:
        if isinstance(node, ast.Import):
            imports.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imports.add(node.module.partition(".")[0])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.update([node.value] if _FILE_NAME.fullmatch(node.value) else [])
    return imports, texts
