"""A user's PyTorch module, or a TorchScript or exported file. Only this module imports torch."""

import copy
import hashlib
import warnings
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from crossres.errors import ConfigError, Unavailable
from crossres.networks.base import Network, Running
from crossres.numerics.pixels import Array
from crossres.storage.digest import file_digest

_MOVED: "WeakKeyDictionary[Any, Any]" = WeakKeyDictionary()


class TorchNetwork(Network):
    """A module that is ready to run on its device."""

    def __init__(self, module: Any, name: str, device: str, threads: int) -> None:
        self.name, self._module, self._device, self._threads = name, module, device, threads

    @staticmethod
    def of(path: Path | None, module: Any, running: Running) -> "TorchNetwork":
        """Return the network in a file, or a module. Loading a file can run any code in it."""
        if (path is None) == (module is None):
            raise ConfigError("a torch method needs either a path or a module")
        _require(running.device)
        if path:
            return _loaded(path, running.device, running.threads, file_digest(path))
        if running.device != "cpu":  # The user's own module stays where it is.
            moved = _MOVED.get(module)
            module = _MOVED[module] = (
                copy.deepcopy(module).to(running.device) if moved is None else moved
            )
        return TorchNetwork(module, type(module).__name__, running.device, running.threads)

    def _run(self, batch: Array) -> Array:
        import torch

        weights = (tensor for tensor in self._module.parameters() if tensor.is_floating_point())
        kind = next((tensor.dtype for tensor in weights), torch.float32)
        threads = torch.get_num_threads()
        modes = {part: part.training for part in self._module.modules()}
        try:
            torch.set_num_threads(self._threads)
            for part in modes:  # As eval() would, which an exported module lacks.
                part.training = False
            with torch.inference_mode():
                output = self._module(torch.tensor(batch, dtype=kind, device=self._device))
        finally:
            torch.set_num_threads(threads)
            for part, mode in modes.items():
                part.training = mode
        while not isinstance(output, torch.Tensor):
            output = next(iter(output.values() if isinstance(output, dict) else output))
        return np.asarray(output.float().cpu().numpy())

    def _statistics(self) -> list[Array]:
        buffers = self._module.named_buffers()
        return [np.array(b.tolist()) for name, b in buffers if name.endswith("running_mean")]


def module_digest(module: Any) -> str:
    """Return the SHA-256 of the names and the bytes of a module's weights, in their order."""
    import torch

    sha256 = hashlib.sha256()
    for name, value in module.state_dict().items():
        if isinstance(value, torch.Tensor):
            plain = value.detach().cpu()
            plain = plain.dequantize() if plain.is_quantized else plain
            sha256.update(name.encode() + plain.reshape(-1).view(torch.uint8).numpy().tobytes())
    return sha256.hexdigest()


def _require(device: str) -> None:
    try:
        import torch
    except ImportError as error:
        raise Unavailable(
            "torch is not installed; run pip install '.[torch]' in the crossres checkout"
        ) from error
    try:
        torch.empty(0, device=device)
    except Exception as error:  # It raises many types for a device that it lacks.
        why = str(error).splitlines()[0]
        raise Unavailable(f"device is {device!r}, which torch cannot use here: {why}") from error


@lru_cache(maxsize=4)
def _loaded(path: Path, device: str, threads: int, _version: str) -> TorchNetwork:
    import torch

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile):
        names = []
    scripted = any(name.endswith("/constants.pkl") for name in names)
    if not scripted and not any(name.endswith(".json") for name in names):
        raise ConfigError(
            f"{path} is neither TorchScript nor an exported program. If it holds only weights, "
            "load them into their module, call its .eval(), and save it with torch.export; or give "
            "the module in Python"
        )
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if scripted:
                return TorchNetwork(
                    torch.jit.load(file, map_location=device), path.name, device, threads
                )
            from torch.export.passes import move_to_device_pass

            program = move_to_device_pass(torch.export.load(file), device)
    except Exception as error:
        raise ConfigError(
            f"{path} cannot be loaded by torch {torch.__version__}: {error}"
        ) from error
    network = TorchNetwork(program.module(), path.name, device, threads)
    first = next(n for n in program.graph.nodes if n.name in program.graph_signature.user_inputs)
    network.shape = tuple(n if isinstance(n, int) else None for n in first.meta["val"].shape)
    return network
