"""What a page shows of a probe: its frames as they were captured, and the scene around it."""

import io
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from crossres.numerics.pixels import Bytes, to_pillow

STILL_SIDE, FRAME_SIDE = 1000, 480
"""The most pixels along a still, and along a video's frame. Each track has a frame of its own."""

_LOSSLESS_SIDE, _LARGEST_SIDE = 128, 320

Pixels = tuple[int, int, int, int]


class Scene(NamedTuple):
    """A whole picture, shrunk, as a JPEG file; and a face's box as shares of its sides."""

    picture: bytes
    aspect: float
    box: tuple[float, ...]

    @classmethod
    def of(cls, picture: Bytes, side: int) -> "Scene":
        """Return one without a box. Several faces can share its file."""
        image = to_pillow(picture)
        image.thumbnail((side, side))
        image.save(file := io.BytesIO(), "JPEG", quality=70)
        return cls(file.getvalue(), image.width / image.height, ())

    def boxed(self, picture: Bytes, box: Pixels) -> "Scene":
        """Return it with a box, which is in the pixels of the picture that it was made of."""
        sides = picture.shape[1::-1] * 2
        return self._replace(box=tuple(x / side for x, side in zip(box, sides, strict=True)))


class Cutout(NamedTuple):
    """One frame's face as a WebP file, and that frame's time or name."""

    picture: bytes
    label: str

    @classmethod
    def of(cls, picture: Bytes, box: Pixels, label: str = "") -> "Cutout":
        """Cut a face with a margin. Nothing is turned or guessed, and a small one is exact."""
        left, top, width, height = box
        margin = width // 6
        rows = slice(max(0, top - margin), top + height + margin)
        image = to_pillow(picture[rows, max(0, left - margin) : left + width + margin])
        image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE), Image.Resampling.LANCZOS)
        lossless = max(image.size) <= _LOSSLESS_SIDE
        image.save(file := io.BytesIO(), "WEBP", lossless=lossless, quality=90, method=1)
        return cls(file.getvalue(), label)


class Exhibit(NamedTuple):
    """The scene of a probe's best frame, and its frames, the best first."""

    scene: Scene | None
    frames: Sequence[Cutout]
