"""MATLAB face sets: ``fea`` holds one column-major square picture a row, ``gnd`` its subject."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossres.errors import InputError
from crossres.faces.limits import MAX_PACKED_BYTES, MAX_SIDE, check_count
from crossres.numerics.pixels import Bytes
from crossres.records import Entry


def read_mat(path: Path) -> tuple[list[Entry], dict[str, Bytes]]:
    """Return the entries, named ``row 1`` onwards, and each one's pixels by name."""
    from scipy.io import loadmat, whosmat

    try:
        with path.open("rb") as file:
            side = _check_shapes(path, {name: shape for name, shape, _ in whosmat(file)})
            variables = loadmat(file, variable_names=["fea", "gnd"])
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            f"{path} is a MATLAB v7.3 (HDF5) file; save it again with "
            "save('faces.mat', 'fea', 'gnd', '-v7')"
        ) from error
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise InputError(f"{path} cannot be read as a MATLAB file: {error}") from error
    fea, gnd = (_numbers(path, name, variables[name]) for name in ("fea", "gnd"))
    if (gnd != np.rint(gnd)).any():
        raise InputError(f"{path}: gnd must hold whole numbers, one for each subject")
    pictures = _levels(path, fea).reshape(-1, side, side, 1).transpose(0, 2, 1, 3)
    entries = [
        Entry(f"row {row}", str(int(subject)), cropped=True)
        for row, subject in enumerate(gnd.ravel(), 1)
    ]
    return entries, {entry.name: pixels for entry, pixels in zip(entries, pictures, strict=True)}


def _check_shapes(path: Path, shapes: dict[str, tuple[int, ...]]) -> int:
    if missing := [name for name in ("fea", "gnd") if name not in shapes]:
        raise InputError(
            f"{path} has no variable {' or '.join(missing)}; it holds "
            f"{', '.join(shapes) or 'nothing'}. It needs fea (one picture a row) and gnd (subjects)"
        )
    fea, labels = shapes["fea"], math.prod(shapes["gnd"])
    if len(fea) != 2 or not all(fea):
        raise InputError(f"{path}: fea has shape {fea}; it must be a matrix with one picture a row")
    if fea[0] != labels:
        hint = "; transpose fea" if fea[1] == labels else ""
        raise InputError(f"{path}: fea has {fea[0]} rows, but gnd has {labels} labels{hint}")
    side = math.isqrt(fea[1])
    if side**2 != fea[1]:
        raise InputError(
            f"{path}: fea's rows have {fea[1]} values, which is not a square picture; "
            "save the pictures as files in one folder for each subject"
        )
    if side > MAX_SIDE:
        raise InputError(f"{path}: its pictures are {side} px; the limit is {MAX_SIDE}")
    check_count(path, labels)
    if labels * side**2 > MAX_PACKED_BYTES:
        raise InputError(f"{path} holds more than {MAX_PACKED_BYTES:,} pixels, which is the limit")
    return side


def _numbers(path: Path, name: str, value: Any) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "uif":
        raise InputError(f"{path}: {name} must be a full matrix of real numbers")
    if not np.isfinite(value).all():
        raise InputError(f"{path}: {name} holds NaN or infinity")
    return value


def _levels(path: Path, fea: NDArray[Any]) -> Bytes:
    low, high = fea.min(), fea.max()
    # Rows scaled to unit length peak far below 1, and would round to a few grey levels.
    if low < 0 or high > 255 or high < 0.5:
        raise InputError(
            f"{path}: fea runs from {low:g} to {high:g}; it must hold grey levels that span "
            "0..255 or 0..1, neither centred nor normalised"
        )
    return np.asarray(np.rint(fea * 255.0 if high <= 1 else fea), dtype=np.uint8)
