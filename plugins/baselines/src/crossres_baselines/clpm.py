"""Coupled locality preserving mappings, and plain coupled mappings.

With small faces x and large faces y, the maps A and B::

    minimise    sum_ij S_ij |A x_i - B y_j|^2
    subject to  A X X' A' + B Y Y' B' = I

where ``S_ij = exp(-|y_i - y_j|^2 / t^2)`` if y_j is among the nearest neighbours of y_i, and 0
otherwise. With one neighbour, the picture itself, S is the identity: that is CM, which equals
CCA up to scale. Labels are not used.

B. Li, H. Chang, S. Shan, X. Chen, "Low-resolution face recognition via coupled locality
preserving mappings", IEEE Signal Processing Letters 17(1), 2010.

Written from descriptions of the method, and never compared with its authors' code. Departures:

- Pictures are centred, so there is no constant solution to skip.
- Each side is solved within its leading principal components, in place of a tiny ridge:
  directions that no training picture uses would otherwise come first, at no cost.
- Solutions of equal cost are ordered by variance.
- With ``matcher``, that matcher's embeddings take the place of the pixels.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import ClassVar, Self

import attrs
import numpy as np

from crossres import Array, State, Training, params
from crossres.coupling import Coupling
from crossres.numerics.coupled import (
    DIMENSIONS,
    VARIANCES,
    centres,
    limit_pictures,
    ordered_maps,
)
from crossres.numerics.distance import negative_distance
from crossres.numerics.pca import Components, principal_components
from crossres_baselines import citations

_SAME_DISTANCE = 1e-5


@attrs.frozen(kw_only=True)
class CLPM(Coupling):
    """Linear maps that keep neighbours close across resolutions (Li et al.).

    Attributes
    ----------
    neighbours
        Neighbours of each picture, counting itself. 1 gives CM.
    width
        The t of the weights, as a multiple of the mean distance between large faces.
    variance
        The share of each side's variance that PCA keeps.
    """

    title: ClassVar[str] = "CLPM"
    citation: ClassVar[str] = citations.CLPM

    neighbours: int = params.number(5, at_least=1)
    width: float = params.number(1.0, at_least=1e-3, at_most=1e3)
    variance: float = params.number(0.98, above=0, at_most=1)

    default_grid: ClassVar[Mapping[str, Sequence[float]]] = {
        "neighbours": (1, 2, 5, 20),
        "variance": VARIANCES,
        "dimensions": DIMENSIONS,
    }

    @classmethod
    def fitter(cls, settings: Sequence[Self], train: Training) -> Callable[[Self], State]:
        means = centres(train)
        widest = max(setting.dimensions or len(train.low) for setting in settings)

        @cache
        def components() -> tuple[Components, Components]:
            return principal_components(train.low), principal_components(train.high)

        @lru_cache(1)
        def solution(setting: Self) -> tuple[list[Array], int]:
            low, high = components()
            graph = setting._graph(high)
            x, y = low.holding(setting.variance), high.holding(setting.variance)
            rank = min(len(x.lengths), len(y.lengths))
            return _maps(graph, x, y, min(rank, widest)), rank

        def fit(setting: Self) -> State:
            limit_pictures(train)
            (low_map, high_map), rank = solution(attrs.evolve(setting, dimensions=None))
            kept = setting.kept(train, rank, setting.variance)
            return means | {"low_map": low_map[:kept], "high_map": high_map[:kept]}

        return fit

    def _graph(self, high: Components) -> Array:
        """Return S. A set with too few pictures joins them all."""
        points, count = high.scores * high.lengths, len(high.scores)
        if self.neighbours == 1:
            return np.eye(count)
        distances = -negative_distance(points, points)
        np.fill_diagonal(distances, 0)
        width = self.width * distances.sum() / max(count * (count - 1), 1) or 1.0
        # Copies of one picture are all in or all out, so that their order does not matter.
        last = min(self.neighbours, count) - 1
        reach = np.partition(distances, last, axis=1)[:, [last]] + _SAME_DISTANCE
        return np.where(distances <= reach, np.exp(-((distances / width) ** 2)), 0)


def _maps(graph: Array, x: Components, y: Components, count: int) -> list[Array]:
    """Solve in whitened coordinates, where the constraint's matrix is the identity."""
    joint = -x.scores.T @ graph @ y.scores
    cost = np.block(
        [
            [(x.scores.T * graph.sum(axis=1)) @ x.scores, joint],
            [joint.T, (y.scores.T * graph.sum(axis=0)) @ y.scores],
        ]
    )
    values, vectors = np.linalg.eigh(cost)
    low, high = np.hsplit(vectors.T, [len(x.lengths)])
    return ordered_maps(values, (low / x.lengths, high / y.lengths), (x.axes, y.axes), count)
