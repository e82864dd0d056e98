"""The steps of the super-resolution methods, against libraries and literal formulas."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, optimize
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.metrics.pairwise import rbf_kernel

from crossres import Degradation, Training
from crossres.methods.resolve import resolve
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import flatten, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres_baselines import _convolutional_lasso, _edge_prior, _sparse_kernel, csc, peleg
from crossres_baselines._luminance import back_project, enlarge
from crossres_baselines._patches import cut, paste
from crossres_baselines._soap import Soap
from support import made_up_faces


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def faces(count, side, small):
    high = to_images(made_up_faces(count, 1, side)[:, 0, ..., None])
    return to_images(to_bytes(resize(high, (small, small)))), high


def synthesized(table, low, high, probes):
    method, numbers = resolve(table, "synthesizer"), np.arange(len(low))
    state = method.fit(Training(low, high, numbers, numbers < 0), np.random.default_rng(0))
    return method.synthesize(state, probes, high.shape[1:3])


def assert_gradients(loss, weights, gradients):
    for name, array in weights.items():

        def moved(values, name=name, shape=array.shape):
            return loss(weights | {name: values.reshape(shape)})

        expected = optimize.approx_fprime(array.ravel(), moved, 1e-7)
        assert np.allclose(gradients[name].ravel(), expected, rtol=1e-3, atol=1e-3), name


@given(st.integers(1, 5), st.integers(1, 5), st.integers(1, 4), st.integers(0, 5))
def test_pasting_undoes_cutting(rows, columns, stride, margin):
    plane = np.random.default_rng(0).random((rows * stride, columns * stride), np.float32)
    assert np.allclose(paste(cut(plane, stride + 2 * margin, stride), stride), plane, atol=1e-5)


def test_back_projection_is_the_literal_iteration(rng):
    low, high = rng.random((5, 7), np.float32), rng.random((15, 21), np.float32)
    degradation, taps = Degradation(blur=1.0), np.array([0.25, 0.5, 0.25])
    expected = high.copy()
    for _ in range(6):
        error = low - degradation.shrink(expected[None, ..., None], (5, 7))[0, ..., 0]
        expected += ndimage.convolve(enlarge(error, 3), np.outer(taps, taps))
    assert np.allclose(back_project(high, low, degradation, 6, taps), expected, atol=1e-5)


@pytest.mark.parametrize("width", [12, 1100])
def test_soap_solves_a_badly_conditioned_regression(rng, width):
    inputs = rng.normal(size=(40, width)).cumsum(axis=1).astype(np.float32) / width
    targets = inputs @ rng.normal(0, 0.3, (width, 3))
    weights = {"w": np.zeros((3, width), np.float32)}
    optimiser = Soap(weights, 0.02, 400)
    for _ in range(400):
        optimiser.step({"w": (inputs @ weights["w"].T - targets).T @ inputs})
    assert np.sum((inputs @ weights["w"].T - targets) ** 2) < 0.01 * np.sum(targets**2)


def test_a_basis_of_every_sample_is_kernel_ridge_regression(rng):
    rows, targets, new = rng.random((30, 4)), rng.normal(size=(30, 2)), rng.random((5, 4))
    found = _sparse_kernel.predict(new, rows, _sparse_kernel.solve(rows, targets, rows, 0.01))
    expected = KernelRidge(alpha=0.3, kernel="rbf", gamma=1).fit(rows, targets).predict(new)
    assert np.allclose(found, expected, atol=1e-4)


def test_matching_pursuit_is_forward_selection(rng):
    rows, targets = rng.random((12, 3)), rng.normal(size=(12, 2))

    def error(chosen):
        return np.linalg.lstsq(rbf_kernel(rows, rows[chosen], gamma=1), targets)[1].sum()

    chosen = []
    for _ in range(4):
        chosen.append(min(set(range(12)) - set(chosen), key=lambda row: error([*chosen, row])))
    assert np.array_equal(_sparse_kernel.pursue(rows, targets, 4, rng), rows[chosen])


def test_basis_gradients_match_finite_differences(rng):
    rows, targets = rng.random((9, 3)), rng.normal(size=(9, 2))
    weights = {"basis": rng.random((4, 3)), "coefficients": rng.normal(size=(4, 2))}

    def loss(w):
        guesses = rbf_kernel(rows, w["basis"], gamma=1) @ w["coefficients"]
        return np.sum((guesses - targets) ** 2) / 2

    assert_gradients(loss, weights, _sparse_kernel.gradients(rows, targets, **weights))


@pytest.mark.parametrize("seed", range(8))
def test_belief_propagation_finds_the_best_choice_along_a_chain(seed):
    rng = np.random.default_rng(seed)
    blend, candidates = rng.random((4, 4), np.float32), rng.random((3, 4, 4), np.float32)
    edges = np.zeros((4, 4), bool)
    chain = ([0, 0, 1, 2, 3], [0, 1, 2, 2, 1])
    edges[chain] = True
    pixels = list(np.ndindex(4, 4))
    pairs = [
        (a, b) for a, b in itertools.combinations(pixels, 2) if max(abs(np.subtract(a, b))) < 2
    ]

    def picture(labels):
        choice = blend.copy()
        choice[chain] = candidates[(labels, *chain)]
        return choice

    def cost(x):
        return np.sum((x - blend) ** 2) + sum((abs(x[a] - x[b]) / 2) ** 0.85 for a, b in pairs)

    best = min(map(picture, itertools.product(range(3), repeat=5)), key=cost)
    assert np.array_equal(_edge_prior.choose(blend, candidates, edges, 2), best)


def test_support_drops_the_smallest_values_up_to_the_energy():
    codes = np.array([[3.0, -1, 0.5, -2], [0.1, 0.1, 0, 0]])
    assert peleg.support(codes, 1.3).tolist() == [[1, -1, -1, 1], [-1, -1, -1, -1]]


def test_a_patch_joins_the_cluster_in_which_it_is_sparse(rng):
    dictionaries = np.linalg.qr(rng.normal(size=(4, 10, 10)))[0]
    codes = rng.permuted(rng.normal(size=(4, 10)) * (np.arange(10) < 3), axis=1)
    members, found = peleg.assign(np.einsum("ka,kad->kd", codes, dictionaries), dictionaries)
    assert members.tolist() == [0, 1, 2, 3]
    assert np.allclose(found, codes)


def test_predictor_gradients_match_finite_differences(rng):
    codes, targets = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    signs = peleg.support(codes, 0.5)
    shapes = {"mixing": (3, 4), "coupling": (3, 4), "bias": (1, 4), "high": (4, 2)}
    weights = {name: rng.normal(size=shape) for name, shape in shapes.items()}

    def loss(w):
        chances = 1 / (1 + np.exp(-2 * (signs @ w["coupling"] + w["bias"])))
        return np.sum(((chances * (codes @ w["mixing"])) @ w["high"] - targets) ** 2) / 2

    assert_gradients(loss, weights, peleg.gradients(weights, codes, signs, targets))


def matrix_of(operation, shape):
    return np.column_stack([operation(e.reshape(shape)).ravel() for e in np.eye(np.prod(shape))])


def test_convolutional_codes_are_the_lassos(rng):
    filters = unit_rows(rng.normal(size=(3, 25))).astype(np.float32)
    picture = rng.normal(0, 0.05, (6, 7)).astype(np.float32)

    def convolved(maps):
        pairs = zip(maps, filters.reshape(3, 5, 5), strict=True)
        return sum(ndimage.convolve(z, f, mode="wrap") for z, f in pairs)

    peer = Lasso(alpha=0.02 / 2 / 42, fit_intercept=False, tol=1e-10, max_iter=100_000)
    expected = peer.fit(matrix_of(convolved, (3, 6, 7)), picture.ravel()).coef_
    found = _convolutional_lasso.encode(filters, picture, 0.02, 3000)
    assert np.count_nonzero(expected) > 10
    assert np.allclose(found.ravel(), expected, atol=1e-3)


def test_learning_filters_lowers_the_coding_cost():
    pictures = csc.residual_of(faces(6, 24, 8)[1][..., 0], 30)

    def cost(steps):
        rng = np.random.default_rng(0)
        filters = _convolutional_lasso.learn_filters(pictures[1:], 4, 0.02, 30, steps, rng)
        maps = _convolutional_lasso.encode(filters, pictures[0], 0.02, 300)
        error = pictures[0] - _convolutional_lasso.compose(filters, maps)
        return np.sum(error**2) + 0.02 * abs(maps).sum()

    assert cost(20) < 0.98 * cost(0)


def test_the_smooth_part_solves_its_least_squares_problem(rng):
    picture = rng.random((5, 6), np.float32)
    box = matrix_of(lambda z: ndimage.uniform_filter(z, 3), (5, 6))
    slopes = np.vstack([matrix_of(lambda z, a=axis: np.diff(z, axis=a), (5, 6)) for axis in (0, 1)])
    smooth = box @ np.linalg.solve(box.T @ box + 30 * slopes.T @ slopes, box.T @ picture.ravel())
    assert np.allclose(csc.residual_of(picture, 30).ravel(), picture.ravel() - smooth, atol=1e-5)


def test_unlimited_eigentransformation_is_linear_regression():
    low, high = faces(12, 15, 6)
    table = {"name": "eigentransform", "variance": 1.0, "limit": 1e9}
    peer = LinearRegression().fit(*(flatten(side[:9]).astype(float) for side in (low, high)))
    found = synthesized(table, low[:9], high[:9], low[9:])
    assert np.allclose(flatten(found), peer.predict(flatten(low[9:])).clip(0, 1), atol=1e-4)


def test_eigentransformation_limits_each_large_eigenface():
    low, high = faces(12, 15, 6)
    found = synthesized({"name": "eigentransform", "limit": 0.5}, low, high, low)
    peer = PCA(11).fit(flatten(high))
    deviations = peer.transform(flatten(found)) / peer.transform(flatten(high)).std(axis=0)
    assert abs(deviations).max() == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("locality", [0.0, 0.04])
def test_lcr_is_the_authors_system_solved_patch_by_patch(locality):
    low, high = faces(16, 18, 6)
    total, counts = np.zeros((2, 18, 18))
    for y, x in itertools.product([0, 2, 3], repeat=2):
        patches = flatten(low[:, y : y + 3, x : x + 3]).astype(float)
        gram = (patches[1:] - patches[0]) @ (patches[1:] - patches[0]).T
        system = gram + np.diag(locality * gram.diagonal() + 1e-6 * gram.trace())
        weights = np.linalg.solve(system, np.ones(15))
        there = np.s_[3 * y : 3 * y + 9, 3 * x : 3 * x + 9]
        total[there] += np.tensordot(weights / weights.sum(), high[1:, *there, 0], 1)
        counts[there] += 1
    found = synthesized({"name": "lcr", "locality": locality}, low[1:], high[1:], low[:1])
    assert np.allclose(found[0, ..., 0], (total / counts).clip(0, 1), atol=1e-4)
