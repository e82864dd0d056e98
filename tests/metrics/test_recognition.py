import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyeer import eer_stats
from sklearn.metrics import roc_curve, top_k_accuracy_score

from crossres.recognition.metrics import identification, verification
from crossres.recognition.scoring import Tile, Truth, outcome, tally

SEEDS = st.integers(0, 999)


def trials(seed, genuine=400, impostor=3000):
    rng = np.random.default_rng(seed)
    return rng.normal(1.5, 1, genuine), rng.normal(0, 1, impostor)


def ranked(scores, people, columns):
    """Return the outcome of one tile, for the person of each probe and each column."""
    truth = Truth.of(np.array(people), np.array(columns))
    tile = Tile((0, len(people)), (0, len(columns)))
    return outcome([tile], [tally(np.float32(scores), tile, truth, None)], truth)


def equal_error_rate(genuine, impostor):
    return verification.equal_error_rate(genuine, verification.count_impostors(genuine, impostor))


def miss_rates(genuine, impostor, rates):
    passed = verification.passed_by(genuine, verification.count_impostors(genuine, impostor))
    return verification.miss_rates(passed, len(impostor), rates)


@given(SEEDS)
def test_cmc_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, mates = rng.normal(size=(60, 9)), rng.integers(9, size=60)
    curve = identification.cmc(ranked(scores, mates, range(9))["ranks"], 9)
    expected = [top_k_accuracy_score(mates, scores, k=k, labels=range(9)) for k in (1, 5)]
    assert curve[[0, 4, 8]] == pytest.approx([*expected, 1])


def test_a_tie_and_a_failure_count_against_the_probe():
    scores = np.array([[1, 1, 0], [-np.inf, -np.inf, -np.inf], [0, 2, 1]])
    ranks = ranked(scores, [0, 1, 1], range(3))["ranks"]
    assert ranks.tolist() == [2, identification.MISS, 1]
    assert identification.cmc(ranks, 3) == pytest.approx([1 / 3, 2 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("ranks", "expected"),
    [([1], 1), ([2], 0.25), ([1, 3], 19 / 24), ([2, 3], 5 / 12), ([2, 5, 10], 0.2787037037)],
)
def test_average_precision_is_tinyfaces(ranks, expected):
    """The expected values are those of TinyFace's compute_AP.m, run in Octave."""
    columns = [0 if rank in ranks else rank for rank in range(1, 13)]
    found = ranked([np.arange(12, 0, -1)], [0], columns)
    assert (found["ranks"][0], found["precision"][0]) == (ranks[0], pytest.approx(expected))


@given(SEEDS, st.integers(1, 29), st.integers(1, 19))
def test_tiles_add_up_to_the_whole_matrix(seed, row, column):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(30, 20)).round(1).astype(np.float32)
    people, columns = rng.integers(14, size=30), rng.integers(10, size=20)
    truth, whole = Truth.of(people, columns), ranked(scores, people, columns)
    tiles = [Tile(p, c) for c in ((0, column), (column, 20)) for p in ((0, row), (row, 30))]
    genuine = scores[tuple(truth.mated.T)]
    parts = [tally(scores[slice(*t.probes), slice(*t.columns)], t, truth, genuine) for t in tiles]
    np.testing.assert_equal(outcome(tiles, parts, truth), whole)


def test_a_person_scores_their_best_picture():
    best = identification.best_by_person(np.array([[1, 5, 2, 4, 3]]), np.array([0, 0, 1, 2, 2]))
    assert best.tolist() == [[5, 2, 4]]


@given(SEEDS)
def test_equal_error_rate_agrees_with_pyeer(seed):
    genuine, impostor = trials(seed)
    _, fmr, fnmr = eer_stats.calculate_roc(genuine.tolist(), impostor.tolist())
    _, low, high, _ = eer_stats.get_eer_values(fmr, fnmr)
    assert low - 1e-9 <= equal_error_rate(genuine, impostor) <= high + 1e-9


def test_equal_error_rate_at_the_extremes():
    assert equal_error_rate(np.ones(5), np.zeros(9)) == 0
    assert equal_error_rate(np.ones(5), np.ones(9)) == 0.5
    assert equal_error_rate(np.full(5, -np.inf), np.full(9, -np.inf)) == 1


@given(SEEDS, st.sampled_from([1, 6]))
def test_miss_rates_agree_with_scikit_learn_even_with_ties(seed, digits):
    genuine, impostor = (scores.round(digits).astype(np.float32) for scores in trials(seed))
    labels = np.arange(3400) < 400
    fmr, found, _ = roc_curve(labels, np.append(genuine, impostor), drop_intermediate=False)
    rates = np.array([0.1, 0.01, 0.001])
    expected = [1 - found[fmr <= rate].max() for rate in rates]
    assert miss_rates(genuine, impostor, rates) == pytest.approx(expected)
    for rate in rates:
        threshold = verification.threshold_at(impostor, rate)
        assert verification.accepted(impostor, threshold).mean() <= rate


def test_a_rate_that_the_impostors_cannot_show_is_withheld():
    rates = miss_rates(*trials(0, impostor=100), np.array([0.01, 0.001]))
    assert np.isnan(rates).tolist() == [False, True]


def test_a_fold_takes_no_part_in_its_own_threshold():
    scores = np.array([0.0, 1.0, 10.0, 11.0])
    same, folds = np.array([False, True, False, True]), np.array([0, 0, 1, 1])
    right = verification.cross_validated_decisions(scores, same, folds)
    assert right.tolist() == [True, False, False, True]
