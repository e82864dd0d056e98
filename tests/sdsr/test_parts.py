import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression

from crossres import Unsupported
from crossres.numerics.pixels import flatten, to_bytes, to_images
from crossres.numerics.variation import _sample, varied
from crossres.numerics.whitening import fit_whitening
from crossres_sdsr import variation
from crossres_sdsr.enlarger import enlarge, fit_enlarger
from crossres_sdsr.patches import borrow, fit_patches


def test_sampling_equals_scipys():
    rng = np.random.default_rng(0)
    face = rng.random((7, 5, 3), np.float32)
    rows, columns = rng.uniform(-2, 9, (2, 4, 6, 6)).astype(np.float32)
    sampled = _sample(face, rows, columns)
    for channel in range(3):
        expected = map_coordinates(face[..., channel], [rows, columns], order=1, mode="nearest")
        np.testing.assert_allclose(sampled[..., channel], expected, atol=1e-6)


def test_copies_are_mirrored_in_turn_and_as_misaligned_as_probes():
    face = np.zeros((64, 64, 1), np.float32)
    face[28:33, 24:29] = 1

    def spots(jitter):
        high = varied(face, 1000, jitter, np.random.default_rng(0))
        profile = high[:, 20:42, 14:50, 0].sum(axis=1)
        return 14 + profile @ np.arange(36) / profile.sum(axis=1)

    still, moved = spots(0), spots(2)
    assert still[::2].mean() == pytest.approx(26, abs=0.5)
    assert still[1::2].mean() == pytest.approx(37, abs=0.5)
    assert moved[::2].var() - still[::2].var() == pytest.approx(4, abs=1)


def test_too_many_pixels_are_refused(orl_32, training, monkeypatch):
    monkeypatch.setattr(variation, "MOST_PIXELS", 3 * 32 * 32)
    with pytest.raises(Unsupported, match="at most 3 pictures of 32 x 32, not 4"):
        variation.copy_training(training(orl_32[:4, :1]), np.random.default_rng(0))


def test_the_enlarger_is_least_squares():
    """Each cell of these tiny pictures sees every small pixel, so one regression is its equal."""
    rng = np.random.default_rng(0)
    low = rng.random((300, 3, 2, 1), np.float32)
    high = to_bytes(rng.random((300, 9, 11, 1)) / 2 + low[:, :1, :1] / 2)
    peer = LinearRegression().fit(flatten(low), flatten(to_images(high)))
    result = enlarge(fit_enlarger(variation.Copies(low, high, np.ones(300)), trust=1), low)
    np.testing.assert_allclose(flatten(result), peer.predict(flatten(low)), atol=1e-3)


def test_an_example_borrows_its_own_detail():
    rng = np.random.default_rng(0)
    examples = rng.random((60, 10, 14, 1), np.float32)
    details = rng.integers(-100, 100, (60, 23, 31, 1), np.int8)
    state = fit_patches(examples, (23, 31))
    result = borrow(state, examples[:5], examples, details, np.zeros((5, 60), np.float32))
    np.testing.assert_allclose(result, details[:5], atol=1)


def test_whitened_products_are_mahalanobis_cosines():
    rng = np.random.default_rng(0)
    means, varied = rng.normal(size=(9, 6)), rng.normal(size=(50, 6)) @ rng.normal(size=(6, 6))
    whiten = fit_whitening(means, varied, np.arange(9), ridge=0.1, between=0.3)
    scatter = varied.T @ varied / 50 + 0.3 * np.cov(means.T, bias=True)
    inverse = np.linalg.inv(scatter + 0.1 * np.trace(scatter) / 6 * np.eye(6))
    centred = means - whiten.centre
    unit = centred / cdist(centred, np.zeros((1, 6)), "mahalanobis", VI=inverse)
    expected = 1 - cdist(unit, unit, "mahalanobis", VI=inverse) ** 2 / 2
    np.testing.assert_allclose(whiten(means) @ whiten(means).T, expected, atol=1e-5)


@pytest.mark.parametrize("length", [10, 3000])
def test_what_differs_between_one_persons_pictures_is_discounted(length):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(40, length)).repeat(2, axis=0)
    means[:, 0] = rng.normal(0, 3 * np.sqrt(length), 80)
    varied = rng.normal(0, 0.1, (200, length))

    def mated_cosine(subjects):
        rows = fit_whitening(means, varied, subjects, ridge=0.1, between=0)(means)
        return (rows[::2] * rows[1::2]).sum(axis=1).mean()

    assert mated_cosine(np.arange(80)) < 0.5 < 0.65 < mated_cosine(np.arange(80) // 2)
