"""Decoding one picture file, however it was saved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crossres.data.limits import MAX_PICTURE_PIXELS
from crossres.errors import InputError
from crossres.numerics.pixels import Bytes, to_bytes, to_grey, to_images

# Pillow knows more, but some of those start other programs or mistake text for pictures.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000")
_READABLE = ".bmp .gif .j2k .jfif .jp2 .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp"
_UNREADABLE = ".arw .avif .cr2 .cr3 .dng .heic .heif .jxl .nef .raw"
PICTURE_SUFFIXES = frozenset(f"{_READABLE} {_UNREADABLE}".split())
"""Files with these suffixes are meant as pictures, so one that cannot be read is an error."""

_TOO_LARGE = f"the limit is {MAX_PICTURE_PIXELS:,} pixels, so shrink it"


def read_picture(path: Path) -> Bytes:
    """Return the upright uint8 (height, width, channels) pixels: one channel if all are grey.

    Transparency is dropped, and deeper samples are scaled by their format's range.
    """
    try:
        with _opened(path) as image:
            if image.width * image.height > MAX_PICTURE_PIXELS:
                raise ValueError(f"it is {image.width} x {image.height}; {_TOO_LARGE}")
            pixels = _decode(image)
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        raise InputError(f"{path}: {_reason(error, path)}") from error
    if pixels.shape[2] == 3 and all((pixels[..., 0] == pixels[..., i]).all() for i in (1, 2)):
        return np.ascontiguousarray(pixels[..., :1])
    return pixels


def is_picture(path: Path) -> bool:
    """Tell whether a file is meant as a picture, by its suffix or else by its first bytes."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with _opened(path):
            return True
    except (Image.DecompressionBombError, PermissionError):
        return True
    except (OSError, ValueError):
        return False


def with_channels(picture: Bytes, channels: int) -> Bytes:
    """Return a picture with 1 or 3 channels."""
    if picture.shape[-1] == channels:
        return picture
    return picture.repeat(3, axis=-1) if channels == 3 else to_bytes(to_grey(to_images(picture)))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    # Given a path, Pillow maps the file into memory and misreads some rotated TIFFs.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        yield Image.open(file, formats=_FORMATS)


def _decode(image: Image.Image) -> Bytes:
    if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
        raise ValueError("float, signed and 32-bit samples have no fixed range; save 8 or 16 bits")
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        return to_bytes(np.asarray(image)[..., None] / np.float32(2**bits - 1))
    return np.atleast_3d(np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB")))


def _reason(error: Exception, path: Path) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"it is too large; {_TOO_LARGE}"
    if isinstance(error, UnidentifiedImageError):
        if not path.stat().st_size:
            return "the file is empty"
        return f"it is damaged, or not in a format that crossres reads ({', '.join(_FORMATS)})"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
