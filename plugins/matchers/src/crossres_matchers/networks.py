"""A user's own embedding network, in ONNX or in PyTorch."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from crossres import Array, ConfigError, Images, State, Templates, Unsupported, params
from crossres.frames import ARCFACE, DLIB, Frame
from crossres.networks import Network, OnnxNetwork, Running, TorchNetwork
from crossres.numerics.distance import cosine, negative_distance
from crossres.numerics.pixels import to_grey
from crossres.numerics.resize import resize
from crossres_matchers.embedding import EmbeddingMatcher, in_chunks

_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {},
    "arcface": {"size": 112, "order": "rgb", "mean": 127.5, "std": 127.5},
    "adaface": {"size": 112, "mean": 127.5, "std": 127.5},
    "sface": {"size": 112, "order": "rgb", "mean": 0.0, "std": 1.0},
}
_CHUNK = 32


@attrs.frozen(kw_only=True)
class NetworkMatcher(Running, EmbeddingMatcher):
    """A network that turns a face into a vector.

    It gets ``(levels - mean) / std``, with levels in 0..255, and its first output is the embedding.
    An embedding of zeros is a failure to enrol.

    Attributes
    ----------
    preset
        Chooses ArcFace's frame, and supplies the parameters below that are left unset. If an ONNX
        graph scales its own input, the preset does not scale it again. Without a preset, `size`,
        `order`, `mean` and `std` must be given, since a wrong guess would only show as poor
        accuracy.
    size
        The side of the network's input, in pixels.
    order
        Its colour channels. The preset ``adaface`` needs this too, as its networks differ in it.
    mean, std
        One number, or one for each channel in that order.
    eyes
        A frame of its own: where the network expects the eye on the picture's left (x), the other
        eye (x) and both (y), as fractions of the side. Without this or a preset, it is dlib's
        frame.
    score
        How embeddings are compared; by default, cosine.
    layout
        Whether channels come before or after height and width.
    """

    preset: Literal["arcface", "adaface", "sface"] | None = None
    size: int | None = params.number(None, at_least=8, at_most=1024)
    order: Literal["rgb", "bgr", "grey"] | None = None
    mean: float | tuple[float, float, float] | None = None
    std: float | tuple[float, float, float] | None = params.number(None, above=0)
    eyes: tuple[float, float, float] | None = params.number(None, above=0, below=1)
    score: Literal["cosine", "euclidean"] | None = None
    layout: Literal["nchw", "nhwc"] = "nchw"

    def __attrs_post_init__(self) -> None:
        if self.preset == "adaface" and self.order is None:
            raise ValueError(
                "order is missing, and AdaFace's networks differ in it: set order = 'rgb' for "
                "those from CVLface and Hugging Face, or 'bgr' for AdaFace's own repository"
            )
        for name in ("size", "order", "mean", "std"):
            if self._setting(name) is None:
                raise ValueError(
                    f"{name} is missing; set it, or preset = 'arcface', 'adaface' or 'sface'"
                )
        if self.eyes and self.eyes[1] - self.eyes[0] < 0.1:
            raise ValueError(f"eyes is {self.eyes}; the second must exceed the first by 0.1")
        if self.order == "grey" and (np.ndim(self.mean or 0) or np.ndim(self.std or 0)):
            raise ValueError("order is 'grey', so mean and std must be single numbers")

    @abstractmethod
    def network(self) -> Network:
        """Return the network, ready to run."""

    @property
    def frame(self) -> Frame:
        """The frame in which it gets its crops."""
        if self.eyes:
            return DLIB.with_eyes(*self.eyes, side=self._setting("size"))
        return attrs.evolve(ARCFACE, side=self._setting("size")) if self.preset else DLIB

    def prepare(self) -> list[Path]:
        """Try the network, and return any other files that hold its weights."""
        try:
            self.network().require_steady(lambda pictures: self.embed({}, pictures), (16, 16))
        except Unsupported as error:
            raise ConfigError(f"{error}; check size, order and layout") from error
        return list(self.network().files)

    def embed(self, state: State, images: Images) -> Array:
        network = self.network()
        return in_chunks(
            lambda chunk: network.run(self._input(chunk, network)).reshape(len(chunk), -1),
            images,
            _CHUNK,
        )

    def enrol(self, state: State, images: Images) -> Templates:
        embeddings = self.embed(state, images)
        return Templates(embeddings, np.asarray(embeddings.any(axis=1)))

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return (negative_distance if self.score == "euclidean" else cosine)(probes, gallery)

    def _setting(self, name: str) -> Any:
        value = getattr(self, name)
        return _PRESETS[self.preset].get(name) if value is None else value

    def _input(self, images: Images, network: Network) -> Array:
        order, size = self._setting("order"), self._setting("size")
        faces = np.clip(resize(to_grey(images) if order == "grey" else images, (size, size)), 0, 1)
        if order != "grey":
            faces = np.broadcast_to(faces, (*faces.shape[:3], 3))
        levels = 255 * (faces[..., ::-1] if order == "bgr" else faces)
        mean, std = (np.array(self._setting(name), dtype=np.float32) for name in ("mean", "std"))
        if network.white and self.mean is None and self.std is None:
            mean, std = np.array([0, 255 / network.white], np.float32)
        batch = (levels - mean) / std
        return np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if self.layout == "nchw" else batch)


@attrs.frozen
class OnnxMatcher(NetworkMatcher):
    """Any ONNX network that turns a face into a vector. docs/matchers.md describes the parameters.

    Attributes
    ----------
    path
        The ONNX file.
    inputs
        The value of each input besides the picture, by its name.
    """

    path: Path
    inputs: dict[str, Any] = attrs.field(factory=dict, hash=False)

    def network(self) -> Network:
        return OnnxNetwork.of(self.path, self.inputs, self)


@attrs.frozen
class TorchMatcher(NetworkMatcher):
    """Any PyTorch network that turns a face into a vector. docs/matchers.md has the details.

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
