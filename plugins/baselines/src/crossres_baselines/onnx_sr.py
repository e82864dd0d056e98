"""A user's own super-resolution network."""

from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from crossres import Array, ConfigError, Images, Shape, State, Unsupported, params
from crossres.networks import open_network
from crossres.numerics.pixels import shape_of, to_grey
from crossres.numerics.resize import resize
from crossres_baselines._luminance import with_chroma

_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(double)": "float64"}


@attrs.frozen
class OnnxSR:
    """Your own super-resolution network, from an ONNX file.

    It must have one floating-point input, a batch of pictures with 1 or 3 (RGB) channels, and its
    first output must be such pictures. A one-channel network gets luminance, and chroma is enlarged
    bicubically. A size that it does not take or give is unsupported: its output is never resized.

    Attributes
    ----------
    path
        The ONNX file.
    input
        ``"low"`` if the network enlarges; ``"enlarged"`` if it refines a bicubic enlargement.
    layout
        The order of the axes of its input and output.
    black, white
        The values that stand for those colours, in its input and output.
    """

    path: Path
    input: Literal["low", "enlarged"] = "low"
    layout: Literal["nchw", "nhwc"] = "nchw"
    black: float = params.number(0.0, at_least=-1e6, at_most=1e6)
    white: float = params.number(1.0, at_least=-1e6, at_most=1e6)

    def __attrs_post_init__(self) -> None:
        if self.white <= self.black:
            raise ValueError(f"white is {self.white}; it must be above black, {self.black}")

    def prepare(self) -> list[Path]:
        """Check the network, and return the files beside it that hold its weights."""
        import onnx

        self._open()
        graph = onnx.load(self.path, format="protobuf", load_external_data=False).graph
        entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
        return sorted({self.path.parent / e.value for e in entries if e.key == "location"})

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        session, (_, height, width, channels) = self._open()
        pictures = np.clip(resize(low, shape), 0, 1) if self.input == "enlarged" else low
        for fixed, side in zip((height, width), shape_of(pictures), strict=True):
            if isinstance(fixed, int) and fixed != side:
                size = "{}x{}".format(*shape_of(pictures))
                raise Unsupported(f"{self.path.name} takes {height}x{width} pictures, not {size}")
        if channels == 1:
            pictures = to_grey(pictures)
        elif channels == 3:
            pictures = np.broadcast_to(pictures, (*pictures.shape[:3], 3))
        high = np.concatenate([self._run(session, picture[None], shape) for picture in pictures])
        if high.shape[3] == low.shape[3] == 3:
            return np.asarray(np.clip(high, 0, 1))
        return with_chroma(to_grey(high)[..., 0], low)

    def _open(self) -> tuple[Any, list[Any]]:
        """Return the session, and its input's (batch, height, width, channels); names are free."""
        session = open_network(self.path)
        inputs = session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _TYPES or len(inputs[0].shape) != 4:
            found = ", ".join(f"{entry.type} {entry.shape}" for entry in inputs) or "nothing"
            raise ConfigError(f"{self.path} takes {found}; it must take one 4-axis float tensor")
        sides = [inputs[0].shape[self.layout.index(axis)] for axis in "nhwc"]
        if isinstance(sides[3], int) and sides[3] not in (1, 3):
            raise ConfigError(
                f"{self.path} takes {inputs[0].shape}, which as {self.layout} has {sides[3]} "
                "channels; it must have 1 or 3, so check layout"
            )
        if isinstance(sides[0], int) and sides[0] != 1:
            raise ConfigError(f"{self.path} takes batches of {sides[0]}; export it for 1, or any")
        return session, sides

    def _run(self, session: Any, picture: Images, shape: Shape) -> Images:
        entry, span = session.get_inputs()[0], self.white - self.black
        values = np.einsum(f"nhwc->{self.layout}", self.black + span * picture)
        size = "{}x{}".format(*shape_of(picture))
        try:
            output = session.run(None, {entry.name: values.astype(_TYPES[entry.type], order="C")})
        except Exception as error:  # Its errors share no narrower base class.
            raise ConfigError(f"{self.path} fails on a {size} picture: {error}") from error
        high = self._pictures(np.asarray(output[0]))
        if shape_of(high) != tuple(shape):
            same = self.input == "low" and shape_of(high) == shape_of(picture)
            hint = "; if it refines an enlargement, set input = 'enlarged'" if same else ""
            sizes = "{}x{}, not {}x{}".format(*shape_of(high), *shape)
            raise Unsupported(f"{self.path.name} turns {size} into {sizes}{hint}")
        return high

    def _pictures(self, output: Array) -> Images:
        channel_axis = self.layout.index("c")
        if output.ndim != 4 or len(output) != 1 or output.shape[channel_axis] not in (1, 3):
            raise ConfigError(
                f"{self.path} gives shape {output.shape}; it must be one {self.layout} picture "
                "with 1 or 3 channels"
            )
        high = np.einsum(f"{self.layout}->nhwc", output.astype(np.float32))
        high = (high - self.black) / (self.white - self.black)
        # Overshoot at edges is normal. Clipping a picture in other units would hide the mistake.
        if not np.isfinite(high).all() or not -0.25 <= high.mean() <= 1.25:
            raise ConfigError(
                f"{self.path} gives values from {output.min():.4g} to {output.max():.4g}, but "
                f"black is {self.black:g} and white is {self.white:g}; set them to match it"
            )
        return np.asarray(high, np.float32)
