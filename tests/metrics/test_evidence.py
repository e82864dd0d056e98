"""Cllr and its calibration, against lir and scikit-learn."""

import numpy as np
import pytest
from lir.data.models import LLRData
from lir.metrics import cllr as lir_cllr
from lir.metrics import cllr_min as lir_minimum
from sklearn.linear_model import LogisticRegression

import crossres
from crossres.recognition.metrics import evidence
from support import experiment


@pytest.mark.parametrize(("seed", "decimals"), [(0, 9), (1, 9), (2, 0)])
def test_cllr_and_its_minimum_agree_with_lir(seed, decimals):
    rng = np.random.default_rng(seed)
    mated, impostor = rng.normal(1, 1.5, 70).round(decimals), rng.normal(-1, 1, 900).round(decimals)
    labels = np.r_[np.ones(70, int), np.zeros(900, int)]
    data = LLRData(features=np.r_[mated, impostor], labels=labels)
    assert evidence.cllr(mated, impostor) == pytest.approx(lir_cllr(data))
    assert evidence.minimum_cllr(mated, impostor) == pytest.approx(lir_minimum(data), abs=1e-6)


def test_ratios_that_say_nothing_cost_one_bit_and_certain_ones_nothing():
    nothing, certain = np.zeros(5), np.full(5, 400.0)
    assert evidence.cllr(nothing, nothing) == evidence.minimum_cllr(nothing, nothing) == 1
    assert evidence.cllr(certain, -certain) == evidence.minimum_cllr(certain, -certain) == 0


def test_the_logistic_map_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    same = rng.random(2000) < 0.1
    features = rng.normal(size=(2000, 2)) + same[:, None] * [1.0, 0.5]
    peer = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-9).fit(features, same)
    found = evidence.logistic_weights(np.c_[features, np.ones(2000)], same, np.ones(2000))
    assert found * np.log(10) == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=5e-3)


def test_held_out_ratios_of_gaussian_scores_are_the_true_ones():
    rng = np.random.default_rng(0)
    same = rng.random(40_000) < 0.3
    scores = rng.normal(2.0 * same, 1)
    scores[0] = -np.inf
    found = evidence.cross_validated_ratios(1000 * scores, same, np.arange(40_000) % 2)
    assert found[0] == 0
    assert found[1:] == pytest.approx((2 * scores[1:] - 2) / np.log(10), abs=0.12)


def test_a_study_reports_cllr_with_a_tippett_plot(face_folder, tmp_path):
    results = crossres.run(experiment(face_folder), out=tmp_path / "out", jobs=0)
    table = results.to_frame().pivot_table("value", ["method", "repeat"], "metric")
    assert (table.min_cllr <= table.cllr + 1e-9).all()
    assert table.min_cllr["hr"].mean() < table.min_cllr["bicubic"].mean() < 1
    assert "Tippett plot, matcher pixels" in (tmp_path / "out" / "report.html").read_text("utf-8")
