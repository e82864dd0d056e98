"""Runs the units that the cache lacks, each as soon as its inputs are there."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from heapq import heappop, heappush
from itertools import count

from crossres.faces.survey import Progress
from crossres.recognition.scoring import Arrays
from crossres.recognition.work.units import TIMES, Failure, Result, Unit, execute
from crossres.recognition.work.workers import Workers
from crossres.storage.cache import Cache, Key

_SLOW_SECONDS = 5
"""A unit that has run for this long is named in the progress."""


class _Lost(Exception):
    """An input was damaged or cleared after it had been made."""


class Scheduler:
    """The only part of a run that reads and writes the cache. Failures are never cached.

    A unit that takes more than `time_limit` seconds is stopped, where the workers can do that.
    """

    def __init__(
        self, cache: Cache, workers: Workers, progress: Progress, time_limit: float
    ) -> None:
        self.cache = cache
        self._workers = workers
        self._progress = progress
        self._limit = time_limit
        self._failures: dict[Key, Failure] = {}
        self._stalled: dict[tuple[int, str], Failure] = {}
        self._order = count()
        # Of each unit that is planned and not finished: its turn, and how many inputs it lacks.
        self._planned: dict[Key, list[int]] = {}
        self._users: defaultdict[Key, list[Unit]] = defaultdict(list)
        self._ready: list[tuple[int, Unit]] = []
        self._running: dict[Future[Result], tuple[Unit, float]] = {}

    def run(self, stage: str, units: Iterable[Unit]) -> None:
        """Finish `units`, and whatever they need."""
        for _ in self._rounds(stage, units):
            pass

    def each(self, stage: str, units: Sequence[Unit]) -> Iterator[Result]:
        """Yield the results of some stored units in order, each as soon as it is there."""
        left = deque(units)
        for _ in self._rounds(stage, units):
            while left and left[0].key not in self._planned:
                yield self.result(left.popleft())
        yield from map(self.result, left)

    def _rounds(self, stage: str, units: Iterable[Unit]) -> Iterator[None]:
        """Work on some units, and pause whenever one may have finished."""
        for unit in units:
            for stored in [unit] if unit.stored else unit.needs():
                self._plan(stored)
        total = len(self._planned)
        while self._planned:
            total = max(total, len(self._planned))
            self._start()
            self._progress(stage + self._slow(), total - len(self._planned), total)
            for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
                self._finish(self._running.pop(future)[0], future)
            self._stop_overdue()
            yield
        if total:
            self._progress(stage, total, total)

    def result(self, unit: Unit) -> Result:
        """Return a unit's result, running it first if need be."""
        while True:
            if failure := self.failure([unit, *([] if unit.stored else unit.needs())]):
                return failure
            try:
                return self._fetch(unit) if unit.stored else execute(unit.pack(self._fetch))
            except _Lost:
                self.run("Working", [unit])

    def arrays(self, unit: Unit) -> Arrays:
        """Return a unit's arrays, or raise the reason why there are none."""
        if isinstance(result := self.result(unit), Failure):
            raise result.error()
        return {name: array for name, array in result.items() if name != TIMES}

    def failure(self, units: Iterable[Unit]) -> Failure | None:
        """Return the first failure among some units that have been run."""
        return next(
            (self._failures[unit.key] for unit in units if unit.key in self._failures), None
        )

    def _plan(self, unit: Unit) -> None:
        if (
            unit.key not in self._planned
            and unit.key not in self._failures
            and unit.key not in self.cache
        ):
            self._await_inputs(unit)

    def _await_inputs(self, unit: Unit) -> None:
        needs = {need.key: need for need in unit.needs()}
        for need in needs.values():
            self._plan(need)
        lacking = [key for key in needs if key in self._planned]
        self._planned[unit.key] = [turn := next(self._order), len(lacking)]
        for key in lacking:
            self._users[key].append(unit)
        if not lacking:
            heappush(self._ready, (turn, unit))

    def _start(self) -> None:
        held_back = []
        while self._ready and len(self._running) < self._workers.slots:
            turn, unit = heappop(self._ready)
            work = list(unit.work())
            stalled = (self._stalled.get((id(method), name)) for method, name in work)
            device = any(method.holds_device for method, _ in work)
            if failure := self.failure(unit.needs()) or next(filter(None, stalled), None):
                self._settle(unit, failure)
            elif unit.key in self.cache:  # Another run made it meanwhile.
                self._settle(unit, None)
            elif device and not self._workers.device_is_free():
                held_back.append((turn, unit))
            else:
                try:
                    call = unit.pack(self._fetch, remote=self._workers.remote)
                    self._running[self._workers.submit(call, device=device)] = (
                        unit,
                        time.monotonic(),
                    )
                except _Lost:
                    self._await_inputs(unit)
        for item in held_back:
            heappush(self._ready, item)

    def _fetch(self, unit: Unit) -> Arrays:
        if (arrays := self.cache.get(unit.key)) is None:
            raise _Lost
        return arrays

    def _finish(self, unit: Unit, future: "Future[Result]") -> None:
        if error := future.exception():
            cause = str(error).strip().splitlines()[0].split(". ")[0] if str(error) else ""
            what = (
                "could not be sent to a worker"
                if "pickl" in cause.lower()
                else "crashed its process"
            )
            self._settle(
                unit, Failure("failed", f"{_who(unit)} {what} ({type(error).__name__}: {cause})")
            )
        elif isinstance(result := future.result(), Failure):
            self._settle(unit, result)
        else:
            self.cache.put(unit.key, result)
            self._settle(unit, None)

    def _settle(self, unit: Unit, failure: Failure | None) -> None:
        if failure:
            self._failures[unit.key] = failure
        del self._planned[unit.key]
        for user in self._users.pop(unit.key, ()):
            self._planned[user.key][1] -= 1
            if not self._planned[user.key][1]:
                heappush(self._ready, (self._planned[user.key][0], user))

    def _slow(self) -> str:
        now = time.monotonic()
        slow = [
            f"{_who(u)} {u.name}, {now - t:.0f} s"
            for u, t in self._running.values()
            if now - t > _SLOW_SECONDS
        ]
        return f" ({'; '.join(slow)})" if slow else ""

    def _stop_overdue(self) -> None:
        for future, (unit, start) in list(self._running.items()):
            if (
                time.monotonic() - start > self._limit
                and not future.done()
                and self._workers.stop(future)
            ):
                del self._running[future]
                why = f"{_who(unit)} was stopped in {unit.name} by time_limit = {self._limit:g}"
                self._settle(unit, failure := Failure("failed", why))
                # Its other units would each take as long to fail.
                self._stalled |= {
                    (id(method), name): failure for method, name in list(unit.work())[-1:]
                }


def _who(unit: Unit) -> str:
    return " or ".join(sorted({method.full_name for method, _ in unit.work()})) or "crossres"
