"""Spatially regularised canonical correlation analysis, and its special cases.

With centred small faces X and large faces Y as columns, and each side's Laplacian L, Eq. 3 is::

    maximise    wx' X Y' wy
    subject to  wx' (X X' + alpha_x Lx' Lx) wx = 1  and  wy' (Y Y' + alpha_y Ly' Ly) wy = 1

The maps are the leading solutions of the generalised eigenproblem that this gives (section 2.2).
SRCCA-X and SRCCA-Y set one alpha to 0 (section 2.3), and CCA sets both (Eq. 2).

X. Zhou, X. Chen, Q. Qian, "Spatial regularization of canonical correlation analysis for
low-resolution face recognition".

Our copy of the paper lacks its displayed equations, so they are rebuilt from its prose. What it
leaves open is settled thus:

- Pixels lie in 0..1, the scatter is not divided by the number of pictures, and the Laplacian has
  no 1/h^2 factor.
- A side whose alpha is 0 is solved within the span of its pictures, with no ridge.
- Solutions of equal correlation are ordered by variance. With fewer pictures than pixels, that
  is all of CCA's solutions.
- Whether a probe is compared with the large gallery faces or the small ones is a parameter.

With ``matcher``, the methods leave the paper in four ways. They couple that matcher's embeddings,
both sides get a ridge, smoothness is that of `crossres_srcca.feature_solver`, and the variates are
weighted by their correlations and compared by their cosine.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Literal, Self

import attrs
import numpy as np

from crossres import Array, Degradation, Images, State, params
from crossres.coupling import Coupling, Pairs
from crossres.numerics.coupled import DIMENSIONS
from crossres.numerics.distance import negative_distance
from crossres_srcca import citations
from crossres_srcca.feature_solver import feature_solver
from crossres_srcca.solver import solver

ALPHAS = tuple(2.0**power for power in range(-10, 11, 2))
"""The paper's grid for each alpha (section 3.1)."""


@attrs.frozen(kw_only=True)
class CCA(Coupling):
    """Canonical correlation analysis between small and large faces.

    Attributes
    ----------
    neighbour_rule
        Where a probe's nearest neighbour is sought: among the projections of the ``high``
        gallery pictures, of those pictures shrunk to ``low`` resolution, or of ``both``.
    ridge
        With a matcher: the ridge on both sides, as a multiple of their mean variance.
    """

    title: ClassVar[str] = "CCA"

    neighbour_rule: Literal["high", "low", "both"] = "high"
    ridge: float = params.number(1.0, at_least=1e-9)

    default_grid: ClassVar[Mapping[str, Sequence[float]]] = {"dimensions": DIMENSIONS}

    @property
    def alphas(self) -> tuple[float, float]:
        """The weights of the low- and high-resolution penalties."""
        return 0.0, 0.0

    @classmethod
    def fitter(cls, settings: Sequence[Self], train: Pairs) -> Callable[[Self], State]:
        # Noise would only blur the gallery, and would make a picture's features vary.
        degradation = attrs.evolve(train.degradation, noise=0.0).as_state()
        if matcher := settings[0].matcher:
            on_features = feature_solver(train, matcher)
            return lambda own: {**on_features(own, own.ridge, *own.alphas), **degradation}
        solve = solver(settings, train)
        return lambda setting: solve(setting, *setting.alphas) | degradation

    def project_high(self, state: State, high: Images) -> Array:
        views = []
        if self.neighbour_rule != "low":
            views.append(super().project_high(state, high))
        if self.neighbour_rule != "high":
            height, width = state["low_shape"] if self.matcher else state["low_mean"].shape[:2]
            degradation = Degradation.from_state(state)
            low = degradation.apply(high, (height, width), np.random.default_rng(0))
            views.append(self.project_low(state, low))
        return np.hstack(views)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        if self.neighbour_rule != "both":
            return negative_distance(probes, gallery)
        high, low = (negative_distance(probes, view) for view in np.hsplit(gallery, 2))
        return np.maximum(high, low)


@attrs.frozen(kw_only=True)
class SRCCA(CCA):
    """CCA with a smoothness penalty on both maps (Zhou et al.).

    Attributes
    ----------
    alpha_x, alpha_y
        The weight of the penalty on the low- and on the high-resolution map.
    """

    title: ClassVar[str] = "SRCCA"
    citation: ClassVar[str] = citations.SRCCA

    alpha_x: float = params.number(1.0, at_least=0)
    alpha_y: float = params.number(1.0, at_least=0)

    default_grid: ClassVar = {"alpha_x": ALPHAS, "alpha_y": ALPHAS, "dimensions": DIMENSIONS}

    @property
    def alphas(self) -> tuple[float, float]:
        return self.alpha_x, self.alpha_y


@attrs.frozen(kw_only=True)
class SRCCAX(CCA):
    """SRCCA with the penalty on the low-resolution map alone."""

    title: ClassVar[str] = "SRCCA-X"
    citation: ClassVar[str] = citations.SRCCA

    alpha_x: float = params.number(1.0, at_least=0)

    default_grid: ClassVar = {"alpha_x": ALPHAS, "dimensions": DIMENSIONS}

    @property
    def alphas(self) -> tuple[float, float]:
        return self.alpha_x, 0.0


@attrs.frozen(kw_only=True)
class SRCCAY(CCA):
    """SRCCA with the penalty on the high-resolution map alone."""

    title: ClassVar[str] = "SRCCA-Y"
    citation: ClassVar[str] = citations.SRCCA

    alpha_y: float = params.number(1.0, at_least=0)

    default_grid: ClassVar = {"alpha_y": ALPHAS, "dimensions": DIMENSIONS}

    @property
    def alphas(self) -> tuple[float, float]:
        return 0.0, self.alpha_y
