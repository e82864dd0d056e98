import numpy as np
import pytest
from scipy import stats

import crossres
from crossres.saved.calibration import choose_threshold
from crossres.saved.engine import Engine


def accepted(model, low):
    return np.mean([answer.decision == "match" for answer in model.identify(low)])


def test_the_threshold_is_the_conservative_order_statistic():
    scores = np.random.default_rng(0).permutation(250).astype(float)
    assert choose_threshold(scores, np.arange(250), 0.02, 1, 0).threshold == 245


@pytest.mark.parametrize("pictures", [1, 4])
def test_the_rate_holds_for_the_whole_gallery(pictures):
    # A search of a share s of the gallery scores U^(1/s), where a whole search is uniform.
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(300), pictures)
    draws = (rng.random(300)[subjects] ** (1 / 0.5) for _ in range(300))
    rates = [1 - choose_threshold(x, subjects, 0.05, 0.5, 0).threshold for x in draws]
    assert 0.042 < np.mean(rates) < 0.052


@pytest.mark.parametrize("scores", [stats.norm, stats.gumbel_r, stats.logistic])
def test_a_low_rate_holds_and_varies_less_than_the_order_statistic(scores):
    draws = scores.rvs(size=(400, 600), random_state=0)
    rates = scores.sf([choose_threshold(x, np.arange(600), 0.01, 1, 0).threshold for x in draws])
    assert 0.008 < rates.mean() < 0.011
    assert rates.std() < 0.85 * scores.sf(np.sort(draws)[:, -6]).std()


def test_many_pictures_of_few_people_do_not_support_a_low_rate():
    scores = np.random.default_rng(0).random(1000)
    calibration = choose_threshold(scores, np.arange(1000) % 20, 0.01, 0.9, 0)
    assert calibration.threshold == scores.max()
    assert "too small" in calibration.warnings[0]
    assert "about 112 people" in calibration.warnings[0]
    assert not choose_threshold(scores, np.arange(1000) % 112, 0.01, 0.9, 0).warnings


@pytest.mark.parametrize(
    ("method", "matcher"), [("sdsr", "pixels"), ("bicubic", "eigenfaces"), ("lowres-nn", None)]
)
def test_strangers_are_refused_and_mates_found(faces, method, matcher):
    matcher = matcher and {"name": matcher, "side": 12}
    model = crossres.fit(method, *faces(range(100)), range(100), matcher=matcher, fpir=0.05)
    assert not model.notes
    assert accepted(model, faces(range(100, 500))[0]) < 0.12
    answers = model.identify(faces(range(100), seed=1)[0])
    assert np.mean([answer.subject == str(row) for row, answer in enumerate(answers)]) > 0.9


def test_strangers_reach_no_fit_of_the_gallery_that_they_search(faces, monkeypatch):
    low, high = faces(range(10))
    search, overlaps = Engine.search, []

    def spy(engine, probes):
        learned = {face.tobytes() for face in engine.state["high"]}
        own = [np.rint(high[(low == probe).all(axis=(1, 2, 3))][0] * 255) for probe in probes]
        overlaps.extend(face.astype(np.uint8).tobytes() in learned for face in own)
        return search(engine, probes)

    monkeypatch.setattr(Engine, "search", spy)
    model = crossres.fit("nearest-gallery", low, high, range(10), matcher="pixels")
    assert overlaps == [False] * 10
    model.identify(low[:1])
    assert overlaps[-1]


@pytest.mark.parametrize("matcher", ["pixels", "dlib"])
def test_a_method_that_ties_at_the_top_matches_no_stranger(faces, matcher):
    low, high = faces(range(8))
    levels = np.rint(high * 255).astype(np.uint8)
    model = crossres.fit("nearest-gallery", low, levels, range(8), matcher=matcher, fpir=0.5)
    assert "tie" in model.notes[-1]
    strangers = faces(range(8, 14))[0]
    assert accepted(model, strangers) == accepted(model, strangers[:1]) == 0


def test_a_tie_between_two_people_names_neither(faces):
    low, high = (np.concatenate([part, part[:1]]) for part in faces(range(30)))
    model = crossres.fit("lowres-nn", low, high, range(31), fpir=0.3)
    twin, other = model.identify(low[:2])
    assert twin.score > model.calibration.threshold
    assert (twin.subject, other.subject) == (None, "1")
