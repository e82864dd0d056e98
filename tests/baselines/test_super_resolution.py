"""What every learned synthesizer of the baselines must do, on small budgets."""

import io

import attrs
import numpy as np
import pytest
from PIL import Image
from skimage import data

from crossres import ConfigError, Degradation, Training, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import shape_of, to_bytes, to_grey, to_images
from crossres.numerics.resize import resize
from crossres.recognition.metrics.fidelity import psnr

PATCH_METHODS = {
    "scsr": {"atoms": 48, "patches": 1500, "iterations": 2},
    "krr": {"basis": 60, "patches": 6000, "steps": 60},
    "peleg": {"patches": 4000, "steps": 40, "low_atoms": 16, "high_atoms": 24},
    "csc": {"filters": 12, "steps": 8, "rounds": 15, "pixels": 8000},
}
TRAINED = PATCH_METHODS | {"lcr": {}, "eigentransform": {}}
EVERY = TRAINED | {"srcnn": {}, "fsrcnn": {}}


def crops(count, shape, seed=0):
    rng, photo = np.random.default_rng(seed), to_images(data.astronaut()[:256])
    corners = rng.integers(0, np.subtract(photo.shape[:2], shape), (count, 2))
    return np.stack([photo[y : y + shape[0], x : x + shape[1]] for y, x in corners])


def shrunk(high, scale, degradation=None):
    shape = tuple(side // scale for side in shape_of(high))
    return (degradation or Degradation()).apply(high, shape, np.random.default_rng(0))


def fitted(name, high, scale, degradation=None, **parameters):
    method = resolve({"name": name, **EVERY[name], **parameters}, "synthesizer")
    low, numbers = shrunk(high, scale, degradation), np.arange(len(high))
    train = Training(low, high, numbers, numbers < 0, degradation or Degradation())
    return method, method.fit(train, np.random.default_rng(0))


def gain(method, state, low, high):
    bicubic = np.clip(resize(low, shape_of(high)), 0, 1)
    return np.mean(psnr(high, method.synthesize(state, low, shape_of(high))) - psnr(high, bicubic))


@pytest.fixture(scope="module")
def faces(real_data):
    people = sorted((real_data / "lfw-96").glob("p*"))[-136:]
    return to_images(np.stack([Image.open(min(folder.iterdir())) for folder in people])[..., None])


@pytest.mark.parametrize("name", EVERY)
def test_colour_oblong_pictures_survive_saving_and_batching(name):
    high, low = crops(4, (18, 24)), shrunk(crops(3, (18, 24), seed=1), 3)
    method, state = fitted(name, high, 3)
    together = method.synthesize(state, low, (18, 24))

    file = io.BytesIO()
    np.savez(file, **fitted(name, high, 3)[1])
    file.seek(0)
    assert np.allclose(method.synthesize(dict(np.load(file)), low[2:], (18, 24)), together[2:])

    # Wherever nothing was clipped, the chroma is bicubic's.
    inside = ((together > 0) & (together < 1)).all(axis=3)
    chroma = resize(low - to_grey(low), (18, 24))
    assert inside.mean() > 0.5
    assert np.allclose((together - to_grey(together))[inside], chroma[inside], atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EVERY)
@pytest.mark.parametrize("level", [0, 102])
def test_one_tiny_flat_training_picture_gives_flat_pictures(name, level):
    high = to_images(np.full((1, 4, 4, 1), level, np.uint8))
    method, state = fitted(name, high, 2)
    assert np.allclose(method.synthesize(state, shrunk(high, 2), (4, 4)), high, atol=0.01)


@pytest.mark.parametrize(
    ("name", "scale"),
    [(name, scale) for name in [*PATCH_METHODS, "lcr"] for scale in (3, 12)]
    + [(name, scale) for name in ("srcnn", "fsrcnn") for scale in (2, 3, 4)],
)
def test_it_beats_bicubic_on_other_peoples_faces(faces, name, scale):
    count = {"lcr": 130, "krr": 6}.get(name, 10 * scale)
    method, state = fitted(name, faces[:count], scale)
    assert gain(method, state, shrunk(faces[-6:], scale), faces[-6:]) > 0.4


@pytest.mark.parametrize("name", ["scsr", "csc"])
def test_back_projection_inverts_the_training_pairs_degradation(name):
    boxed, high = Degradation(kernel="box"), to_grey(crops(4, (24, 24))) / 2 + 0.25
    method, state = fitted(name, high, 2, boxed)
    low = shrunk(high, 2, boxed)
    guess = method.synthesize(state, low, (24, 24))
    assert np.array_equal(to_bytes(boxed.shrink(guess, (12, 12))), to_bytes(low))


@pytest.mark.parametrize("name", [name for name in EVERY if name != "eigentransform"])
@pytest.mark.parametrize("shape", [(10, 10), (12, 8), (24, 24)])
def test_other_than_whole_magnifications_are_unsupported(name, shape):
    high = crops(2, (24, 24))
    train = Training(resize(high, shape), high, np.arange(2), np.ones(2, bool))
    with pytest.raises(Unsupported, match=f"whole magnification.*{shape[0]}x{shape[1]} to 24x24"):
        resolve(name, "synthesizer").fit(train, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["peleg", "fsrcnn", "lcr", "eigentransform"])
def test_a_state_refuses_another_magnification(name):
    high = crops(2, (12, 12))
    method, state = fitted(name, high, 2)
    with pytest.raises(Unsupported, match="fit it again"):
        method.synthesize(state, shrunk(high, 3), (12, 12))


def test_enrolled_faces_are_the_last_to_be_left_out():
    high = to_grey(crops(9, (8, 8)))
    train = Training(shrunk(high, 2), high, np.arange(9), np.isin(np.arange(9), [2, 7]))
    state = resolve({"name": "lcr", "faces": 2}, "synthesizer").fit(train, np.random.default_rng(0))
    assert {face.tobytes() for face in state["high"]} == {
        face.tobytes() for face in to_bytes(high[[2, 7]])
    }


def test_the_edge_prior_changes_only_its_share_of_the_pixels():
    high = to_grey(crops(6, (48, 48)))
    method, state = fitted("krr", high, 2, edges=0.05)
    plain = attrs.evolve(method.instance, edges=0.0).synthesize(state, shrunk(high, 2), (48, 48))
    changed = method.synthesize(state, shrunk(high, 2), (48, 48)) != plain
    assert 0.01 < changed.mean() <= 0.051


def test_lcr_patches_must_advance():
    with pytest.raises(ConfigError, match="overlap is 3; it must be below patch, 3"):
        resolve({"name": "lcr", "overlap": 3}, "synthesizer")


def test_a_network_does_not_learn_a_few_faces_by_heart(faces):
    pytest.importorskip("torch", reason="training needs the torch extra")
    method, state = fitted("fsrcnn", faces[:10], 12)
    assert gain(method, state, shrunk(faces[-6:], 12), faces[-6:]) > 0.4
