"""Named arrays in an ``.npz`` archive, read without trusting it."""

import math
import sqlite3
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from crossres.errors import ConfigError, CrossresError, InputError, explain
from crossres.numerics.pixels import Array

MAX_BYTES = 2**33
MAX_HEADER_BYTES = 2**27
MAX_ARRAYS = 1000


@contextmanager
def distrusting(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a model into a message that names the file."""
    try:
        yield
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # zipfile, sqlite3, json and numpy each have errors of their own.
        if isinstance(error, CrossresError) and not isinstance(error, ConfigError):
            raise
        plain = isinstance(error, ValueError | zipfile.BadZipFile | sqlite3.Error)
        raise InputError(
            f"{path} is damaged, or not a crossres model ({error if plain else explain(error)}). "
            "Copy it again, or fit a new one."
        ) from error


def check_limits(path: Path, sizes: Mapping[str, int]) -> None:
    """Raise `InputError` if some arrays, given by their bytes, are too many or too large."""
    for what, amount, limit in [
        ("arrays", len(sizes), MAX_ARRAYS),
        ("bytes of arrays", sum(sizes.values()), MAX_BYTES),
        ("bytes of header", sizes.get("header", 0), MAX_HEADER_BYTES),
    ]:
        if amount > limit:
            raise InputError(
                f"{path} has {amount:,} {what}; the limit is {limit:,}. Fit a smaller gallery."
            )


def names_in(path: Path, archive: zipfile.ZipFile) -> list[str]:
    """Return the names of an archive's arrays, if it keeps within the limits."""
    sizes = {info.filename.removesuffix(".npy"): info.file_size for info in archive.infolist()}
    check_limits(path, sizes)
    return list(sizes)


def read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Check an array's header against its member's size, before numpy allocates what it claims."""
    info = archive.getinfo(f"{name}.npy")
    # zipfile inflates other kinds of compression without a bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name!r} is compressed in a way that numpy never uses")
    with archive.open(info) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{name!r} is not a plain array")
        shape, _, dtype = npy.read_array_header_1_0(member)
        if dtype.kind not in "biufcSU":
            raise ValueError(f"{name!r} holds objects, not numbers or text")
        if math.prod(shape) * max(dtype.itemsize, 1) != info.file_size - member.tell():
            raise ValueError(f"{name!r} claims a shape, {list(shape)}, that its size does not fit")
        member.seek(0)
        array: Array = npy.read_array(member, allow_pickle=False)
    if dtype.kind in "fc" and not np.isfinite(array).all():
        raise ValueError(f"{name!r} holds NaN or infinity")
    return array
