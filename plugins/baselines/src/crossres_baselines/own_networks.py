"""A user's own super-resolution network, in ONNX or in PyTorch."""

from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from crossres import Array, ConfigError, Images, Shape, State, Unsupported, params
from crossres.networks import Network, OnnxNetwork, Running, TorchNetwork
from crossres.numerics.batching import batches
from crossres.numerics.pixels import shape_of, to_grey
from crossres.numerics.resize import resize
from crossres_baselines._luminance import with_chroma

_PIXELS_AT_ONCE = 2**18
_USUAL_SIDES = (16, 8, 12, 24, 32, 48, 64, 96, 112, 128, 256, 512)


@attrs.frozen(kw_only=True)
class NetworkSynthesizer(Running, ABC):
    """A network that takes a batch of pictures with 1 or 3 (RGB) channels, and first gives such.

    A one-channel network gets luminance, and chroma is enlarged bicubically. A *restorer* is a
    network whose input and output have one fixed size, such as 512 px: the probe is enlarged to
    that size, restored, and resized. For any other network, a size that it does not take or give is
    unsupported.

    Attributes
    ----------
    input
        ``"low"`` if the network enlarges; ``"enlarged"`` if it refines a bicubic enlargement.
    resize
        True resizes an output of another size than the gallery's, by bicubic interpolation.
    layout
        The order of the axes of its input and output.
    black, white
        The values that stand for those colours, in its input and output.
    """

    input: Literal["low", "enlarged"] = "low"
    resize: bool = False
    layout: Literal["nchw", "nhwc"] = "nchw"
    black: float = params.number(0.0, at_least=-1e6, at_most=1e6)
    white: float = params.number(1.0, at_least=-1e6, at_most=1e6)

    def __attrs_post_init__(self) -> None:
        if self.white <= self.black:
            raise ValueError(f"white is {self.white}; it must be above black, {self.black}")

    @abstractmethod
    def network(self) -> Network:
        """Return the network, ready to run."""

    def prepare(self) -> list[Path]:
        """Check the network, and return any other files that hold its weights."""
        network = self.network()
        if (channels := network.shape[self.layout.index("c")]) not in (None, 1, 3):
            raise ConfigError(
                f"{network.name} takes {list(network.shape)}, which as {self.layout} has "
                f"{channels} channels; it must have 1 or 3, so check layout"
            )
        height, width = (network.shape[self.layout.index(axis)] for axis in "hw")
        run = partial(self._through, network, channels=channels)
        for shape in dict.fromkeys((height or side, width or side) for side in _USUAL_SIDES):
            with suppress(Unsupported):  # Its size may be fixed inside, where it does not show.
                network.require_steady(run, shape)
                break
        return list(network.files)

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        network = self.network()
        height, width, channels = (network.shape[self.layout.index(axis)] for axis in "hwc")
        natural = tuple(shape) if self.input == "enlarged" else shape_of(low)
        taken = height or natural[0], width or natural[1]
        parts = []
        for rows in batches(
            len(low), max(1, _PIXELS_AT_ONCE // max(taken[0] * taken[1], shape[0] * shape[1]))
        ):
            pictures = np.clip(resize(low[rows], taken), 0, 1)
            high = self._through(network, pictures, channels)
            restores = bool(height and width) and shape_of(high) == taken
            if taken != natural and not restores:
                raise Unsupported(
                    "{} takes {}x{} pictures, not {}x{}".format(network.name, *taken, *natural)
                )
            if shape_of(high) != tuple(shape) and not (restores or self.resize):
                same = self.input == "low" and shape_of(high) == taken
                hint = (
                    "if it refines an enlargement, set input = 'enlarged'"
                    if same
                    else "resize = true would resize them"
                )
                sizes = "{}x{} into {}x{}, not {}x{}".format(*taken, *shape_of(high), *shape)
                raise Unsupported(f"{network.name} turns {sizes}; {hint}")
            parts.append(resize(high, shape))
        high = np.concatenate(parts)
        if high.shape[3] == low.shape[3] == 3:
            return np.asarray(np.clip(high, 0, 1))
        return with_chroma(to_grey(high)[..., 0], low)

    def _through(self, network: Network, pictures: Images, channels: int | None) -> Images:
        """Run the network. If it does not say how many channels it takes, three are tried first."""
        if channels is None:
            try:
                return self._through(network, pictures, 3)
            except Unsupported as refusal:
                try:
                    return self._through(network, pictures, 1)
                except Unsupported:
                    raise refusal from None
        planes = (
            to_grey(pictures)
            if channels == 1
            else np.broadcast_to(pictures, (*pictures.shape[:3], 3))
        )
        values = np.einsum(f"nhwc->{self.layout}", self.black + (self.white - self.black) * planes)
        return self._pictures(network, network.run(np.ascontiguousarray(values)))

    def _pictures(self, network: Network, output: Array) -> Images:
        if output.ndim != 4 or output.shape[self.layout.index("c")] not in (1, 3):
            raise ConfigError(
                f"{network.name} gives shape {output.shape}; it must be {self.layout} pictures "
                "with 1 or 3 channels"
            )
        high = (np.einsum(f"{self.layout}->nhwc", output) - self.black) / (self.white - self.black)
        # Overshoot at edges is normal. Clipping a picture in other units would hide the mistake.
        if not np.isfinite(high).all() or not -0.25 <= high.mean() <= 1.25:
            raise ConfigError(
                f"{network.name} gives values from {output.min():.4g} to {output.max():.4g}, but "
                f"black is {self.black:g} and white is {self.white:g}; set them to match it"
            )
        return np.asarray(high, np.float32)


@attrs.frozen
class OnnxSR(NetworkSynthesizer):
    """Your own super-resolution network, in ONNX. docs/super-resolution.md has the details.

    Attributes
    ----------
    path
        The ONNX file.
    inputs
        The value of each input besides the picture, by its name, such as a restorer's fidelity.
    """

    path: Path
    inputs: dict[str, Any] = attrs.field(factory=dict, hash=False)

    def network(self) -> Network:
        return OnnxNetwork.of(self.path, self.inputs, self)


@attrs.frozen
class TorchSR(NetworkSynthesizer):
    """Your own super-resolution network, in PyTorch. docs/super-resolution.md has the details.

    Attributes
    ----------
    module
        In Python, the module itself.
    path
        Or else a TorchScript or exported file. Loading one can run any code that it holds.
    """

    runs_programs: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = False

    module: Any = None
    path: Path | None = None

    def network(self) -> Network:
        return TorchNetwork.of(self.path, self.module, self)
