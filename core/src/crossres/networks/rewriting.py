"""Reading a user's ONNX graph, and rewriting it so that ONNX Runtime takes it and runs it fast."""

import json
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from crossres.errors import ConfigError
from crossres.networks.graph import Graph

_LARGEST_REWRITTEN = 2**30


def facts(path: Path) -> bytes:
    """Return, as JSON, the files that hold a graph's weights, and its input's scale."""
    graph = _load(path).graph
    files = sorted({place["location"] for _, place in _stored_apart(path, graph)})
    return json.dumps({"files": files, "white": _expected_white(graph)}).encode()


def rewritten(path: Path, *, for_cpu: bool) -> bytes:
    """Return a graph without the inputs that nothing feeds, and with faster PReLUs.

    The result is empty if the file is best used as it is.
    """
    model = _load(path)
    apart = list(_stored_apart(path, model.graph))
    files = {path.parent / place["location"] for _, place in apart}
    if sum(file.stat().st_size for file in (path, *files)) > _LARGEST_REWRITTEN:
        return b""
    for tensor, place in apart:
        _bring_in(tensor, path.parent / place["location"], place)
    graph, stored = model.graph, {tensor.name for tensor in model.graph.initializer}
    used = {name for node in _nodes(graph) for name in node.input}
    needed = [entry for entry in graph.input if entry.name in used and entry.name not in stored]
    changed = len(needed) < len(graph.input) or any(file.is_symlink() for file in files)
    del graph.input[:]
    graph.input.extend(needed)
    model.ir_version = max(model.ir_version, 4)  # From which weights need not be listed as inputs.
    if for_cpu:
        changed |= _unpack_weights(graph) | _speed_up_prelus(graph)
    return bytes(model.SerializeToString()) if changed else b""


def dequantised(node: Any, codes: Any, *by_block: Any) -> Any:
    """Return the values of a ``DequantizeLinear`` node, from its inputs."""
    options = {item.name: item.i for item in node.attribute}
    axis, block = options.get("axis", 1), options.get("block_size", 0)

    def spread(part: Any) -> Any:
        if block:
            return part.take(np.arange(codes.shape[axis]) // block, axis)
        return (
            part.reshape(-1, *[1] * (codes.ndim - 1 - axis % codes.ndim))
            if part.size > 1
            else part.reshape(())
        )

    scale, *zero = map(spread, by_block)
    return (codes.astype(scale.dtype) - sum(part.astype(scale.dtype) for part in zero)) * scale


def _load(path: Path) -> Any:
    import onnx

    try:
        return onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:  # Protobuf and onnx each have errors of their own.
        raise ConfigError(f"{path} is not a usable ONNX network: {error}") from error


def _stored_apart(path: Path, graph: Any) -> Iterator[tuple[Any, dict[str, str]]]:
    """Yield each tensor that lies in another file, with its location, offset and length there."""
    attributes = [item for node in _nodes(graph) for item in node.attribute]
    tensors = [
        *graph.initializer,
        *(t for item in attributes for t in (item.t, *item.g.initializer)),
    ]
    for tensor in (tensor for tensor in tensors if tensor.external_data):
        place = {entry.key: entry.value for entry in tensor.external_data}
        name = PureWindowsPath(place.get("location", ""))  # Which takes either kind of slash.
        if not name.parts or name.anchor or ".." in name.parts:
            raise ConfigError(f"{path} names weights outside its own folder: {name.as_posix()}")
        yield tensor, place


def _bring_in(tensor: Any, file: Path, place: dict[str, str]) -> None:
    """Read a tensor's bytes. onnx's own reader refuses links, as in Hugging Face's cache."""
    try:
        with file.open("rb") as stored:
            stored.seek(int(place.get("offset", 0)))
            tensor.raw_data = stored.read(int(place.get("length", -1)))
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot read the weights in {file}: {error}") from error
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for item in (item for item in node.attribute if item.HasField("g")):
            yield from _nodes(item.g)


class _Constants(dict[str, Any]):
    """A graph's constant tensors by name, which are read when they are asked for."""

    def __init__(self, graph: Any) -> None:
        inner = (
            node
            for node in graph.node
            if node.op_type == "Constant" and node.attribute[0].name == "value"
        )
        super().__init__({node.output[0]: node.attribute[0].t for node in inner})
        self.update(
            {tensor.name: tensor for tensor in graph.initializer if not tensor.external_data}
        )

    def array(self, name: str) -> Any:
        from onnx import numpy_helper

        return numpy_helper.to_array(self[name])


def _expected_white(graph: Any) -> float | None:
    """Follow the input through the graph's first subtractions and scalings, if any."""
    constants, offset, scale = _Constants(graph), 0.0, 1.0
    current = {entry.name for entry in graph.input if entry.name not in constants}
    for node in (node for node in graph.node if current & set(node.input)):
        others = [name for name in node.input if name in constants]
        if node.op_type in ("Add", "Sub", "Mul", "Div") and others:
            value = float(np.mean(constants.array(others[0])))
            offset += {"Add": value, "Sub": -value}.get(node.op_type, 0)
            factor = {"Mul": value, "Div": 1 / (value or 1)}.get(node.op_type, 1)
            offset, scale = offset * factor, scale * factor
        elif node.op_type not in ("Cast", "Identity", "Transpose", "Gather"):
            break
        current = set(node.output)
    # Where the input that becomes zero lies tells the range: about half of white.
    middle = -offset / scale if scale else 0
    return 255.0 if middle > 30 or 0 < abs(scale) < 0.05 else 1.0 if 0.3 < middle < 0.7 else None


def _unpack_weights(graph: Any) -> bool:
    """Unpack weights that are stored as integers once, and not in every run."""
    from onnx import numpy_helper

    if any(node.op_type.endswith("QuantizeLinear") for node in graph.node):
        return False
    constants = _Constants(graph)
    packed = [
        n
        for n in graph.node
        if n.op_type == "DequantizeLinear" and all(name in constants for name in n.input)
    ]
    for node in packed:
        values = dequantised(node, *map(constants.array, node.input))
        graph.initializer.append(numpy_helper.from_array(values, node.output[0]))
        graph.node.remove(node)
    return bool(packed)


def _speed_up_prelus(graph: Any) -> bool:
    constants, builder, changed = _Constants(graph), Graph(), False
    makers = {name: node for node in graph.node for name in node.output}
    for node in graph.node:
        slopes = None
        if node.op_type == "PRelu" and node.input[1] in constants:
            slopes, source = constants.array(node.input[1]), makers.get(node.input[0])
            while source and source.op_type in ("BatchNormalization", "Add"):
                source = makers.get(source.input[0])
            # Only after a convolution over pictures is the shape of the maps known.
            planar = source and source.op_type == "Conv" and slopes.shape[-2:] == (1, 1)
            slopes = slopes if planar and slopes.size > 1 and slopes.dtype == np.float32 else None
        if slopes is None:
            builder.nodes.append(node)
        else:
            builder.prelu(node.input[0], slopes)
            builder.nodes[-1].output[0], changed = node.output[0], True
    nodes = [type(node).FromString(node.SerializeToString()) for node in builder.nodes]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(builder.constants)
    return changed
