"""Fisherfaces."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import State, Training, Unsupported, params
from crossres_matchers import citations
from crossres_matchers.pixels import pixel_rows
from crossres_matchers.subspace import SubspaceMatcher, principal_axes


@attrs.frozen
class Fisherfaces(SubspaceMatcher):
    """Linear discriminants of principal components, compared by cosine.

    P. Belhumeur, J. Hespanha and D. Kriegman, "Eigenfaces vs. Fisherfaces: recognition using class
    specific linear projection", IEEE TPAMI 19(7), 1997. It keeps the c - 1 directions that
    maximise between-class over within-class scatter, for c people in n pictures.

    Departures: faces are freed of brightness and contrast and scored as in `eigenfaces`; and the
    within-class scatter is shrunk towards a multiple of the identity, in place of keeping only
    n - c principal components, at which point that scatter is nearly singular.

    Attributes
    ----------
    components
        The most principal components to keep.
    shrinkage
        The share of the within-class scatter that the identity replaces.
    side
        Faces are resized to this many pixels a side.
    """

    citation: ClassVar[str] = citations.FISHERFACES
    any_size: ClassVar[bool] = True

    components: int = params.number(150, at_least=1)
    shrinkage: float = params.number(0.1, at_least=1e-9, at_most=1)
    side: int = params.number(48, at_least=2, at_most=96)

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        from scipy.linalg import eigh

        _, people, counts = np.unique(train.subjects, return_inverse=True, return_counts=True)
        rows = pixel_rows(train.high, self.side).astype(np.float64)
        mean = rows.mean(axis=0)
        axes = principal_axes(rows - mean, self.components)
        features = (rows - mean) @ axes
        centres = np.zeros((len(counts), axes.shape[1]))
        np.add.at(centres, people, features / counts[people, None])
        spread = features - centres[people]
        if len(counts) < 2 or np.allclose(spread, 0):
            raise Unsupported(
                "it needs two people to learn from, and two different pictures of one of them"
            )
        within = spread.T @ spread / len(rows)
        isotropic = np.eye(len(within)) * within.diagonal().mean()
        within += self.shrinkage * (isotropic - within)
        _, directions = eigh((centres.T * counts) @ centres, within)
        basis = axes @ directions[:, ::-1][:, : len(counts) - 1]
        return {"mean": mean.astype(np.float32), "basis": basis.astype(np.float32)}
