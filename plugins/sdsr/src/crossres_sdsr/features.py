"""SDSR's coupled dictionaries, between a matcher's features."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Embedder, Images, State, Training, Unsupported, params
from crossres.coupling import DRAWS_WITH_A_MATCHER, Pairs, features, require_unlearning
from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import Factored, factor, lasso
from crossres.numerics.pixels import flatten
from crossres_sdsr import citations
from crossres_sdsr.sdsr import MOST_PICTURES, TOLERANCE


@attrs.frozen
class SDSRFeatures:
    """Rebuild the embedding of a sharp face from a sparse code of a small one's.

    It is `sdsr` at one level, with an atom for each training pair, so that eq. 12's map is the
    identity. A probe's unit embedding is coded by a lasso over those of the small training faces.
    The same code mixes those of the large ones, and the result is compared by its cosine. The paper
    works on pixels and draws a face, and this does neither.

    Attributes
    ----------
    matcher
        Any matcher that gives embeddings and learns nothing.
    draws
        How many small pictures are made of each large one.
    lambda_
        The weight of sparsity.
    """

    title: ClassVar[str] = "SDSR on features"
    citation: ClassVar[str] = citations.SDSR
    thread_safe: ClassVar[bool] = True
    train_on: ClassVar[str] = "gallery"

    matcher: Embedder = params.matcher("sface")
    draws: int = params.number(DRAWS_WITH_A_MATCHER, at_least=1, at_most=100)
    lambda_: float = params.number(0.1, at_least=1e-4, below=1)

    def prepare(self) -> list[Path]:
        """Check the matcher."""
        require_unlearning(self.matcher)
        return []

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        if (count := self.draws * len(train.low)) > MOST_PICTURES:
            raise Unsupported(
                f"{self.draws} draws of {len(train.low)} pictures make {count} atoms, and the "
                f"limit is {MOST_PICTURES}; set draws lower"
            )
        pairs = Pairs.of(train, self.matcher, self.draws, int(rng.integers(2**63)))
        coordinates, axes = factor(flatten(pairs.low).astype(np.float64))
        return {"coordinates": coordinates, "axes": axes, "decoder": flatten(pairs.high)}

    def project_low(self, state: State, low: Images) -> Array:
        dictionary = Factored(state["coordinates"], state["axes"])
        seen = flatten(features(self.matcher, low)).astype(np.float64)
        codes = lasso(dictionary, seen, self.lambda_, tolerance=TOLERANCE)
        return unit_rows(codes @ state["decoder"])

    def project_high(self, state: State, high: Images) -> Array:
        return flatten(features(self.matcher, high))
