import numpy as np
import pytest
from sklearn.decomposition import dict_learning, sparse_encode

import crossres.numerics.dictionary as module
from crossres.numerics.dictionary import learn_dictionary
from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import objective


def mixtures(count, length, atoms=8):
    """Signals that each mix two of a few hidden atoms."""
    rng = np.random.default_rng(0)
    hidden = unit_rows(rng.normal(size=(atoms, length)))
    picks = rng.integers(atoms, size=(count, 2))
    return (rng.normal(size=(count, 2, 1)) * hidden[picks]).sum(axis=1), hidden


def learn(signals, atoms, penalty=0.1, **options):
    learned = learn_dictionary(signals, atoms, penalty, np.random.default_rng(0), **options)
    codes = learned.codes.toarray()
    return learned.dictionary, codes, objective(learned.dictionary, signals, codes, penalty).sum()


def test_hidden_atoms_are_found():
    signals, hidden = mixtures(400, 20)
    dictionary, _, _ = learn(signals, 12, iterations=25)
    assert abs(hidden @ dictionary.T).max(axis=1).min() > 0.98
    assert np.linalg.norm(dictionary, axis=1).max() <= 1 + 1e-9


@pytest.mark.parametrize("length", [12, 200])
def test_scikit_learn_cannot_improve_the_result(length):
    signals, _ = mixtures(30, length)
    _, _, before = learn(signals, 6, iterations=0)
    dictionary, codes, after = learn(signals, 6, iterations=60)
    start = {"dict_init": dictionary.copy(), "code_init": codes.copy(), "random_state": 0}
    their_codes, theirs, _ = dict_learning(signals, 6, alpha=0.1, max_iter=10, **start)
    assert after < 0.9 * before
    assert after <= 1.01 * objective(theirs, signals, their_codes, 0.1).sum()
    best = sparse_encode(signals, dictionary, algorithm="lasso_lars", alpha=0.1)
    assert after == pytest.approx(objective(dictionary, signals, best, 0.1).sum(), rel=1e-4)


def test_with_an_atom_a_signal_each_reaches_its_own_minimum():
    signals = np.random.default_rng(0).random((6, 10))
    dictionary, codes, _ = learn(signals, 100)
    best = sparse_encode(signals, dictionary, algorithm="lasso_lars", alpha=0.1)
    np.testing.assert_allclose(dictionary, unit_rows(signals))
    np.testing.assert_allclose(codes, best, atol=1e-9)


# With the lower penalty ADMM takes part. It works in single precision, which rounds by the batch.
@pytest.mark.parametrize(("penalty", "rounding"), [(0.4, 1e-9), (0.1, 1e-5)])
def test_coding_in_blocks_changes_nothing(penalty, rounding, monkeypatch):
    signals, _ = mixtures(50, 10)
    whole = learn(signals, 8, penalty, iterations=3, positive=True)
    monkeypatch.setattr(module, "_CODES_AT_ONCE", 8 * 16)
    parts = learn(signals, 8, penalty, iterations=3, positive=True)
    np.testing.assert_allclose(parts[0], whole[0], atol=rounding)
    assert parts[1].min() == 0


@pytest.mark.parametrize("level", [0, 1])
def test_identical_signals(level):
    signals = np.full((5, 9), float(level))
    dictionary, codes, _ = learn(signals, 3)
    np.testing.assert_allclose(codes @ dictionary, signals * (1 - 0.1 / 3), atol=1e-3)
