"""Other pictures that a face might have given: moved, turned, mirrored and lit anew."""

import attrs
import numpy as np

from crossres import Array, Degradation, Images, Shape, Training, Unsupported
from crossres.numerics.pixels import Bytes, shape_of, to_bytes, to_grey
from crossres.numerics.resize import resize_matrix

MOST_PIXELS = 5000 * 96 * 96
"""In all the training pictures together."""

# Deviations. Lengths are fractions of the picture's side, and angles are radians.
_SHIFT, _ROLL, _ZOOM, _BEND = 0.012, 0.025, 0.025, 0.005
_YAW, _PITCH = 0.07, 0.04
_GAIN, _LIGHT, _SURROUND = 0.1, 0.08, 0.2

_COPIES_IN_ALL = 4000
_FEWEST_COPIES, _MOST_COPIES = 2, 48


@attrs.frozen(eq=False)
class Copies:
    """Grey variations of every training picture, those of one picture together.

    Attributes
    ----------
    low : Images
    high : Bytes
    """

    low: Images
    high: Bytes


def copy_training(train: Training, rng: np.random.Generator) -> Copies:
    """Vary and degrade the training pictures; the fewer they are, the more often each."""
    count, (height, width) = len(train.high), shape_of(train.high)
    allowed = MOST_PIXELS // (height * width)
    if count > allowed:
        raise Unsupported(
            f"it learns from at most {allowed} pictures of {width} x {height}, not {count};"
            " use fewer or smaller pictures"
        )
    wanted = np.clip(min(_COPIES_IN_ALL, 2 * allowed) // count, _FEWEST_COPIES, _MOST_COPIES)
    each = int(wanted) // 2 * 2
    low = np.empty((count, each, *shape_of(train.low), 1), np.float32)
    high = np.empty((count, each, height, width, 1), np.uint8)
    for row, face in enumerate(to_grey(train.high)):
        low[row], varied = degraded_copies(face, each, train.degradation, shape_of(train.low), rng)
        high[row] = to_bytes(varied)
    return Copies(low.reshape(-1, *low.shape[2:]), high.reshape(-1, *high.shape[2:]))


def degraded_copies(
    face: Array, count: int, degradation: Degradation, shape: Shape, rng: np.random.Generator
) -> tuple[Images, Images]:
    """Return `count` small and large variations of one aligned (height, width, channels) face.

    Every second one is mirrored. They are misaligned as much as the degradation's probes are.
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
    across = zoom * x + draw(np.hypot(_SHIFT, degradation.jitter / width)) + roll * y
    across += draw(_YAW) * depth + field(_BEND, 5)
    down = zoom * y + draw(np.hypot(_SHIFT, degradation.jitter / height)) - roll * x
    down += draw(_PITCH) * depth + field(_BEND, 5)
    across[1::2] *= -1
    high = _sample(face, (down + 0.5) * (height - 1), (across + 0.5) * (width - 1))
    high *= np.exp(draw(_GAIN) + field(_LIGHT, 3))[..., None]
    outside = np.clip((np.hypot(x / 0.36, (y + 0.02) / 0.48) - 0.9) * 4, 0, 1)
    high += (outside * field(_SURROUND, 5))[..., None]
    np.clip(high, 0, 1, out=high)
    return degradation.apply(high, shape, rng), high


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
