"""Pictures of several frames: GIF, WebP, TIFF, PNG and AVIF."""

from collections.abc import Iterator
from functools import cached_property
from typing import IO

import attrs
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from crossres.faces import decoding
from crossres.numerics.pixels import Bytes

_FORMATS = ("GIF", "WEBP", "TIFF", "PNG", "AVIF")


@attrs.frozen(slots=False)
class Page:
    """One frame, as a `crossres.faces.video.Still`."""

    image: Image.Image

    @cached_property
    def picture(self) -> Bytes:
        return np.asarray(self.image.convert("RGB"))

    @property
    def size(self) -> tuple[int, int]:
        return self.image.size

    def glance(self, width: int, height: int) -> Bytes:
        return np.asarray(self.image.convert("L").resize((width, height), Image.Resampling.BOX))


def animation_in(file: IO[bytes]) -> Image.Image | None:
    """Return the picture that a file holds, if it has several frames."""
    try:
        image = decoding.opened(file)
        if image.format not in _FORMATS or not getattr(image, "is_animated", False):
            return None
        if image.format == "TIFF" and sum(1 for _ in frames_of(image)) < 2:
            return None
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return image


def frames_of(image: Image.Image) -> Iterator[Image.Image]:
    """Move a picture to each of its frames in turn, but for those that a TIFF marks as previews."""
    for frame in ImageSequence.Iterator(image):
        if not getattr(frame, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & 1:
            yield frame
