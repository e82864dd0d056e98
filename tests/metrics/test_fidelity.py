import numpy as np
import pytest
from skimage import data, metrics

from crossres.recognition.metrics.fidelity import psnr, ssim


def pairs(channels):
    """Crops of a photograph and of flat fields, with more and more noise."""
    photograph = data.astronaut()[:400, :, :channels] / 255
    crops = photograph[:, 100:170].reshape(8, 50, 70, channels)
    flat = np.ones_like(crops[:1])
    truth = np.concatenate([crops, flat, 0 * flat, np.round(crops[:1])])
    noise = np.random.default_rng(0).normal(size=truth.shape)
    images = np.clip(truth + noise * np.geomspace(0.5, 0.001, 11)[:, None, None, None], 0, 1)
    return truth.astype(np.float32), images.astype(np.float32)


@pytest.mark.parametrize("channels", [1, 3])
def test_both_agree_with_scikit_image(channels):
    truth, images = pairs(channels)
    exact = list(zip(truth.astype(float), images.astype(float), strict=True))
    wang = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    similarities = [metrics.structural_similarity(*pair, data_range=1, **wang) for pair in exact]
    ratios = [metrics.peak_signal_noise_ratio(*pair, data_range=1) for pair in exact]
    np.testing.assert_allclose(ssim(truth, images), similarities, atol=1e-4)
    np.testing.assert_allclose(psnr(truth, images), ratios, atol=1e-4)


def test_identical_pictures_get_the_best_scores():
    truth, _ = pairs(1)
    assert (psnr(truth, truth) == 100).all()
    assert (ssim(truth, truth) == 1).all()


def test_a_picture_smaller_than_the_window_has_no_ssim():
    truth, images = pairs(1)
    assert np.isnan(ssim(truth[:, :10], images[:, :10])).all()
    assert np.isfinite(ssim(truth[:, :11], images[:, :11])).all()
