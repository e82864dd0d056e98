"""A new plugin package, written from templates."""

import re
import shutil
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template

from crossres.errors import ConfigError, CrossresError
from crossres.methods.registry import discover
from crossres.recognition.listed import BUILT_IN

LONGEST_NAME = 40

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    """Write a package offering one method of `kind` in ``parent/name``; return its source file."""
    if not _NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        raise ConfigError(
            f"the name is {name!r}; it must be at most {LONGEST_NAME} lower-case letters and "
            "digits that start with a letter, with single - or _ between words, as in my-method"
        )
    words = re.split("[-_]", re.sub("^crossres[-_](?=[a-z])", "", name))
    module = "_".join(["crossres", *words])
    fields = {
        "name": name,
        "kind": kind,
        "module": module,
        "distribution": module.replace("_", "-"),
        "Class": "".join(word.capitalize() for word in [*words, kind]),
    }
    folder, source = parent / name, f"src/{module}/__init__.py"
    if folder.exists() or folder.is_symlink():
        raise ConfigError(f"{folder} exists already, so it stays. Move it, or choose another name.")
    taken = {word for offer in discover().offers for word in (offer.name, offer.plugin)}
    if name in {*taken, *BUILT_IN, *discover().broken} or find_spec(module):
        raise ConfigError(f"an installed plugin uses the name {name!r}; choose another")

    files = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        source: f"{kind}.py",
        f"tests/test_{module}.py": "test.py",
    }
    try:
        folder.mkdir()
        try:
            for path, template in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(_filled(template, fields), encoding="utf-8")
        except OSError:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise CrossresError(f"cannot write {folder}: {error.strerror or error}") from error
    return folder / source


def _filled(template: str, fields: dict[str, str]) -> str:
    file = resources.files("crossres.conformance") / "templates" / f"{template}.in"
    return Template(file.read_text(encoding="utf-8")).substitute(fields)
