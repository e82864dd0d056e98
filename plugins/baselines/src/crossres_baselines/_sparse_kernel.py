"""Kernel ridge regression through a few basis points, with the kernel ``exp(-|a - b|^2)``."""

import numpy as np

from crossres import Array
from crossres.numerics.batching import batches
from crossres_baselines._patches import ridge
from crossres_baselines._soap import Soap

_BLOCK = 1024
_BATCH = 512
_PURSUIT_SAMPLES = 8000
_POOL = 3
_RATE = 1e-2


def kernel(rows: Array, basis: Array) -> Array:
    """Return the (rows, basis) kernel values."""
    left = np.column_stack([rows, -np.einsum("ij,ij->i", rows, rows), np.ones_like(rows[:, 0])])
    right = np.column_stack([2 * basis, np.ones_like(basis[:, 0]), -(basis**2).sum(axis=1)])
    exponents: Array = left @ right.T
    return np.asarray(np.exp(exponents, out=exponents))


def predict(rows: Array, basis: Array, coefficients: Array) -> Array:
    """Return the (rows, outputs) regression, in blocks that stay in the processor's cache."""
    blocks = (rows[part] for part in batches(len(rows), _BLOCK))
    return np.concatenate([kernel(block, basis) @ coefficients for block in blocks])


def solve(rows: Array, targets: Array, basis: Array, penalty: float) -> Array:
    """Return A that minimises ``mean |k(x, basis) A - target|^2 + penalty tr(A' Kbb A)``."""
    gram = len(rows) * penalty * kernel(basis.astype(np.float64), basis.astype(np.float64))
    moments = np.zeros((len(basis), targets.shape[1]))
    for part in batches(len(rows), _BLOCK):
        values = kernel(rows[part], basis).astype(np.float64)
        gram += values.T @ values
        moments += values.T @ targets[part]
    return ridge(gram, moments, 1e-10)


def pursue(rows: Array, targets: Array, count: int, rng: np.random.Generator) -> Array:
    """Choose up to `count` rows as basis points, each the one that most lowers the squared error.

    This is kernel matching pursuit with pre-fitting, among a random pool of the rows.
    """
    sample = rng.permutation(len(rows))[:_PURSUIT_SAMPLES]
    pool = rows[sample[: _POOL * count]]
    values = kernel(rows[sample], pool).astype(np.float64)
    gram, pull = values.T @ values, values.T @ targets[sample]
    # A pivoted Cholesky factor keeps the pool orthogonal to the points chosen so far.
    factor, left = np.zeros((count, len(pool))), gram.diagonal().copy()
    floor = 1e-9 * left.max()
    chosen: list[int] = []
    while len(chosen) < count and left.max() > floor:
        gains = np.where(left > floor, (pull**2).sum(axis=1) / np.maximum(left, floor), -1)
        best = int(gains.argmax())
        column = (gram[best] - factor[:, best] @ factor) / np.sqrt(left[best])
        pull -= np.outer(column, pull[best] / np.sqrt(left[best]))
        left -= column**2
        factor[len(chosen)] = column
        chosen.append(best)
    return np.asarray(pool[chosen])


def gradients(rows: Array, targets: Array, basis: Array, coefficients: Array) -> dict[str, Array]:
    """Return the gradients of half the summed squared error."""
    values = kernel(rows, basis)
    errors = values @ coefficients - targets
    pulls = (errors @ coefficients.T) * values
    towards = pulls.T @ rows - pulls.sum(axis=0)[:, None] * basis
    return {"basis": 2 * towards, "coefficients": values.T @ errors}


def fit(
    rows: Array, targets: Array, count: int, steps: int, penalty: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return basis points, chosen greedily and then moved downhill, and their coefficients."""
    basis = pursue(rows, targets, count, rng)
    weights = {"basis": basis, "coefficients": solve(rows, targets, basis, penalty)}
    # More than a few passes over a small sample would only learn it by heart.
    steps = min(steps, 8 * len(rows) // _BATCH)
    optimiser = Soap(weights, _RATE, steps)
    for _ in range(steps):
        batch = rng.integers(len(rows), size=_BATCH)
        optimiser.step(gradients(rows[batch], targets[batch], **weights))
    return basis, solve(rows, targets, basis, penalty)
