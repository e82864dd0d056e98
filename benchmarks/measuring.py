"""Time and memory of a crossres command, with all its workers."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    """Seconds on the clock and of CPU, and the peak of summed resident memory in GB."""

    seconds: float
    cpu: float
    memory: float


def measure(arguments: list[str | Path], cache: Path) -> Cost:
    """Run ``crossres ARGUMENTS`` with its cache in `cache`."""
    command = [sys.executable, "-m", "crossres", *arguments]
    environment = os.environ | {"CROSSRES_CACHE": str(cache)}
    before, start, peak = os.times(), time.perf_counter(), 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as child:
        root = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.1)
    if child.returncode:
        raise SystemExit(f"crossres exited with status {child.returncode}")
    after = os.times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return Cost(time.perf_counter() - start, cpu, peak / 1e9)
