"""ONNX Runtime sessions, on the device and with the threads that were asked for."""

import platform
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crossres.errors import ConfigError, CrossresError, Unavailable, suggest
from crossres.weights import derived

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "dml": "DmlExecutionProvider",
}
_CODE = [Path(__file__).with_name(name) for name in ("sessions.py", "graph.py", "eight_bits.py")]
_WEIGHTS = "weights"
_OPENING, _DIRECT_ML = threading.Lock(), threading.Lock()


def open_network(path: str | Path, device: str = "cpu", threads: int = 1) -> Any:
    """Return a session for an ONNX file. It is reused while the file is unchanged."""
    status = Path(path).stat()
    with _OPENING:
        return _session(Path(path), device, threads, False, status.st_mtime_ns, status.st_size)


def open_built(
    name: str, build: Callable[[], bytes], *sources: Path, device: str = "cpu", threads: int = 1
) -> Any:
    """Return a session for the ONNX file that `build` makes from the files in `sources`.

    For the CPU, the cache holds the graph as ONNX Runtime has optimised it, with its weights in a
    file that is mapped into memory. It then opens ten times as fast, and processes share it.
    """
    onnxruntime = _runtime()
    on_cpu = device == "cpu"

    def write(path: Path) -> None:
        if not on_cpu:
            path.write_bytes(build())
            return
        options = _options(1)
        options.optimized_model_filepath = str(path)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", _WEIGHTS
        )
        content = build()
        try:
            onnxruntime.InferenceSession(content, options, providers=[_PROVIDERS["cpu"]])
        except Exception as error:  # Its errors share no narrower base class.
            raise CrossresError(f"cannot write {path}: {error}") from error

    # The optimised weights are laid out for one kind of processor, and a cache may serve several.
    kind = onnxruntime.__version__, platform.machine(), np.show_config("dicts")["SIMD Extensions"]
    keys, beside = (*sources, *_CODE, on_cpu and kind), [_WEIGHTS] if on_cpu else []
    with _OPENING:
        path = derived(f"{name}.onnx", write, *keys, beside=beside)
        return _session(path, device, threads, on_cpu)


@cache
def _runtime() -> Any:
    import onnxruntime

    # For builds that ignore ORT_DISABLE_TELEMETRY, and programs that imported it before crossres.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _in_turn(run: Callable[..., Any]) -> Callable[..., Any]:
    """DirectML allows one run at a time on a session, and its sessions share an allocator."""

    def run_alone(*arguments: Any, **keys: Any) -> Any:
        with _DIRECT_ML:
            return run(*arguments, **keys)

    return run_alone


def _options(threads: int) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4  # Errors are raised; logging them too would print them twice.
    return options


@lru_cache(maxsize=8)
def _session(path: Path, device: str, threads: int, optimised: bool, *_version: int) -> Any:
    onnxruntime = _runtime()
    kind, _, number = device.partition(":")
    if kind not in _PROVIDERS:
        raise ConfigError(
            f"device is {device!r}, which ONNX Runtime lacks. {suggest(kind, _PROVIDERS)}"
        )
    # Asked for a provider that it cannot start, ONNX Runtime would only warn, and use the CPU.
    provider = _PROVIDERS[kind]
    lacking = Unavailable(
        f"device is {device!r}, but this ONNX Runtime cannot start {provider}. Its builds "
        "overwrite each other, so first run pip uninstall onnxruntime. Then install one that has "
        "this provider, such as onnxruntime-gpu or onnxruntime-directml, and its drivers. Or set "
        "device = 'cpu'"
    )
    if provider not in onnxruntime.get_available_providers():
        raise lacking
    options = _options(threads)
    options.enable_mem_pattern = kind != "dml"
    if optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    chosen = [(provider, {"device_id": number} if number else {})]
    try:
        session = onnxruntime.InferenceSession(path, options, providers=chosen)
    except Exception as error:  # Its errors share no narrower base class.
        raise ConfigError(f"{path} is not a usable ONNX network: {error}") from error
    if provider not in session.get_providers():
        raise lacking
    session.disable_fallback()
    if kind == "dml":
        session.run = _in_turn(session.run)
    return session
