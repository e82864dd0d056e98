"""Writing ONNX graphs."""

from collections.abc import Callable, Sequence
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

    @property
    def geometry(self) -> dict[str, Any]:
        """The attributes of its ONNX node."""
        return {"strides": [self.stride] * 2, "pads": [self.padding] * 4, "group": self.groups}


class Graph:
    """ONNX nodes in the order of their use. Arrays among a node's inputs become constants."""

    def __init__(self, prefix: str = "crossres") -> None:
        self._prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        from onnx import helper

        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"{self._prefix}_{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, maps: str, layer: Convolution) -> str:
        """Add a convolution, and its PReLU if it has one."""
        maps = self.add("Conv", maps, layer.filters, layer.bias, **layer.geometry)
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

    def one_by_one(
        self, batch: str, shape: Sequence[int], layers: Callable[["Graph", str], str]
    ) -> str:
        """Add `layers`, run on each picture in turn, and return their outputs as (n, 1, ...).

        One picture's maps stay in the processor's cache, where a batch's do not.
        """
        inner = Graph(f"{self._prefix}_each{len(self.nodes)}")
        body = inner._graph(inner._prefix, (1, *shape), layers(inner, inner._prefix))
        singles = self.add("Unsqueeze", batch, np.array([1], np.int64))
        return self.add("Scan", singles, body=body, num_scan_inputs=1)

    def serialised(self, shape: Sequence[int], output: str) -> bytes:
        """Return the ONNX file. Its input is called ``pictures``: a batch, each of `shape`."""
        from onnx import helper

        graph = self._graph("pictures", ("n", *shape), output)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())

    def _graph(self, given: str, shape: Sequence[int | str], output: str) -> Any:
        from onnx import TensorProto, helper

        first = helper.make_tensor_value_info(given, TensorProto.FLOAT, shape)
        last = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        return helper.make_graph(self.nodes, self._prefix, [first], [last], self.constants)

    def _constant(self, array: NDArray[Any]) -> str:
        from onnx import numpy_helper

        name = f"{self._prefix}_constant{len(self.constants)}"
        values = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(values, name))
        return name
