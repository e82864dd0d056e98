"""Dictionary learning by alternating minimisation."""

from typing import Any, NamedTuple

import numpy as np

from crossres.numerics.batching import batches
from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import Rows, factor, lasso

_CODES_AT_ONCE = 2**22
# Between two updates of the atoms, rough codes serve as well as exact ones.
_ROUGH = 1e-2
_SWEEPS = 2


class Learned(NamedTuple):
    """A dictionary, and its signals' codes.

    Attributes
    ----------
    dictionary : float64 (atoms, d)
        One atom a row, of length at most 1.
    codes : scipy.sparse.csr_array (n, atoms)
    """

    dictionary: Rows
    codes: Any


def learn_dictionary(
    signals: Rows,
    atoms: int,
    penalty: float,
    rng: np.random.Generator,
    *,
    iterations: int = 10,
    positive: bool = False,
) -> Learned:
    """Minimise the summed `lasso` objective over the codes, and atoms of length at most 1.

    Atoms start as signals drawn at random, and are updated by block coordinate descent (Mairal et
    al., JMLR 2010, algorithm 2). They never leave the span of the signals, so the work is done
    there and does not grow with the length of a signal.

    Parameters
    ----------
    signals : (n, d)
        One signal a row.
    atoms
        How many to learn. With n or more, the result is the exact minimum: n atoms, each a signal.
    penalty, positive
        As in `lasso`.
    iterations
        Alternations between coding and updating the atoms.
    """
    from scipy import sparse

    if atoms >= len(signals):
        signals = np.asarray(signals, np.float64)
        weights = np.maximum(np.linalg.norm(signals, axis=1) - penalty, 0)
        return Learned(unit_rows(signals), sparse.diags_array(weights, format="csr"))
    axes = None
    if len(signals) < signals.shape[1] and signals.any():
        signals, axes = factor(signals)
    first = rng.choice(len(signals), atoms, replace=False)
    dictionary = unit_rows(signals[first].astype(np.float64))
    weights = np.maximum(np.linalg.norm(signals[first], axis=1) - penalty, 0)
    codes = sparse.csr_array((weights, (first, np.arange(atoms))), (len(signals), atoms))
    for _ in range(iterations):
        codes = _code(dictionary, signals, codes, penalty, positive=positive, tolerance=_ROUGH)
        _update(dictionary, signals, codes, rng)
    codes = _code(dictionary, signals, codes, penalty, positive=positive)
    return Learned(dictionary if axes is None else dictionary @ axes, codes)


def _code(dictionary: Rows, signals: Rows, start: Any, penalty: float, **options: Any) -> Any:
    """Code in blocks, because the codes of many patches fit in memory only when sparse."""
    from scipy import sparse

    size = max(_CODES_AT_ONCE // len(dictionary), 1)
    parts = (
        lasso(dictionary, signals[rows], penalty, start=start[rows].toarray(), **options)
        for rows in batches(len(signals), size)
    )
    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def _update(dictionary: Rows, signals: Rows, codes: Any, rng: np.random.Generator) -> None:
    """Improve each atom in place, and replace those that no code uses."""
    codes = codes.astype(np.float64)
    if codes.nnz > 0.1 * np.prod(codes.shape):
        codes = codes.toarray()
        usage = codes.T @ codes
    else:
        usage = (codes.T @ codes).toarray()
    used = usage.diagonal() > 0
    # With the other atoms held, an atom's best place is its target less a mix of them.
    weights = usage.diagonal()[used, None]
    targets, mixes = (codes.T @ signals)[used] / weights, usage[used] / weights
    mixes[np.arange(len(mixes)), used] = 0
    for atom, target, mix in list(zip(np.flatnonzero(used), targets, mixes, strict=True)) * _SWEEPS:
        moved = target - mix.dot(dictionary)
        np.divide(moved, max(moved.dot(moved), 1) ** 0.5, out=dictionary[atom])
    fresh = rng.choice(len(signals), np.count_nonzero(~used), replace=False)
    dictionary[~used] = unit_rows(signals[fresh].astype(np.float64))
