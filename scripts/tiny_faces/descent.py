"""What all training shares: batches from other processes, the optimiser, and checkpoints."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from crossres import Array, ConfigError
from crossres.numerics.batching import core_count
from crossres.storage.atomic import atomic_write
from crossres_baselines._soap import Soap

_SECONDS_A_CHECKPOINT = 60


def batches(
    make: Callable[[np.random.Generator], Any], steps: Sequence[int], seed: int
) -> Iterator[Any]:
    """Yield a batch for each step. The other cores make them, each from a seed of its own."""
    loader = torch.utils.data.DataLoader(
        steps,
        batch_size=None,
        num_workers=max(1, core_count() - 1),
        prefetch_factor=4,
        multiprocessing_context="fork",
        collate_fn=lambda step: make(np.random.default_rng([seed, step])),
    )
    yield from loader


def descend(
    model: nn.Module,
    rates: Iterable[tuple[nn.Module, float]],
    losses: Callable[[range], Iterable[Mapping[str, Any]]],
    steps: int,
    checkpoint: Path,
) -> None:
    """Train a model, or go on from where its checkpoint left off.

    Parameters
    ----------
    rates
        The parts of the model that learn, each with its peak learning rate.
    losses
        Is given the steps that remain. For each, it adds gradients to the model and yields figures
        to print, as tensors: reading one would make a GPU wait.
    """
    groups = [(dict(part.named_parameters()), rate) for part, rate in rates]
    done, optimisers = 0, [_optimiser(tensors, rate, steps) for tensors, rate in groups]
    if checkpoint.exists():
        device = next(model.parameters()).device
        done, state, optimisers = torch.load(checkpoint, device, weights_only=False)
        if optimisers[0].steps != steps:
            raise ConfigError(
                f"{checkpoint} is of a training of {optimisers[0].steps} steps, and not {steps}. "
                "Give the same command as before, or delete its folder to start again."
            )
        model.load_state_dict(state)
        for (tensors, _), optimiser in zip(groups, optimisers, strict=True):
            optimiser.weights = {name: tensor.data for name, tensor in tensors.items()}
    start = saved = time.monotonic()
    recent = []
    for step, figures in enumerate(losses(range(done, steps)), done + 1):
        for (tensors, _), optimiser in zip(groups, optimisers, strict=True):
            optimiser.step({name: tensor.grad for name, tensor in tensors.items()})
        model.zero_grad()
        recent.append(torch.stack(list(figures.values())).detach())
        if time.monotonic() - saved >= _SECONDS_A_CHECKPOINT or step == steps:
            with atomic_write(checkpoint) as file:
                torch.save((step, model.state_dict(), optimisers), file)
            saved, means = time.monotonic(), torch.stack(recent).mean(dim=0).tolist()
            place = f"{checkpoint.stem}, step {step} of {steps}, {(saved - start) / 60:.1f} min"
            words = (f"{key} {mean:.4f}" for key, mean in zip(figures, means, strict=True))
            print(f"{place}: {', '.join(words)}", flush=True)
            recent.clear()


def _optimiser(tensors: Mapping[str, Any], rate: float, steps: int) -> Soap:
    arrays = {name: tensor.data for name, tensor in tensors.items()}
    # The axes of a wide layer's bias or depthwise filters would take a quarter of the time.
    plain = [name for name, array in arrays.items() if len(array) > 256 and array[0].numel() < 16]
    return Soap(arrays, rate, steps, plain)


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
