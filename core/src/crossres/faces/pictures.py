"""Where a picture is, and reading it from there."""

import hashlib
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from crossres.errors import InputError
from crossres.faces import decoding
from crossres.faces.limits import MAX_PACKED_BYTES
from crossres.numerics.pixels import Array, Bytes, Images, is_grey, picture_id, to_bytes, to_images

_READABLE = (
    ".avif .bmp .gif .heic .heif .hif .j2k .jfif .jp2 .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif "
    ".tiff .webp"
)
_UNREADABLE = ".arw .cr2 .cr3 .dng .jxl .nef .raw"
PICTURE_SUFFIXES = frozenset(f"{_READABLE} {_UNREADABLE}".split())
"""Files with these suffixes are meant as pictures, so one that cannot be read is an error."""

Picture: TypeAlias = str | bytes | Bytes
"""Where some pixels are: in the file at a path, in a file's content, or in an array."""


def read_picture(path: str | Path) -> Bytes:
    """Return the upright uint8 (height, width, channels) pixels: one channel if all are grey.

    Transparent pixels are laid on white, and deeper samples are scaled by their format's range. A
    picture of more than 80 million pixels comes at half its width and height.
    """
    return decoded(content_of(str(path)), path)


def read_again(picture: Picture, expected: bytes) -> Bytes:
    """Return the pixels of a picture whose digest is known, and by which results are cached."""
    content = content_of(picture)
    if isinstance(picture, str) and picture_digest(content) != expected:
        raise InputError(f"{picture} has changed since the set was read; read it again")
    return decoded(content, picture if isinstance(picture, str) else "a picture")


def content_of(picture: Picture) -> bytes | Bytes:
    """Return a picture in a form that needs no disk."""
    if not isinstance(picture, str):
        return picture
    path = Path(picture)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is not a file")
        if (size := path.stat().st_size) > MAX_PACKED_BYTES:
            raise InputError(f"{path}: it has {size:,} bytes; the limit is {MAX_PACKED_BYTES:,}")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error


def picture_digest(content: bytes | Bytes) -> bytes:
    """Hash what `content_of` returns."""
    text = (
        hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else picture_id(content)
    )
    return text[:32].encode()


def decoded(content: bytes | Bytes, name: object) -> Bytes:
    """Return the pixels of what `content_of` returns, as `read_picture` describes them."""
    try:
        pixels = decoding.decode(content) if isinstance(content, bytes) else content
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        why = decoding.reason(error) if len(content) else "the file is empty"
        raise InputError(f"{name}: {why}") from error
    return np.ascontiguousarray(pixels[..., :1]) if is_grey(pixels) else pixels


def reduction_of(content: bytes | Bytes) -> int:
    """Return what turns lengths among the pixels of `decoded` into the picture's own: 1 or 2."""
    return decoding.reduction(content) if isinstance(content, bytes) else 1


def as_picture(image: Any, name: str) -> Bytes:
    """Return a user's array or Pillow image as new uint8 (height, width, 1 or 3) pixels."""
    if isinstance(image, Image.Image):
        try:
            return np.atleast_3d(np.array(decoding.as_shown(image.copy())))
        except (OSError, ValueError) as error:
            raise InputError(f"{name}: {decoding.reason(error)}") from error
    array = np.asarray(image)
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] not in (1, 3) or not array.size:
        wanted = "(height, width) or (height, width, 1 or 3)"
        raise InputError(f"{name} has shape {np.shape(image)}; it must be {wanted}")
    return array.copy() if array.dtype == np.uint8 else to_bytes(_in_range(array, name))


def as_images(pictures: Any, name: str) -> Images:
    """Return a user's batch of pictures as `Images`, or raise `InputError`."""
    array = np.asarray(pictures)
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[3] not in (1, 3) or 0 in array.shape[1:]:
        wanted = "(n, height, width) or (n, height, width, 1 or 3)"
        raise InputError(f"{name} has shape {np.shape(pictures)}; it must be {wanted}")
    return (
        to_images(array) if array.dtype == np.uint8 else _in_range(array, name).astype(np.float32)
    )


def _in_range(array: Array, name: str) -> Array:
    if array.dtype.kind != "f" or not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"{name} must be uint8, or floats within 0..1; scale or clip it")
    return array


def is_picture(path: Path) -> bool:
    """Tell whether a file is meant as a picture, by its suffix or else by its first bytes."""
    if path.suffix.lower() in PICTURE_SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return decoding.is_readable(file)
    except OSError as error:
        return isinstance(error, PermissionError)
