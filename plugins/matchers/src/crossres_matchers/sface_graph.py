"""SFace's layers, read from its makers' file and written again as a faster ONNX graph.

The file is pinned by hash, so the reader handles no other. It unpacks the quantised weights and
folds each batch normalisation into the layer beside it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crossres import Array, Images
from crossres.networks.graph import Convolution, Graph
from crossres.networks.rewriting import dequantised
from crossres.numerics.resize import resize

SIDE, WIDTH = 112, 128
"""The side of its pictures, and the length of its embeddings."""

SHAPE = 3, SIDE, SIDE

Head = Callable[[Graph, str, str], str]
"""Makes another output from the names of the last maps, a row a face, and of the embedding."""


class Layers(NamedTuple):
    """The whole network: 27 convolutions, then one (128, 50176) matrix and its bias."""

    convolutions: list[Convolution]
    matrix: Array
    bias: Array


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


def inputs(images: Images) -> Array:
    """Return faces of any size as the network takes them."""
    faces = np.clip(resize(images, (SIDE, SIDE)), 0, 1).transpose(0, 3, 1, 2)
    return np.ascontiguousarray(np.broadcast_to(faces, (len(faces), *SHAPE)))


def build_graph(layers: Layers, device: str, head: Head | None = None) -> bytes:
    """Return an ONNX file that takes (n, 3, 112, 112) RGB pictures in 0..1."""
    graph = Graph()
    maps, embedding = _add_layers(graph, layers, device)
    return graph.serialised(SHAPE, head(graph, maps, embedding) if head else embedding)


def _add_layers(graph: Graph, layers: Layers, device: str) -> tuple[str, str]:
    """Add the whole network. Return the names of its last maps, a row each, and its embedding."""

    def convolutions(graph: Graph, maps: str) -> str:
        maps = graph.add("Mul", maps, np.array(255 / 128))
        maps = graph.add("Sub", maps, np.array(127.5 / 128))
        for layer in layers.convolutions:
            maps = graph.convolve(maps, layer)
        return maps

    if device == "cpu":
        maps = graph.add("Flatten", graph.one_by_one("pictures", SHAPE, convolutions))
    else:
        maps = graph.add("Flatten", convolutions(graph, "pictures"))
    # As the first factor the matrix is read where it lies. A second one is copied at start-up.
    columns = graph.add("Gemm", layers.matrix, maps, layers.bias[:, None], transB=1)
    return maps, graph.add("Transpose", columns, perm=[1, 0])
