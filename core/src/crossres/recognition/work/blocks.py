"""Rows in blocks, so that no unit holds more than a few hundred pictures."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from crossres.errors import ContractError
from crossres.numerics.batching import evenly
from crossres.numerics.pixels import Array, Rows
from crossres.recognition.scoring import Arrays
from crossres.recognition.work.units import Unit, Units


class Blocks:
    """The results of one piece of work for some rows. Each block's unit is made when it is needed.

    Parameters
    ----------
    rows, kinds
        Sorted rows, and a number for each. A block holds rows of one kind.
    size
        The most rows in a block.
    make
        Returns the unit for a block's rows. Its arrays have the same number of entries for each.
    """

    def __init__(
        self, units: Units, rows: Rows, kinds: Rows, size: int, make: Callable[[Rows], Unit]
    ) -> None:
        self._units, self.rows = units, rows
        groups = (np.flatnonzero(kinds == kind) for kind in np.unique(kinds))
        # Blocks of equal size keep the workers busy for equally long.
        self._members = [part for g in groups for part in evenly(g, size)]
        self._block, self._place = np.empty((2, len(rows)), np.int64)
        for number, members in enumerate(self._members):
            self._block[members], self._place[members] = number, np.arange(len(members))
        self._unit = cache(lambda number: make(rows[self._members[number]]))

    def holds(self, rows: Rows) -> bool:
        """Tell whether all of `rows` are among its own."""
        return bool(np.isin(rows, self.rows).all())

    def take(self, rows: Rows) -> Unit:
        """Return the unit whose result is that of `rows`, in their order."""
        found = np.searchsorted(self.rows, rows)
        blocks, places = self._block[found], self._place[found]
        used = np.unique(blocks).tolist()
        if len(used) == 1 and np.array_equal(found, self._members[used[0]]):
            return self._unit(used[0])
        counts = tuple(len(self._members[number]) for number in used)
        parts = list(map(self._unit, used))
        return self._units(
            gather, parts, counts, np.searchsorted(used, blocks), places, stored=False
        )


def gather(parts: Sequence[Arrays], counts: Sequence[int], blocks: Rows, places: Rows) -> Arrays:
    """Return the entries of some rows, each of which is at a place in one of `parts`."""
    if not parts:
        return {"values": np.empty(0), "ok": np.empty(0, bool)}
    order = np.argsort(np.argsort(blocks, kind="stable"))

    def column(name: str) -> Array:
        arrays = [part[name] for part in parts]
        if len({array.shape[1:] for array in arrays}) > 1:
            raise ContractError("a method's templates changed their shape from batch to batch")
        by_row = (
            a.reshape(n, len(a) // n, *a.shape[1:]) for a, n in zip(arrays, counts, strict=True)
        )
        taken = np.concatenate([rows[places[blocks == n]] for n, rows in enumerate(by_row)])[order]
        return taken.reshape(len(taken) * taken.shape[1], *taken.shape[2:])

    return {name: column(name) for name in parts[0] if all(name in part for part in parts)}
