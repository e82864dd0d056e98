"""Whether two groups of frames from one camera show one person.

Tiny faces of two people can have a higher cosine than those of one. So the mean cosine between the
groups is held against the mean within them, and the answer is in units of its own doubt. The
constants were chosen on ChokePoint's walks, where ``benchmarks/agreement.py`` measures them.
"""

import math
import statistics
from typing import NamedTuple

import numpy as np

from crossres import Array

_USUAL, _LEAST, _MOST = 0.55, 0.45, 0.8  # Of the mean cosine within a group.
_MIDDLE, _DOUBT = 0.6, 0.12  # Of the ratio, for large faces in large groups.
_LARGE_FACE, _SHARP_FACE, _LARGE_GROUP = 28, 72, 4


class Group(NamedTuple):
    """The centred unit embeddings of some frames, and the size of each."""

    embeddings: Array
    sizes: Array


def between(one: Group, other: Group) -> float:
    """Return 1 or more if two groups plainly show one person, and -1 or less if plainly two."""
    embeddings, sizes = map(np.concatenate, zip(one, other, strict=True))
    # One person's cosines fall where the sizes differ, so they are raised by as much.
    scales = np.log(np.minimum(sizes, _SHARP_FACE)) / 4
    cosines, count = (
        embeddings @ embeddings.T * np.exp(np.abs(scales[:, None] - scales)),
        len(one.sizes),
    )
    within = _within(cosines[:count, :count]) * _within(cosines[count:, count:])
    ratio = cosines[:count, count:].mean() / math.sqrt(within)

    size = min(statistics.median(group.sizes.tolist()) for group in (one, other))
    few = sum(_LARGE_GROUP / min(len(group.sizes), _LARGE_GROUP) for group in (one, other)) / 2
    doubt = _DOUBT * max(1, _LARGE_FACE / size) ** (2 / 3) * math.sqrt(few)
    return float((ratio - _MIDDLE) / doubt)


def _within(cosines: Array) -> float:
    """Return the mean over a group's pairs, and over one more pair that is as most are."""
    pairs = len(cosines) * (len(cosines) - 1) / 2
    mean = (float(cosines.sum() - cosines.trace()) / 2 + _USUAL) / (pairs + 1)
    return min(max(mean, _LEAST), _MOST)
