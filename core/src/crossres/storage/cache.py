"""The content-keyed store of finished work. It is disposable, and holds biometric data."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from crossres.errors import CrossresError
from crossres.storage.atomic import write_arrays

_OURS = re.compile(r"[0-9a-f]{32}\.\w+|\.crossres-\w+\.part")


def cache_root() -> Path:
    """Return ``CROSSRES_CACHE``, or the user's cache folder."""
    return Path(os.environ.get("CROSSRES_CACHE") or platformdirs.user_cache_dir("crossres"))


def cache_folder(name: str) -> Path:
    """Return a folder in the cache, created readable by its owner only."""
    folder = cache_root() / name
    try:
        cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise CrossresError(
            f"cannot create the cache at {folder}: {error.strerror}. Set CROSSRES_CACHE to move it."
        ) from error
    return folder


class Cache:
    """Mappings of arrays, each under a key from `crossres.storage.digest.digest`."""

    def __init__(self) -> None:
        self.folder = cache_folder("units")

    def path(self, key: str) -> Path:
        """Return where an entry is, or would be."""
        return self.folder / f"{key}.npz"

    def __contains__(self, key: str) -> bool:
        return self.path(key).is_file()

    def get(self, key: str) -> dict[str, NDArray[Any]] | None:
        """Return an entry, or None if it is missing or damaged. A damaged one is removed."""
        try:
            with self.path(key).open("rb") as file, np.load(file) as archive:
                return dict(archive)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            self.path(key).unlink(missing_ok=True)
            return None

    def put(self, key: str, arrays: Mapping[str, Any]) -> None:
        """Store an entry atomically."""
        write_arrays(self.path(key), arrays)

    def files(self) -> Iterator[Path]:
        """Yield every entry, and the remains of interrupted writes, but no stranger's file."""
        return (path for path in self.folder.iterdir() if _OURS.fullmatch(path.name))
