import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.decomposition import sparse_encode

import crossres.numerics.lasso as module
from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import factor, lasso, objective

# Penalties that give dense codes, which go to ADMM, and sparse ones, which go to the search.
DENSE, SPARSE = 0.002, 0.2


def problem(atoms, length, count=12, seed=0):
    """Atoms that share a large common part, as faces do."""
    rng = np.random.default_rng(seed)
    dictionary = unit_rows(rng.normal(size=(atoms, length)) + 2)
    return dictionary, unit_rows(rng.normal(size=(count, length)) + 1)


def excess(dictionary, signals, codes, penalty, positive=False):
    """How far the objective is above that of a general solver, on codes split by sign."""
    atoms = dictionary if positive else np.vstack([dictionary, -dictionary])

    def cost(code, signal):
        residual = signal - code @ atoms
        return residual @ residual / 2 + penalty * code.sum(), penalty - atoms @ residual

    settings = {"jac": True, "bounds": [(0, None)] * len(atoms), "tol": 1e-14}
    best = np.array([minimize(cost, np.zeros(len(atoms)), (s,), **settings).fun for s in signals])
    return (objective(dictionary, signals, codes, penalty) / best - 1).max()


@pytest.mark.parametrize("penalty", [DENSE, SPARSE])
@pytest.mark.parametrize(("atoms", "length"), [(15, 40), (40, 15), (20, 20), (1, 5), (5, 1)])
def test_codes_equal_scikit_learns(atoms, length, penalty):
    dictionary, signals = problem(atoms, length)
    expected = sparse_encode(signals, dictionary, algorithm="lasso_lars", alpha=penalty)
    codes = lasso(dictionary, signals, penalty, tolerance=1e-7)
    costs = [objective(dictionary, signals, code, penalty) for code in (codes, expected)]
    np.testing.assert_allclose(*costs, rtol=1e-6)
    np.testing.assert_allclose(codes @ dictionary, expected @ dictionary, atol=1e-4)
    if length > 1:
        np.testing.assert_allclose(codes, expected, atol=2e-3)


@given(
    atoms=st.integers(1, 14),
    length=st.integers(2, 14),
    penalty=st.sampled_from([DENSE, 0.02, 0.1, SPARSE]),
    positive=st.booleans(),
    tolerance=st.sampled_from([1e-2, 1e-4]),
    seed=st.integers(0, 1000),
)
def test_the_objective_is_within_tolerance(atoms, length, penalty, positive, tolerance, seed):
    dictionary, signals = problem(atoms, length, 3, seed)
    codes = lasso(dictionary, signals, penalty, positive=positive, tolerance=tolerance)
    assert excess(dictionary, signals, codes, penalty, positive) <= tolerance
    assert not positive or codes.min() >= 0


@pytest.mark.parametrize("penalty", [DENSE, SPARSE])
def test_repeated_empty_and_unequal_atoms(penalty):
    dictionary, signals = problem(8, 6, 4)
    dictionary = np.vstack(
        [dictionary, dictionary[:3], np.zeros(6), -dictionary[0], dictionary / 2]
    )
    assert excess(dictionary, signals, lasso(dictionary, signals, penalty), penalty) <= 1e-4


def test_a_code_does_not_depend_on_its_batch():
    dictionary, signals = problem(40, 15)
    signals *= np.geomspace(0.01, 100, len(signals))[:, None]
    signals[3] = 0
    together = lasso(dictionary, signals, 0.01)
    alone = np.vstack([lasso(dictionary, signal[None], 0.01) for signal in signals])
    assert not together[3].any()
    assert (abs(together - alone).max(axis=1) <= 1e-3 * abs(together).max(axis=1)).all()


@pytest.mark.parametrize("penalty", [DENSE, SPARSE])
def test_a_poor_start_or_a_factored_dictionary_changes_nothing(penalty):
    dictionary, signals = problem(30, 12, 4)
    start = np.random.default_rng(1).normal(size=(4, 30))
    codes = lasso(factor(dictionary), signals, penalty, start=start)
    assert excess(dictionary, signals, codes, penalty) <= 1e-4


def test_the_search_finishes_what_admm_does_not(monkeypatch):
    monkeypatch.setattr(module, "_ADMM_ROUNDS", 2)
    dictionary, signals = problem(30, 12, 6)
    assert excess(dictionary, signals, lasso(dictionary, signals, DENSE), DENSE) <= 1e-4


def test_nothing_to_code():
    dictionary, signals = problem(5, 4)
    assert lasso(dictionary, signals[:0], 0.1).shape == (0, 5)
    assert not lasso(dictionary, signals, 1.01).any()
    assert not lasso(0 * dictionary, signals, DENSE).any()
    assert lasso(dictionary, signals.astype(np.float32), 0.1).dtype == np.float32


def test_bad_input_is_named():
    dictionary, signals = problem(5, 4)
    with pytest.raises(ValueError, match="penalty is 0"):
        lasso(dictionary, signals, 0)
    with pytest.raises(ValueError, match="NaN"):
        lasso(dictionary, signals * np.nan, 0.1)


@pytest.mark.parametrize("shape", [(5, 9), (9, 5)])
def test_factor_finds_the_singular_values(shape):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    coordinates, axes = factor(rows)
    np.testing.assert_allclose(coordinates @ axes, rows, atol=1e-10)
    np.testing.assert_allclose(axes @ axes.T, np.eye(3), atol=1e-10)
    singular = np.linalg.svd(rows, compute_uv=False)[2::-1]
    np.testing.assert_allclose(coordinates.T @ coordinates, np.diag(singular**2), atol=1e-10)


@pytest.mark.parametrize("shape", [(150, 120), (60, 90)])
def test_admm_finishes_most_dense_codes_itself(shape, monkeypatch):
    searched, search = [], module._search
    monkeypatch.setattr(
        module, "_search", lambda *given: searched.extend(given[1]) or search(*given)
    )
    dictionary, signals = problem(*shape, 6)
    assert excess(dictionary, signals, lasso(dictionary, signals, DENSE), DENSE) <= 1e-4
    assert len(searched) < 3


def test_signals_that_are_atoms_leave_admm_early(monkeypatch):
    rounds, steps = [], module._steps
    monkeypatch.setattr(module, "_steps", lambda *given: rounds.append(1) or steps(*given))
    dictionary, _ = problem(60, 30)
    codes = lasso(dictionary, 3000 * dictionary, 0.85)
    np.testing.assert_allclose(codes, 2999.15 * np.eye(60), atol=0.3)
    assert len(rounds) < 10
