"""Training pictures for both networks: faces put into made-up surroundings.

FairFace's pictures are tight crops. They lack the top of ArcFace's frame and everything around the
head, and repeating their edges would tell a network where the face is. So each face is blended,
through a random soft ellipse, into hair, shoulders and a background that say little about it.
"""

import cmath
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from crossres.camera import Camera, Capture
from crossres.frames import ARCFACE, Square
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Bytes
from crossres.records import Face
from tiny_faces.dice import Dice
from tiny_faces.recorders import relit
from tiny_faces.squares import grid

_BILINEAR = Image.Resampling.BILINEAR


class Photo(NamedTuple):
    """An RGB picture, and its face's five landmarks as x + iy."""

    pixels: Bytes
    points: NDArray[np.complex128]


class Scene(NamedTuple):
    """A made-up photograph, its face's ArcFace frame, and its five landmarks."""

    pixels: Bytes
    square: Square
    points: NDArray[np.complex128]


class Photos(Sequence[Photo]):
    """Photos in the order of their heads' turn."""

    def __init__(self, files: Bytes, ends: NDArray[np.int64], points: NDArray[Any]) -> None:
        """Take the bytes of picture files in a row, the place where each ends, and landmarks."""
        contents = (io.BytesIO(file.tobytes()) for file in np.split(files, ends[:-1]))
        pixels = list(in_threads(lambda content: np.asarray(Image.open(content)), contents))
        eyes = points[:, 1] - points[:, 0]
        turn = ((points[:, 2] - points[:, :2].mean(axis=1)) / eyes).real
        self._pixels, self._points, self._order = pixels, points, np.argsort(turn)
        # Profiles are common in FairFace, and teach little about tiny faces.
        self._shares = np.cumsum(1 / (1 + (turn[self._order] / 0.4) ** 2))

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: Any) -> Any:
        return Photo(self._pixels[self._order[index]], self._points[self._order[index]])

    def draw(self, rng: np.random.Generator) -> int:
        """Choose a photo."""
        return int(np.searchsorted(self._shares, rng.random() * self._shares[-1]))


def square_of(points: NDArray[np.complex128]) -> Square:
    """Return ArcFace's frame for five landmarks."""
    return ARCFACE.square(
        Face(tuple((p.real - 0.5, p.imag - 0.5) for p in points), None, "arcface")
    )


