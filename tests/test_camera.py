import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass

from crossres import Camera, Degradation
from crossres.frames import ARCFACE, DLIB, Square

CLEAN = {"blur": 0, "noise": 0, "jpeg": 0}
SQUARE = Square(130 + 110j, 96 + 28j)
GREY = np.full((240, 240, 1), 128, np.uint8)


def spot(place, deviation):
    grid = np.add.outer(1j * np.arange(240), np.arange(240)) + 0.5 + 0.5j
    return np.rint(
        250 * np.exp(-(np.abs(grid - place)[..., None] ** 2) / (2 * deviation**2))
    ).astype(np.uint8)


@given(st.integers(0, 999), st.sampled_from([12, 16, 24]))
def test_the_true_square_says_where_the_face_went(seed, size):
    photo = spot(SQUARE.centre + 0.1j * SQUARE.across, 6)
    for pixels, square in Camera(**CLEAN, frames=2).capture(
        photo, SQUARE, size, np.random.default_rng(seed)
    ):
        y, x = center_of_mass(pixels[..., 0])
        assert abs(complex(x + 0.5, y + 0.5) - square.centre - 0.1j * square.across) < 0.1
        assert square.across == pytest.approx(SQUARE.across * size / 100)


def test_boxes_and_noise_have_the_stated_ranges():
    rng = np.random.default_rng(0)
    frames = [Camera(jpeg=0).capture(GREY, SQUARE, 30, rng)[0] for _ in range(400)]
    sides = [len(pixels) for pixels, _ in frames]
    assert (min(sides), max(sides)) == (27, 39)
    offsets = [square.centre.real - len(pixels) / 2 for pixels, square in frames]
    assert np.std(offsets) == pytest.approx(0.05 * 30, rel=0.1)
    assert np.mean([pixels.std() / 255 for pixels, _ in frames]) == pytest.approx(0.01, rel=0.1)


def test_blur_is_measured_in_captured_pixels():
    def variance(blur):
        camera, rng = Camera(**CLEAN | {"blur": blur}), np.random.default_rng(0)
        profile = camera.capture(spot(SQUARE.centre, 8), SQUARE, 25, rng)[0].pixels.sum(axis=(0, 2))
        return np.cov(np.arange(len(profile)), fweights=profile.astype(int))

    assert variance(2) - variance(0) == pytest.approx(4, rel=0.1)


def test_the_frames_of_a_track_share_a_camera_but_not_their_noise():
    camera = Camera(jpeg=0, noise=(0.01, 0.1), box=1, frames=2)
    tracks = [camera.capture(GREY, SQUARE, 40, np.random.default_rng(seed)) for seed in range(20)]
    assert (
        np.corrcoef([[frame.pixels.std() for frame in track] for track in tracks], rowvar=False)[
            0, 1
        ]
        > 0.98
    )
    assert not any(np.array_equal(one.pixels, other.pixels) for one, other in tracks)


def test_wrong_settings_are_explained():
    with pytest.raises(ValueError, match="lower end"):
        Camera(jpeg=(95, 60))
    with pytest.raises(ValueError, match=r"set camera\.shift"):
        Degradation(jitter=1, camera=Camera())


@pytest.mark.parametrize("frame", [ARCFACE, DLIB], ids=lambda frame: frame.name)
def test_a_probes_size_is_that_of_arcfaces_frame_whatever_the_crops_frame(frame):
    crop, rng = np.zeros((96, 96, 1), np.uint8), np.random.default_rng(0)
    (seen,) = Degradation(camera=Camera()).capture(crop, frame.face_of(crop), frame, 20, rng)
    assert abs(ARCFACE.square(frame.face(seen.square)).across) == pytest.approx(20)
