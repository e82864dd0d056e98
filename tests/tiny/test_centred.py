import numpy as np
import pytest

import crossres
from crossres import Camera
from crossres.methods.resolve import resolve
from crossres.numerics.distance import cosine
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Scorer
from crossres_tiny.centred import SLOTS, pooled


def fitted(train, name="centred", **parameters):
    method = resolve({"name": name, **parameters}, "projector")
    return method, method.fit(train, np.random.default_rng(0))


def test_the_score_is_two_cosines_around_the_shrunk_mean_of_the_people(orl, training, modern):
    """Written out here without templates, with the whitening as a dense matrix."""
    train, low = training(orl[:4, :2], camera=Camera()), training(orl[:3, 5:6], (16, 16)).low
    method, state = fitted(train, "centred-net")
    own, high, owners = method.instance, train.high[1:], train.subjects[1:]

    def centre(rows, prior):
        people = [rows[owners == person].mean(axis=0) for person in range(4)]
        return (np.sum(people, axis=0) + 5 * prior) / 9

    copies, sharp = (
        pooled(own.embed_copies(high, train.degradation, 128), 16),
        own.embed_sharp(high),
    )
    views = [own.network.project_low({}, view) for view in (low, low[:, :, ::-1])]
    seen = np.mean([v / np.linalg.norm(v[:, :128], axis=1, keepdims=True) for v in views], axis=0)
    axes, middle = state["slot16_axes"], centre(copies, state["slot16_centre"])
    whiten = np.eye(384) + axes.T @ np.diag(state["slot16_scales"] - 1) @ axes
    seen -= middle + state["slot16_shift"]
    first = cosine(seen @ whiten, (copies - middle) @ whiten)
    second = cosine(seen[:, :128], sharp - centre(sharp, state["sharp"]))

    gallery = Gallery(method.project_high(state, high), owners, 4)
    scorer = gallery.adapted(Scorer(method, state))
    found = scorer.compare(method.project_low(state, low), gallery.templates)
    np.testing.assert_allclose(found, (first + 1.1 * second) / 2.1, atol=5e-4)
    assert gallery.templates[0].nbytes < 3000


@pytest.mark.parametrize("degradation", [{}, {"camera": Camera()}])
def test_a_template_depends_on_its_own_picture_alone(orl, training, degradation):
    method, state = fitted(training(orl[:5, :1], **degradation), matcher="lbp")
    _, other = fitted(training(orl[10:12, :3], **degradation), matcher="lbp")
    np.testing.assert_equal(state, other)
    together = method.project_high(state, orl[:3, 0])
    np.testing.assert_array_equal(method.project_high(state, orl[1:2, 0]), together[1:2])


@pytest.mark.parametrize("side", [*SLOTS, 11, 30, 60])
def test_probes_of_any_size_are_ranked(orl, training, side):
    method, state = fitted(training(orl[:20, :1]), matcher="pixels")
    gallery, probes = (
        Gallery(method.project_high(state, orl[:20, 0]), np.arange(20), 20),
        training(orl[:20, 1:4], (side, side)),
    )
    scores = gallery.adapted(Scorer(method, state)).compare(
        method.project_low(state, probes.low), gallery.templates
    )
    assert np.mean(scores.argmax(axis=1) == probes.subjects) > 0.5


def test_a_matcher_that_learns_is_refused(face_folder):
    with pytest.raises(crossres.ConfigError, match="try 'adapted'"):
        crossres.fit_gallery(face_folder, "centred", matcher="eigenfaces", align=False)


def test_the_shipped_thresholds_serve_only_the_setup_that_they_were_measured_for(
    orl, training, modern
):
    def ships(train, **parameters):
        method, state = fitted(train, "centred-net", **parameters)
        return method.thresholds(state, 10, 0.01, np.ones((10, 1280))) is not None

    usual = training(orl[:1, :1], camera=Camera())
    assert ships(usual)
    assert not ships(usual, copies=3)
    assert not ships(usual, aligner={"tiny": False})
    assert not ships(training(orl[:1, :1], camera=Camera(light=0.3)))
    assert not ships(training(orl[:1, :1, :48, :48], camera=Camera()))
