"""Workers on a Dask cluster. Inputs and results travel by value: no shared disk is needed."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from crossres.errors import ConfigError, CrossresError, Unavailable, explain
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.method import Method
from crossres.methods.registry import Kind, discover
from crossres.methods.resolve import resolve
from crossres.recognition.work.units import Call, Result
from crossres.recognition.work.workers import Workers, execute_alone

_WAIT_SECONDS = 10


class Cluster(Workers):
    """Connects to a scheduler, and makes sure that its workers would compute what we would."""

    remote = True

    def __init__(self, address: str, methods: Sequence[Method], prints: Fingerprints) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise Unavailable(
                "--scheduler needs Dask: run pip install '.[cluster]' in the crossres checkout"
            ) from error
        try:
            self._client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConfigError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            self._check_workers(address, methods, prints)
        except BaseException:
            self.close()
            raise
        # Pictures travel inside their task on purpose: a scattered copy dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph", UserWarning)
        self.slots = sum(self._client.nthreads().values())
        self._executor = self._client.get_executor(pure=False)

    def stop(self, future: "Future[Result]") -> bool:
        """Dask cannot interrupt a task, so its worker stays busy. The run goes on without it."""
        future.cancel()
        self._on_device = None if future is self._on_device else self._on_device
        return True

    def close(self) -> None:
        self._client.close()

    def _begin(self, call: Call, *, device: bool) -> "Future[Result]":
        future: Future[Result] = self._executor.submit(execute_alone, call)
        return future

    def _check_workers(self, address: str, methods: Sequence[Method], prints: Fingerprints) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError as error:
            raise ConfigError(f"the scheduler at {address} has no workers") from error
        # A class from a notebook travels with its calls, and an imported file has no plugin.
        offered = (method for method in methods if discover().named(method.full_name))
        wanted = [
            (m.kind, m.as_table(), prints.portable(m)) for m in offered if prints.is_described(m)
        ]
        answers = self._client.run(_complaints, prints.core(), wanted, on_error="return")
        problems = [
            f"worker {worker}: {problem}"
            for worker, answer in sorted(answers.items())
            for problem in ([explain(answer)] if isinstance(answer, Exception) else answer)
        ]
        if problems:
            raise ConfigError("\n".join(["some workers cannot run this experiment:", *problems]))


def _complaints(core: str, wanted: list[tuple[Kind, dict[str, Any], str]]) -> list[str]:
    """On a worker: say what is missing or different."""
    prints = Fingerprints()
    problems = [] if prints.core() == core else ["its crossres or numerical libraries differ"]
    for kind, table, fingerprint in wanted:
        try:
            if prints.portable(resolve(table, kind)) != fingerprint:
                problems.append(f"its code or files for {table['name']} differ")
        except CrossresError as error:
            problems.append(str(error))
    return problems
