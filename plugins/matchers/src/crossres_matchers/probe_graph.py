"""The layers of `ProbeNet`: SFace's own, with other weights in all but the first convolutions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from crossres import Array
from crossres_matchers import sface_graph

FROZEN = 8
"""How many of SFace's convolutions stay as they are. They hold 1% of the weights, and learning
them would take half of the training's time."""

KEYS = ("filters", "bias")


def packed(changes: Mapping[str, Array]) -> dict[str, Array]:
    """Return changes to the weights in 8 bits, with a scale for each filter."""
    arrays = {}
    for name, array in changes.items():
        scales = np.abs(array).max(axis=tuple(range(1, array.ndim)), keepdims=True) / 127 + 1e-30
        arrays[name], arrays[f"{name} scales"] = np.rint(array / scales).astype(np.int8), scales
    return arrays


def tuned(layers: sface_graph.Layers, path: Path) -> sface_graph.Layers:
    """Return SFace's layers with a file of `packed` changes added."""
    convolutions = list(layers.convolutions)
    with np.load(path) as arrays:
        for number in range(FROZEN, len(convolutions)):
            filters, bias = (arrays[f"{number} {k}"] * arrays[f"{number} {k} scales"] for k in KEYS)
            layer = convolutions[number]
            convolutions[number] = layer._replace(
                filters=layer.filters + filters, bias=layer.bias + bias
            )
    return layers._replace(convolutions=convolutions)
