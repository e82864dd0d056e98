"""Coupled maps by multidimensional scaling.

With the principal component scores l and h of small and large faces, the maps A and B make the
distances ``q_ij = |B h_i - A l_j|`` imitate ``d_ij = |h_i - h_j|``. They minimise::

    J = w sum_ij (q_ij - d_ij)^2 + (1 - w) sum_ij [i and j show one subject] q_ij^2

by iterative majorisation, under which J never rises.

S. Biswas, K. Bowyer, P. Flynn, "Multidimensional scaling for matching low-resolution face
images", IEEE TPAMI 34(10), 2012.

Written from descriptions of the method, and never compared with its authors' code. Departures:

- The search starts from classical scaling, not at random: B keeps the leading components, and A
  predicts them by least squares. The result then depends on no seed.
- The stereo matching that Mudunuri and Biswas added in 2016 is not included.
- With ``matcher``, that matcher's embeddings take the place of the pixels.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import ClassVar, Self

import attrs
import numpy as np

from crossres import Array, State, Training, params
from crossres.coupling import Coupling
from crossres.numerics.coupled import DIMENSIONS, centres, limit_pictures
from crossres.numerics.distance import negative_distance
from crossres.numerics.pca import Components, principal_components
from crossres_baselines import citations

_ZERO_DISTANCE = 1e-6


@attrs.frozen(kw_only=True)
class MDS(Coupling):
    """Linear maps under which small faces are as far from large ones as large are (Biswas et al.).

    Attributes
    ----------
    distance_weight
        The w of the objective. The rest of the weight pulls each subject's pictures together.
    iterations
        Rounds of majorisation.
    variance
        The share of each side's variance that PCA keeps.
    """

    title: ClassVar[str] = "MDS"
    citation: ClassVar[str] = citations.MDS

    distance_weight: float = params.number(0.5, at_least=1e-6, at_most=1)
    iterations: int = params.number(20, at_least=1, at_most=10_000)
    variance: float = params.number(0.98, above=0, at_most=1)

    default_grid: ClassVar[Mapping[str, Sequence[float]]] = {
        "distance_weight": (0.01, 0.1, 0.5),
        "dimensions": DIMENSIONS,
    }

    @classmethod
    def fitter(cls, settings: Sequence[Self], train: Training) -> Callable[[Self], State]:
        means = centres(train)

        @cache
        def components() -> tuple[Components, Components]:
            return principal_components(train.low), principal_components(train.high)

        def fit(setting: Self) -> State:
            limit_pictures(train)
            x, y = (side.holding(setting.variance) for side in components())
            kept = setting.kept(train, len(y.lengths) if len(x.lengths) else 0, setting.variance)
            low, high = setting._majorise(x.scores, y, train.subjects, kept)
            return means | {
                "low_map": (low.T / x.lengths) @ x.axes,
                "high_map": (high.T / y.lengths) @ y.axes,
            }

        return fit

    def _majorise(self, low: Array, y: Components, subjects: Array, kept: int) -> list[Array]:
        """Return both maps in whitened coordinates, which keep the system well conditioned."""
        high, points, weight = y.scores, y.scores * y.lengths, self.distance_weight
        targets = -weight * negative_distance(points, points)
        np.fill_diagonal(targets, 0)
        pull = weight + (1 - weight) * np.equal.outer(subjects, subjects)
        joint, totals = -low.T @ pull @ high, pull.sum(axis=0)
        system = np.block([[(low.T * totals) @ low, joint], [joint.T, (high.T * totals) @ high]])
        inverse = np.linalg.pinv(system, hermitian=True)

        maps = [low.T @ points[:, :kept], high.T @ points[:, :kept]]
        for _ in range(self.iterations):
            small, large = low @ maps[0], high @ maps[1]
            distances = -negative_distance(small, large)
            push = targets / np.where(distances > _ZERO_DISTANCE, distances, np.inf)
            forces = [
                low.T @ (push.sum(axis=1)[:, None] * small - push @ large),
                high.T @ (push.sum(axis=0)[:, None] * large - push.T @ small),
            ]
            maps = np.vsplit(inverse @ np.vstack(forces), [low.shape[1]])
        return maps
