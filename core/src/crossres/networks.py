"""ONNX Runtime sessions that keep to the thread budget of one thread a worker."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from crossres.errors import ConfigError


def open_network(path: Path) -> Any:
    """Return a single-threaded CPU session for an ONNX file, reused while the file is unchanged."""
    status = path.stat()
    return _session(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _session(path: Path, *_version: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised; logging them too would print them twice.
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no narrower base class.
        raise ConfigError(f"{path} is not a usable ONNX network: {error}") from error
