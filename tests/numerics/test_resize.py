import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from crossres import Degradation
from crossres.numerics.distance import cosine, negative_distance
from crossres.numerics.resize import resize

SIDES = st.integers(2, 40)
RNG = np.random.default_rng(0)
HIGH = RNG.random((4, 48, 48, 3), dtype=np.float32)


@given(SIDES, SIDES, st.sampled_from(["nearest", "box", "bilinear", "bicubic", "lanczos"]))
def test_resizing_equals_pillow(height, width, kernel):
    picture = HIGH[:1, :17, :23, :1]
    expected = Image.fromarray(picture[0, ..., 0]).resize(
        (width, height), Image.Resampling[kernel.upper()]
    )
    assert np.allclose(resize(picture, (height, width), kernel)[0, ..., 0], expected, atol=1e-5)


def test_distances_agree_with_scipy():
    left, right = RNG.normal(size=(5, 7)), RNG.normal(size=(4, 7))
    assert np.allclose(negative_distance(left, right), -cdist(left, right))
    assert np.allclose(cosine(left, right), 1 - cdist(left, right, "cosine"))
    assert not negative_distance(left, left).diagonal().any()


def test_shrinking_is_antialiased_and_rounded():
    stripes = np.tile(np.float32([0, 1]), (1, 96, 48))[..., None]
    low = Degradation().apply(stripes, (7, 7), RNG)
    assert np.abs(low - 0.5).max() < 0.03
    assert np.allclose(low * 255, np.rint(low * 255), atol=1e-4)


def test_blur_equals_scipy():
    blurred = gaussian_filter(HIGH, (0, 2, 2, 0))
    assert np.allclose(Degradation(blur=2).shrink(HIGH, (8, 8)), resize(blurred, (8, 8)), atol=1e-5)


def test_noise_has_the_stated_deviation():
    low = Degradation(noise=0.05).apply(np.full_like(HIGH, 0.5), (32, 32), RNG)
    assert low.std() == pytest.approx(0.05, rel=0.05)


def test_lower_jpeg_quality_loses_more():
    clean = Degradation().apply(HIGH[..., :1], (24, 24), RNG)
    good, bad = (Degradation(jpeg=q).apply(HIGH[..., :1], (24, 24), RNG) - clean for q in (95, 20))
    assert 0 < good.std() < bad.std() / 2


def test_jitter_has_the_stated_deviation():
    dots = np.zeros((300, 31, 31, 1), np.float32)
    dots[:, 15, 15] = 1
    rows = Degradation(jitter=2).misalign(dots, RNG).sum(axis=(2, 3)) @ np.arange(31)
    assert rows.std() == pytest.approx(2, rel=0.15)


def test_a_degradation_survives_a_state():
    degradation = Degradation("box", 1.5, 0.1, 70, 2)
    assert Degradation.from_state(degradation.as_state()) == degradation
