"""Writes that either finish or leave the old file as it was."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from crossres.errors import CrossresError


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` once it is whole. Only its owner can read it."""
    try:
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".crossres-", suffix=".part")
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise CrossresError(f"cannot write {path}: {error.strerror or error}") from error


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an ``.npz`` file atomically, without pickles."""
    # numpy.savez takes names as keywords, so it cannot store one called "file".
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
