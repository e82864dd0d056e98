"""Content hashes, for cache keys and seeds."""

import hashlib
import json
import stat
import time
from functools import lru_cache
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
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        files = (file for file in sorted(path.rglob("*")) if file.is_file())
        return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    # A file that has only just changed could change again within one tick of its clock.
    settled = time.time() - max(status.st_mtime, status.st_ctime) > 2
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_hash if settled else _hash.__wrapped__)(path.absolute(), version)


def seeded(*parts: Any) -> np.random.Generator:
    """Return a generator that depends on `parts` and on nothing else."""
    return np.random.default_rng(int(digest(*parts), 16))


@lru_cache(maxsize=256)
def _hash(path: Path, _version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.tolist()
    if isinstance(value, complex):
        return value.real, value.imag
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.generic):
        return value.item()
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    raise TypeError(f"cannot hash a {type(value).__name__}")
