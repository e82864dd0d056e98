import numpy as np
import pytest

from crossres.methods.resolve import resolve
from crossres.numerics.pixels import flatten, to_grey
from crossres.numerics.resize import resize


def synthesized(train, low, **parameters):
    method = resolve({"name": "sdsr-plus", **parameters}, "synthesizer")
    state = method.fit(train, np.random.default_rng(0))
    return method.synthesize(state, low, train.high.shape[1:3])


def error(left, right):
    return np.sqrt(np.mean((left - right) ** 2))


@pytest.mark.parametrize("degradation", [{}, {"blur": 1.5}, {"kernel": "box"}])
def test_strangers_stay_true_to_their_pixels_and_beat_bicubic(orl_32, training, degradation):
    probes = training(orl_32[30:, :2], **degradation)
    high = synthesized(training(orl_32[:30, :1], **degradation), probes.low)
    assert error(probes.degradation.shrink(high, (8, 8)), probes.low) < 1 / 255
    assert error(high, probes.high) < 0.9 * error(resize(probes.low, (32, 32)), probes.high)


def test_noise_is_not_projected_back(orl_32, training):
    clean, noisy = (training(orl_32[20:, :1], (16, 16), noise=noise) for noise in (0, 0.08))
    high = synthesized(training(orl_32[:20, :1], (16, 16), noise=0.08), noisy.low)
    assert error(resize(high, (16, 16)), clean.low) < 0.7 * error(noisy.low, clean.low)


def test_one_enrolled_face_is_not_painted_on_everyone(orl_32, training):
    probes = training(orl_32[1:11, :1])
    high = synthesized(training(orl_32[:1, :1]), probes.low)
    assert error(high, probes.high) < error(resize(probes.low, (32, 32)), probes.high)


def test_only_enrolled_people_lend_their_identity(orl_32, training):
    def lent(gallery):
        train = training(orl_32[:10, :1], gallery=gallery)
        return [error(synthesized(train, train.low, identity=i), train.high) for i in (0, 0.5)]

    without, with_identity = lent(False)
    assert with_identity == without
    assert lent(True)[1] != pytest.approx(without, rel=0.01)


def test_identity_fades_as_the_probe_tells_more(orl_32, training):
    method = resolve("sdsr-plus", "synthesizer")

    def weight(side, **degradation):
        train = training(orl_32[:4, :1], (side, side), **degradation)
        return method.fit(train, np.random.default_rng(0))["identity"]

    assert weight(6) == 0.5 > weight(16, blur=1) > weight(16)


def test_colour_and_oblong_pictures(orl_32, training):
    tinted = orl_32[:12, :1, :, 4:28] * np.array([1, 0.8, 0.6], np.float32)
    probes = training(tinted[10:], (8, 6))
    high = synthesized(training(tinted[:10], (8, 6)), probes.low)
    bicubic = resize(probes.low, (32, 24))
    assert error(to_grey(high), to_grey(probes.high)) < error(
        to_grey(bicubic), to_grey(probes.high)
    )
    np.testing.assert_allclose(high.mean(axis=(1, 2)), probes.high.mean(axis=(1, 2)), atol=0.005)


def test_a_picture_does_not_depend_on_its_batch(orl_32, training):
    method = resolve("sdsr-plus", "synthesizer")
    state = method.fit(training(orl_32[:10, :1]), np.random.default_rng(0))
    low = training(orl_32[:5, 1:2]).low
    low[0], low[1] = 0, 0.3
    alone = [flatten(method.synthesize(state, probe[None], (32, 32))) for probe in low]
    together = flatten(method.synthesize(state, low, (32, 32)))
    np.testing.assert_allclose(np.vstack(alone), together, atol=1e-3)
