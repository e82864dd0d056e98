"""Workers on this machine. Each keeps to one thread of its own."""

import os
import signal
import threading
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import Any

from threadpoolctl import threadpool_limits

from crossres.numerics.batching import one_thread
from crossres.recognition.work.units import Call, Result, execute

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Workers:
    """Somewhere to run calls. This one runs each at once in this process, for a debugger.

    Attributes
    ----------
    slots
        How many calls it runs at a time.
    remote
        Whether the calls go to other machines.
    """

    slots = 1
    remote = False
    _on_device: "Future[Result] | None" = None

    def submit(self, call: Call, *, device: bool) -> "Future[Result]":
        """Start a call. The future raises only if its process died.

        A call that uses a GPU says so with `device`, and waits for `device_is_free`.
        """
        future = self._begin(call, device=device)
        self._on_device = future if device else self._on_device
        return future

    def device_is_free(self) -> bool:
        """Tell whether a call that uses a GPU may start. They run one at a time."""
        return self._on_device is None or self._on_device.done()

    def stop(self, future: "Future[Result]") -> bool:
        """Abandon a call, and tell whether that was possible."""
        return False

    def close(self) -> None:
        """Stop everything that was started."""

    def _begin(self, call: Call, *, device: bool) -> "Future[Result]":
        future: Future[Result] = Future()
        future.set_result(execute_alone(call))
        return future


class Threads(Workers):
    """Threads of this process. They start at once, but a crash in one ends them all."""

    def __init__(self, jobs: int) -> None:
        self.slots = jobs
        self._limit, self._pool = ExitStack(), ThreadPoolExecutor(jobs)
        self._limit.enter_context(one_thread())

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._limit.close()

    def _begin(self, call: Call, *, device: bool) -> "Future[Result]":
        return self._pool.submit(execute, call)


class Processes(Workers):
    """One joblib (loky) pool for each worker, so that a crash takes no other unit with it.

    Workers start on first use and end with the run: one that lived longer would keep running a
    plugin's old code after an edit. Calls that use a GPU all go to one worker of their own, so the
    GPU holds one copy of each network.
    """

    def __init__(self, jobs: int) -> None:
        self.slots = jobs
        # loky replaces a worker whose memory has grown, between units, and loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        self._last: dict[Any, tuple[Future[Result], bool]] = {}
        self._lifeline, self._held = Pipe(duplex=False)

    def stop(self, future: "Future[Result]") -> bool:
        pool = next(pool for pool, (last, _) in self._last.items() if last is future)
        self._on_device = None if self._last.pop(pool)[1] else self._on_device
        pool.shutdown(kill_workers=True)
        return True

    def close(self) -> None:
        def end(pool: Any) -> None:
            # This waits for the process to end, so that on Windows it holds no file open.
            pool.shutdown(kill_workers=not self._last[pool][0].done())

        with ThreadPoolExecutor() as closers:
            list(closers.map(end, self._last))
        self._lifeline.close()
        self._held.close()

    def _begin(self, call: Call, *, device: bool) -> "Future[Result]":
        from joblib.externals.loky import ProcessPoolExecutor

        idle = (pool for pool, (last, its) in self._last.items() if last.done() and its == device)
        if (pool := next(idle, None)) and self._last.pop(pool)[0].exception():
            pool.shutdown(kill_workers=True)
            pool = None
        pool = pool or ProcessPoolExecutor(
            1,
            env=_ONE_THREAD | {"CROSSRES_CORES": "1"},
            initializer=_follow_parent,
            initargs=(self._lifeline,),
        )
        future: Future[Result] = pool.submit(execute, call)
        self._last[pool] = future, device
        return future


def execute_alone(call: Call) -> Result:
    """Run a call on one thread, in a process whose libraries were started with more."""
    import scipy.linalg  # noqa: F401  Its own BLAS must be loaded for the limit to reach it.

    with threadpool_limits(1):
        return execute(call)


def _follow_parent(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed, which closes its end of the pipe."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
