"""The examples that `SDSRPlus` learns from: varied copies of the training pictures."""

import attrs
import numpy as np

from crossres import Array, Images, Training, Unsupported
from crossres.numerics.pixels import Bytes, shape_of, to_bytes, to_grey
from crossres.numerics.variation import varied

MOST_PIXELS = 5000 * 96 * 96
"""In all the training pictures together."""

# The gallery has this many copies, and the training people as many again.
_COPIES_IN_ALL = 4000
_MOST_COPIES = 48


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
        others = varied(face, count, train.degradation.jitter, rng)
        low[rows] = train.degradation.apply(others, small, rng, train.frame)
        high[rows] = to_bytes(others)
    return Copies(low, high, counts)
