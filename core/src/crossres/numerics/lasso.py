"""Sparse coding of whole batches.

Each signal y gets the code a that minimises ``|y - a D|^2 / 2 + penalty |a|_1``, which is the
objective of scikit-learn's ``sparse_encode``. Two solvers share the work, each advancing many
signals with one matrix product: ADMM (Boyd et al., 2011) where codes are dense, and feature-sign
search (Lee et al., NIPS 2006) where they are sparse or ADMM is slow. A signal leaves its batch
when its own duality gap is small enough, so its code does not depend on the others.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crossres.errors import Unsupported
from crossres.numerics.batching import evenly

Rows: TypeAlias = NDArray[Any]

# A penalty below this share of a signal's length leaves so many atoms that ADMM is the quicker.
_DENSE_BELOW = 0.08
# Code values in work at once: few enough to stay in the processor's cache.
_ADMM_BLOCK = 2**16
_SEARCH_BLOCK = 2**18
_ADMM_ROUNDS = 300
_STEPS_A_ROUND = 10
# Single precision, which is twice as fast, can show that a gap is this small.
_SINGLE_TOLERANCE = 1e-5


class Factored(NamedTuple):
    """Rows as ``coordinates @ axes``, along their principal axes.

    Attributes
    ----------
    coordinates : float64 (n, rank)
        With orthogonal columns.
    axes : float64 (rank, d)
        With orthonormal rows.
    """

    coordinates: Rows
    axes: Rows


def factor(rows: Rows) -> Factored:
    """Factor (n, d) rows, dropping the directions that are a millionth of the largest or less."""
    rows = np.asarray(rows, np.float64)
    wide = len(rows) < rows.shape[1]
    energies, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = energies > 1e-12 * energies[-1]
    lengths, vectors = np.sqrt(energies[kept]), vectors[:, kept]
    if wide:
        return Factored(vectors * lengths, (vectors / lengths).T @ rows)
    return Factored(rows @ vectors, np.ascontiguousarray(vectors.T))


def lasso(
    dictionary: Rows | Factored,
    signals: Rows,
    penalty: float,
    *,
    positive: bool = False,
    tolerance: float = 1e-4,
    start: Rows | None = None,
) -> Rows:
    """Return the (n, atoms) sparse codes of signals, in float32 if the signals are.

    Parameters
    ----------
    dictionary : (atoms, d)
        One atom a row, of length about 1. Its `factor` saves time over many calls with dense codes.
    signals : (n, d)
        One signal a row.
    penalty
        The weight of the l1 norm, above 0.
    positive
        Allow no negative values in the codes.
    tolerance
        The duality gap at which to stop, as a share of the signal's objective. The objective is
        then at most this far from its minimum.
    start : (n, atoms)
        Codes to start from, such as those under a similar dictionary.
    """
    if not penalty > 0:
        raise ValueError(f"penalty is {penalty}; it must be above 0")
    precision = np.result_type(signals, np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", signals, signals, dtype=np.float64))
    if not np.isfinite(lengths).all():
        raise ValueError("signals hold NaN or infinity")
    dense = penalty < _DENSE_BELOW * lengths
    if dense.any() and not isinstance(dictionary, Factored):
        dictionary = factor(dictionary)
    if isinstance(dictionary, Factored):
        atoms, signals = dictionary.coordinates, signals @ dictionary.axes.T
    else:
        atoms = np.asarray(dictionary, np.float64)
    codes = np.zeros((len(signals), len(atoms)), precision)
    if not atoms.any():
        return codes
    if start is not None:
        codes[:] = np.maximum(start, 0) if positive else start
    # What lies outside the atoms' span adds a constant to the objective.
    outside = np.maximum(lengths**2 - np.einsum("ij,ij->i", signals, signals, dtype=float), 0) / 2
    problem = _Problem(atoms, atoms.astype(np.float32), penalty, positive, tolerance)
    unsolved = np.zeros(len(signals), bool)
    for rows in evenly(dense.nonzero()[0], max(_ADMM_BLOCK // len(atoms), 128)):
        codes[rows], unsolved[rows] = _admm(problem, signals[rows], outside[rows], codes[rows])
    blocks = evenly((~dense).nonzero()[0], max(_SEARCH_BLOCK // max(atoms.shape), 32))
    if unsolved.any():
        # The search holds every atom of every code, so dense codes go a few at a time.
        held = np.count_nonzero(codes[unsolved], axis=1).max(initial=1) * atoms.shape[1]
        blocks += evenly(unsolved.nonzero()[0], max(_SEARCH_BLOCK // held, 4))
    for rows in blocks:
        codes[rows] = _search(problem, signals[rows], outside[rows], codes[rows])
    return codes


def objective(dictionary: Rows, signals: Rows, codes: Rows, penalty: float) -> NDArray[np.float64]:
    """Return the (n,) values that `lasso` minimises."""
    codes = np.asarray(codes, np.float64)
    return np.asarray(_squares(signals - codes @ dictionary) / 2 + penalty * abs(codes).sum(axis=1))


class _Problem(NamedTuple):
    atoms: Rows
    single: Rows
    penalty: float
    positive: bool
    tolerance: float

    def solved(self, signals: Rows, outside: Rows, cost: Rows, dual: Rows, peak: Rows) -> Rows:
        """Test the gap to `dual`, a residual whose largest correlation with an atom is `peak`."""
        shrink = self.penalty / np.maximum(peak, self.penalty)
        bound = shrink * (np.vecdot(signals, dual) - shrink * _squares(dual) / 2)
        return np.asarray(cost - bound <= self.tolerance * (cost + outside))


def _admm(problem: _Problem, signals: Rows, outside: Rows, start: Rows) -> tuple[Rows, Rows]:
    """Return codes, and which are unsolved. The atoms' columns must be orthogonal.

    This is the Douglas-Rachford form, whose one variable is the sum of the code and the scaled
    dual. It is held in units of penalty / rho, so that every signal has its own rho and yet the
    same threshold, 1. A unit near the code's typical value settles the code fastest, and a larger
    one the dual, which is the slower of the two. The constants set the speed, not the result.
    """
    atoms = problem.single if problem.tolerance >= _SINGLE_TOLERANCE else problem.atoms
    penalty, real = problem.penalty, atoms.dtype.type
    signals, current = signals.astype(real), start.astype(real)
    energies = np.einsum("ij,ij->j", atoms, atoms)
    limits = np.array(-np.inf if problem.positive else -1, real), np.array(1, real)
    cold = ~current.any(axis=1, keepdims=True)
    guess = np.where(cold, signals / (energies + 1e-3) @ atoms.T, current)
    relaxation, largest = real(1.85), np.inf
    if len(energies) == len(atoms):
        # Independent atoms make least squares a good start, and a small rho needless.
        current, relaxation = guess, real(1.7)
        largest = 4 * penalty / np.exp(np.log(energies).mean())
    unit = np.minimum(_typical(guess, penalty) * np.where(cold, real(2.3), real(1.4)), largest)
    point = current / unit + np.sign(current)
    solved = np.zeros(len(signals), bool)
    both_ways = np.ascontiguousarray(atoms), np.ascontiguousarray(atoms.T)
    codes, left = np.empty_like(current), np.arange(len(signals))
    for round_ in range(1, _ADMM_ROUNDS):
        gain = relaxation / (energies + penalty / unit)
        dual, pulls = _steps(point, both_ways, signals / unit, gain, relaxation, limits)
        peak = (pulls if problem.positive else np.abs(pulls, out=pulls)).max(axis=1)
        clipped = point.clip(*limits)
        current = (point - clipped) * unit
        cost = _squares(signals - current @ atoms) / 2 + penalty * abs(current).sum(axis=1)
        scale = penalty / relaxation
        solved[left] = done = problem.solved(signals, outside, cost, dual * scale, peak * scale)
        # ADMM crawls towards a code of few atoms, such as that of a signal which is itself an atom.
        # Give up on a code once its rounds have cost about what the search would.
        done |= (current != 0).sum(axis=1) <= 4 * round_
        if done.any():
            codes[left[done]] = current[done]
            if done.all():
                return codes, ~solved
            left, signals, outside, unit = _keep(~done, left, signals, outside, unit)
            point, clipped, current = _keep(~done, point, clipped, current)
        # Each change of unit sets the iteration back, so changes grow rarer.
        if round_.bit_count() == 1:
            wanted = _typical(current, penalty) * min(1 + round_.bit_length(), 4)
            unit = np.minimum(wanted, largest).clip(unit / 10, unit * 10)
            point = current / unit + clipped
    codes[left] = current
    return codes, ~solved


def _typical(codes: Rows, least: float) -> Rows:
    """Return the (n, 1) geometric means of the codes' non-zero values."""
    unused = (codes == 0).astype(codes.dtype)
    logs = np.log(abs(codes) + unused).sum(axis=1, keepdims=True)
    used = codes.shape[1] - unused.sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(np.exp(logs / np.maximum(used, 1)), least))


