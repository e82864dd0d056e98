"""The layers of `ProbeNet`: SFace's own, with other weights in its convolutions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from crossres import Array
from crossres.networks.graph import Graph
from crossres_matchers import sface_graph

KEYS = ("filters", "bias")
LOOKS = 256
"""How many of the last maps give their means, after the embedding."""


def packed(changes: Mapping[str, Array]) -> dict[str, Array]:
    """Return changes to the weights in 8 bits, with a scale for each filter."""
    arrays = {}
    for name, array in changes.items():
        scales = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True) / 127 + 1e-30
        arrays[name], arrays[f"{name} scales"] = np.rint(array / scales).astype(np.int8), scales
    return arrays


def tuned(layers: sface_graph.Layers, path: Path) -> sface_graph.Layers:
    """Return SFace's layers with a file of `packed` changes added."""
    convolutions = []
    with np.load(path) as arrays:
        for number, layer in enumerate(layers.convolutions):
            filters, bias = (arrays[f"{number} {k}"] * arrays[f"{number} {k} scales"] for k in KEYS)
            convolutions.append(
                layer._replace(filters=layer.filters + filters, bias=layer.bias + bias)
            )
    return layers._replace(convolutions=convolutions)


def build_graph(layers: sface_graph.Layers, device: str) -> bytes:
    """Return an ONNX file that gives each picture's embedding, and then the means of some maps."""
    graph = Graph()
    maps, embedding = sface_graph.add_layers(graph, layers, device)
    by_map = graph.add("Reshape", maps, np.array([0, len(layers.convolutions[-1].bias), -1]))
    means = graph.add("ReduceMean", by_map, axes=[2], keepdims=0)
    looks = graph.add("Gather", means, np.arange(LOOKS, dtype=np.int64), axis=1)
    return graph.serialised(sface_graph.SHAPE, graph.add("Concat", embedding, looks, axis=1))
