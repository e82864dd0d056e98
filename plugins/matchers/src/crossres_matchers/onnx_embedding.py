"""A user's own embedding network."""

from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from crossres import Array, ConfigError, Images, State, params
from crossres.networks import open_network
from crossres.numerics.distance import cosine, negative_distance
from crossres.numerics.pixels import shape_of, to_grey
from crossres.numerics.resize import resize_matrix, separable
from crossres_matchers.embedding import EmbeddingMatcher, in_chunks

_CROP_EYES = (0.318, 0.667, 0.313)
_ARCFACE = {"size": 112, "order": "rgb", "eyes": (0.3464, 0.6610, 0.4652), "score": "cosine"}
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {"eyes": _CROP_EYES, "score": "cosine"},
    "arcface": {**_ARCFACE, "mean": 127.5, "std": 127.5},
    "sface": {**_ARCFACE, "mean": 0.0, "std": 1.0},
}
_CHUNK = 16


@attrs.frozen
class OnnxEmbedding(EmbeddingMatcher):
    """Any ONNX network that turns a face into a vector.

    The network gets ``(levels - mean) / std`` as float32, with levels in 0..255, and its first
    output is the embedding. The presets follow their makers' published preprocessing, but were
    never run on the makers' files.

    Attributes
    ----------
    path
        The ONNX file.
    preset
        Supplies the parameters below that are left unset. Without one, `size`, `order`, `mean`
        and `std` must be given, since a wrong guess would only show as poor accuracy.
    size
        The side of the network's input, in pixels.
    order
        Its colour channels.
    mean, std
        One number, or one for each channel in that order.
    eyes
        The face template: where the network expects the eye on the picture's left (x), the other
        eye (x) and both (y), as fractions of the side. The crop is scaled and shifted to fit, and
        its border repeats where it falls short. By default the crop is passed whole.
    score
        How embeddings are compared; by default, cosine.
    layout
        Whether channels come before or after height and width.
    """

    path: Path
    preset: Literal["arcface", "sface"] | None = None
    size: int | None = params.number(None, at_least=8, at_most=1024)
    order: Literal["rgb", "bgr", "grey"] | None = None
    mean: float | tuple[float, float, float] | None = None
    std: float | tuple[float, float, float] | None = params.number(None, above=0)
    eyes: tuple[float, float, float] | None = params.number(None, above=0, below=1)
    score: Literal["cosine", "euclidean"] | None = None
    layout: Literal["nchw", "nhwc"] = "nchw"

    def __attrs_post_init__(self) -> None:
        for name in ("size", "order", "mean", "std"):
            if self._setting(name) is None:
                raise ValueError(f"{name} is missing; set it, or preset = 'arcface' or 'sface'")
        left, right, _ = self._setting("eyes")
        if right - left < 0.1:
            raise ValueError(f"eyes is {self.eyes}; the second must exceed the first by 0.1")
        if self.order == "grey" and (np.ndim(self.mean or 0) or np.ndim(self.std or 0)):
            raise ValueError("order is 'grey', so mean and std must be single numbers")

    def prepare(self) -> list[Path]:
        """Try the network on one picture, and return the files that hold its external weights."""
        import onnx

        self.embed({}, np.full((1, 8, 8, 1), 0.5, dtype=np.float32))
        tensors = onnx.load(
            self.path, format="protobuf", load_external_data=False
        ).graph.initializer
        entries = (entry for tensor in tensors for entry in tensor.external_data)
        return sorted({self.path.parent / e.value for e in entries if e.key == "location"})

    def embed(self, state: State, images: Images) -> Array:
        network = open_network(self.path)
        entry = network.get_inputs()[0]
        fixed = entry.shape[0] if entry.shape and isinstance(entry.shape[0], int) else None

        def run(chunk: Images) -> Array:
            batch = self._input(chunk)
            if fixed:
                batch = np.resize(batch, (fixed, *batch.shape[1:]))
            try:
                output = network.run(None, {entry.name: batch})[0].reshape(len(batch), -1)
            except Exception as error:  # ONNX Runtime's errors share no narrower base class.
                raise ConfigError(
                    f"{self.path} takes {entry.type} {entry.shape} and failed on float32 "
                    f"{list(batch.shape)}; check size, order and layout. {error}"
                ) from error
            return np.asarray(output[: len(chunk)])

        return in_chunks(run, images, fixed or _CHUNK)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return (cosine if self._setting("score") == "cosine" else negative_distance)(
            probes, gallery
        )

    def _setting(self, name: str) -> Any:
        value = getattr(self, name)
        return _PRESETS[self.preset].get(name) if value is None else value

    def _input(self, images: Images) -> Array:
        order = self._setting("order")
        faces = self._framed(to_grey(images) if order == "grey" else images)
        if order != "grey":
            faces = np.broadcast_to(faces, (*faces.shape[:3], 3))
        levels = 255 * (faces[..., ::-1] if order == "bgr" else faces)
        mean, std = (np.array(self._setting(name), dtype=np.float32) for name in ("mean", "std"))
        batch = (levels - mean) / std
        return np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if self.layout == "nchw" else batch)

    def _framed(self, images: Images) -> Images:
        """Resize and shift so that the eyes land within a pixel of the template's."""
        size, (left, right, level) = self._setting("size"), self._setting("eyes")
        crop_left, crop_right, crop_level = _CROP_EYES
        scaled = round(size * (right - left) / (crop_right - crop_left))

        def axis(length: int, source: float, target: float) -> Array:
            picked = np.arange(size) + round(source * scaled - target * size)
            return np.asarray(resize_matrix(length, scaled)[np.clip(picked, 0, scaled - 1)])

        height, width = shape_of(images)
        rows = axis(height, crop_level, level)
        columns = axis(width, (crop_left + crop_right) / 2, (left + right) / 2)
        return np.clip(separable(images, rows, columns), 0, 1)
