"""SFace's layers, read from its makers' file and written again as a faster ONNX graph.

The file is pinned by hash, so the reader handles no other. It unpacks the quantised weights and
folds each batch normalisation into the layer beside it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crossres import Array, Images
from crossres.networks import eight_bits
from crossres.networks.graph import Convolution, Graph
from crossres.networks.rewriting import dequantised
from crossres.numerics.resize import resize

SIDE, WIDTH = 112, 128
"""The side of its pictures, and the length of its embeddings."""

Head = Callable[[Graph, str, str], str]
"""Makes another output from the names of the last maps, a row a face, and of the embedding."""


class Layers(NamedTuple):
    """A whole network. SFace's own has 27 convolutions.

    Attributes
    ----------
    matrix, bias
        The last layer, of (128, 50176).
    side
        That of the pictures that it takes.
    ranges : (convolutions, 2) or None
        The least and the most that each convolution gives. With them, a CPU works in 8 bits.
    """

    convolutions: list[Convolution]
    matrix: Array
    bias: Array
    side: int = SIDE
    ranges: Array | None = None


def read_layers(content: bytes) -> Layers:
    """Return the layers in the makers' file."""
    import onnx

    graph = onnx.load_from_string(content).graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    options = {
        node.output[0]: {
            item.name: onnx.helper.get_attribute_value(item) for item in node.attribute
        }
        for node in graph.node
    }

    def nodes(operator: str) -> list[Any]:
        return [node for node in graph.node if node.op_type == operator]

    for node in nodes("DequantizeLinear"):
        values[node.output[0]] = dequantised(node, *(values[name] for name in node.input))
    for node in nodes("Reshape"):
        values[node.output[0]] = values[node.input[0]].reshape(values[node.input[1]])
    norms = []
    for node in nodes("BatchNormalization"):
        gain, offset, mean, variance = (values[name] for name in node.input[1:])
        gain = gain / np.sqrt(variance + options[node.output[0]]["epsilon"])
        norms.append((gain, offset - mean * gain))

    convolutions = []
    for node, prelu, (gain, offset) in zip(nodes("Conv"), nodes("PRelu"), norms[:-2], strict=True):
        filters, shape = values[node.input[1]] * gain[:, None, None, None], options[node.output[0]]
        geometry = shape["strides"][0], shape["pads"][0], shape["group"]
        convolutions.append(Convolution(filters, offset, *geometry, values[prelu.input[1]].ravel()))
    matrix, bias = (values[name] for name in nodes("Gemm")[0].input[1:])
    (before, shift), (after, offset) = norms[-2:]
    cells = matrix.shape[1] // len(before)
    bias = (bias + matrix @ shift.repeat(cells)) * after + offset
    return Layers(convolutions, matrix * before.repeat(cells) * after[:, None], bias)


def inputs(images: Images, side: int = SIDE) -> Array:
    """Return faces of any size as the network takes them."""
    faces = np.clip(resize(images, (side, side)), 0, 1).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(np.broadcast_to(faces, (len(faces), 3, side, side)))


def build_graph(layers: Layers, device: str, head: Head | None = None) -> bytes:
    """Return an ONNX file that takes (n, 3, side, side) RGB pictures in 0..1."""
    graph, shape = Graph(), (3, layers.side, layers.side)
    ranges = layers.ranges if device == "cpu" else None

    def convolutions(graph: Graph, maps: str) -> str:
        maps = graph.add("Mul", maps, np.array(255 / 128))
        maps = graph.add("Sub", maps, np.array(127.5 / 128))
        if ranges is not None:
            return _in_eight_bits(graph, maps, layers.convolutions, ranges)
        for layer in layers.convolutions:
            maps = graph.convolve(maps, layer)
        return maps

    if device == "cpu":
        maps = graph.add("Flatten", graph.one_by_one("pictures", shape, convolutions))
    else:
        maps = graph.add("Flatten", convolutions(graph, "pictures"))
    if ranges is not None:
        rows = eight_bits.rounded(graph, maps, *ranges[-1])
        embedding = eight_bits.multiply(graph, rows, layers.matrix, layers.bias)
    else:
        # As the first factor the matrix is read where it lies. A second one is copied at start-up.
        columns = graph.add("Gemm", layers.matrix, maps, layers.bias[:, None], transB=1)
        embedding = graph.add("Transpose", columns, perm=[1, 0])
    return graph.serialised(shape, head(graph, maps, embedding) if head else embedding)


def _in_eight_bits(graph: Graph, maps: str, convolutions: list[Convolution], ranges: Array) -> str:
    """Add the convolutions. The first stays in floats, because a dark picture has few levels."""
    levels = eight_bits.rounded(graph, graph.convolve(maps, convolutions[0]), *ranges[0])
    for layer, (least, most) in zip(convolutions[1:], ranges[1:], strict=True):
        levels = eight_bits.convolve(graph, levels, layer, least, most)
    return eight_bits.restored(graph, levels)
