"""Named arrays, as they are stored and sent."""

import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from crossres.numerics.pixels import Array


def flattened(groups: Mapping[str, Mapping[str, Array]]) -> dict[str, Array]:
    """Return the arrays of several groups, each named ``group/name``."""
    return {f"{group}/{name}": groups[group][name] for group in groups for name in groups[group]}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the arrays whose names start with ``prefix/``, by the rest of their names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def write_arrays(file: IO[bytes], arrays: Mapping[str, Any]) -> None:
    """Write the content of an ``.npz`` file, without pickles."""
    # numpy.savez takes names as keywords, so it cannot store one called "file".
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
