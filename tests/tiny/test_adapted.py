import attrs
import numpy as np
import pytest

from crossres import Camera, Degradation
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.distance import cosine
from crossres.numerics.resize import resize
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Scorer
from crossres_tiny.copies import pooled_shapes


def fitted(train, **parameters):
    method = resolve({"name": "adapted", **parameters}, "projector")
    prepare(method)
    return method, method.fit(train, np.random.default_rng(0))


def scores(method, state, low, high):
    return method.compare(state, method.project_low(state, low), method.project_high(state, high))


def rank1(scores, subjects):
    return (scores.argmax(axis=1) == subjects).mean()


def test_it_beats_a_degraded_gallery_under_dlib(orl, training):
    train, probes = training(orl[:20, :1]), training(orl[:20, 1:5])
    method, state = fitted(train, matcher="dlib")
    dlib = resolve("dlib", "matcher")
    matched = (dlib.embed({}, resize(part.low, (96, 96)).clip(0, 1)) for part in (probes, train))
    control = rank1(dlib.compare({}, *matched), probes.subjects)
    assert rank1(scores(method, state, probes.low, train.high), probes.subjects) > control


@pytest.mark.parametrize("matcher", ["lgbp", "eigenfaces"])
def test_long_and_learned_embeddings(orl_32, training, matcher):
    train, probes = training(orl_32[:10, :2]), training(orl_32[:10, 5:8])
    method, state = fitted(train, matcher=matcher, copies=4)
    best = scores(method, state, probes.low, train.high).reshape(30, 10, 2).max(axis=2)
    plain = resolve(matcher, "matcher")
    learned = plain.fit(train, np.random.default_rng(0))
    sides = resize(probes.low, (32, 32)).clip(0, 1), train.high
    control = plain.compare(learned, *(plain.enrol(learned, side).values for side in sides))
    unadapted = rank1(control.reshape(30, 10, 2).max(axis=2), probes.subjects)
    assert rank1(best, probes.subjects) > max(0.7, unadapted)


@pytest.mark.parametrize("degradation", [{"noise": 0.02}, {"camera": Camera()}])
def test_a_template_is_the_same_in_any_batch(orl_32, training, degradation):
    train = training(orl_32[:6, :2], gallery=np.arange(12) % 4 > 1, **degradation)
    method, state = fitted(train, matcher="pixels")
    mixed = np.concatenate([orl_32[20, :1], train.high[::-3]])
    fresh = resolve(method.as_table(), "projector")
    expected = fresh.project_high(state, mixed[::-1])[::-1]
    np.testing.assert_allclose(method.project_high(state, mixed), expected, atol=1e-4)


def test_a_watch_list_of_one_tells_its_person_from_others(orl, training):
    train, probes = training(orl[:1, :1], (16, 16)), training(orl[:8, 1:5], (16, 16))
    method, state = fitted(train, matcher="dlib")
    result = scores(method, state, probes.low, train.high)[:, 0]
    assert result[:4].mean() > result[4:].mean() + result[4:].std()


def test_one_fit_serves_every_size_and_large_probes_get_the_plain_cosine(orl, training):
    train = attrs.evolve(training(orl[:20, :1], camera=Camera()), sizes=(8, 16, 48, 96))
    method, state = fitted(train, matcher="lbp")
    for side in (8, 11, 16, 30):
        probes = training(orl[:20, 1:4], (side, side))
        assert rank1(scores(method, state, probes.low, train.high), probes.subjects) > 0.3
    lbp, large = resolve("lbp", "matcher"), training(orl[:20, 1:2], (48, 48)).low
    sharp = lbp.embed({}, train.high) + lbp.embed({}, train.high[:, :, ::-1])
    expected = cosine(lbp.embed({}, large), sharp)
    np.testing.assert_allclose(scores(method, state, large, train.high), expected, atol=1e-5)


def test_without_synthesis_no_examples_are_stored(orl_32, training):
    train = training(orl_32[:5, :1])
    method, state = fitted(train, matcher="pixels", synthesis=False)
    assert "plus_details" not in state
    assert rank1(scores(method, state, train.low, train.high), train.subjects) == 1


def test_verification_learns_from_training_people_alone(orl_32, training):
    method, state = fitted(training(orl_32[10:, :3], gallery=False), matcher="pixels")
    probes = training(orl_32[:10, 5:8])
    assert rank1(scores(method, state, probes.low, orl_32[:10, 0]), probes.subjects) > 0.6


def test_small_frames_do_not_drown_a_larger_one(orl, training):
    train = attrs.evolve(training(orl[:6, :1]), sizes=(8, 16, 48))
    method, state = fitted(train, matcher="lbp")
    frames = [training(orl[p : p + 1, 1:2], (s, s)).low for p, s in ((0, 24), (1, 8), (1, 8))]
    probes = Probes(np.vstack([method.project_low(state, f) for f in frames]), np.zeros(3, int), 1)
    gallery = Gallery(method.project_high(state, train.high), np.arange(6), 6)
    assert method.compare(state, probes.templates, gallery.templates).mean(axis=0).argmax() == 1
    assert gallery.scores(Scorer(method, state), probes).argmax() == 0


def test_a_small_probe_and_its_mirror_image_score_alike(orl_32, training):
    method, state = fitted(train := training(orl_32[:6, :1], camera=Camera()), matcher="pixels")
    plain, mirrored = (
        scores(method, state, x, train.high) for x in (train.low, train.low[:, :, ::-1])
    )
    np.testing.assert_allclose(plain, mirrored, atol=1e-5)


@pytest.mark.parametrize(
    ("side", "expected"),
    [(6, [6, 8]), (8, [8, 12]), (16, [12, 16, 24]), (20, [16, 20, 24]), (40, [32, 40])],
)
def test_copies_of_the_neighbouring_sizes_are_pooled_only_under_a_camera(side, expected):
    shapes = pooled_shapes((side, side), Degradation(camera=Camera()))
    assert sorted(height for height, _ in shapes) == expected
    assert pooled_shapes((side, side), Degradation()) == {(side, side): 1}


@pytest.mark.parametrize("name", ["sface", "probe-net", "adapted", "adapted-net", "centred-net"])
def test_a_blurred_frame_counts_for_less_in_its_track(orl, training, modern, name):
    kind = "matcher" if name == "sface" else "projector"
    method = resolve({"name": name} | ({"synthesis": False} if "adapted" in name else {}), kind)
    state = method.fit(training(orl[:2, :1], (24, 24)), np.random.default_rng(0))
    weights = []
    for blur in (0, 5):
        low = training(orl[:6, 1:2], (24, 24), blur=blur).low
        values = (
            method.enrol(state, low).values if name == "sface" else method.project_low(state, low)
        )
        weights.append(method.weigh(state, values))
    assert np.median(weights[1] / weights[0]) < 0.8
