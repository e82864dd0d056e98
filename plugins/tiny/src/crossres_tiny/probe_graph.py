"""The layers of `ProbeNet`, and its files of weights."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossres import Array, InputError
from crossres.networks.eight_bits import LARGEST_WEIGHT
from crossres.networks.graph import Convolution, Graph

WIDTH, _MAPS = 128, 1024
"""The length of SFace's embeddings, and the number of its last maps."""

LOOKS = 256
"""How many of the last maps give their means, after the embedding."""

SIDE = 56
"""The side of its pictures."""

TAIL = 4
"""How many of SFace's last convolutions follow the network's own, as they are."""


def layers_of(sface: Any, path: Path) -> Any:
    """Return SFace's layers, as a file of weights changes them."""
    try:
        with np.load(path) as arrays:
            if "geometry" not in arrays:
                return sface._replace(convolutions=_first(sface.convolutions, arrays))
            convolutions = [*unpacked(arrays), *sface.convolutions[-TAIL:]]
            return sface._replace(convolutions=convolutions, side=SIDE, ranges=arrays.get("ranges"))
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is no file of weights from train_tiny_faces.py") from error


def sface_in_eight_bits(sface: Any, path: Path) -> Any:
    """Return SFace's own layers, with the ranges that a file of weights has for them."""
    first, *others = sface.convolutions
    # The first stays in floats. Of the others' slopes, one is 1.02, and 8 bits allow 1 at most.
    others = [layer._replace(slopes=np.minimum(layer.slopes, 1)) for layer in others]
    with np.load(path) as arrays:
        return sface._replace(convolutions=[first, *others], ranges=arrays["sface ranges"])


def packed(convolutions: Sequence[Convolution]) -> dict[str, Array]:
    """Return convolutions as a file holds them. Filters take 8 bits, with a scale for each."""
    arrays = {"geometry": np.array([(c.stride, c.padding, c.groups) for c in convolutions])}
    for number, layer in enumerate(convolutions):
        # These levels include those in which the network runs, so nothing is rounded twice.
        scales = np.abs(layer.filters).max(axis=(1, 2, 3), keepdims=True) / (2 * LARGEST_WEIGHT)
        arrays[f"{number} filters"] = np.rint(layer.filters / scales).astype(np.int8)
        floats = {"filters scales": scales, "bias": layer.bias, "slopes": layer.slopes}
        for key, array in floats.items():
            if array is not None:
                arrays[f"{number} {key}"] = array.astype(np.float32)
    return arrays


def unpacked(arrays: Mapping[str, Array]) -> list[Convolution]:
    """Return the convolutions that were `packed`."""
    return [
        Convolution(
            _floats(arrays, f"{number} filters"),
            arrays[f"{number} bias"],
            stride,
            padding,
            groups,
            arrays.get(f"{number} slopes"),
        )
        for number, (stride, padding, groups) in enumerate(arrays["geometry"].tolist())
    ]


def _first(sface: Sequence[Convolution], changes: Mapping[str, Array]) -> list[Convolution]:
    """Return the convolutions of the first probe network, whose files hold changes to SFace's."""
    return [
        layer._replace(
            filters=layer.filters + _floats(changes, f"{number} filters"),
            bias=layer.bias + _floats(changes, f"{number} bias"),
        )
        for number, layer in enumerate(sface)
    ]


def _floats(arrays: Mapping[str, Array], name: str) -> Array:
    return np.asarray(arrays[name] * arrays[f"{name} scales"])


def with_looks(graph: Graph, maps: str, embedding: str) -> str:
    """Add an output with each picture's embedding, and then the means of some maps."""
    by_map = graph.add("Reshape", maps, np.array([0, _MAPS, -1]))
    means = graph.add("ReduceMean", by_map, axes=[2], keepdims=0)
    looks = graph.add("Gather", means, np.arange(LOOKS, dtype=np.int64), axis=1)
    return graph.add("Concat", embedding, looks, axis=1)
