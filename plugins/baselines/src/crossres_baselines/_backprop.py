"""The networks' layers in torch, for training. Only this module imports it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from crossres import Array, State
from crossres_baselines._luminance import Planes
from crossres_baselines._soap import Soap


class TorchLayers:
    """The layers on (n, channels, height, width) tensors."""

    def convolve(self, maps: Any, weight: Any, bias: Any, margin: int = 0) -> Any:
        weight = weight.to(memory_format=torch.channels_last)
        return functional.conv2d(maps, weight, bias, padding=margin)

    def rectify(self, maps: Any, slopes: Any = None) -> Any:
        return maps.relu() if slopes is None else functional.prelu(maps, slopes)

    def deconvolve(self, maps: Any, weight: Any, bias: Any, stride: int, start: int) -> Any:
        spread = functional.conv_transpose2d(maps, weight, bias, stride=stride)
        height, width = (stride * (side - 2) for side in maps.shape[2:])
        return spread[:, :, start : start + height, start : start + width]


def descend(
    forward: Callable[[TorchLayers, Any, Any], Any],
    start: State,
    batches: Iterable[tuple[Planes, Planes]],
    rate: float,
    steps: int,
) -> dict[str, Array]:
    """Minimise the squared error of `forward` over `steps` batches of inputs and targets."""
    weights = {name: np.array(array, np.float32) for name, array in start.items()}
    # The tensors share memory with the arrays that the optimiser updates.
    tensors = {name: torch.from_numpy(array).requires_grad_() for name, array in weights.items()}
    optimiser = Soap(weights, rate, steps)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        for _, (inputs, targets) in zip(range(steps), batches, strict=False):
            outputs = forward(TorchLayers(), tensors, torch.from_numpy(inputs[:, None]))
            loss = (outputs[:, 0] - torch.from_numpy(targets)).square().sum()
            gradients = torch.autograd.grad(loss, list(tensors.values()))
            optimiser.step({name: g.numpy() for name, g in zip(tensors, gradients, strict=True)})
    finally:
        torch.set_num_threads(threads)
    return weights
