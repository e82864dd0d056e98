"""What a method's results depend on: its parameters, its code and its files."""

import sys
from importlib import metadata
from pathlib import Path

from crossres.methods.checked import Method
from crossres.methods.resolve import prepare
from crossres.storage.digest import digest, file_digest

NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "pillow", "onnxruntime")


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
            if hasattr(module, "__path__"):
                files = [
                    (file.relative_to(root).as_posix(), file_digest(file))
                    for root in module.__path__
                    for file in sorted(Path(root).rglob("[!.]*"))
                    if file.is_file() and "__pycache__" not in file.parts
                ]
            else:
                files = [(name, file_digest(Path(str(module.__file__))))]
            self._packages[name] = digest(files)
        return self._packages[name]

    def _file(self, path: Path) -> str:
        if path not in self._files:
            self._files[path] = file_digest(path)
        return self._files[path]