def _steps(
    point: Rows,
    atoms: tuple[Rows, Rows],
    target: Rows,
    gain: Rows,
    relaxation: Any,
    limits: tuple[Any, Any],
) -> tuple[Rows, Rows]:
    """Advance `point` in place.

    Return the last residual and its correlations with the atoms, times relaxation / penalty.
    """
    clipped, work, error = np.empty_like(point), np.empty_like(point), np.empty_like(target)
    (forth, back), kept = atoms, np.array(2 - relaxation)
    for _ in range(_STEPS_A_ROUND):
        point -= point.clip(*limits, out=clipped)
        point -= clipped
        np.subtract(target, point.dot(forth, out=error), out=error)
        error *= gain
        clipped *= kept
        point += clipped
        point += error.dot(back, out=work)
    return error, work


def _search(problem: _Problem, signals: Rows, outside: Rows, start: Rows) -> Rows:
    """Return codes by feature-sign search.

    A code is a few slots, each with an atom, a sign and a value; sign 0 marks a free slot. A step
    moves to the minimum for those signs, or as far as the first value that reaches zero, which
    frees its slot. At a minimum, the atom most correlated with the residual takes a slot.
    """
    atoms, penalty = problem.atoms, problem.penalty
    signals = signals.astype(np.float64)
    slots = np.argsort(start == 0, axis=1, kind="stable")[:, : (start != 0).sum(axis=1).max()]
    values = np.take_along_axis(start, slots, axis=1).astype(np.float64)
    signs = np.sign(values)
    at_minimum = np.asarray(~signs.any(axis=1))
    codes, left = np.zeros_like(start), np.arange(len(signals))
    chosen = atoms[slots]
    for _ in range(100 + 20 * min(atoms.shape)):
        residual = signals - (values[:, None] @ chosen)[:, 0]
        # Single precision is enough to pick an atom.
        scores = residual.astype(np.float32) @ problem.single.T
        best = (scores if problem.positive else np.abs(scores, out=scores)).argmax(axis=1)
        pull = np.einsum("ij,ij->i", residual, atoms[best])
        cost = _squares(residual) / 2 + penalty * abs(values).sum(axis=1)
        peak = pull if problem.positive else abs(pull)
        held = ((slots == best[:, None]) & (signs != 0)).any(axis=1)
        # The second test ends a search whose tolerance is finer than rounding allows.
        done = problem.solved(signals, outside, cost, residual, peak)
        done |= at_minimum & (held | (peak <= penalty * (1 + 1e-9)))
        if done.any():
            row, slot = np.nonzero(done[:, None] & (signs != 0))
            codes[left[row], slots[row, slot]] = values[row, slot]
            if done.all():
                return codes
            left, signals, outside, residual = _keep(~done, left, signals, outside, residual)
            slots, signs, values = _keep(~done, slots, signs, values)
            best, pull, at_minimum = _keep(~done, best, pull, at_minimum)
        if (at_minimum & signs.all(axis=1)).any():
            slots, signs, values = map(_widen, (slots, signs, values))
        row = np.flatnonzero(at_minimum)
        slot = (signs[row] == 0).argmax(axis=1)
        slots[row, slot], signs[row, slot] = best[row], np.sign(pull[row])
        chosen = atoms[slots]
        at_minimum = _step(chosen, residual, penalty, signs, values)
    raise Unsupported(f"the lasso does not converge with a penalty of {penalty}; raise it")


