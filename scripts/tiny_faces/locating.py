"""The trained aligner in torch, so that the probe network learns from the errors that it makes."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional

from crossres import Array
from crossres.frames import ARCFACE
from crossres_tiny.tiny_aligner import LAYERS, SECOND_LOOK, SIDE
from tiny_faces.squares import Squares, sampled


class Locator:
    """Finds ArcFace's frame as `tiny_aligner.locate` does, but without the mirror images."""

    def __init__(self, weights: Mapping[str, Array], device: str) -> None:
        self._weights = {
            name: torch.tensor(array, dtype=torch.float32, device=device)
            for name, array in weights.items()
        }
        self._template = torch.tensor(ARCFACE.arcface, dtype=torch.complex64, device=device)

    def __call__(self, pictures: Any, boxes: Squares) -> Squares:
        """Return the frame of the face in each picture's box."""
        first = self._look(pictures, boxes, boxes)
        return self._look(pictures, boxes, Squares(first.centre, SECOND_LOOK * first.across))

    def _look(self, pictures: Any, boxes: Squares, look: Squares) -> Squares:
        crops, weights = sampled(pictures, look.places(SIDE), boxes), self._weights
        deviation, mean = torch.std_mean(crops, dim=(1, 2, 3), keepdim=True)
        maps = (crops - mean) / (deviation + 4)
        for number, (_, stride) in enumerate(LAYERS):
            filters, bias = weights[f"filters{number}"], weights[f"bias{number}"]
            maps = functional.conv2d(maps, filters, bias, stride, 1).relu()
        output = functional.linear(maps.flatten(1), weights["matrix"], weights["bias"])
        found = look.centre + look.across * (output[:, :5] + 1j * output[:, 5:10])[:, None, None]
        middle = self._template.mean()
        across = (found * (self._template - middle).conj()).sum(dim=3, keepdim=True)
        across = across / (self._template - middle).abs().square().sum()
        return Squares(found.mean(dim=3, keepdim=True) - across * middle, across)
