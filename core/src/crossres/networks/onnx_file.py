"""A user's ONNX file, as exporters really write them."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crossres.errors import ConfigError, suggest
from crossres.networks import rewriting
from crossres.networks.base import Network, Running
from crossres.networks.sessions import open_network
from crossres.numerics.pixels import Array
from crossres.storage.digest import file_digest
from crossres.weights import derived

_CODE = tuple(Path(__file__).with_name(name) for name in ("rewriting.py", "graph.py"))
_TYPES = {"float": "float32", "double": "float64"}


class OnnxNetwork(Network):
    """Its picture is its first input with four axes. `others` gives the values of any more."""

    def __init__(self, path: Path, others: Mapping[str, Any], device: str, threads: int) -> None:
        cached = derived("facts", lambda to: to.write_bytes(rewriting.facts(path)), path, *_CODE)
        facts = json.loads(cached.read_bytes())
        self.name, self.white = path.name, facts["white"]
        self.files = tuple(path.parent / name for name in facts["files"])
        for file in (file for file in self.files if not file.is_file()):
            raise ConfigError(f"{path} keeps its weights in {file}, which does not exist")
        on_cpu = device == "cpu"
        rewritten = derived(
            "cpu.onnx" if on_cpu else "device.onnx",
            lambda to: to.write_bytes(rewriting.rewritten(path, for_cpu=on_cpu)),
            *(path, *self.files, *_CODE),
        )
        self._session = open_network(
            rewritten if rewritten.stat().st_size else path, device, threads
        )
        inputs = {entry.name: entry for entry in self._session.get_inputs()}
        for key in others.keys() - inputs.keys():
            raise ConfigError(f"{path} has no input {key!r}. {suggest(key, inputs)}")
        free = [entry for entry in inputs.values() if entry.name not in others]
        self._picture = next((entry for entry in free if len(entry.shape) in (0, 4)), None)
        if self._picture is None:
            found = ", ".join(f"{entry.type} {entry.shape}" for entry in free) or "nothing"
            raise ConfigError(
                f"{path} takes {found}; it must take pictures, as a tensor with four axes"
            )
        for entry in (entry for entry in free if entry is not self._picture):
            raise ConfigError(
                f"{path} has a second input, {entry.name!r} ({entry.type} {entry.shape}). Give "
                f"it a value, as in inputs = {{ {json.dumps(entry.name)} = 0.5 }}; a list gives "
                "an array"
            )
        self.shape = (
            tuple(n if isinstance(n, int) and n > 0 else None for n in self._picture.shape)
            or self.shape
        )
        self._others = [(inputs[key], value) for key, value in others.items()]

    @staticmethod
    def of(path: Path, others: Mapping[str, Any], running: Running) -> "OnnxNetwork":
        """Return the network, which is reused while its file is unchanged."""
        return _opened(path, json.dumps(others), running.device, running.threads, file_digest(path))

    def _run(self, batch: Array) -> Array:
        assert self._picture
        feeds = {self._picture.name: _typed(batch, self._picture)}
        for entry, value in self._others:
            shape = [n if isinstance(n, int) else -1 for n in entry.shape]
            each = [1, *shape[1:]] if shape[:1] == [-1] else shape
            array = (
                np.full([max(n, 1) for n in each], value)
                if np.ndim(value) == 0
                else np.reshape(value, each)
            )
            feeds[entry.name] = _typed(
                array.repeat(len(batch), axis=0) if each != shape else array, entry
            )
        return np.asarray(
            self._session.run([self._session.get_outputs()[0].name], feeds)[0], np.float32
        )


@lru_cache(maxsize=8)
def _opened(path: Path, others: str, device: str, threads: int, _version: str) -> OnnxNetwork:
    return OnnxNetwork(path, json.loads(others), device, threads)


def _typed(array: Array, entry: Any) -> Array:
    name = entry.type.removeprefix("tensor(").removesuffix(")")
    kind = np.dtype(_TYPES.get(name, name))
    if kind == np.uint8:
        array = np.rint(array).clip(0, 255)
    return np.asarray(array, kind, order="C")
