"""Kim and Kwon's natural image prior: choosing among candidate pixel values near strong edges."""

import numpy as np

from crossres import Array
from crossres_baselines._luminance import Planes

EXPONENT = 0.85
_ROUNDS = 4
_HALF_OF_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


def choose(blend: Planes, candidates: Planes, edges: Array, spread: float) -> Planes:
    """Return `blend`, with each pixel of the mask `edges` replaced by one of its candidates.

    The choice x minimises ``sum (x - blend)^2 + sum (|x_i - x_j| / spread)^0.85``, the second sum
    being over pairs of 8-neighbours, by max-product belief propagation.

    Parameters
    ----------
    blend, edges : (height, width)
    candidates : (labels, height, width)
    """
    rows, columns = np.nonzero(edges)
    values = candidates[:, rows, columns]
    # Each pixel's number among the edge pixels: -1 if it is fixed, -2 outside the picture.
    numbers = np.pad(np.full(blend.shape, -1), 1, constant_values=-2)
    numbers[rows + 1, columns + 1] = np.arange(len(rows))
    around = np.pad(blend, 1)

    def roughness(steps: Array) -> Array:
        return np.asarray((abs(steps) / np.float32(spread)) ** np.float32(EXPONENT))

    beliefs = (values - blend[rows, columns]) ** 2
    links = []
    for down, across in _HALF_OF_NEIGHBOURS:
        for sign in (-1, 1):
            beside = rows + 1 + sign * down, columns + 1 + sign * across
            beliefs += (numbers[beside] == -1) * roughness(values - around[beside])
        first = np.flatnonzero(numbers[beside] >= 0)
        second = numbers[beside][first]
        costs = roughness(values.take(first, axis=1)[:, None] - values.take(second, axis=1))
        messages = np.zeros((2, len(values), len(first)), np.float32)
        links.append(((first, second), costs, messages))

    # Along one direction no pixel sends or receives twice, so those messages pass together.
    for _ in range(_ROUNDS):
        for ends, costs, messages in links:
            for source, target in ((0, 1), (1, 0)):
                outgoing = beliefs.take(ends[source], axis=1) - messages[source]
                message = (costs + np.expand_dims(outgoing, target)).min(axis=source)
                message -= message.min(axis=0)
                beliefs[:, ends[target]] += message - messages[target]
                messages[target] = message
    chosen = blend.copy()
    chosen[rows, columns] = values[beliefs.argmin(axis=0), np.arange(len(rows))]
    return chosen
