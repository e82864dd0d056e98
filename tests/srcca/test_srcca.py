import tracemalloc

import attrs
import numpy as np
import pytest
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from crossres import ConfigError, Degradation
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import flatten
from crossres.testing import sample_faces
from crossres_srcca import solver
from crossres_srcca.srcca import CCA, SRCCA, SRCCAX, SRCCAY

RNG = np.random.default_rng(0)


def centred(images):
    return flatten(images - images.mean(axis=0, dtype=float))


def penalty(shape):
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    planes = np.moveaxis(units, 3, 1).reshape(-1, *shape[:2])
    filtered = np.array([ndimage.laplace(plane, mode="reflect") for plane in planes])
    rows = flatten(np.moveaxis(filtered.reshape(len(units), shape[2], *shape[:2]), 1, 3))
    return rows @ rows.T


def dense(train, penalty_x, penalty_y, count):
    """Solve the paper's generalised eigenproblem as it is written."""
    x, y = centred(train.low), centred(train.high)
    xx, yy, xy = x.T @ x, y.T @ y, x.T @ y
    left = np.block([[0 * xx, xy], [xy.T, 0 * yy]])
    values, vectors = linalg.eigh(left, linalg.block_diag(xx + penalty_x, yy + penalty_y))
    low_map, high_map = np.vsplit(np.sqrt(2) * vectors[:, ::-1][:, :count], [len(xx)])
    return values[::-1][:count], low_map, high_map


def assert_same_features(found, wanted, tolerance=1e-6):
    """A pair of columns may change sign, but only together."""
    found, wanted = np.vstack(found), np.vstack(wanted)
    np.testing.assert_allclose(found * np.sign((found * wanted).sum(0)), wanted, atol=tolerance)


def noisy(train):
    """Without noise the small pictures are a linear function of the large, and correlate fully."""
    low = Degradation(noise=0.02).apply(train.high, train.low.shape[1:3], np.random.default_rng(1))
    return attrs.evolve(train, low=low)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("people", "alpha_x", "alpha_y"),
    [(80, 0, 0), (80, 0.25, 0), (80, 0, 4), (80, 2**-10, 2**10), (80, 1, 1), (5, 0.25, 4)],
)
def test_agrees_with_a_dense_solve(people, alpha_x, alpha_y, colour):
    shapes = {"low": (3, 4), "high": (7, 5), "colour": colour}
    train, probes = noisy(sample_faces(people, 2, **shapes)), sample_faces(seed=1, **shapes)
    method = SRCCA(alpha_x=alpha_x, alpha_y=alpha_y, dimensions=8)
    state = method.fit(train, RNG)
    penalties = alpha_x * penalty(train.low.shape[1:]), alpha_y * penalty(train.high.shape[1:])
    values, low_map, high_map = dense(train, *penalties, 8)
    np.testing.assert_allclose(state["correlations"], values, atol=1e-9)

    found = method.project_low(state, probes.low), method.project_high(state, probes.high)
    low = flatten(probes.low - train.low.mean(axis=0, dtype=float)) @ low_map
    high = flatten(probes.high - train.high.mean(axis=0, dtype=float)) @ high_map
    assert_same_features(found, (low, high))


def test_plain_cca_agrees_with_cca_zoo():
    # cca-zoo 4.0 cannot be imported beside scikit-learn 1.10.
    Peer = pytest.importorskip("cca_zoo.linear", exc_type=ImportError).CCA
    train = noisy(sample_faces(80, 2, low=(3, 4), high=(7, 5)))
    views = [flatten(side).astype(float) for side in (train.low, train.high)]
    wanted = Peer(n_components=12).fit_transform(views)
    state = CCA().fit(train, RNG)
    correlations = [np.corrcoef(x, y)[0, 1] for x, y in zip(*(w.T for w in wanted), strict=True)]
    np.testing.assert_allclose(state["correlations"], correlations, atol=1e-6)
    found = CCA().project_low(state, train.low), CCA().project_high(state, train.high)
    # The peer's scores have unit variance, and the paper's unit length.
    assert_same_features([side * np.sqrt(len(train.low) - 1) for side in found], wanted)


