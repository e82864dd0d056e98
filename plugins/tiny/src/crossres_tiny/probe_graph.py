"""The layers of `ProbeNet`: SFace's own, with other weights in its convolutions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from crossres import Array
from crossres.networks.graph import Convolution, Graph

KEYS = ("filters", "bias")
WIDTH, _MAPS = 128, 1024
"""The length of SFace's embeddings, and the number of its last maps."""

LOOKS = 256
"""How many of the last maps give their means, after the embedding."""


def packed(changes: Mapping[str, Array]) -> dict[str, Array]:
    """Return changes to the weights in 8 bits, with a scale for each filter."""
    arrays = {}
    for name, array in changes.items():
        scales = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True) / 127 + 1e-30
        arrays[name], arrays[f"{name} scales"] = np.rint(array / scales).astype(np.int8), scales
    return arrays


def tuned(convolutions: list[Convolution], path: Path) -> list[Convolution]:
    """Return SFace's convolutions with a file of `packed` changes added."""
    changed = []
    with np.load(path) as arrays:
        for number, layer in enumerate(convolutions):
            filters, bias = (arrays[f"{number} {k}"] * arrays[f"{number} {k} scales"] for k in KEYS)
            changed.append(layer._replace(filters=layer.filters + filters, bias=layer.bias + bias))
    return changed


def with_looks(graph: Graph, maps: str, embedding: str) -> str:
    """Add an output with each picture's embedding, and then the means of some maps."""
    by_map = graph.add("Reshape", maps, np.array([0, _MAPS, -1]))
    means = graph.add("ReduceMean", by_map, axes=[2], keepdims=0)
    looks = graph.add("Gather", means, np.arange(LOOKS, dtype=np.int64), axis=1)
    return graph.add("Concat", embedding, looks, axis=1)
