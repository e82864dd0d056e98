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

# The gallery has this many copies, and the training people as many again.
_COPIES_IN_ALL = 4000
_MOST_COPIES = 48
_HALF_TRUST = 6


@attrs.frozen(eq=False)
class Copies:
    """Grey variations of every training picture, those of one picture together.

    Attributes
    ----------
    low : Images
    high : Bytes
    counts : int64 (pictures,)
        How many copies each picture has.
    """

    low: Images
    high: Bytes
    counts: Array


def copy_training(train: Training, rng: np.random.Generator) -> Copies:
    """Vary and degrade the training pictures; the fewer they are, the more often each."""
    large, small = shape_of(train.high), shape_of(train.low)
    allowed = MOST_PIXELS // (large[0] * large[1])
    if len(train.high) > allowed:
        raise Unsupported(
            f"it learns from at most {allowed} pictures of {large[1]} x {large[0]},"
            f" not {len(train.high)}; use fewer or smaller pictures"
        )
    fellows = np.where(train.gallery, train.gallery.sum(), (~train.gallery).sum())
    pairs = np.rint(min(_COPIES_IN_ALL, allowed) / fellows / 2).astype(np.int64)
    counts = np.clip(2 * pairs, 2, _MOST_COPIES)
    low = np.empty((counts.sum(), *small, 1), np.float32)
    high = np.empty((counts.sum(), *large, 1), np.uint8)
    for face, count, end in zip(to_grey(train.high), counts, counts.cumsum(), strict=True):
        rows = slice(end - count, end)
        low[rows], varied = degraded_copies(face, count, train.degradation, small, rng)
        high[rows] = to_bytes(varied)
    return Copies(low, high, counts)


def generality(subjects: Array) -> float:
    """Return how far, from 0 to 1, to take these people as typical of all faces.

    What is learned from a handful would make every stranger resemble them.
    """
    people = len(np.unique(subjects))
    return people**2 / (people**2 + float(_HALF_TRUST) ** 2)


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
