"""Other pictures that a face might have given: moved, turned, mirrored and lit anew."""

import numpy as np

from crossres.numerics.pixels import Array, Images
from crossres.numerics.resize import resize_matrix

# Deviations. Lengths are fractions of the picture's side, and angles are radians.
_SHIFT, _ROLL, _ZOOM, _BEND = 0.012, 0.025, 0.025, 0.005
_YAW, _PITCH = 0.07, 0.04
_GAIN, _LIGHT, _SURROUND = 0.1, 0.08, 0.2


def varied(face: Array, count: int, jitter: float, rng: np.random.Generator) -> Images:
    """Return `count` variations of one aligned (height, width, channels) face.

    Every second one is mirrored. `jitter` is the deviation of a further shift, in pixels.
    """
    height, width = face.shape[:2]
    y = np.linspace(-0.5, 0.5, height, dtype=np.float32)[:, None]
    x = np.linspace(-0.5, 0.5, width, dtype=np.float32)[None]

    def draw(deviation: float) -> Array:
        return float(deviation) * rng.standard_normal((count, 1, 1), np.float32)

    def field(deviation: float, knots: int) -> Array:
        values = deviation * rng.standard_normal((count, knots, knots), np.float32)
        return np.asarray(resize_matrix(knots, height) @ values @ resize_matrix(knots, width).T)

    # A head is a bump. Alignment holds the eyes still, so turning moves the nose and the outline.
    depth = np.exp(-((x / 0.33) ** 2) - ((y + 0.02) / 0.5) ** 2) - 0.75
    roll, zoom = draw(_ROLL), 1 + draw(_ZOOM)
    across = zoom * x + draw(np.hypot(_SHIFT, jitter / width)) + roll * y
    across += draw(_YAW) * depth + field(_BEND, 5)
    down = zoom * y + draw(np.hypot(_SHIFT, jitter / height)) - roll * x
    down += draw(_PITCH) * depth + field(_BEND, 5)
    across[1::2] *= -1
    high = _sample(face, (down + 0.5) * (height - 1), (across + 0.5) * (width - 1))
    high *= np.exp(draw(_GAIN) + field(_LIGHT, 3))[..., None]
    outside = np.clip((np.hypot(x / 0.36, (y + 0.02) / 0.48) - 0.9) * 4, 0, 1)
    high += (outside * field(_SURROUND, 5))[..., None]
    np.clip(high, 0, 1, out=high)
    return high


def _sample(face: Array, rows: Array, columns: Array) -> Images:
    """Interpolate bilinearly, several times faster than `scipy.ndimage.map_coordinates`."""
    height, width, channels = face.shape
    rows, columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
    top, left = np.floor(rows), np.floor(columns)
    down, across = (rows - top)[..., None], (columns - left)[..., None]
    pixels = np.pad(face, ((0, 1), (0, 1), (0, 0))).reshape(-1, channels)
    corner = (top * (width + 1) + left).astype(np.intp)
    a, b, c, d = (pixels[step:].take(corner, axis=0) for step in (0, 1, width + 1, width + 2))
    a += (b - a) * across
    c += (d - c) * across
    a += (c - a) * down
    return np.asarray(a, np.float32)
