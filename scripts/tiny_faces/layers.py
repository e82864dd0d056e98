"""A list of convolutions as a torch module, which runs SFace and the probe network alike."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from crossres.networks.graph import Convolution
from crossres_matchers.sface_graph import Layers
from tiny_faces.descent import as_array


class _FixedPRelu(torch.autograd.Function):  # type: ignore[misc]
    """PReLU with slopes that do not learn. On a CPU it is several times faster than torch's."""

    @staticmethod
    def forward(context: Any, maps: Any, slopes: Any) -> Any:
        context.save_for_backward(maps, slopes)
        return maps.relu().lerp_(maps, slopes)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        maps, slopes = context.saved_tensors
        return torch.ops.aten.threshold_backward(gradient, maps, 0).lerp_(gradient, slopes), None


class Layer(nn.Module):  # type: ignore[misc]
    """One convolution, and its PReLU if it has one."""

    def __init__(self, start: Convolution, precision: Any) -> None:
        super().__init__()
        self._start, self._precision = start, precision
        self.filters, self.bias = (
            nn.Parameter(torch.tensor(array, dtype=torch.float32)) for array in start[:2]
        )
        slopes = None if start.slopes is None else torch.tensor(start.slopes, dtype=precision)
        self.register_buffer("slopes", slopes)
        self.is_relu = slopes is not None and not slopes.any()

    def forward(self, maps: Any) -> Any:
        return self.activate(self.convolve(maps))

    def convolve(self, maps: Any) -> Any:
        """Return the maps before the PReLU."""
        stride, padding, groups = self._start[2:5]
        # A picture needs all its bits.
        own = torch.float32 if maps.shape[1] == 3 else self._precision
        maps, filters, bias = (tensor.to(own) for tensor in (maps, self.filters, self.bias))
        maps = _channels_last(maps)
        if stride > 1 and groups > 1 and maps.is_cpu and torch.is_grad_enabled():
            # torch's half-precision gradients of these are thirty times as slow with a stride.
            whole = functional.conv2d(maps, filters, bias, 1, padding, 1, groups)
            return _channels_last(whole[:, :, ::stride, ::stride])
        maps = functional.conv2d(maps, filters, bias, stride, padding, 1, groups)
        return maps.to(self._precision)

    def activate(self, maps: Any) -> Any:
        """Return the maps after the PReLU."""
        if self.slopes is None:
            return maps
        if self.is_relu:
            return maps.relu()
        if maps.is_cpu:
            return _FixedPRelu.apply(maps, self.slopes[:, None, None])
        return maps.prelu(self.slopes)

    def learned(self) -> Convolution:
        """Return the convolution as it is now."""
        return self._start._replace(filters=as_array(self.filters), bias=as_array(self.bias))


class Network(nn.Module):  # type: ignore[misc]
    """Convolutions that can learn, and then SFace's last layer, which cannot.

    Its first convolutions are its `front`, and the others are its `back`.
    """

    def __init__(self, start: Layers, front: int, device: str) -> None:
        super().__init__()
        self.device, precision = device, _fastest_precision(device)
        layers = [Layer(convolution, precision) for convolution in start.convolutions]
        self.front, self.back = nn.Sequential(*layers[:front]), nn.Sequential(*layers[front:])
        # The columns are put in the order in which the maps lie in memory.
        matrix = torch.tensor(start.matrix).unflatten(1, (-1, 49)).transpose(1, 2).flatten(1)
        self.register_buffer("matrix", matrix.to(precision), persistent=False)
        self.register_buffer("bias", torch.tensor(start.bias), persistent=False)
        self.to(device)

    def forward(self, pictures: Any) -> tuple[Any, Any]:
        """Return the last maps and the embeddings."""
        last = self.back(self.front(pictures))
        rows = last.permute(0, 2, 3, 1).flatten(1)
        return last, functional.linear(rows, self.matrix) + self.bias

    def learned(self) -> list[Convolution]:
        """Return the front's convolutions as they are now."""
        return [layer.learned() for layer in self.front]


@torch.no_grad()  # type: ignore[untyped-decorator]
def without_gradients(work: Callable[[Any], tuple[Any, ...]], pictures: Any) -> tuple[Any, ...]:
    """Run a teacher. A CPU takes two pictures at a time, so that their maps stay in its cache."""
    parts = pictures.split(2) if pictures.is_cpu else [pictures]
    return tuple(torch.cat(column) for column in zip(*map(work, parts), strict=True))


def _channels_last(maps: Any) -> Any:
    return maps.contiguous(memory_format=torch.channels_last)


def _fastest_precision(device: str) -> Any:
    """bfloat16 is over twice as fast on a processor that has it, and far slower on any other."""
    native = device != "cpu" or torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
