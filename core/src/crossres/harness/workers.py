"""Workers on this machine."""

import os
import signal
import threading
import time
import warnings
from concurrent.futures import Future
from typing import Any

from crossres.harness.units import Arrays, Call, Failure, execute

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class InProcess:
    """Runs each call at once in this process, where a debugger can reach it."""

    slots = 1

    def submit(self, call: Call) -> "Future[Arrays | Failure]":
        future: Future[Arrays | Failure] = Future()
        future.set_result(execute(call))
        return future

    def close(self) -> None:
        pass


class Processes:
    """One joblib (loky) pool for each worker, so that a crash takes no other unit with it.

    Workers start on first use and end with the run: one that lived longer would keep running a
    plugin's old code after an edit.
    """

    def __init__(self, jobs: int) -> None:
        self.slots = jobs
        # loky replaces a worker whose memory has grown, between units, and loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        self._last: dict[Any, Future[Arrays | Failure]] = {}

    def submit(self, call: Call) -> "Future[Arrays | Failure]":
        from joblib.externals.loky import ProcessPoolExecutor

        pool = next((pool for pool, future in self._last.items() if future.done()), None)
        if pool and self._last.pop(pool).exception():
            pool.shutdown(kill_workers=True)
            pool = None
        pool = pool or ProcessPoolExecutor(
            1, env=_ONE_THREAD, initializer=_follow_parent, initargs=(os.getpid(),)
        )
        self._last[pool] = pool.submit(execute, call)
        return self._last[pool]

    def close(self) -> None:
        for pool, future in self._last.items():
            pool.shutdown(kill_workers=not future.done())


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed."""

    def watch() -> None:
        while os.name != "posix" or os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
