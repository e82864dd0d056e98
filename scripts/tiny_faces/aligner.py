"""Training the aligner for tiny faces."""

import cmath
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from crossres import Array
from crossres.frames import Square, cut
from crossres_tiny.tiny_aligner import LAYERS, MIRRORED, SECOND_LOOK, SIDE, standardised
from tiny_faces import scenes
from tiny_faces.descent import batches, descend, folded, normalised_convolution

_BATCH, _RATE = 128, 3e-3
_NEW = 32  # New pictures in each batch. The others are drawn from earlier batches.
_FACELESS = 0.08


def train(photos: scenes.Photos, steps: int, seed: int, checkpoint: Path) -> dict[str, Array]:
    """Return the weights. The loss is the landmarks' distance, plus a little for faces or none."""
    torch.manual_seed(seed)
    widths = [3, *(channels for channels, _ in LAYERS)]
    layers = [normalised_convolution(w, *layer) for w, layer in zip(widths, LAYERS, strict=False)]
    last = nn.Linear(widths[-1] * 16, 11)
    nn.init.zeros_(last.weight)
    stack = [part for layer in layers for part in (layer, nn.ReLU())]
    network = nn.Sequential(*stack, nn.Flatten(), last).to(memory_format=torch.channels_last)

    def losses(remaining: range) -> Iterator[dict[str, Any]]:
        rng = np.random.default_rng(seed)
        crops = np.empty((steps * _NEW, SIDE, SIDE, 3), np.uint8)
        answers = np.empty((steps * _NEW, 6), np.complex64)
        for count, new in enumerate(batches(partial(_batch, photos), remaining, seed)):
            fresh = np.arange(count * _NEW, (count + 1) * _NEW)
            crops[fresh], answers[fresh] = new
            rows = np.append(fresh, rng.integers(fresh[-1] + 1, size=_BATCH - _NEW))
            pictures, wanted = standardised(crops[rows]), answers[rows]
            pictures[1::2] = pictures[1::2, :, :, ::-1]
            wanted[1::2, :5] = -wanted[1::2, MIRRORED].conj()
            points, weight = torch.from_numpy(wanted[:, :5]), torch.from_numpy(wanted[:, 5].real)
            output = network(torch.from_numpy(pictures)) / 4
            apart = (torch.complex(output[:, :5], output[:, 5:10]) - points).abs().mean(dim=1)
            distance = (apart * weight).mean()
            odds = functional.binary_cross_entropy_with_logits(16 * output[:, 10], weight.sign())
            (distance + 0.1 * odds).backward()
            yield {"distance": distance, "odds": odds}

    descend(network, [(network, _RATE)], losses, steps, checkpoint)
    scales = np.array([0.25] * 10 + [4], np.float32)
    weights = {
        "matrix": last.weight.detach().numpy() * scales[:, None],
        "bias": last.bias.detach().numpy() * scales,
    }
    for number, layer in enumerate(layers):
        weights[f"filters{number}"], weights[f"bias{number}"] = folded(layer)
    return weights


def _batch(photos: scenes.Photos, rng: np.random.Generator) -> Any:
    examples = [example for _ in range(_NEW // 2) for example in _examples(photos, rng)]
    return tuple(np.stack(column) for column in zip(*examples, strict=True))


def _examples(photos: scenes.Photos, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Yield a first and a second look at one scene: the crop, then five landmarks and a weight."""
    scene = scenes.scene(photos, photos[photos.draw(rng)], 56, 2.3, rng)
    faceless = rng.random() < _FACELESS
    if faceless:
        scene = scene._replace(pixels=np.asarray(scenes.clutter(photos, len(scene.pixels), rng)))
    elif rng.random() < 0.1:  # A crop that was made earlier, so that only its edges are left.
        start = round(len(scene.pixels) / 2 - 56 * rng.uniform(0.5, 0.6))
        inner = scene.pixels[start:-start, start:-start]
        scene = scene._replace(pixels=np.pad(inner, [(start, start)] * 2 + [(0, 0)], mode="edge"))
    for second in (False, True):
        size = math.exp(rng.triangular(math.log(7), math.log(16), math.log(56)))
        box = (0.85, 1.35) if rng.random() < 0.65 else (0.7, 2.0)
        pixels, truth = scenes.capture(scene, size, box, rng)
        look = Square.central(pixels)
        if second:
            error = cmath.exp(complex(*rng.normal(0, 0.06, 2)))
            centre = truth.centre + truth.across * complex(*rng.normal(0, 0.035, 2))
            look = Square(centre, SECOND_LOOK * truth.across * error)
        inside = (scene.points - scene.square.centre) / scene.square.across
        points = (truth.centre + truth.across * inside - look.centre) / look.across
        weight = 0 if faceless else abs(look.across / truth.across)
        yield cut(pixels, look, SIDE), np.append(points, weight)
