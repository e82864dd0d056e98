"""InsightFace's ``.bin`` verification sets: a pickle of encoded crops, and which pairs match.

A pickle can name any function to call. Here nothing that it names is imported or called: the few
names that such files use are answered by inert stand-ins, and any other name is refused.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from crossres.errors import InputError
from crossres.faces.limits import MAX_PACKED_BYTES, check_count
from crossres.faces.pairs import FOLDS, Pairs
from crossres.records import Entry

_HARMLESS = {
    "encode",
    "bytes",
    "bytearray",
    "_reconstruct",
    "_frombuffer",
    "ndarray",
    "dtype",
    "scalar",
}
_THEIR_MODULES = {"_codecs", "builtins", "__builtin__", "numpy"}


class _Recorded:
    """Stands in for a NumPy array, a NumPy scalar or a byte string, and keeps only its bytes."""

    def __init__(self, *arguments: Any) -> None:
        self.content = b""
        if arguments[1:] == ("latin1",):  # How Python 3 writes bytes for Python 2.
            arguments = (arguments[0].encode("latin1"),)
        self.__setstate__(arguments)

    def __setstate__(self, state: Any) -> None:
        self.content = max([self.content, *map(_content, state)], key=len) if state else b""


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if name not in _HARMLESS or module.partition(".")[0] not in _THEIR_MODULES:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which crossres does not run")
        return type(name, (_Recorded,), {})


def read_bin(path: Path) -> tuple[list[Entry], list[bytes], Pairs]:
    """Return an entry and the file's content for each distinct picture, and the pairs."""
    if (size := path.stat().st_size) > MAX_PACKED_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_PACKED_BYTES:,}")
    try:
        with path.open("rb") as file:
            pictures, labels = _Reader(file, encoding="bytes").load()
        contents, same = list(map(_content, pictures)), _labels(labels, len(pictures) // 2)
    except Exception as error:  # A damaged pickle raises many types.
        raise InputError(f"{path} is not an InsightFace verification set: {error}") from error
    check_count(path, len(contents))
    numbers: dict[bytes, int] = {}
    rows = np.array([numbers.setdefault(content, len(numbers)) for content in contents])
    if len(rows) != 2 * len(same) or not len(same):
        raise InputError(
            f"{path} has {len(rows)} pictures for {len(same)} pairs; it needs two each"
        )
    # The file names nobody, so each picture is a subject of its own.
    names = (f"picture {row + 1}" for row in range(len(numbers)))
    entries = [Entry(name, name, cropped=True) for name in names]
    folds = np.arange(len(same), dtype=np.int64) * FOLDS // len(same)
    return entries, list(numbers), Pairs(rows.reshape(-1, 2), same, folds)


def _content(value: Any) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    return (
        value.content if isinstance(value, _Recorded) and type(value).__name__ != "dtype" else b""
    )


def _labels(labels: Any, count: int) -> Any:
    if isinstance(labels, _Recorded):
        return np.frombuffer(labels.content, np.uint8).reshape(count, -1).any(axis=1)
    return np.array([any(v.content) if isinstance(v, _Recorded) else bool(v) for v in labels])
