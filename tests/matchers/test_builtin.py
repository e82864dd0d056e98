"""What every bundled matcher promises, and each one's mathematics against an outside oracle."""

import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.linalg import subspace_angles
from skimage import data, feature, filters
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from crossres import Faces, Training, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import to_images
from crossres.numerics.resize import resize
from crossres_matchers import lbp, lgbp, patterns
from crossres_matchers.pixels import pixel_rows

NAMES = ["dlib", "eigenfaces", "fisherfaces", "lbp", "lgbp", "pixels"]


def people(count, each, shape=(40, 32), channels=1):
    """Smooth random patterns, each in several noisy copies."""
    rng = np.random.default_rng(0)
    coarse = rng.random((count, 1, 8, 8, channels)) + rng.normal(0, 0.04, (count, each, 8, 8, 1))
    images = np.clip(resize(coarse.reshape(-1, 8, 8, channels), shape), 0, 1)
    return images, np.repeat(np.arange(count), each)


def fitted(choice, images, subjects):
    matcher = resolve(choice, "matcher")
    return matcher, matcher.fit(
        Training(images, images, subjects, subjects >= 0), np.random.default_rng(0)
    )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_a_face_matches_its_own_person_in_any_batch_and_size(name, channels):
    images, subjects = people(4, 3, channels=channels)
    matcher, state = fitted(name, images, subjects)
    values, ok = matcher.enrol(state, images)
    scores = matcher.compare(state, values, values[::3])
    assert ok.all()
    assert (scores.argmax(axis=1) == subjects).all()
    alone = matcher.enrol(state, images[10:11]).values
    np.testing.assert_allclose(matcher.compare(state, alone, values[::3]), scores[10:11], atol=1e-5)
    awkward = np.concatenate([resize(images[:1], (8, 8)), np.full((1, 8, 8, channels), 0.3, "f4")])
    assert matcher.compare(state, matcher.enrol(state, awkward).values, values).shape == (2, 12)
    assert len(matcher.embed(state, awkward)) == 2


def test_lbp_groups_pixels_as_scikit_image_does():
    # Its neighbours lie on a circle and ours on a square; on stripes the two compare alike.
    stripes = np.tile(np.random.default_rng(0).permutation(96).astype(np.uint8), (96, 1))
    face = np.where(np.arange(96)[:, None] < 48, stripes, stripes.T)
    theirs = feature.local_binary_pattern(face, 8, 1, "nri_uniform")[1:-1, 1:-1]
    ours = lbp.uniform_patterns(face[None], 1)[0]
    away = np.abs(np.arange(1, 95) - 47.5) > 1
    pairs = set(zip(ours[away].ravel(), theirs[away].ravel(), strict=True))
    assert len(pairs) == len(np.unique(ours[away])) == len(np.unique(theirs[away])) > 4


def test_lbp_has_58_uniform_patterns_and_one_other():
    faces = np.random.default_rng(0).integers(256, size=(4, 96, 96), dtype=np.uint8)
    counts = np.bincount(lbp.uniform_patterns(faces, 2).ravel())
    assert len(counts) == 59
    assert counts.all()


@pytest.mark.parametrize(("scale", "angle"), [(0, 0), (1, 3), (3, 6), (4, 4)])
def test_gabor_magnitudes_follow_scikit_image(scale, angle):
    face = resize(to_images(data.camera()[None, 60:220, 160:320, None]), (64, 64))[..., 0]
    wavelength = lgbp.WAVELENGTHS[scale]
    sigma = {"sigma_x": wavelength / 2, "sigma_y": wavelength / 2, "n_stds": 6}
    kernel = filters.gabor_kernel(1 / wavelength, lgbp.ANGLES[angle], **sigma)
    mirrored = np.pad(face[0] - face.mean(), 64, mode="symmetric")
    response = signal.fftconvolve(mirrored, kernel, mode="same")[64:-64, 64:-64]
    between_pixels = 0.5 + 2 * np.indices((32, 32))
    expected = ndimage.map_coordinates(np.abs(response), between_pixels, mode="reflect")
    ours = lgbp.gabor_magnitudes(face)[0, 8 * scale + angle]
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.995


def test_lgbp_beats_lbp_on_orl():
    faces = to_images(Faces.read("orl").crops())
    subjects, rank1 = np.arange(400) // 10, {}
    for name in ("lbp", "lgbp"):
        matcher = resolve(name, "matcher")
        values = matcher.enrol({}, faces).values
        # Each of a person's ten pictures is the gallery in turn.
        closest = matcher.compare({}, values, values).reshape(400, 40, 10).argmax(axis=1)
        probes = np.arange(400)[:, None] % 10 != np.arange(10)
        rank1[name] = (closest == subjects[:, None])[probes].mean()
    assert 0.6 < rank1["lbp"] < rank1["lgbp"] - 0.05


def test_histograms_count_each_region_of_each_map():
    codes = np.random.default_rng(0).integers(5, size=(2, 3, 6, 8), dtype=np.uint8)
    regions = codes.reshape(2, 3, 3, 2, 2, 4).swapaxes(3, 4).reshape(2, 18, 8)
    expected = (regions[..., None] == np.arange(5)).sum(axis=2)
    np.testing.assert_array_equal(patterns.regional_histograms(codes, 5, (3, 2)), expected)


def test_pattern_scores_are_exact_cosines_in_any_block(monkeypatch):
    matcher = resolve("lgbp", "matcher")
    values = matcher.enrol({}, people(7, 1)[0]).values
    assert values[0].nbytes < 20_000
    products = values.astype(np.int64) @ values.T.astype(np.int64)
    lengths = np.sqrt(products.diagonal())
    monkeypatch.setattr(patterns, "_BLOCK", 3)
    expected = (products / np.outer(lengths, lengths))[:, :5]
    np.testing.assert_array_equal(matcher.compare({}, values, values[:5]), expected)


@pytest.mark.parametrize("side", [4, 12], ids=["more faces than pixels", "fewer"])
def test_eigenfaces_are_the_principal_components(side):
    images, subjects = people(10, 3)
    matcher, state = fitted({"name": "eigenfaces", "components": 5, "side": side}, images, subjects)
    expected = PCA(5, svd_solver="full").fit_transform(pixel_rows(images, side).astype(float))
    np.testing.assert_allclose(np.abs(matcher.embed(state, images)), np.abs(expected), atol=1e-5)


def test_eigenfaces_stop_at_the_rank():
    images, subjects = people(4, 1)
    _, state = fitted("eigenfaces", np.tile(images, (2, 1, 1, 1)), np.tile(subjects, 2))
    assert state["basis"].shape[1] == 3


def test_fisherfaces_span_the_linear_discriminants():
    images, subjects = (part[3:] for part in people(4, 8))
    table = {"name": "fisherfaces", "components": 10, "shrinkage": 1e-9, "side": 12}
    matcher, state = fitted(table, images, subjects)
    features = PCA(10, svd_solver="full").fit_transform(pixel_rows(images, 12).astype(float))
    expected = LinearDiscriminantAnalysis().fit_transform(features, subjects)
    ours = matcher.embed(state, images)
    assert ours.shape == expected.shape
    assert subspace_angles(ours[:, :2], expected[:, :2]).max() < 1e-3


@pytest.mark.parametrize(
    ("name", "count", "each"), [("eigenfaces", 1, 1), ("fisherfaces", 5, 1), ("fisherfaces", 1, 5)]
)
def test_too_little_to_learn_from_is_unsupported(name, count, each):
    with pytest.raises(Unsupported, match="needs"):
        fitted(name, *people(count, each))
