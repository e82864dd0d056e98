"""Writing convolutions in 8-bit integers, which a processor runs two to three times as fast."""

from typing import NamedTuple

import numpy as np

from crossres.networks.graph import Convolution, Graph
from crossres.numerics.pixels import Array

# Without VNNI, an x86 processor adds two products in 16 bits. With weights of 8 bits that sum can
# overflow, so they get 7, and the answers are the same on every processor.
LARGEST_WEIGHT = 63
LEVELS = 255
_FLOAT = 1  # ONNX's number for that type.


class Rounded(NamedTuple):
    """A tensor of bytes that stand for ``step * (byte - zero)``, in the order of ONNX's inputs."""

    name: str
    step: Array
    zero: Array


def rounded(graph: Graph, maps: str, least: float, most: float) -> Rounded:
    """Round some maps to 256 levels between two values. Anything beyond those is clipped."""
    levels = _levels(least, most)
    return Rounded(graph.add("QuantizeLinear", maps, *levels), *levels)


def restored(graph: Graph, maps: Rounded) -> str:
    """Return rounded maps as floats."""
    return graph.add("DequantizeLinear", *maps)


def convolve(graph: Graph, maps: Rounded, layer: Convolution, least: float, most: float) -> Rounded:
    """Add a convolution whose outputs lie between two values, and its PReLU if it has one.

    Raises
    ------
    ValueError
        If a slope is above 1.
    """
    if layer.slopes is None:
        return _convolved(graph, maps, layer, least, most)
    if layer.slopes.max() > 1:
        raise ValueError("a PReLU in 8 bits needs slopes of at most 1")
    if not layer.slopes.any():  # The clipping at 0 is the ReLU.
        return _convolved(graph, maps, layer, 0, most)
    # ONNX has no PReLU of bytes. It is the larger of x and slope * x, if both have the same levels.
    maps, count = _convolved(graph, maps, layer, least, most), len(layer.slopes)
    product = Convolution(layer.slopes.reshape(-1, 1, 1, 1), np.zeros(count), 1, 0, groups=count)
    sloped = _convolved(graph, maps, product, least, most)
    return maps._replace(name=graph.add("Max", maps.name, sloped.name))


def multiply(graph: Graph, rows: Rounded, matrix: Array, bias: Array) -> str:
    """Add ``rows @ matrix.T + bias``, and return it as floats."""
    weights, steps = _weights(matrix)
    sums = graph.add("MatMulInteger", rows.name, np.ascontiguousarray(weights.T), rows.zero)
    floats = graph.add("Cast", sums, to=_FLOAT)
    return graph.add("Add", graph.add("Mul", floats, rows.step * steps), bias)


def _convolved(
    graph: Graph, maps: Rounded, layer: Convolution, least: float, most: float
) -> Rounded:
    (weights, steps), levels = _weights(layer.filters), _levels(least, most)
    filters = weights, steps, np.zeros(len(steps), np.int8)
    bias = np.rint(layer.bias / (maps.step * steps)).astype(np.int32)
    name = graph.add("QLinearConv", *maps, *filters, *levels, bias, **layer.geometry)
    return Rounded(name, *levels)


def _levels(least: float, most: float) -> tuple[Array, Array]:
    """Return the step and the byte of 0. Padding needs a level that is exactly 0."""
    least, most = min(least, 0), max(most, 0)
    step = (most - least) / LEVELS
    return np.array(step, np.float32), np.array(round(-least / step), np.uint8)


def _weights(array: Array) -> tuple[Array, Array]:
    """Return weights as small integers, and the step of those of each output."""
    largest = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True)
    steps = np.maximum(largest, 1e-4 * largest.max()) / LARGEST_WEIGHT
    return np.rint(array / steps).astype(np.int8), steps.ravel()
