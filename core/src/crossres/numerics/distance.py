"""Scores between two sets of vectors; higher is closer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def unit_rows(rows: NDArray[Any]) -> NDArray[Any]:
    """Scale each row to length 1. Rows of zeros stay zero."""
    lengths = np.sqrt(np.vecdot(rows, rows, dtype=np.result_type(rows, np.float32)))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))


def negative_distance(probes: NDArray[Any], gallery: NDArray[Any]) -> NDArray[np.float64]:
    """Return the (p, g) Euclidean distances, negated."""
    left, right = np.asarray(probes, np.float64), np.asarray(gallery, np.float64)
    squares: NDArray[np.float64] = left @ (-2 * right.T)
    lengths = np.einsum("ij,ij->i", left, left)[:, None]
    squares += lengths
    squares += np.einsum("ij,ij->i", right, right)
    # Round-off must not break the tie between vectors that are equal.
    squares *= squares > 1e-13 * lengths
    np.sqrt(squares, out=squares)
    return np.negative(squares, out=squares)


def cosine(probes: NDArray[Any], gallery: NDArray[Any]) -> NDArray[np.float64]:
    """Return the (p, g) cosines."""
    left, right = np.asarray(probes, np.float64), np.asarray(gallery, np.float64)
    return np.asarray(unit_rows(left) @ unit_rows(right).T)
