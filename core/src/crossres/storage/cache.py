"""The content-keyed store of finished work. It is disposable, and holds biometric data."""

import io
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs

from crossres.errors import ConfigError, CrossresError
from crossres.numerics.pixels import Array
from crossres.storage.arrays import write_arrays
from crossres.storage.atomic import atomic_write, settle
from crossres.storage.scratch import Scratch, remove_abandoned

DEFAULT_GIGABYTES = 10

_OURS = re.compile(r"[0-9a-f]{32}\.\w+|\.crossres-\w+\.part")
_LONGEST_WRITE_SECONDS = 3600
_OPENING = threading.Lock()


class Key(NamedTuple):
    """The name of a result.

    Attributes
    ----------
    digest
        A hash of what the result depends on.
    lasting
        True if the hash covers all of that, so that a later run may reuse the result.
    """

    digest: str
    lasting: bool = True


def cache_root() -> Path:
    """Return ``CROSSRES_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("CROSSRES_CACHE") or platformdirs.user_cache_dir("crossres"))


def cache_folder(name: str) -> Path:
    """Return a folder in the cache, created readable by its owner only."""
    folder = cache_root() / name
    try:
        if not folder.is_dir():
            cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise CrossresError(
            f"cannot create the cache at {folder}: {error.strerror}. Set CROSSRES_CACHE to move it."
        ) from error
    return folder


def scratch_folder() -> Scratch:
    """Return a private temporary folder, for a ``with`` block. The next run clears a killed one."""
    return Scratch(cache_folder("runs"))


def size_limit() -> int:
    """Return the most bytes that the cache keeps between runs."""
    text = os.environ.get("CROSSRES_CACHE_GB") or str(DEFAULT_GIGABYTES)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise ConfigError(f"CROSSRES_CACHE_GB is {text!r}; it must be a number, such as 10 or 0.5")
    return int(float(text) * 1e9)


class Cache:
    """Mappings of arrays by key. Those that do not last are removed by `close`.

    With ``lasting=False``, nothing is read from earlier runs or kept for later ones.
    """

    def __init__(self, *, lasting: bool = True) -> None:
        self.folder, self._limit, self._lasting = cache_folder("units"), size_limit(), lasting
        self._scratch: Scratch | None = None
        self._unreadable: set[Key] = set()
        self._grew = False

    def path(self, key: Key) -> Path:
        """Return where an entry is, or would be."""
        if key.lasting and self._lasting and key not in self._unreadable:
            return self.folder / f"{key.digest}.npz"
        with _OPENING:  # A second folder would replace the first while a thread writes there.
            self._scratch = self._scratch or scratch_folder()
        return self._scratch.path / f"{key.digest}.npz"

    def __contains__(self, key: Key) -> bool:
        return self.path(key).is_file()

    def get(self, key: Key) -> dict[str, Array] | None:
        """Return an entry, or None if it is missing, unreadable or damaged.

        Only a damaged one is removed. One that cannot be read now may be readable later.
        """
        path = self.path(key)
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            if path.parent != self.folder:
                raise CrossresError(f"cannot read {path}: {error.strerror}") from error
            self._unreadable.add(key)
            return None
        try:
            with np.load(io.BytesIO(content)) as archive:
                arrays = dict(archive)
        except MemoryError:
            raise
        except Exception:  # zipfile and numpy each have errors of their own.
            path.unlink(missing_ok=True)
            return None
        with suppress(OSError):
            os.utime(path)  # The time of last use, for eviction.
        return arrays

    def put(self, key: Key, arrays: Mapping[str, Any]) -> None:
        """Store an entry atomically."""
        self._grew = True
        with atomic_write(self.path(key), settle) as file:
            write_arrays(file, arrays)

    def files(self) -> Iterator[Path]:
        """Yield every lasting entry, and the remains of interrupted writes, but no other file."""
        return (path for path in self.folder.iterdir() if _OURS.fullmatch(path.name))

    def close(self) -> None:
        """Remove what does not last, and the least recently used entries beyond the size limit."""
        if self._scratch:
            self._scratch.close()
        remove_abandoned(cache_folder("runs"))
        statuses = {}
        for path in self.files() if self._grew and self._lasting else ():
            with suppress(OSError):  # Another run may be evicting too.
                statuses[path] = path.stat()
        kept = 0
        for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime_ns):
            kept += status.st_size
            abandoned = time.time() - status.st_mtime > _LONGEST_WRITE_SECONDS
            if abandoned if path.suffix == ".part" else kept > self._limit:
                with suppress(OSError):
                    path.unlink()
