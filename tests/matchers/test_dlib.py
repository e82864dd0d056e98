import numpy as np
import pytest
from skimage import data

from crossres import Unavailable
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import to_images
from crossres_matchers.dlib_resnet import WEIGHTS


@pytest.mark.parametrize("channels", [1, 3])
def test_embeddings_equal_those_of_dlib(channels):
    dlib = pytest.importorskip("dlib")
    noise = np.random.default_rng(0).integers(256, size=(150, 150, 3), dtype=np.uint8)
    chips = np.stack([data.astronaut()[45:195, 150:300], noise])[..., :channels]
    colour = list(np.ascontiguousarray(np.repeat(chips, 3 // channels, axis=3)))
    expected = dlib.face_recognition_model_v1(str(WEIGHTS.path())).compute_face_descriptor(colour)
    embeddings = resolve("dlib", "matcher").embed({}, to_images(chips))
    np.testing.assert_allclose(embeddings, np.array(expected), atol=1e-5)


def test_missing_weights_are_reported_before_any_work(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    with pytest.raises(Unavailable, match="davisking/dlib-models"):
        prepare(resolve("dlib", "matcher"))
