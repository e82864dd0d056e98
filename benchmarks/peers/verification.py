"""The accuracy of verification, for the peers' scripts."""

from typing import Any

import numpy as np


def accuracy(vectors: Any) -> float:
    """Decide each tenth of the pairs at the best threshold of the others.

    The vectors come two by two, and the first half of the pairs match.
    """
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = (vectors[::2] * vectors[1::2]).sum(axis=1)
    same, folds, right = np.arange(len(scores)) < len(scores) / 2, np.arange(len(scores)) % 10, 0
    for fold in range(10):
        levels = np.sort(scores[folds != fold])
        levels = (levels[1:] + levels[:-1]) / 2
        correct = (scores >= levels[:, None]) == same
        right += correct[correct[:, folds != fold].sum(axis=1).argmax(), folds == fold].sum()
    return right / len(scores)
