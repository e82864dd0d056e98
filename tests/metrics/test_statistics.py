import numpy as np
import pytest
from scipy import special, stats

from crossres.recognition.metrics import statistics


def study(rng, people, skill, methods=1, pictures=10, repeats=5):
    """Simulate hits by method, person and repeat, where every repeat reuses the same pictures.

    Each method is equally good over all people, but better with some of them than with others.
    """
    shared = rng.normal(0, 0.6, (people, 1, 1)) + rng.normal(0, 0.5, (people, pictures, 1))
    own = rng.normal(0, 0.3, (methods, people, 1, 1))
    own = own + rng.normal(0, 0.3, (methods, people, pictures, 1))
    rest = rng.normal(0, np.sqrt(0.21), (methods, people, pictures, repeats))
    hits = skill + shared + own + rest > 0  # The four variances sum to 1.
    probes = np.arange(pictures)[:, None] != rng.integers(pictures, size=(people, 1, repeats))
    return (hits & probes).sum(axis=2), probes.sum(axis=1)


@pytest.mark.parametrize(("people", "rate"), [(15, 0.6), (40, 0.6), (40, 0.95), (40, 0.99)])
def test_intervals_cover_the_true_rate(people, rate):
    rng, covered, widths = np.random.default_rng(people), [], []
    for _ in range(500):
        hits, trials = study(rng, people, special.ndtri(rate))
        low, high = statistics.interval(hits[0].sum(axis=1), trials.sum(axis=1), rng)
        covered.append(low <= rate <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.92
    # Coverage is not bought with width: it is narrower than if each person were one trial.
    single = stats.binomtest(round(rate * people), people).proportion_ci()
    assert np.mean(widths) < 0.75 * (single.high - single.low)


def test_a_perfect_score_still_has_an_interval():
    bounds = statistics.interval(np.full(40, 9.0), np.full(40, 9), np.random.default_rng(0))
    assert bounds == pytest.approx(tuple(stats.binomtest(40, 40).proportion_ci()))


def test_only_the_test_over_people_keeps_its_false_positive_rate():
    rng, by_people, by_repeats = np.random.default_rng(0), [], []
    for _ in range(1000):
        hits, trials = study(rng, 40, 0.3, methods=2)
        by_people.append(statistics.paired_test(*hits.sum(axis=2)))
        rates = hits.sum(axis=1) / trials.sum(axis=0)
        by_repeats.append(statistics.paired_t_test(rates[0] - rates[1]))
    assert 0.03 <= np.mean(np.array(by_people) < 0.05) <= 0.07
    assert np.mean(np.array(by_repeats) < 0.05) > 0.3


def test_holm_keeps_the_family_error_rate():
    rng, raw, adjusted = np.random.default_rng(1), [], []
    for _ in range(400):
        hits = study(rng, 40, 0.3, methods=5)[0].sum(axis=2)
        p = np.array([statistics.paired_test(hits[a], hits[b]) for a in range(5) for b in range(a)])
        raw.append(p.min() < 0.05)
        adjusted.append(statistics.holm(p).min() < 0.05)
    assert np.mean(adjusted) <= 0.07 < 0.15 < np.mean(raw)


def test_holm_by_hand():
    adjusted = statistics.holm(np.array([0.01, 0.04, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_t_test_agrees_with_scipy():
    one, other = np.random.default_rng(0).normal(size=(2, 5))
    assert statistics.paired_t_test(one - other) == pytest.approx(
        stats.ttest_rel(one, other).pvalue
    )


def test_three_people_who_agree_prove_nothing():
    assert statistics.paired_test(np.ones(3), np.zeros(3)) == 0.25
    assert statistics.paired_test(np.ones(30), np.ones(30)) == 1
