"""Content hashes, for cache keys and seeds."""

import hashlib
import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np


def digest(*parts: Any) -> str:
    """Hash plain values, arrays and attrs records, the same way in every process."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, or a hash of the names and contents below a folder."""
    if path.is_dir():
        files = (file for file in sorted(path.rglob("*")) if file.is_file())
        return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seeded(*parts: Any) -> np.random.Generator:
    """Return a generator that depends on `parts` and on nothing else."""
    return np.random.default_rng(int(digest(*parts), 16))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    raise TypeError(f"cannot hash a {type(value).__name__}")
