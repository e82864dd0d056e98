import numpy as np
import pytest
from sklearn.decomposition import sparse_encode

from crossres import ConfigError, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.lasso import objective
from crossres.numerics.pixels import flatten
from crossres_sdsr.sdsr import MOST_PICTURES


def fitted(train, **parameters):
    method = resolve({"name": "sdsr", **parameters}, "synthesizer")
    return method, method.fit(train, np.random.default_rng(0))


@pytest.mark.parametrize("side", [8, 16])
def test_each_shrinking_level_is_scikit_learns_lasso(orl_32, training, side):
    method, state = fitted(training(orl_32[:, :3], (side, side)), atoms=[100, 80, 60], iterations=2)
    probes = training(orl_32[:4, 9:], (side, side)).low
    codes = method.instance.encode(state, probes)
    assert [code.shape[1] for code in codes] == [100, 80, 60]
    for level, signals in enumerate([flatten(probes) * 255.0, *codes[:-1]]):
        dictionary = state[f"coordinates{level}"] @ state[f"axes{level}"]
        best = sparse_encode(signals.astype(float), dictionary, algorithm="lasso_lars", alpha=0.85)
        costs = [objective(dictionary, signals, code, 0.85) for code in (codes[level], best)]
        np.testing.assert_allclose(*costs, rtol=1e-3)
        assert np.linalg.norm(codes[level] - best) < 0.1 * np.linalg.norm(best)


def test_one_level_equals_the_equations_written_out(orl_32, training):
    train, probes = training(orl_32[:12, :1]), training(orl_32[:5, 9:]).low
    low, high = (flatten(images).astype(float) * 255 for images in (train.low, train.high))
    g_low, g_high = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (low, high))

    def code(signals, dictionary):
        return sparse_encode(signals, dictionary, algorithm="lasso_lars", alpha=0.85)

    mapping = np.linalg.pinv(code(low, g_low)) @ code(high, g_high)
    expected = code(flatten(probes).astype(float) * 255, g_low) @ mapping @ g_high / 255
    method, state = fitted(train, levels=1)
    result = flatten(method.synthesize(state, probes, (32, 32)))
    np.testing.assert_allclose(result, expected.clip(0, 1), atol=1 / 255)


@pytest.mark.parametrize("levels", [1, 2, 3])
def test_a_gallery_face_is_given_back_beside_flat_probes(orl_32, training, levels):
    train = training(orl_32[:20, :1])
    method, state = fitted(train, levels=levels)
    flat = np.stack([np.full((8, 8, 1), level, np.float32) for level in (0, 0.5, 1)])
    high = method.synthesize(state, np.concatenate([train.low, flat]), (32, 32))
    np.testing.assert_allclose(high[:20], train.high, atol=0.01)
    assert not high[20].any()


def test_shrinking_layers_still_rebuild_the_gallery(orl_32, training):
    train = training(orl_32[:, :1], (16, 16))
    method, state = fitted(train, atoms=[36, 32, 20], levels=2)
    high = flatten(method.synthesize(state, train.low, (32, 32)))
    truth = flatten(train.high)
    assert state["decoder"].shape == (32, 32, 32, 1)
    assert np.mean((high - truth) ** 2) < truth.var(axis=0).mean() / 2


def test_a_lambda_that_zeroes_every_code_is_named(orl_32, training):
    with pytest.raises(ConfigError, match=r"lambda_ is 5000.*every code"):
        fitted(training(orl_32[:5, :1]), lambda_=5000)


@pytest.mark.parametrize("parameters", [{"levels": 3, "atoms": [9, 8]}, {"atoms": []}])
def test_every_level_needs_its_atoms(parameters):
    with pytest.raises(ConfigError, match="a number for each level"):
        resolve({"name": "sdsr", **parameters}, "synthesizer")


def test_too_many_pictures_are_refused(training):
    train = training(np.ones((MOST_PICTURES + 1, 1, 4, 4, 1), np.float32), (2, 2))
    with pytest.raises(Unsupported, match=f"at most {MOST_PICTURES}"):
        fitted(train)
