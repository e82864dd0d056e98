"""Readying a trained network to run in 8-bit integers."""

import itertools
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from crossres import Array
from crossres.networks.eight_bits import LARGEST_WEIGHT, LEVELS
from crossres.networks.graph import Convolution
from tiny_faces.descent import as_array
from tiny_faces.layers import Layer, Network

_SHARES = np.geomspace(1 / 12, 1, 10)  # Of the furthest output, at which a range may end.
_HEADROOM = 1.25  # For faces that go further than those which were measured.
_RIDGE = 0.01


def rounded(network: Network, pictures: Any) -> list[Convolution]:
    """Return the front's convolutions, with filters that are rounded to suit some pictures."""
    convolutions = network.learned()
    # The first convolution runs in floats, and a depthwise filter has too few weights to gain.
    for number, own in enumerate(convolutions[1:], 1):
        with torch.no_grad():
            pictures = network.front[number - 1](pictures)
        if own.groups == 1:
            patches = functional.unfold(pictures.float(), own.filters.shape[2], 1, own.padding, 2)
            rows = patches.transpose(1, 2).flatten(0, 1)
            matrix = compensated(own.filters.reshape(len(own.filters), -1), as_array(rows.T @ rows))
            convolutions[number] = own._replace(filters=matrix.reshape(own.filters.shape))
    return convolutions


def ranges(network: Network, pictures: Any) -> Array:
    """Return the range in which each convolution's outputs are best rounded, for some pictures."""
    maps, found = pictures, []
    with torch.no_grad():
        for layer in (*network.front, *network.back):
            outputs = layer.convolve(maps)
            maps = layer.activate(outputs)
            found.append(_best_range(layer, outputs.float()))
    return _HEADROOM * np.array(found, np.float32)


def compensated(matrix: Array, products: Array) -> Array:
    """Round a matrix column by column, and let the later columns make up for each one's error.

    `products` is the sum of the outer products of its inputs. The method is that of E. Frantar,
    S. Ashkboos, T. Hoefler and D. Alistarh, "GPTQ", ICLR 2023. Each row keeps its largest weight,
    which sets its step.
    """
    largest = np.abs(matrix).max(axis=1)
    steps, is_largest = largest / LARGEST_WEIGHT, np.abs(matrix) == largest[:, None]
    ridge = _RIDGE * products.diagonal().mean() * np.eye(len(products))
    upper = np.linalg.cholesky(np.linalg.inv(products + ridge)).T
    result = matrix.astype(np.float64)
    for column, row in enumerate(upper):
        nearest = np.clip(steps * np.rint(result[:, column] / steps), -largest, largest)
        chosen = np.where(is_largest[:, column], matrix[:, column], nearest)
        result[:, column:] -= np.outer((result[:, column] - chosen) / row[column], row[column:])
    return result


def _best_range(layer: Layer, outputs: Any) -> tuple[float, float]:
    """Weigh clipping the furthest outputs against the coarser steps that would reach them."""
    outputs = outputs[:, :, 1::3, 1::3]
    slopes = layer.slopes.float()[:, None, None]

    def error(ends: tuple[float, float]) -> float:
        step = (ends[1] - ends[0]) / LEVELS
        rounded = (outputs.clamp(*ends) / step).round() * step
        apart = torch.maximum(rounded, slopes * rounded) - torch.maximum(outputs, slopes * outputs)
        return float(apart.square().mean())

    lows, highs = (float(end) * _SHARES for end in outputs.aminmax())
    return min(itertools.product([0.0] if layer.is_relu else lows, highs), key=error)
