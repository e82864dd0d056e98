"""Batches for the probe network: tiny faces, and their sharp originals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from crossres import Array
from crossres_matchers import sface_graph
from crossres_tiny import probe_graph
from tiny_faces import composites, recorders, scenes
from tiny_faces.descent import batches
from tiny_faces.dice import Dice
from tiny_faces.locating import Locator
from tiny_faces.squares import CANVAS, Squares, eight_bits, enlarged, grid, sampled, shrunk

DRAWS = 7
"""The tiny faces of each scene. The last is shrunk from the aligned crop, without a camera."""

_COMPOSITE = _RESHAPED = 0.5
_HIGHLIGHTS = 170


class Batch(NamedTuple):
    """Tensors with a row for each scene. The faces are as a network's first layer takes them.

    Attributes
    ----------
    small : (scenes, draws, 3, side, side)
    sharp : (scenes, 3, side, side)
    photos
        The number of the photo that the scene was made from.
    """

    small: Any
    sharp: Any
    photos: Any


class Lessons:
    """Makes batches. Other cores put the scenes together, and the device records them."""

    def __init__(self, photos: scenes.Photos, aligner: Mapping[str, Array], device: str) -> None:
        self._photos, self._locator, self.device = photos, Locator(aligner, device), device

    def batches(self, size: int, steps: Sequence[int], seed: int) -> Iterator[Batch]:
        """Yield a batch of `size` scenes for each step."""
        for made in batches(lambda rng: self._scenes(size, rng), steps, seed):
            *columns, own_seed = made
            pixels, centres, acrosses, numbers = (column.to(self.device) for column in columns)
            levels = pixels.permute(0, 3, 1, 2).float().contiguous()
            frames = Squares(centres[:, None, None, None], acrosses[:, None, None, None])
            sharp = eight_bits(sampled(levels, frames.places(sface_graph.SIDE)))
            dice = Dice(size, own_seed, self.device)
            recorded = self._recorded(recorders.viewed(levels, dice), own_seed + 1)
            small = torch.cat([recorded, _shrunk(sharp, dice)[:, None]], dim=1)
            yield Batch(inputs(small), inputs(sharp), numbers)

    def _scenes(self, size: int, rng: np.random.Generator) -> tuple[Any, ...]:
        numbers = [self._photos.draw(rng) for _ in range(size)]
        made = [self._scene(number, rng) for number in numbers]
        squares = [(scene.square.centre, scene.square.across) for scene in made]
        pixels = torch.from_numpy(np.stack([scene.pixels for scene in made]))
        return pixels, *torch.tensor(squares).T, torch.tensor(numbers), int(rng.integers(2**62))

    def _scene(self, number: int, rng: np.random.Generator) -> scenes.Scene:
        photo = self._photos[number]
        if rng.random() < _COMPOSITE:
            photo = composites.composite(self._photos, number, rng)
        if rng.random() < _RESHAPED:
            photo = composites.reshaped(photo, rng)
        photo = _well_exposed(photo)
        return scenes.scene(self._photos, photo, sface_graph.SIDE, recorders.REACH, rng)

    def _recorded(self, levels: Any, seed: int) -> Any:
        """Record each scene several times, and align the faces as crossres aligns probes."""
        levels = levels.repeat_interleave(DRAWS - 1, dim=0)
        canvases, boxes, sizes = recorders.record(levels, Dice(len(levels), seed, self.device))
        places = self._locator(canvases, boxes).places(CANVAS, sizes.round())
        faces = _at_full_side(sampled(canvases, places, boxes), sizes.round())
        return faces.unflatten(0, (-1, DRAWS - 1))


def inputs(levels: Any) -> Any:
    """Return levels as a network's first convolution takes them."""
    return (levels - 127.5) / 128


def _shrunk(sharp: Any, dice: Dice) -> Any:
    side, sides = sharp.shape[-1], dice.size(7, 12, 48).round()
    relit = recorders.relit(sharp, grid(side, sharp.device) / side, dice)
    return _at_full_side(shrunk(relit, sides), sides)


def _at_full_side(canvases: Any, sides: Any) -> Any:
    return enlarged(eight_bits(canvases), sides, probe_graph.SIDE).clamp(0, 255)


def _well_exposed(photo: scenes.Photo) -> scenes.Photo:
    """Brighten a dim photo, of which the recorder's own darkness and noise would leave nothing."""
    quarter = len(photo.pixels) // 4
    highlights = np.percentile(photo.pixels[quarter:-quarter:2, quarter:-quarter:2], 97)
    gain = np.float32(np.clip(_HIGHLIGHTS / (highlights + 1), 1, 3))
    return photo._replace(pixels=np.minimum(gain * photo.pixels, 255).astype(np.uint8))
