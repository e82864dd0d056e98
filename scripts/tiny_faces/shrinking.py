"""Making a cheap network that does nearly what the first probe network does.

That network spends over half of its time on its *front*: the 13 convolutions that lead from a
picture of 112 px to maps of 14 x 14. A tiny face has no such detail, so a small front can learn to
imitate it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from crossres.networks.graph import Convolution
from crossres_matchers import sface_graph
from crossres_tiny.probe_graph import TAIL
from tiny_faces.descent import descend
from tiny_faces.layers import Network, without_gradients
from tiny_faces.lessons import Lessons

_OLD_FRONT = 13
_NEW_FRONT = ((32, 5, 2), (48, 3, 1), (96, 3, 2), (96, 3, 1), (96, 3, 1), (160, 3, 1), (512, 1, 1))
"""The maps, the filters' side and the stride of each convolution."""

_RATE = 3e-3
_LEAK = 0.3


def shrunk(
    large: sface_graph.Layers, lessons: Lessons, steps: int, scenes: int, checkpoint: Path
) -> list[Convolution]:
    """Return a large network's convolutions with a new front, and without their tail.

    The old front is shown the same tiny faces as the new one. Its maps of the sharp faces would be
    a worse aim: the best guess at them is a blur, which the later layers have never met.
    """
    old, device = large.convolutions, lessons.device
    teacher = Network(large, _OLD_FRONT, device)
    front = _untrained(old[_OLD_FRONT - 1])
    student = Network(large._replace(convolutions=front), len(front), device)
    # The middle of the picture is the face, and counts more.
    window = 0.25 + torch.hann_window(16, periodic=False, device=device)[1:-1]
    window = window * window[:, None]

    def taught(small: Any) -> tuple[Any]:
        pictures = functional.interpolate(small, large.side, mode="bicubic").clamp(-1, 1)
        return (_front_maps(teacher, pictures),)

    def losses(remaining: range) -> Iterator[dict[str, Any]]:
        for batch in lessons.batches(scenes, remaining, seed=0):
            small = batch.small.flatten(0, 1)
            (wanted,) = without_gradients(taught, small)
            errors = (_front_maps(student, small) - wanted).square().mean(dim=(0, 1))
            variances = (wanted - wanted.mean(dim=0)).square().mean(dim=(0, 1))
            loss = (window * errors).sum() / (window * variances).sum()
            loss.backward()
            yield {"maps": loss}

    descend(student.front, [(student.front, _RATE)], losses, steps, checkpoint)
    return [*student.learned(), *old[_OLD_FRONT:-TAIL]]


def _front_maps(network: Network, pictures: Any) -> Any:
    """Return the front's maps through a leaky ReLU. Behind its own PReLU, some stop learning."""
    *earlier, last = network.front
    for layer in earlier:
        pictures = layer(pictures)
    return functional.leaky_relu(last.convolve(pictures), _LEAK)


def _untrained(replaced: Convolution) -> list[Convolution]:
    """Return a front that ends in the PReLU of `replaced`. The others are plain ReLUs."""
    rng, front, inputs = np.random.default_rng(0), [], 3
    for outputs, side, stride in _NEW_FRONT:
        filters = rng.normal(0, np.sqrt(2 / (inputs * side**2)), (outputs, inputs, side, side))
        if outputs == inputs:  # A deep stack learns sooner if it starts near to doing nothing.
            filters *= 0.3
            filters[:, :, 1, 1] += np.eye(inputs)
        zeros = np.zeros(outputs)
        front.append(Convolution(filters, zeros, stride, side // 2, slopes=zeros))
        inputs = outputs
    last = front.pop()
    return [*front, last._replace(filters=last.filters / 4, slopes=replaced.slopes)]
