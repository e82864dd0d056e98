import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyeer import eer_stats
from sklearn.metrics import roc_curve, top_k_accuracy_score

from crossres.metrics import identification, verification

SEEDS = st.integers(0, 999)


def trials(seed, genuine=400, impostor=3000):
    rng = np.random.default_rng(seed)
    return rng.normal(1.5, 1, genuine), rng.normal(0, 1, impostor)


@given(SEEDS)
def test_cmc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, mates = rng.normal(size=(60, 9)), rng.integers(9, size=60)
    curve = identification.cmc(identification.ranks(scores, mates), 9)
    expected = [top_k_accuracy_score(mates, scores, k=k, labels=range(9)) for k in (1, 5)]
    assert curve[[0, 4, 8]] == pytest.approx([*expected, 1])


def test_a_tie_and_a_failure_count_against_the_probe():
    scores = np.array([[1, 1, 0], [-np.inf, -np.inf, -np.inf], [0, 2, 1]])
    ranks = identification.ranks(scores, np.array([0, 1, 1]))
    assert ranks.tolist() == [2, identification.MISS, 1]
    assert identification.cmc(ranks, 3) == pytest.approx([1 / 3, 2 / 3, 2 / 3])


def test_a_person_scores_their_best_picture():
    best = identification.best_by_person(np.array([[1, 5, 2, 4, 3]]), np.array([0, 0, 1, 2, 2]))
    assert best.tolist() == [[5, 2, 4]]


@given(SEEDS)
def test_equal_error_rate_agrees_with_pyeer(seed):
    genuine, impostor = trials(seed)
    _, fmr, fnmr = eer_stats.calculate_roc(genuine.tolist(), impostor.tolist())
    _, low, high, _ = eer_stats.get_eer_values(fmr, fnmr)
    assert low - 1e-9 <= verification.equal_error_rate(genuine, impostor) <= high + 1e-9


def test_equal_error_rate_at_the_extremes():
    assert verification.equal_error_rate(np.ones(5), np.zeros(9)) == 0
    assert verification.equal_error_rate(np.ones(5), np.ones(9)) == 0.5
    assert verification.equal_error_rate(np.full(5, -np.inf), np.full(9, -np.inf)) == 1


@given(SEEDS, st.sampled_from([1, 6]))
def test_miss_rates_agree_with_scikit_learn_even_with_ties(seed, digits):
    genuine, impostor = (scores.round(digits).astype(np.float32) for scores in trials(seed))
    labels = np.arange(3400) < 400
    fmr, found, _ = roc_curve(labels, np.append(genuine, impostor), drop_intermediate=False)
    rates = np.array([0.1, 0.01, 0.001])
    expected = [1 - found[fmr <= rate].max() for rate in rates]
    assert verification.miss_rates(genuine, impostor, rates) == pytest.approx(expected)
    for rate in rates:
        threshold = verification.threshold_at(impostor, rate)
        assert verification.accepted(impostor, threshold).mean() <= rate


def test_a_rate_that_the_impostors_cannot_show_is_withheld():
    rates = verification.miss_rates(*trials(0, impostor=100), np.array([0.01, 0.001]))
    assert np.isnan(rates).tolist() == [False, True]


def test_a_fold_takes_no_part_in_its_own_threshold():
    scores = np.array([0.0, 1.0, 10.0, 11.0])
    same, folds = np.array([False, True, False, True]), np.array([0, 0, 1, 1])
    right = verification.cross_validated_decisions(scores, same, folds)
    assert right.tolist() == [True, False, False, True]
