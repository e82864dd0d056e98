"""The coupled methods, on a matcher's features."""

import attrs
import numpy as np
import pytest
from scipy import linalg, ndimage
from sklearn.linear_model import Lasso

import crossres
from crossres import Camera
from crossres.coupling import Pairs
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.distance import unit_rows
from crossres.numerics.resize import resize
from crossres.testing import assert_conforms
from crossres_srcca.feature_solver import bending


@attrs.frozen
class Coarse:
    """A matcher of twelve features. Any that it is given may change, as a network's weights do."""

    mixing: object = attrs.field(
        factory=lambda: np.random.default_rng(0).normal(size=(36, 12)), eq=False
    )

    def embed(self, state, images):
        return (resize(images, (6, 6)).reshape(len(images), -1) - 0.4) @ self.mixing

    def enrol(self, state, images):
        return self.embed(state, images), np.ones(len(images), bool)

    def compare(self, state, probes, gallery):
        return probes @ gallery.T


def fitted(train, **table):
    method = resolve(table, "projector")
    return method, method.fit(train, np.random.default_rng(0))


@pytest.mark.parametrize(("alpha_x", "alpha_y"), [(0, 0), (2, 0), (0.5, 3)])
def test_the_maps_solve_the_generalised_eigenproblem(orl_32, training, alpha_x, alpha_y):
    train, matcher = training(orl_32[:20, :3]), resolve(Coarse(), "matcher")
    alphas = {"alpha_x": alpha_x, "alpha_y": alpha_y}
    _, state = fitted(train, name="srcca", matcher=matcher, draws=1, ridge=0.3, **alphas)
    sides, constraints = [], []
    for pictures, alpha, step in ((train.low, alpha_x, 1), (train.high, alpha_y, 4)):

        def embedded(down, right, pictures=pictures):
            moved = ndimage.shift(pictures, (0, down, right, 0), order=0, mode="nearest")
            return unit_rows(matcher.embed({}, moved))

        around = (embedded(*shift) for shift in step * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]))
        bends, side = sum(around) - 4 * embedded(0, 0), embedded(0, 0) - embedded(0, 0).mean(axis=0)
        scatter, rough = side.T @ side, bends.T @ bends
        penalty = 0.3 * np.eye(12) / 12 + alpha * rough / rough.trace()
        sides.append(side)
        constraints.append(scatter + scatter.trace() * penalty)
    joint = sides[0].T @ sides[1]
    both = np.block([[0 * joint, joint], [joint.T, 0 * joint]])
    values, vectors = linalg.eigh(both, linalg.block_diag(*constraints))
    np.testing.assert_allclose(state["correlations"][:6], values[:-7:-1], atol=1e-5)
    wanted = np.sqrt(2 * values[-1]) * np.abs(vectors[:12, -1])
    np.testing.assert_allclose(np.abs(state["low_map"][0]), wanted, atol=1e-3)


def test_on_pixels_the_bending_is_the_papers_laplacian(orl_32, monkeypatch):
    monkeypatch.setattr("crossres_srcca.feature_solver.features", lambda _, images: images)
    wanted = ndimage.laplace(orl_32[0, 0, ..., 0].astype(float), mode="reflect")
    np.testing.assert_allclose(bending(None, orl_32[0, :1], 1)[0], wanted.ravel(), atol=1e-6)


def test_each_draw_is_another_capture_of_the_same_faces(orl_32, training):
    train = training(orl_32[:3, :1], camera=Camera())
    pairs = Pairs.of(train, None, 4, seed=0)
    lows = pairs.low.reshape(4, *train.low.shape)
    np.testing.assert_array_equal(pairs.high, np.concatenate([train.high] * 4))
    assert pairs.subjects.tolist() == [0, 1, 2] * 4
    assert all(0 < np.abs(low - train.low).mean() < 0.06 for low in lows[1:])


def test_other_weights_never_get_remembered_embeddings(orl_32, training):
    train, matcher = training(orl_32[:20, :3]), Coarse()
    method, state = fitted(train, name="cca", matcher=matcher, draws=1)
    method.project_low(state, train.low)
    matcher.mixing[:] = np.random.default_rng(1).normal(size=(36, 12))
    method, state = fitted(train, name="cca", matcher=matcher, draws=1)
    seen = unit_rows(matcher.embed({}, train.low)) - state["low_mean"].ravel()
    wanted = unit_rows(seen @ state["low_map"].T)
    np.testing.assert_allclose(method.project_low(state, train.low), wanted, atol=1e-4)


def test_sdsr_on_features_mixes_sharp_embeddings_by_scikit_learns_lasso(orl_32, training):
    train, matcher = training(orl_32[:8, :1]), Coarse()
    probe = training(orl_32[2:3, 5:6]).low
    method, state = fitted(train, name="sdsr-features", matcher=matcher, draws=1)
    low, high, seen = (unit_rows(matcher.embed({}, x)) for x in (train.low, train.high, probe))
    code = Lasso(0.1 / 12, fit_intercept=False, tol=1e-10, max_iter=10**5).fit(low.T, seen[0]).coef_
    assert method.project_low(state, probe)[0] @ unit_rows(code[None] @ high)[0] > 0.999


@pytest.mark.parametrize("name", ["cca", "srcca", "srcca-x", "srcca-y", "clpm", "mds"])
def test_each_conforms_with_a_matcher(name):
    assert_conforms({"name": name, "matcher": {"name": "lbp", "rows": 1, "columns": 1}, "draws": 2})


def test_a_matcher_that_learns_is_refused():
    with pytest.raises(crossres.ConfigError, match="learns nothing"):
        prepare(resolve({"name": "srcca", "matcher": "eigenfaces"}, "projector"))
