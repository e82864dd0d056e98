import numpy as np
import pytest
from skimage import data

from crossres import Unavailable
from crossres.numerics.pixels import to_images
from crossres.recognition.metrics.brisque import brisque, features, prepare


@pytest.fixture
def model():
    try:
        prepare()
    except Unavailable as error:
        pytest.skip(str(error))


def test_features_equal_the_reference():
    found = features(data.camera()[None].astype(float))[0, [0, 1, 2, 3, 4, 5, 18, 19]]
    expected = [1.585, 0.2831, 0.561, -0.0092, 0.1180, 0.1073, 1.353, 0.2458]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"), [("camera", -7.309), ("astronaut", 2.879), ("coffee", 30.066)]
)
def test_scores_equal_the_reference(model, name, expected):
    picture = np.atleast_3d(getattr(data, name)())
    assert brisque(to_images(picture[None]))[0] == pytest.approx(expected, abs=0.1)


def test_flat_and_tiny_pictures_get_no_score_and_disturb_no_other(model):
    crops = to_images(data.camera()[:485, 200:295].reshape(5, 97, 95, 1))
    crops[1], crops[3] = 0, 0.5
    scores = brisque(np.tile(crops, (3, 1, 1, 1)))
    assert np.isnan(scores).tolist() == [False, True, False, True, False] * 3
    np.testing.assert_allclose(scores[-1], brisque(crops[4:]))
    assert np.isnan(brisque(crops[:, :13])).all()


def test_a_missing_model_is_reported(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    with pytest.raises(Unavailable, match="utlive/BRISQUE"):
        prepare()
