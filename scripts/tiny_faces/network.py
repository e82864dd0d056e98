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
from crossres.networks.graph import Convolution, Graph
from crossres.numerics.pixels import to_images
from crossres_matchers import probe_graph, sface_graph, tiny_aligner
from crossres_matchers.probe_graph import FROZEN
from crossres_matchers.sface_graph import Layers
from tiny_faces import scenes
from tiny_faces.descent import as_array, batches, descend

_SCENES, _DRAWS = 32, 2  # A batch has 64 small faces.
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

    def forward(self, maps: Any) -> Any:
        maps = functional.conv2d(maps, self.filters, self.bias, *self._geometry)
        return _FixedPRelu.apply(maps, self.slopes)


class Student(nn.Module):  # type: ignore[misc]
    """SFace's later convolutions, and its last layer, which does not learn."""

    def __init__(self, start: Layers) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(_Layer, start.convolutions[FROZEN:]))
        self.register_buffer("matrix", torch.tensor(start.matrix))
        self.register_buffer("bias", torch.tensor(start.bias))

    def forward(self, maps: Any) -> Any:
        """Return the last maps and the embeddings, given the maps of the frozen layers."""
        last = self.layers(maps.contiguous(memory_format=torch.channels_last))
        return last, functional.linear(last.flatten(1), self.matrix, self.bias)

    def changes(self, sface: Layers) -> dict[str, Array]:
        """Return what `probe_graph.packed` takes."""
        return {
            f"{number} {key}": as_array(getattr(layer, key))
            - getattr(sface.convolutions[number], key)
            for number, layer in enumerate(self.layers, FROZEN)
            for key in probe_graph.KEYS
        }


class Lessons:
    """Makes batches: a tiny face as crossres aligns it, and SFace's view of the sharp one."""

    def __init__(self, photos: scenes.Photos, sface: Layers, aligner: Mapping[str, Array]) -> None:
        graph, shape = Graph(), (3, sface_graph.SIDE, sface_graph.SIDE)
        first = sface_graph.chain(graph, sface_graph.scaled(graph), sface.convolutions[:FROZEN])
        self._frozen = graph.serialised(shape, first)
        last = sface_graph.chain(graph, first, sface.convolutions[FROZEN:])
        self._teacher = graph.serialised(shape, last, sface_graph.embedding(graph, last, sface))
        self._photos, self._aligner = photos, tiny_aligner.build_graph(aligner)

    def batch(self, rng: np.random.Generator) -> Any:
        """Return the student's inputs, their photos, and the teacher's last maps and embeddings."""
        rows = []
        for _ in range(_SCENES):
            index = self._photos.draw(rng)
            scene = scenes.scene(self._photos, index, sface_graph.SIDE, 1.5, rng)
            sharp = to_images(cut(scene.pixels, scene.square, sface_graph.SIDE))
            targets = _run(self._teacher, sface_graph.inputs(sharp[None]))
            for _ in range(_DRAWS):
                small = sface_graph.inputs(self._small(scene, sharp, rng))
                rows.append((*_run(self._frozen, small), [index], *targets))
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
    student: Student, lessons: Lessons, steps: int, pace: float, now_and_then: Callable[[int], None]
) -> None:
    """Teach the network to pick its own face's embedding out of 32,768 recent ones.

    A loss on the embedding alone would pull every face towards the average one. A smaller loss
    keeps the last maps near the teacher's, which gives many more numbers a picture to learn from.
    """
    device = student.matrix.device
    others, owners = torch.zeros(_OTHERS, 128).to(device), torch.full((_OTHERS,), -1).to(device)

    def losses() -> Iterator[dict[str, float]]:
        done = 0
        for batch in batches(lessons.batch, steps, seed=1):
            rows, spread = [], batch[2].var(dim=0).mean().item()
            parts = (tensor.to(device).split(_PART) for tensor in batch)
            for small, photo, last, sharp in zip(*parts, strict=True):
                places = (torch.arange(done, done + _PART) % _OTHERS).to(device)
                others[places], owners[places] = functional.normalize(sharp), photo
                done += _PART
                own_last, embedding = student(small)
                scores = _SCALE * functional.normalize(embedding) @ others[:done].T
                # Another scene of the same photo is no wrong answer.
                same = owners[:done] == photo[:, None]
                same[torch.arange(_PART), places] = False
                picking = functional.cross_entropy(scores.masked_fill(same, -1e4), places)
                maps = functional.mse_loss(own_last, last) / spread
                (picking + maps).backward()
                rows.append([picking.item(), maps.item()])
            yield dict(zip(("picking", "maps"), np.mean(rows, axis=0), strict=True))

    rates = [(layer, pace * _RATE * layer.filters.abs().mean().item()) for layer in student.layers]
    descend(rates, losses(), steps, now_and_then)


def _run(content: bytes, pictures: Array) -> Any:
    return _session(content).run(None, {"pictures": pictures})


@cache
def _session(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)
