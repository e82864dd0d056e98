import numpy as np
import pytest

import crossres
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import to_bytes
from crossres.numerics.resize import resize
from crossres.recognition.calibration.thresholds import Encounter, Sample, calibrate
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Scorer

COSINE = Scorer(resolve("pixels", "matcher"), {})


def share(decision, answers):
    return np.mean([answer.decision == decision for answer in answers])


def vectors(rng, count, shared=0.0):
    rows = rng.normal(size=(count, 16)) + shared
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def rate_of_new_strangers(rng, people, fpir, *, others=0, shared=0.0):
    """Calibrate on random directions. The enrolled, and new strangers, have `shared` in common."""
    gallery = Gallery(vectors(rng, people, shared), np.arange(people), people)
    insiders = Encounter(COSINE, gallery, vectors(rng, people, shared), np.arange(people))
    outsiders = Encounter(COSINE, gallery, vectors(rng, others), np.full(others, -1))
    found = calibrate([Sample([insiders], [outsiders])], 16, people, fpir)
    assert found.lowest_fpir <= fpir
    return (vectors(rng, 500, shared) @ gallery.templates.T >= found.thresholds).any(axis=1).mean()


@pytest.mark.parametrize(
    ("people", "others", "least"), [(40, 0, 0.042), (200, 0, 0.042), (5, 200, 0.001)]
)
def test_new_strangers_match_at_about_the_asked_rate(people, others, least):
    """A handful of people get a wide margin, so their rate is well below the asked one."""
    rng = np.random.default_rng(0)
    rates = [rate_of_new_strangers(rng, people, 0.05, others=others) for _ in range(100)]
    assert least < np.mean(rates) < 0.058


def test_strangers_who_resemble_the_gallery_more_than_the_given_ones_do_not_match():
    rng = np.random.default_rng(0)
    rates = [rate_of_new_strangers(rng, 8, 0.01, others=300, shared=0.6) for _ in range(50)]
    assert np.mean(rates) < 0.02


@pytest.mark.parametrize(
    ("method", "matcher"), [("sdsr", "pixels"), ("bicubic", "eigenfaces"), ("lowres-nn", None)]
)
def test_strangers_are_refused_and_mates_found(faces, method, matcher):
    matcher = matcher and {"name": matcher, "side": 12}
    model = crossres.fit(method, *faces(range(100)), range(100), matcher=matcher, fpir=0.05)
    assert not model.notes
    assert share("match", model.identify(faces(range(100, 500))[0])) < 0.08
    answers = model.identify(faces(range(100), seed=1)[0])
    assert np.mean([answer.subject == str(row) for row, answer in enumerate(answers)]) > 0.9


def test_a_small_gallery_is_undecided_until_it_has_met_strangers(faces):
    low, high = faces(range(5))
    gallery = crossres.Faces.from_arrays(high, range(5))
    alone = crossres.fit_gallery(gallery, "bicubic", 8, matcher="pixels")
    assert share("undecided", alone.identify(low)) == 1
    assert share("match", alone.identify(faces(range(300, 500))[0])) == 0
    assert "--strangers" in alone.notes[-1]
    assert "--fpir 0.2" in alone.notes[-1]

    others = crossres.Faces.from_arrays(faces(range(100, 300))[1], range(200))
    model = crossres.fit_gallery(gallery, "bicubic", 8, matcher="pixels", strangers=others)
    assert [answer.subject for answer in model.identify(low)] == list("01234")
    assert share("match", model.identify(faces(range(300, 800))[0])) <= 0.02


def test_soft_gallery_pictures_attract_neither_blurred_strangers_nor_walls(faces):
    low, high = faces(range(150))

    def softened(pictures, side):
        return np.clip(resize(resize(pictures, (side, side)), pictures.shape[1:3]), 0, 1)

    high[:5] = softened(high[:5], 3)
    model = crossres.fit("bicubic", low, high, range(150), matcher="lbp")
    assert share("match", model.identify(softened(faces(range(200, 700))[0], 4))) <= 0.02
    rng = np.random.default_rng(0)
    walls = rng.uniform(0.2, 0.8, (500, 1, 1, 1)) + rng.normal(0, 0.03, (500, 8, 8, 1))
    assert share("match", model.identify(to_bytes(walls))) <= 0.02


def test_strangers_reach_no_fit_of_the_gallery_that_they_search(faces):
    low, high = faces(range(10))
    learned = []

    class Watched:
        def fit(self, train, rng):
            learned.append({face.tobytes() for face in train.high})
            return {}

        def synthesize(self, state, low, shape):
            return np.clip(resize(low, shape), 0, 1)

    crossres.fit(Watched(), low, high, range(10), matcher="pixels")
    everyone = max(learned, key=len)
    assert len(everyone) == 10
    assert sorted(len(everyone - seen) for seen in learned) == [0] + [1] * 10
    assert set.union(*(everyone - seen for seen in learned)) == everyone


@pytest.mark.parametrize("matcher", ["pixels", "dlib"])
def test_a_method_that_ties_at_the_top_matches_no_stranger(faces, matcher):
    low, high = faces(range(8))
    model = crossres.fit(
        "nearest-gallery", low, to_bytes(high), range(8), matcher=matcher, fpir=0.5
    )
    assert "tie" in model.notes[-1]
    strangers = faces(range(8, 14))[0]
    assert share("match", model.identify(strangers) + model.identify(strangers[:1])) == 0


def test_a_tie_between_two_people_names_neither(faces):
    low, high = (np.concatenate([part, part[:1]]) for part in faces(range(30)))
    model = crossres.fit("lowres-nn", low, high, range(31), fpir=0.3)
    twin, other = model.identify(low[:2])
    assert twin.score > model.calibration.threshold
    assert (twin.subject, other.subject) == (None, "1")


def test_a_centred_gallery_holds_its_rate_though_insiders_shape_its_mean(faces):
    rates = []
    for first in range(0, 120, 12):
        gallery = crossres.Faces.from_arrays(faces(range(first, first + 12))[1], range(12))
        model = crossres.fit_gallery(gallery, matcher={"name": "pixels", "side": 8}, fpir=0.1)
        rates.append(share("match", model.identify(faces(range(200, 300))[1])))
    assert np.mean(rates) < 0.12
