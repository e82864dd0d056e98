"""What the training of both networks shares: batches from a second process, and the optimiser."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from crossres import Array
from crossres_baselines._soap import Soap


def batches(make: Callable[[np.random.Generator], Any], count: int, seed: int) -> Iterator[Any]:
    """Yield `count` batches. They are made in another process, each from a seed of its own."""
    loader = torch.utils.data.DataLoader(
        range(count),
        batch_size=None,
        num_workers=1,
        prefetch_factor=8,
        multiprocessing_context="fork",
        collate_fn=lambda step: make(np.random.default_rng([seed, step])),
    )
    yield from loader


def descend(
    groups: Iterable[tuple[nn.Module, float]],
    losses: Iterable[Mapping[str, float]],
    steps: int,
    now_and_then: Callable[[int], None] = lambda step: None,
) -> None:
    """Take a step each time that `losses` yields, having added its gradients to the modules.

    Each group is a module and its peak learning rate.
    """
    optimisers = []
    for module, rate in groups:
        tensors = dict(module.named_parameters())
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        optimisers.append((module, tensors, arrays, Soap(arrays, rate, steps)))
    start, recent = time.monotonic(), []
    for step, figures in enumerate(losses, 1):
        for module, tensors, arrays, optimiser in optimisers:
            optimiser.step({name: tensor.grad.cpu().numpy() for name, tensor in tensors.items()})
            for name, tensor in tensors.items():
                if not tensor.is_cpu:  # On the CPU, the arrays share the tensors' memory.
                    tensor.data.copy_(torch.from_numpy(arrays[name]))
            module.zero_grad()
        recent.append(figures)
        if step % 100 == 0 or step == steps:
            means = (f"{key} {np.mean([row[key] for row in recent]):.4f}" for key in figures)
            minutes = (time.monotonic() - start) / 60
            print(f"step {step} of {steps}, {minutes:.0f} min: {', '.join(means)}", flush=True)
            recent.clear()
            now_and_then(step)


def normalised_convolution(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> Any:
    """Return a convolution and its batch normalisation."""
    convolution = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def folded(layer: Any) -> tuple[Array, Array]:
    """Return the filters and bias that do the work of a convolution, normalised or not."""
    if isinstance(layer, nn.Conv2d):
        return as_array(layer.weight), as_array(layer.bias)
    convolution, norm = layer
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    filters = convolution.weight * gain[:, None, None, None]
    bias = norm.bias - norm.running_mean * gain
    return as_array(filters), as_array(bias)


def as_array(tensor: Any) -> Array:
    """Return a tensor's values."""
    return np.asarray(tensor.detach().cpu().contiguous().numpy())
