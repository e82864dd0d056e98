"""Eigenfaces."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import State, Training, params
from crossres_matchers import citations
from crossres_matchers.pixels import pixel_rows
from crossres_matchers.subspace import SubspaceMatcher, principal_axes


@attrs.frozen
class Eigenfaces(SubspaceMatcher):
    """Principal components of grey pixels, compared by cosine.

    M. Turk and A. Pentland, "Eigenfaces for recognition", Journal of Cognitive Neuroscience 3(1),
    1991. Departures: each face is first freed of its brightness and contrast, and the cosine
    replaces Euclidean distance, which would draw every blurred probe to the most average face.

    Attributes
    ----------
    components
        The most to keep. Fewer are kept if the training pictures span fewer.
    side
        Faces are resized to this many pixels a side.
    """

    citation: ClassVar[str] = citations.EIGENFACES
    any_size: ClassVar[bool] = True

    components: int = params.number(150, at_least=1)
    side: int = params.number(48, at_least=2, at_most=96)

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        rows = pixel_rows(train.high, self.side).astype(np.float64)
        mean = rows.mean(axis=0)
        basis = principal_axes(rows - mean, self.components)
        return {"mean": mean.astype(np.float32), "basis": basis.astype(np.float32)}
