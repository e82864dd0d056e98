"""What a method's results depend on: its parameters, its code and its files."""

import re
import sys
from importlib import metadata
from pathlib import Path

from crossres.methods.checked import Method
from crossres.methods.resolve import prepare
from crossres.storage.digest import digest, file_digest

NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "pillow", "onnxruntime")
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) +(\w+)", re.MULTILINE)


class Fingerprints:
    """Hashes methods, reading each package and file once."""

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}
        self._files: dict[Path, str] = {}
        self._methods: dict[int, tuple[Method, str]] = {}

    def core(self) -> str:
        """Hash the core's code and the versions of the libraries that it computes with."""
        return digest(self.package("crossres"), [metadata.version(n) for n in NUMERIC_LIBRARIES])

    def of(self, method: Method) -> str:
        """Hash a method. Raises `Unavailable` if it lacks something."""
        if id(method) not in self._methods:
            files = [self._file(path) for path in prepare(method)]
            self._methods[id(method)] = method, digest(method.as_table(), self.code(method), files)
        return self._methods[id(method)][1]

    def code(self, method: Method) -> str:
        """Hash the packages that define a method, its base classes and its inner matcher."""
        names = {cls.__module__.partition(".")[0] for cls in type(method.instance).__mro__}
        packages = [self.package(name) for name in sorted(names - sys.stdlib_module_names)]
        return digest(packages, method.inner_matcher and self.code(method.inner_matcher))

    def package(self, name: str) -> str:
        """Hash every file of a top-level package or module, shipped weights included."""
        if name not in self._packages:
            module = sys.modules[name]
            roots = map(Path, getattr(module, "__path__", None) or [str(module.__file__)])
            self._packages[name] = digest([_hashes(root, set()) for root in roots])
        return self._packages[name]

    def _file(self, path: Path) -> str:
        if path not in self._files:
            self._files[path] = file_digest(path)
        return self._files[path]


def _hashes(root: Path, seen: set[Path]) -> list[tuple[str, str]]:
    """Hash a package or module and, in a source tree, the modules beside it that it imports."""
    seen.add(root)
    found = [root] if root.is_file() else sorted(root.rglob("[!.]*"))
    files = [file for file in found if file.is_file() and "__pycache__" not in file.parts]
    hashes = [(file.relative_to(root.parent).as_posix(), file_digest(file)) for file in files]
    if root.parent.name in ("site-packages", "dist-packages"):
        return hashes
    sources = b"\n".join(file.read_bytes() for file in files if file.suffix == ".py")
    for name in sorted({name.decode() for name in _IMPORT.findall(sources)}):
        for sibling in (root.parent / name, root.parent / f"{name}.py"):
            if sibling.exists() and sibling not in seen:
                hashes += _hashes(sibling, seen)
    return hashes
