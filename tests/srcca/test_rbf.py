import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from sklearn.decomposition import PCA

from crossres.numerics.pixels import flatten
from crossres.testing import sample_faces
from crossres_srcca.rbf import CCARBF
from crossres_srcca.srcca import SRCCA

RNG = np.random.default_rng(0)
TRAIN, PROBES = sample_faces(15, 3, low=(4, 4), high=(12, 12)), sample_faces(low=(4, 4), seed=1)


@pytest.mark.parametrize(("alpha_x", "alpha_y"), [(0, 0), (0, 4), (0.5, 4)])
def test_is_scipys_interpolation_of_srccas_features(alpha_x, alpha_y):
    shared = {"alpha_x": alpha_x, "alpha_y": alpha_y, "dimensions": 6}
    linear, method = SRCCA(**shared), CCARBF(variance=1, **shared)
    state, scale = linear.fit(TRAIN, RNG), np.sqrt(len(TRAIN.low))
    knots, probes = (scale * linear.project_low(state, x.low) for x in (TRAIN, PROBES))
    targets = scale * linear.project_high(state, TRAIN.high)
    peer = RBFInterpolator(
        knots, targets, smoothing=1e-3, kernel="multiquadric", epsilon=1, degree=-1
    )
    state = method.fit(TRAIN, RNG)
    np.testing.assert_allclose(method.project_low(state, PROBES.low), peer(probes), atol=1e-6)
    np.testing.assert_allclose(method.project_high(state, TRAIN.high), targets, atol=1e-9)


def test_features_have_unit_variance_and_lie_in_the_principal_components():
    method = CCARBF(variance=0.9)
    state = method.fit(TRAIN, RNG)
    np.testing.assert_allclose(method.project_high(state, TRAIN.high).var(axis=0), 1)
    axes = PCA(0.9, svd_solver="full").fit(flatten(TRAIN.high).astype(float)).components_
    np.testing.assert_allclose(state["high_map"] @ axes.T @ axes, state["high_map"], atol=1e-9)
