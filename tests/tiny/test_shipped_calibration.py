"""The thresholds and the likelihood ratios that `centred-net` ships."""

import hashlib
import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor

import crossres
from crossres.recognition.reader import Seen
from crossres_matchers import sface
from crossres_tiny import calibration, evidence
from crossres_tiny.thresholds import Traits, for_gallery

SCRIPTS = Path(__file__).parents[2] / "scripts"
USUAL = Traits(likeness=0.18, plainness=-0.98)


def test_the_weights_are_those_that_it_was_measured_with():
    """If this fails, run scripts/measure_centred.py again: `statistics`, then `calibration`."""
    files = calibration.FILE.parent.glob("*.npz")
    now = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert calibration.shipped("weights") == now | {"sface": sface.WEIGHTS.sha256}


@pytest.mark.parametrize("people", [1, 2, 4, 25, 237, 5000, 100_000])
def test_thresholds_rise_with_strictness_for_any_gallery(people):
    rng = np.random.default_rng(people)
    for traits in map(Traits._make, rng.uniform([-0.5, -1.2], [0.4, -0.8], (30, 2))):
        rates = 0.5, 0.2, 0.01, 1e-3, 1e-6
        table = [list(for_gallery(people, rate, traits).values()) for rate in rates]
        assert (np.diff(table, axis=0) > 0).all()


def test_thresholds_go_on_rising_beyond_the_galleries_that_were_measured():
    table = [list(for_gallery(n, 0.01, USUAL).values()) for n in (300, 700, 5000, 100_000)]
    assert (np.diff(table, axis=0) > 0).all()


def test_many_lookalikes_raise_the_thresholds_and_one_person_twice_does_not():
    rng = np.random.default_rng(0)
    people = rng.normal(size=(100, 128)) / np.sqrt(128)

    def needed():
        return for_gallery(100, 0.01, Traits.of(people))[16]

    plain = needed()
    people[1] = people[0]
    assert needed() == pytest.approx(plain, abs=1e-3)
    people[:40] = 0.75 * people[:40] + 0.66 * rng.normal(size=128) / np.sqrt(128)
    assert needed() > plain + 0.01


def test_a_higher_score_never_has_a_lower_ratio_and_every_ratio_is_bounded():
    measured = calibration.shipped("evidence")
    corners = itertools.product((4, 8, 12, 16, 32, 64, 200), (-9, 9), (0, 1), (0, 1))
    conditions = evidence.Conditions(*np.transpose(list(corners)))
    ratios = evidence.ratios(conditions, np.tile(np.linspace(-1, 1, 21), (56, 1)))
    assert (np.diff(ratios) >= 0).all()
    assert [ratios.min(), ratios.max()] == measured["bounds"]
    assert -3 < measured["bounds"][0] < 0 < measured["bounds"][1] < 6


def test_the_scripts_quantile_regression_is_scikit_learns(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    from calibration.levels import quantile_regression

    rng = np.random.default_rng(0)
    sizes, traits = rng.integers(2, size=2000), rng.normal(1, 1, (2000, 2))
    values = 0.3 - 0.1 * sizes + traits @ [0.05, 0.02] * (1 + sizes) + rng.normal(0, 0.05, 2000)
    ours = quantile_regression(np.eye(2)[sizes], traits, values, np.full(2000, 1 / 2000), 0.9)
    for size, own in enumerate(ours):
        rows = sizes == size
        theirs = QuantileRegressor(quantile=0.9, alpha=0).fit(traits[rows], values[rows])
        np.testing.assert_allclose(own, [theirs.intercept_, *theirs.coef_], atol=0.004)


def test_galleries_of_snapshots_hold_their_rate_on_average(real_data, modern):
    """FairFace shows a few people twice, so some of these matches are right."""
    faces = crossres.Faces.read(real_data / "fairface", layout="names")
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(faces.usable))
    everyone = crossres.fit_gallery(faces.take(np.sort(rows[:240])), trust_labels=True)
    strangers = [[Seen.aligned(crop)] for crop in faces.take(rows[240:740]).crops("arcface", 112)]
    templates, matched, as_if_usual = everyone.searcher.templates(strangers), [], []
    for _ in range(10):
        model = crossres.enrol(everyone, remove=rng.permutation(everyone.subjects)[:120].tolist())
        for verdict in model.searcher.decide(strangers, templates, 1):
            matched.append(verdict.decision == "match")
            as_if_usual.append(verdict.candidates[0].score >= for_gallery(120, 0.01, USUAL)[64])
    assert np.mean(matched) < 0.02 < 0.04 < np.mean(as_if_usual)
