"""Whether two groups of frames from one camera show one person.

Tiny faces of two people can have a higher cosine than those of one. So the mean cosine between the
groups is held against the mean within them, and the answer is in units of its own doubt. The
constants were chosen on ChokePoint's walks, and ``benchmarks/walks.py`` measures the errors there.
"""

from typing import NamedTuple

import numpy as np

from crossres import Array

_USUAL, _LEAST, _MOST = 0.55, 0.45, 0.7  # Of the mean cosine within a group.
_MIDDLE, _DOUBT = 0.6, 0.12  # Of the ratio, for large faces in large groups.
_LARGE_FACE, _LARGE_GROUP = 28, 4


class Group(NamedTuple):
    """The centred unit embeddings of some frames, and the size of each."""

    embeddings: Array
    sizes: Array


def between(one: Group, other: Group) -> float:
    """Return 1 or more if two groups plainly show one person, and -1 or less if plainly two."""
    ratio = _cosines(one, other).mean() / np.sqrt(_within(one) * _within(other))
    size = min(np.median(one.sizes), np.median(other.sizes))
    few = np.mean([_LARGE_GROUP / min(len(group.sizes), _LARGE_GROUP) for group in (one, other)])
    doubt = _DOUBT * max(1, _LARGE_FACE / size) ** (2 / 3) * np.sqrt(few)
    return float((ratio - _MIDDLE) / doubt)


def _cosines(one: Group, other: Group) -> Array:
    """Return the cosines, raised by what one person's lose where the sizes differ."""
    steps = np.abs(np.log(one.sizes.clip(max=72)[:, None] / other.sizes.clip(max=72)))
    return np.asarray(one.embeddings @ other.embeddings.T * np.exp(steps / 4))


def _within(group: Group) -> float:
    pairs = _cosines(group, group)[np.triu_indices(len(group.sizes), 1)]
    return float(np.clip(np.append(pairs, _USUAL).mean(), _LEAST, _MOST))
