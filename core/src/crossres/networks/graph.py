"""Writing ONNX graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Convolution(NamedTuple):
    """A convolution with square filters.

    Attributes
    ----------
    filters : (out, in / groups, side, side)
    bias : (out,)
    slopes : (out,) or None
        The slopes of a PReLU that follows it.
    """

    filters: NDArray[Any]
    bias: NDArray[Any]
    stride: int
    padding: int
    groups: int = 1
    slopes: NDArray[Any] | None = None


class Graph:
    """ONNX nodes in the order of their use. Arrays among a node's inputs become constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        from onnx import helper

        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"crossres_{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, maps: str, layer: Convolution) -> str:
        """Add a convolution, and its PReLU if it has one."""
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        maps = self.add("Conv", maps, layer.filters, layer.bias, group=layer.groups, **geometry)
        return maps if layer.slopes is None else self.prelu(maps, layer.slopes)

    def prelu(self, maps: str, slopes: NDArray[Any]) -> str:
        """Add a PReLU with one slope a channel, written as ``x + (1 - slope) * relu(-x)``.

        ONNX Runtime leaves its fast memory layout at every ``PRelu`` node. It stays in that layout
        for depthwise convolutions, so the two products are written as those.
        """
        slopes = slopes.reshape(-1, 1, 1, 1)
        negative = self.add("Conv", maps, -np.ones_like(slopes), group=len(slopes))
        change = self.add("Conv", self.add("Relu", negative), 1 - slopes, group=len(slopes))
        return self.add("Add", change, maps)

    def serialised(self, shape: Sequence[int], output: str) -> bytes:
        """Return the ONNX file. Its input is called ``pictures``: a batch, each of `shape`."""
        from onnx import TensorProto, helper

        pictures = helper.make_tensor_value_info("pictures", TensorProto.FLOAT, ("n", *shape))
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "crossres", [pictures], [result], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        from onnx import numpy_helper

        name = f"crossres_constant{len(self.constants)}"
        values = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(values, name))
        return name
