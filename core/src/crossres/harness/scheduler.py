"""Runs the units that the cache lacks, each as soon as its inputs are there."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Protocol, TypeAlias

from crossres.harness.units import Arrays, Call, Failure, Unit
from crossres.storage.cache import Cache

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a stage's name, the units done and the units to do."""


class Workers(Protocol):
    """Somewhere to run calls."""

    slots: int

    def submit(self, call: Call) -> "Future[Arrays | Failure]":
        """Start `crossres.harness.units.execute`. The future raises only if its process died."""

    def close(self) -> None:
        """Stop everything that was started."""


class _Lost(Exception):
    """An input was damaged or cleared after it had been made."""


class Scheduler:
    """The only part of a run that reads and writes the cache. Failures are never cached."""

    def __init__(self, cache: Cache, workers: Workers, progress: Progress) -> None:
        self.cache, self._workers, self._progress = cache, workers, progress
        self._failures: dict[str, Failure] = {}

    def run(self, stage: str, units: Iterable[Unit]) -> None:
        """Finish `units`, and whatever they need."""
        waiting: dict[str, Unit] = {}
        running: dict[Future[Arrays | Failure], Unit] = {}
        for unit in units:
            self._plan(unit, waiting, ())
        done = 0
        while waiting or running:
            self._progress(stage, done, done + len(waiting) + len(running))
            self._start(waiting, running)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._finish(running.pop(future), future)
                done += 1
        if done:
            self._progress(stage, done, done)

    def result(self, unit: Unit) -> Arrays | Failure:
        """Return a unit's result, running it first if need be."""
        while unit.key not in self._failures:
            if (arrays := self.cache.get(unit.key)) is not None:
                return arrays
            self.run("Restoring the cache", [unit])
        return self._failures[unit.key]

    def _plan(self, unit: Unit, waiting: dict[str, Unit], busy: Iterable[str]) -> None:
        key = unit.key
        if key in waiting or key in busy or key in self._failures or key in self.cache:
            return
        for need in unit.needs():
            self._plan(need, waiting, busy)
        waiting[key] = unit

    def _start(
        self, waiting: dict[str, Unit], running: "dict[Future[Arrays | Failure], Unit]"
    ) -> None:
        for unit in list(waiting.values()):
            if len(running) >= self._workers.slots:
                return
            busy = {other.key for other in running.values()}
            needs = [need.key for need in unit.needs()]
            if any(key in waiting or key in busy for key in needs):
                continue
            del waiting[unit.key]
            if failed := next((key for key in needs if key in self._failures), None):
                self._failures[unit.key] = self._failures[failed]
            elif unit.key not in self.cache:  # Another run may have made it meanwhile.
                try:
                    running[self._workers.submit(unit.pack(self._fetch))] = unit
                except _Lost:
                    self._plan(unit, waiting, busy)

    def _fetch(self, unit: Unit) -> Arrays:
        if (arrays := self.cache.get(unit.key)) is None:
            raise _Lost
        return arrays

    def _finish(self, unit: Unit, future: "Future[Arrays | Failure]") -> None:
        if error := future.exception():
            names = " or ".join(sorted({method.full_name for method in unit.methods()}))
            cause = str(error).strip().splitlines()[0].split(". ")[0] if str(error) else ""
            reason = f"{names or 'crossres'} crashed its process ({type(error).__name__}: {cause})"
            self._failures[unit.key] = Failure("failed", reason)
        elif isinstance(result := future.result(), Failure):
            self._failures[unit.key] = result
        else:
            self.cache.put(unit.key, result)
