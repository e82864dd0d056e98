"""Training the network for tiny faces, with SFace on the sharp picture as its teacher."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import nn
from torch.nn import functional

from crossres import Array, Degradation
from crossres.frames import ARCFACE, Square, cut, cut_finely
from crossres.networks.graph import Convolution
from crossres.numerics.pixels import to_images
from crossres_matchers import sface_graph
from crossres_matchers.sface_graph import Layers
from crossres_tiny import probe_graph, tiny_aligner
from tiny_faces import scenes
from tiny_faces.descent import as_array, batches, descend

_SCENES, _DRAWS = 48, 2  # A batch has 96 small faces.
_PART = 8  # Faces at a time, so that their maps stay in the processor's cache.
_OTHERS = 2**15
_RATE = 0.006  # Of the mean size of a layer's weights.
_ALIGNED = 0.2  # The share of faces that are shrunk from the aligned crop, without a camera.
_SCALE = 16.0


class _FixedPRelu(torch.autograd.Function):  # type: ignore[misc]
    """PReLU with slopes that do not learn. On a CPU it is several times faster than torch's."""

    @staticmethod
    def forward(context: Any, maps: Any, slopes: Any) -> Any:
        context.save_for_backward(maps, slopes)
        return maps.relu().lerp_(maps, slopes)

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        maps, slopes = context.saved_tensors
        return torch.ops.aten.threshold_backward(gradient, maps, 0).lerp_(gradient, slopes), None


class _Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Convolution) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.tensor(layer.filters))
        self.bias = nn.Parameter(torch.tensor(layer.bias))
        self.register_buffer("slopes", torch.tensor(layer.slopes)[:, None, None])
        self._geometry = layer.stride, layer.padding, 1, layer.groups
        # torch's half-precision gradients are slow for strides, and a picture needs all its bits.
        self._exact = layer.stride > 1 or layer.filters.shape[1] == 3

    def forward(self, maps: Any, precision: Any) -> Any:
        own = torch.float32 if self._exact else precision
        maps, filters, bias = (tensor.to(own) for tensor in (maps, self.filters, self.bias))
        maps = functional.conv2d(maps, filters, bias, *self._geometry)
        return _FixedPRelu.apply(maps.to(precision), self.slopes.to(precision))


class Network(nn.Module):  # type: ignore[misc]
    """SFace in torch. Its convolutions can learn, and its last layer cannot."""

    def __init__(self, start: Layers, device: str) -> None:
        super().__init__()
        self._precision = _fastest_precision(device)
        self.layers = nn.ModuleList(map(_Layer, start.convolutions))
        self.register_buffer("matrix", torch.tensor(start.matrix).to(self._precision))
        self.register_buffer("bias", torch.tensor(start.bias))
        self.to(device)

    def forward(self, pictures: Any) -> Any:
        """Return the last maps and the unit embeddings, given `sface_graph.inputs`."""
        maps = (255 * pictures - 127.5).contiguous(memory_format=torch.channels_last) / 128
        for layer in self.layers:
            maps = layer(maps, self._precision)
        embeddings = functional.linear(maps.flatten(1), self.matrix) + self.bias
        return maps.float(), functional.normalize(embeddings)

    def changes(self, sface: Layers) -> dict[str, Array]:
        """Return what `probe_graph.packed` takes."""
        return {
            f"{number} {key}": as_array(getattr(layer, key)) - getattr(before, key)
            for number, (layer, before) in enumerate(
                zip(self.layers, sface.convolutions, strict=True)
            )
            for key in probe_graph.KEYS
        }


class Lessons:
    """Makes batches of sharp faces, and of tiny ones as crossres aligns them."""

    def __init__(self, photos: scenes.Photos, aligner: Mapping[str, Array]) -> None:
        self._photos, self._aligner = photos, tiny_aligner.build_graph(aligner)

    def batch(self, rng: np.random.Generator) -> Any:
        """Return the tiny faces, their sharp ones, and the numbers of their photos."""
        rows = []
        for _ in range(_SCENES):
            index = self._photos.draw(rng)
            scene = scenes.scene(self._photos, index, sface_graph.SIDE, 1.5, rng)
            sharp = to_images(cut(scene.pixels, scene.square, sface_graph.SIDE))
            small = [sface_graph.inputs(self._small(scene, sharp, rng)) for _ in range(_DRAWS)]
            rows.append((np.concatenate(small), sface_graph.inputs(sharp[None]), [index]))
        return [torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True)]

    def _small(self, scene: scenes.Scene, sharp: Array, rng: np.random.Generator) -> Array:
        if rng.random() < _ALIGNED:
            side = round(math.exp(rng.triangular(math.log(7), math.log(8), math.log(32))))
            lit = to_images(scenes.relit(np.rint(255 * sharp).astype(np.uint8), rng))
            return Degradation().apply(lit[None], (side, side), rng)
        size = math.exp(rng.triangular(math.log(11), math.log(17), math.log(44)))
        pixels, _ = scenes.capture(scene, size, (0.88, 1.4), rng)
        (face,), _ = tiny_aligner.locate(
            _session(self._aligner), [pixels], [Square.central(pixels)]
        )
        return to_images(cut_finely(pixels, ARCFACE.square(face), round(size))[None])


def train(
    student: Network,
    teacher: Network,
    lessons: Lessons,
    steps: int,
    pace: float,
    now_and_then: Callable[[int], None],
) -> None:
    """Teach the network to pick its own face's embedding out of 32,768 recent ones.

    A loss on the embedding alone would pull every face towards the average one. A smaller loss
    keeps the last maps near the teacher's, which gives many more numbers a picture to learn from.
    """
    device = student.matrix.device
    others = torch.zeros(_OTHERS, sface_graph.WIDTH).to(device)
    owners = torch.full((_OTHERS,), -1).to(device)

    def losses() -> Iterator[dict[str, float]]:
        for step, batch in enumerate(batches(lessons.batch, steps, seed=1)):
            small, sharp, photos = (tensor.to(device) for tensor in batch)
            with torch.no_grad():
                last, wanted = map(torch.cat, zip(*map(teacher, sharp.split(_PART)), strict=True))
            done, spread = (step + 1) * _SCENES, last.var(dim=0).mean()
            places = torch.arange(done - _SCENES, done, device=device) % _OTHERS
            others[places], owners[places] = wanted, photos
            rows = []
            for part in torch.arange(len(small), device=device).split(_PART):
                own_last, embeddings = student(small[part])
                scene = part // _DRAWS
                scores = _SCALE * embeddings @ others[:done].T
                # Another scene of the same photo is no wrong answer.
                same = owners[:done] == photos[scene, None]
                same[torch.arange(_PART), places[scene]] = False
                picking = functional.cross_entropy(scores.masked_fill(same, -1e4), places[scene])
                maps = functional.mse_loss(own_last, last[scene]) / spread
                (picking + maps).backward()
                rows.append([picking.item(), maps.item()])
            yield dict(zip(("picking", "maps"), np.mean(rows, axis=0), strict=True))

    rates = [(layer, pace * _RATE * layer.filters.abs().mean().item()) for layer in student.layers]
    descend(rates, losses(), steps, now_and_then)


def _fastest_precision(device: str) -> Any:
    """bfloat16 is over twice as fast on a processor that has it, and far slower on any other."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@cache
def _session(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)