def test_tied_correlations_are_ordered_as_a_vanishing_ridge_orders_them():
    train = sample_faces(5, 2, low=(4, 4), high=(8, 8))
    state = CCA().fit(train, RNG)
    np.testing.assert_allclose(state["correlations"], np.ones(9))
    _, low_map, high_map = dense(train, 1e-7 * np.eye(16), 1e-7 * np.eye(64), 9)
    found = CCA().project_low(state, train.low), CCA().project_high(state, train.high)
    wanted = centred(train.low) @ low_map, centred(train.high) @ high_map
    assert_same_features(found, wanted, 1e-3)


@pytest.mark.parametrize(
    ("special", "alphas"),
    [(CCA(), (0, 0)), (SRCCAX(alpha_x=4), (4, 0)), (SRCCAY(alpha_y=4), (0, 4))],
)
def test_special_cases_are_settings(special, alphas):
    train = sample_faces()
    general = SRCCA(alpha_x=alphas[0], alpha_y=alphas[1])
    np.testing.assert_equal(special.fit(train, RNG), general.fit(train, RNG))


@pytest.mark.parametrize("alpha", [5e-324, 1e308])
def test_extreme_alphas_stay_finite(alpha):
    method = resolve({"name": "srcca", "alpha_x": alpha, "alpha_y": alpha}, "projector")
    train = sample_faces()
    assert np.isfinite(method.project_low(method.fit(train, RNG), train.low)).all()


@pytest.mark.parametrize("rule", ["high", "low", "both"])
def test_neighbour_rules(rule):
    train, probes = sample_faces(), sample_faces(seed=1)
    blurred = Degradation(blur=2)
    train = attrs.evolve(train, low=blurred.apply(train.high, (16, 16), RNG), degradation=blurred)
    state = SRCCA().fit(train, RNG)
    features = SRCCA().project_low(state, probes.low)
    high = cdist(features, centred(train.high) @ state["high_map"].T)
    low = cdist(features, centred(train.low) @ state["low_map"].T)
    wanted = {"high": high, "low": low, "both": np.minimum(high, low)}[rule]

    method = SRCCA(neighbour_rule=rule)
    found = method.compare(state, features, method.project_high(state, train.high))
    np.testing.assert_allclose(found, -wanted)


def test_the_gallery_is_shrunk_without_random_noise():
    train = attrs.evolve(sample_faces(), degradation=Degradation(noise=0.1))
    method = SRCCA(neighbour_rule="low")
    first, second = method.project_high(method.fit(train, RNG), train.high[[0, 0]])
    np.testing.assert_allclose(first, second)


def test_a_negative_alpha_is_named():
    with pytest.raises(ConfigError, match=r"srcca\.alpha_y is -1\.0; it must be at least 0"):
        resolve({"name": "srcca", "alpha_y": -1}, "projector")


def test_the_default_grid_is_the_papers():
    powers = [-10, -8, -6, -4, -2, 0, 2, 4, 6, 8, 10]
    assert [np.log2(SRCCA.default_grid[key]).tolist() for key in ("alpha_x", "alpha_y")] == [
        powers
    ] * 2


def test_a_grid_decomposes_each_side_once_in_flat_memory(monkeypatch):
    decomposed, smooth_basis = [], solver.smooth_basis
    monkeypatch.setattr(solver, "smooth_basis", lambda x: decomposed.append(1) or smooth_basis(x))
    train = sample_faces(10, 2, high=(96, 96))
    SRCCA().fit(train, RNG)
    decomposed.clear()
    settings = [SRCCA(alpha_x=x, alpha_y=y) for x in range(1, 8) for y in range(1, 8)]
    tracemalloc.start()
    count = sum(1 for _ in SRCCA.fit_grid(settings, train, RNG))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (count, len(decomposed)) == (49, 2)
    assert peak < 12 * train.high.nbytes
