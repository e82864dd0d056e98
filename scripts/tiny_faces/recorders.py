"""What surveillance cameras and their recorders do to scenes, for a whole batch in torch.

`crossres.Camera` is the measure of the result, and is far too slow to keep a GPU at work. Most
draws are mild. A network that mostly sees ruined faces does well on simulated tests, and worse on
real footage.
"""

import math
from typing import Any

import torch

from crossres.numerics.pixels import LUMA
from tiny_faces.compression import through_h264, through_jpeg
from tiny_faces.dice import Dice
from tiny_faces.squares import CANVAS, Squares, eight_bits, grid, sampled, shrunk

REACH = 1.5
"""A scene's side, as a multiple of that of its face's frame."""

_POOR = 0.25  # The share of draws in which each fault is likely, and several come together.


def viewed(scenes: Any, dice: Dice) -> Any:
    """Shift each scene a little, and see some from above: the face is shorter, the chin narrower.

    A flat picture allows no more than that.
    """
    side = scenes.shape[-1]
    places, tilt = grid(side, scenes.device), dice.sometimes(0.1, dice.uniform(0.2, 1), 0)
    across = places.real * (1 + 0.32 * tilt * places.imag / side) + dice.uniform(-4, 4)
    down = places.imag * (1 + 0.1 * tilt) + dice.uniform(-4, 4)
    return sampled(scenes, torch.complex(across + side / 2, down + side / 2))


def record(scenes: Any, dice: Dice) -> tuple[Any, Squares, Any]:
    """Return a canvas for each scene, a loose box around its face, and the face's size."""
    sides = (REACH * dice.size(11, 19, CANVAS / REACH)).round()
    sizes = sides / REACH
    kernels = dice.sometimes(0.2, 0, dice.uniform(0, 3.999).long())
    levels = shrunk(scenes, sides, kernels)

    places = grid(CANVAS, scenes.device) / sizes  # In the face's frame, whose side is 1.
    levels = dice.sometimes(0.06, _partly_hidden(levels, places, dice), levels)
    levels = dice.sometimes(0.08, _lit_from_behind(levels, places, dice), levels)
    levels = relit(levels, places / REACH, dice)
    levels = dice.sometimes(0.12, _without_colour(levels, dice), levels)

    often = dice.sometimes(_POOR, 0.65, 0.07)
    rarely = 0.05 + often / 4
    blur = dice.uniform(0, dice.sometimes(rarely, 1.2, 0.6))
    motion = torch.polar(dice.sometimes(often, dice.uniform(0.5, 3), 0), dice.uniform(0, math.pi))
    levels = blurred(levels, blur, motion) * dice.sometimes(often, dice.uniform(0.15, 0.7), 1)
    noise = 255 * dice.uniform(0, dice.sometimes(rarely, 0.04, 0.02))
    levels = _compressed(eight_bits(levels + dice.normal(noise, levels.shape[1:])), rarely, dice)
    levels = dice.sometimes(0.1, _sharpened(levels, dice), levels)

    across = sizes * dice.sometimes(often, dice.uniform(1.2, 1.8), dice.uniform(0.88, 1.4))
    centre = torch.complex(*(CANVAS / 2 + dice.normal(0.06 * sizes) for _ in "xy"))
    return eight_bits(levels), Squares(centre, across + 0j), sizes


def relit(levels: Any, places: Any, dice: Dice) -> Any:
    """Change the brightness, contrast, colour and direction of the light, or make it grey.

    `places` are those of the pixels, from the middle of a scene whose side is 1.
    """
    levels = levels.lerp(_grey(levels), dice.sometimes(0.08, 1, 0.05 + dice.normal(0.15)))
    light = dice.normal(0.36) * places.real.clamp(-0.5, 0.5) + dice.normal(0.15)
    light = light + dice.normal(0.24) * places.imag.clamp(-0.5, 0.5)
    tint = dice.normal(0.025, (3, 1, 1))
    return (levels * light.exp() * tint.exp() + dice.normal(7)).clamp(0, 255)


def blurred(levels: Any, deviation: Any, motion: Any = 0j) -> Any:
    """Blur by a Gaussian, and along a straight path. The pictures' edges wrap around."""
    side = levels.shape[-1]
    down = torch.fft.fftfreq(side, device=levels.device)[:, None]
    across = torch.fft.rfftfreq(side, device=levels.device)
    gains = (-2 * (math.pi * deviation) ** 2 * (across**2 + down**2)).exp()
    gains = gains * (across * motion.real + down * motion.imag).sinc()
    return torch.fft.irfft2(torch.fft.rfft2(levels) * gains)


def _compressed(levels: Any, hard: Any, dice: Dice) -> Any:
    """Compress most pictures, and the share `hard` of them strongly."""
    hard = dice.chance(hard)
    still = through_jpeg(levels, torch.where(hard, dice.uniform(35, 60), dice.uniform(60, 98)))
    video = through_h264(levels, dice.uniform(18, torch.where(hard, 38, 31)))
    return dice.sometimes(0.25, video, dice.sometimes(0.06, levels, still))


def _partly_hidden(levels: Any, places: Any, dice: Dice) -> Any:
    """Put another scene, upside down, over one edge of the face, as a head or a hand would be."""
    centre = torch.polar(dice.uniform(0.5, 0.75), dice.uniform(0, 2 * math.pi))
    cover = (dice.uniform(0.3, 0.45) - (places - centre).abs()) * 20
    return levels.lerp(levels.flip(0, 2), cover.clamp(0, 1))


def _lit_from_behind(levels: Any, places: Any, dice: Dice) -> Any:
    """Dim the head, veil it with glare, and burn out what is around it."""
    dim = dice.uniform(0.3, 0.7) * levels + dice.uniform(5, 50)
    around = (torch.hypot(places.real / 0.48, places.imag.clamp(max=0) / 0.62) - 1) * 5 + 0.5
    return dim + (255 - dim) * torch.minimum(around.relu(), dice.uniform(0.4, 1))


def _without_colour(levels: Any, dice: Dice) -> Any:
    """Return grey frames. In infrared, skin is pale and flat, which the red channel comes near."""
    infrared = ((0.9 * levels[:, :1] + 0.1 * levels[:, 1:2]) / 255) ** dice.uniform(0.55, 0.9)
    return 255 * dice.sometimes(0.35, infrared, (_grey(levels) / 255) ** dice.uniform(0.8, 1.3))


def _sharpened(levels: Any, dice: Dice) -> Any:
    return levels + dice.uniform(0.3, 1.3) * (levels - blurred(levels, dice.uniform(0.6, 1.5)))


def _grey(levels: Any) -> Any:
    return sum(share * levels[:, n, None] for n, share in enumerate(LUMA.ravel().tolist()))
