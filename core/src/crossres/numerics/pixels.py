"""The picture array types, and conversions between them."""

import hashlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array: TypeAlias = NDArray[Any]
"""Any NumPy array."""

State: TypeAlias = Mapping[str, Array]
"""What a method has learned: named arrays."""

Rows: TypeAlias = NDArray[np.int64]
"""Positions in a table or an array."""

Images: TypeAlias = NDArray[np.float32]
"""(n, height, width, 1 or 3), RGB, 0..1."""

Bytes: TypeAlias = NDArray[np.uint8]
"""The same pictures in 0..255, as they are stored."""

Shape: TypeAlias = tuple[int, int]
"""Height and width."""

LUMA = np.array([[0.299], [0.587], [0.114]], dtype=np.float32)
"""The shares of red, green and blue in grey."""


def to_bytes(images: NDArray[Any]) -> Bytes:
    """Clip to 0..1 and round to 8 bits."""
    return np.asarray(np.rint(np.clip(images, 0, 1) * 255), dtype=np.uint8)


def to_images(pictures: Bytes) -> Images:
    """Scale 8-bit pictures to 0..1."""
    return np.asarray(pictures / np.float32(255), dtype=np.float32)


def to_pillow(picture: Bytes) -> Image.Image:
    """Return one (height, width, 1 or 3) picture as a grey or RGB Pillow image."""
    return Image.fromarray(picture[..., 0] if picture.shape[-1] == 1 else picture)


def to_grey(images: Images) -> Images:
    """Return the ITU-R 601 luma of colour pictures, and grey ones unchanged."""
    return images if images.shape[-1] == 1 else images @ LUMA


def shape_of(images: NDArray[Any]) -> Shape:
    """Return the height and width of a batch."""
    return images.shape[1], images.shape[2]


def flatten(images: NDArray[Any]) -> NDArray[Any]:
    """Return one row a picture."""
    return images.reshape(len(images), int(np.prod(images.shape[1:])))


def with_channels(pictures: Bytes, channels: int) -> Bytes:
    """Return pictures with 1 or 3 channels."""
    if pictures.shape[-1] == channels:
        return pictures
    return pictures.repeat(3, axis=-1) if channels == 3 else to_bytes(to_grey(to_images(pictures)))


def normalised(images: Images, softness: float = 0.0) -> NDArray[np.float64]:
    """Return one row a picture, with mean 0 and length 1, so free of brightness and contrast.

    A flat picture gives zeros. `softness` is added to each length before dividing by it, so that
    nearly flat pictures fade out too.
    """
    rows = flatten(images).astype(np.float64)
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    # Below this, all that is left is the rounding of float32, which dividing would enlarge.
    flat = lengths < 1e-6 * np.sqrt(rows.shape[1])
    return np.asarray(rows / np.where(flat, np.inf, lengths + softness))


def is_grey(picture: Bytes) -> bool:
    """Tell whether a picture's channels are all equal."""
    # A glance at a few rows settles it for most pictures.
    views = picture[::16], picture
    return all((v[..., 0] == v[..., i]).all() for v in views for i in range(1, v.shape[-1]))


def is_flat(images: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which pictures are of one colour throughout, and so show no face."""
    # Rows are compared whole, which is many times faster than comparing pixels.
    even = (images[:, 0] == images[:, 0, :1]).all(axis=(1, 2))
    return np.asarray(even & (images == images[:, :1]).all(axis=(1, 2, 3)))


def picture_id(picture: NDArray[Any]) -> str:
    """Name one (height, width, channels) picture by its 8-bit pixels. The name holds no label."""
    levels = picture if picture.dtype == np.uint8 else to_bytes(picture)
    return hashlib.sha256(repr(levels.shape).encode() + levels.tobytes()).hexdigest()[:24]
