"""Working through rows a few at a time."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from crossres.numerics.pixels import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_LIMITING, _limits = threading.Lock(), list[Any]()

BATCH = 256
"""Pictures given to a method at a time, which bounds its memory."""


def batches(count: int, size: int = BATCH) -> Iterator[slice]:
    """Yield slices that cover `count` rows."""
    return (slice(start, start + size) for start in range(0, count, size))


def evenly(rows: Array, size: int) -> list[Array]:
    """Split rows into the fewest parts of at most `size`, all of about the same length."""
    if len(rows) > size:
        return np.array_split(rows, -(-len(rows) // size))
    return [rows] if len(rows) else []


def core_count() -> int:
    """Return how many cores to work on by default: those that this process may use, up to 8.

    ``CROSSRES_CORES`` sets another number. In a worker process it is 1.
    """
    if (asked := os.environ.get("CROSSRES_CORES", "")).isdecimal() and int(asked):
        return int(asked)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, 8)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the numerical libraries to one thread, until the last of any such blocks has ended."""
    with _LIMITING:
        _limits.append(_limits[0] if _limits else threadpool_limits(1))
    try:
        yield
    finally:
        with _LIMITING:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def in_threads(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    ahead: int = 0,
) -> Iterator[Result]:
    """Yield the result for each item in order, working on `jobs` items at once.

    Decoding, networks and matrix products release Python's lock, so threads use every core without
    the start-up of processes. Only a few items are taken ahead of the caller: two for each job,
    or `ahead` if that is more.
    """
    jobs = core_count() if jobs is None else jobs
    with one_thread():
        if jobs <= 1:
            yield from map(function, items)
            return
        pool, started = ThreadPoolExecutor(jobs), deque[Future[Result]]()
        try:
            for item in items:
                started.append(pool.submit(function, item))
                if len(started) > max(2 * jobs, ahead):
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