def _step(chosen: Rows, residual: Rows, penalty: float, signs: Rows, values: Rows) -> Rows:
    """Move `values` and free slots in place, and tell which codes reached their minimum."""
    used = signs != 0
    gram = chosen @ chosen.transpose(0, 2, 1)
    gram *= used[:, :, None] & used[:, None, :]
    # With dependent atoms the ridge gives a long step that changes no residual, and drops one.
    diagonal = np.einsum("ijj->ij", gram)
    diagonal += np.where(used, 1e-12 * diagonal, 1)
    slope = ((chosen @ residual[:, :, None])[:, :, 0] - penalty * signs) * used
    move = np.linalg.solve(gram, slope[:, :, None])[:, :, 0]
    reach = np.divide(-values, move, out=np.full_like(move, np.inf), where=move * signs < 0)
    length = np.minimum(reach.min(axis=1, keepdims=True), 1)
    values += length * move
    signs[reach <= length] = values[reach <= length] = 0
    return np.asarray((length[:, 0] == 1) | ~signs.any(axis=1))


def _keep(mask: Rows, *arrays: Rows) -> list[Rows]:
    return [rows[mask] for rows in arrays]


def _widen(rows: Rows) -> Rows:
    return np.concatenate([rows, np.zeros((len(rows), 1), rows.dtype)], axis=1)


def _squares(rows: Rows) -> Rows:
    return np.asarray(np.vecdot(rows, rows))
