"""What the matchers that turn a face into one vector share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from crossres import Array, Images, State, Templates
from crossres.numerics.batching import evenly
from crossres.numerics.distance import cosine


class EmbeddingMatcher(ABC):
    """A matcher whose template is its embedding. It enrols every picture, and scores by cosine."""

    __slots__ = ()
    thread_safe: ClassVar[bool] = True

    @abstractmethod
    def embed(self, state: State, images: Images) -> Array:
        """Return (n, d) vectors."""

    def enrol(self, state: State, images: Images) -> Templates:
        return Templates(self.embed(state, images), np.ones(len(images), dtype=bool))

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return cosine(probes, gallery)


def in_chunks(function: Callable[[Array], Array], rows: Array, size: int) -> Array:
    """Apply `function` to at most `size` rows at a time, so that its work stays in the cache."""
    return np.concatenate(list(map(function, evenly(rows, size))))
