"""Time and memory of a function or a command, and tables of them in Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

import psutil

T = TypeVar("T")


class Cost(NamedTuple):
    """Seconds on the clock, the peak memory of all its processes in GB, and what it printed."""

    seconds: float
    memory: float
    output: str


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Return a result and its seconds: the least of up to seven tries, if it is short."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 4:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def measure(*command: object, cache: Path | None = None, memory: bool = True) -> Cost:
    """Run a program. ``crossres`` and ``python`` stand for those of this environment.

    Watching its `memory` takes some of the processor's time from it.
    """
    known = {"crossres": [sys.executable, "-m", "crossres"], "python": [sys.executable]}
    words = [*known.get(str(command[0]), [str(command[0])]), *map(str, command[1:])]
    environment = os.environ | ({"CROSSRES_CACHE": str(cache)} if cache else {})
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        child = subprocess.Popen(words, env=environment, stdout=output, stderr=errors)
        root = psutil.Process(child.pid)
        while memory and child.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.01 if time.perf_counter() - start < 2 else 0.1)
        child.wait()
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()[-2000:]}")
        return Cost(seconds, peak / 1e9, output.read())


def quickest(*command: object, cache: Path | None = None, tries: int = 3) -> Cost:
    """Return the best of several runs of a program. Its memory is not measured."""
    return min(measure(*command, cache=cache, memory=False) for _ in range(tries))


def duration(seconds: float) -> str:
    """Write a time in a unit that suits it."""
    return f"{1000 * seconds:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table. Each row is also printed as it comes."""
    lines = [f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for row in rows:
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], file=sys.stderr, flush=True)
    return "\n".join(lines)


def against(
    work: str, peer: str, times: tuple[float, float], accuracy: str, *, accurate: bool
) -> list[str]:
    """Return a row that compares our time with a peer's. Stop if our answer is the worse one."""
    if not accurate:
        raise SystemExit(f"{work}: our answer is less accurate than {peer}'s: {accuracy}")
    return [work, peer, *map(duration, times), f"{times[1] / times[0]:.2f}", accuracy]


AGAINST = ("Work", "Peer", "Ours", "The peer", "Ratio", "Accuracy")
