"""Embeddings that a method has made already.

Embedding is most of `adapted`'s cost, and the repeats of a benchmark and the folds of a calibration
meet the same pictures many times.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from hashlib import sha256
from typing import Any
from uuid import UUID

import numpy as np

from crossres import Array, Images

_MOST_BYTES = 2**28


class Memory:
    """Arrays by picture. When it is full, it keeps what it has and takes no more."""

    def __init__(self, room: int = _MOST_BYTES) -> None:
        self._arrays: dict[Any, Array] = {}
        self._room = room

    def made(self, kind: Hashable, pictures: Images, make: Callable[[Images], Array]) -> Array:
        """Return ``make(pictures)``, which has a row for each. It gets only the new pictures."""
        keys = [(kind, one.shape, sha256(one.tobytes()).digest()) for one in pictures]
        found = {key: self._arrays[key] for key in keys if key in self._arrays}
        if lacking := {key: row for row, key in enumerate(keys) if key not in found}:
            rows = make(pictures[list(lacking.values())])
            found |= (new := dict(zip(lacking, rows, strict=True)))
            if rows.nbytes <= self._room:
                self._room -= rows.nbytes
                self._arrays |= new
        return np.stack([found[key] for key in keys])


@lru_cache(maxsize=4)
def memory_of(token: UUID) -> Memory:
    """Return an instance's memory. A worker gets a new copy of the instance for each unit."""
    return Memory()