def scene(
    photos: Sequence[Photo],
    photo: Photo,
    side: int,
    reach: float,
    rng: np.random.Generator,
) -> Scene:
    """Return one photo's face at `side` pixels, in a picture `reach` times as wide."""
    canvas = round(side * reach)
    wanted = Square(canvas * (0.5 + 0.5j), cmath.rect(side, rng.normal(0, 0.09)))
    stretch = math.exp(rng.normal(0, 0.03)) * rng.choice([-1, 1])
    layer, points = _placed(photo, wanted, stretch, canvas)

    coarse = (np.arange(48) + 0.5) * canvas / 48
    places = (coarse + 1j * coarse[:, None] - wanted.centre) / wanted.across

    def ellipse(centre: complex, width: float, height: float) -> NDArray[Any]:
        moved = places - centre - complex(*rng.normal(0, 0.05, 2))
        radius = np.hypot(moved.real / width, moved.imag / height)
        return np.asarray(np.clip((1 - radius) / rng.uniform(0.04, 0.2) + 0.5, 0, 1))

    def over(top: Image.Image, cover: NDArray[Any]) -> None:
        mask = Image.fromarray((255 * cover).astype(np.uint8)).resize(layer.size, _BILINEAR)
        picture.paste(top, mask=mask)

    picture = clutter(photos, canvas, rng)
    if rng.random() < 0.8:
        over(
            clutter(photos, canvas, rng),
            ellipse(1.2j, rng.uniform(0.7, 1.2), rng.uniform(0.5, 0.75)),
        )
    if rng.random() < 0.85:
        edge = photo.pixels[: len(photo.pixels) // 12]
        hair = Image.fromarray(edge).resize(layer.size, _BILINEAR)
        hair = Image.blend(hair, Image.new("RGB", layer.size), rng.uniform(0, 0.8))
        over(hair, ellipse(0j, rng.uniform(0.36, 0.55), rng.uniform(0.52, 0.72)))
    # The photo's own alpha fades at its edges, so no straight edge shows.
    seen = np.asarray(layer.getchannel("A").resize((48, 48), Image.Resampling.BOX)) / 255
    cover = ellipse(0.13j, rng.uniform(0.42, 0.7), rng.uniform(0.5, 0.8))
    over(layer.convert("RGB"), seen * cover)
    return Scene(np.asarray(picture), square_of(points), points)


def clutter(photos: Sequence[Photo], side: int, rng: np.random.Generator) -> Image.Image:
    """Return a picture that shows no face: blotches of colour, or a strip of some photo's edge."""
    if rng.random() < 0.5:
        knots = rng.integers(1, 9, size=2)
        grey = rng.uniform(0, 255) + rng.uniform(0, 70) * rng.standard_normal((*knots, 1))
        colour = grey + rng.normal(0, 20, 3) + rng.normal(0, 10, (*knots, 3))
        blotches = Image.fromarray(colour.clip(0, 255).astype(np.uint8))
        kernel = _BILINEAR if rng.random() < 0.7 else Image.Resampling.NEAREST
        return blotches.resize((side, side), kernel)
    pixels = np.rot90(photos[int(rng.integers(len(photos)))].pixels, int(rng.integers(4)))
    strip = np.rot90(pixels[: int(len(pixels) * rng.uniform(0.08, 0.22))], int(rng.integers(4)))
    return Image.fromarray(np.ascontiguousarray(strip)).resize((side, side), _BILINEAR)


def capture(
    scene: Scene, size: float, box: tuple[float, float], rng: np.random.Generator
) -> Capture:
    """Relight a scene and capture it, over a wider range of cameras than `Camera`'s defaults."""
    camera = Camera(
        blur=(0.0, 0.6 if rng.random() < 0.85 else 1.2),
        noise=(0.0, 0.02 if rng.random() < 0.85 else 0.04),
        jpeg=rng.choice([0, rng.uniform(35, 60), rng.uniform(60, 95)], p=[0.08, 0.07, 0.85]),
        box=box,
        shift=0.06,
    )
    kernel = rng.choice(["bicubic", "box", "bilinear", "lanczos"], p=[0.4, 0.25, 0.1, 0.25])
    levels = torch.tensor(scene.pixels, dtype=torch.float32).permute(2, 0, 1)[None]
    side, dice = len(scene.pixels), Dice(1, int(rng.integers(2**62)), "cpu")
    pixels = relit(levels, grid(side, "cpu") / side, dice)[0].permute(1, 2, 0).byte().numpy()
    return camera.capture(pixels, scene.square, size, rng, kernel)[0]


def _placed(
    photo: Photo, wanted: Square, stretch: float, canvas: int
) -> tuple[Image.Image, NDArray[np.complex128]]:
    """Move a photo's face onto `wanted`. A negative `stretch` of its width also mirrors it."""
    own = square_of(photo.points)
    image, scale = Image.fromarray(photo.pixels), abs(wanted.across) / abs(own.across)
    if scale < 0.8:  # The warp below does not antialias.
        size = round(image.width * scale)
        scale, image = size / image.width, image.resize((size, size), Image.Resampling.BICUBIC)
    else:
        scale = 1
    ramp = np.clip((0.5 - abs(np.linspace(-0.5, 0.5, image.width))) * 16, 0, 1)
    image.putalpha(Image.fromarray((255 * ramp * ramp[:, None]).astype(np.uint8)))

    def source(place: complex) -> complex:
        inside = (place - wanted.centre) / wanted.across
        return scale * (own.centre + own.across * complex(inside.real / stretch, inside.imag))

    start, right, down = source(0), source(1) - source(0), source(1j) - source(0)
    matrix = right.real, down.real, start.real, right.imag, down.imag, start.imag
    # As CMYK, so that Pillow treats alpha as one more channel and does not premultiply.
    plain = Image.frombytes("CMYK", image.size, image.tobytes())
    plain = plain.transform((canvas, canvas), Image.Transform.AFFINE, matrix, _BILINEAR)
    inside = (photo.points - own.centre) / own.across
    points = wanted.centre + wanted.across * (inside.real * stretch + 1j * inside.imag)
    order = [1, 0, 2, 4, 3] if stretch < 0 else [0, 1, 2, 3, 4]
    return Image.frombytes("RGBA", plain.size, plain.tobytes()), points[order]
