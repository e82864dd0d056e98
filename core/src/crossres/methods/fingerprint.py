"""What a method's results depend on: its parameters, its files, its code and its libraries.

A stale figure is worse than a slow one, so a result lasts beyond its run only if all of those are
known. They are known for a plugin that was installed from a wheel. Code that is being edited may
read anything, so they are known for it only if it declares its files. They are never known for a
class that was defined in a notebook or a script.
"""

import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

from crossres.methods.code import Code, distribution_of, read_code, versions
from crossres.methods.method import Method
from crossres.methods.registry import ON_THE_SPOT
from crossres.methods.resolve import declared_files
from crossres.methods.structure import Opaque, leaves, values_of
from crossres.storage.cache import Key
from crossres.storage.digest import digest, file_digest

_CORE = Path(__file__).parents[1]
_NEVER_CACHED = ("cli/", "conformance/", "study/report/", "testing.py", "watchlist/")
"""The parts of the core that no cached result passes through."""


class Fingerprints:
    """Hashes methods, reading each package and file once.

    With ``lasting=False`` the keys serve one piece of work alone, and no code is read.
    """

    def __init__(self, *, lasting: bool = True) -> None:
        self._lasting = lasting
        self._codes: dict[tuple[str, ...], Code] = {}
        self._methods: dict[int, tuple[Method, Key]] = {}
        self._files: dict[Path, str] = {}
        self._core = ""

    def core(self) -> str:
        """Hash the core's code and the versions of the libraries that it computes with."""
        if self._lasting and not self._core:
            names = (file.relative_to(_CORE) for file in sorted(_CORE.rglob("*.py")))
            sources = [
                (n.as_posix(), file_digest(_CORE / n))
                for n in names
                if not n.as_posix().startswith(_NEVER_CACHED)
            ]
            libraries = versions(["av", "numpy", "onnxruntime", "pillow", "scipy"])
            self._core = digest(sources, libraries, sys.version_info[:2])
        return self._core

    def of(self, method: Method) -> Key:
        """Hash a method. Raises `Unavailable` if it lacks something."""
        if id(method) not in self._methods:
            self._methods[id(method)] = method, self._key(method)
        return self._methods[id(method)][1]

    def code(self, method: Method) -> Code:
        """Describe the packages that define a method and its base classes."""
        key = method.plugin, *sorted(_packages(method))
        if key not in self._codes:
            self._codes[key] = read_code(key[1:], distribution_of(method.plugin))
        return self._codes[key]

    def portable(self, method: Method) -> str:
        """Hash what another machine must share to give a method's results: its code and files."""
        files = [self._file(path) for path in [*declared_files(method)[0], *_named_files(method)]]
        return digest(self.code(method).digest, files, list(map(self.portable, method.inner)))

    def is_described(self, method: Method) -> bool:
        """Tell whether a method's table is enough to build it again elsewhere."""
        values = list(leaves(method.as_table()))
        inner = all(map(self.is_described, method.inner))
        return (
            inner
            and method.plugin != ON_THE_SPOT
            and not any(isinstance(v, Opaque) for v in values)
        )

    def _key(self, method: Method) -> Key:
        (files, declared), table = declared_files(method), method.as_table()
        if not (self._lasting and self.is_described(method)):
            return Key(secrets.token_hex(16), lasting=False)
        code, inner = self.code(method), [self.of(other) for other in method.inner]
        package = sys.modules.get(type(method.instance).__module__.partition(".")[0])
        known = code.installed or declared or getattr(package, "CROSSRES_DECLARES_FILES", False)
        contents = [self._file(path) for path in [*files, *_named_files(method)]]
        lasting = known and all(key.lasting for key in inner)
        return Key(digest(table, code.digest, code.libraries, inner, contents), lasting)

    def _file(self, path: Path) -> str:
        if path not in self._files:
            self._files[path] = file_digest(path)
        return self._files[path]


def _packages(method: Method) -> set[str]:
    names = {cls.__module__.partition(".")[0] for cls in type(method.instance).__mro__}
    return names - sys.stdlib_module_names - {"crossres"}


def _named_files(method: Method) -> Iterator[Path]:
    """Yield the files and folders that its parameters name, as paths or as text."""
    for value in leaves(values_of(method.instance)):
        # Unlike Path's, these functions take any text, however long.
        if isinstance(value, str | Path) and os.path.exists(path := os.path.expanduser(value)):  # noqa: PTH110, PTH111
            yield Path(path)
