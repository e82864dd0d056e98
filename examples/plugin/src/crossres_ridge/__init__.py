"""Ridge regression from a small face to the detail that enlarging it loses."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import Images, Offers, Shape, State, Training, Unsupported, hookimpl, params
from crossres.numerics.pixels import flatten, shape_of
from crossres.numerics.resize import resize


@attrs.frozen
class Ridge:
    """Enlarge, then add the detail that ridge regression predicts."""

    penalty: float = params.number(1.0, above=0)

    default_grid: ClassVar = {"penalty": [0.01, 0.1, 1.0, 10.0]}

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        if train.low[0].size > 4096:
            raise Unsupported("ridge takes small faces of at most 4096 values")
        low = flatten(train.low).astype(np.float64)
        lost = flatten(train.high - resize(train.low, shape_of(train.high)))
        gram = low.T @ low + self.penalty * np.eye(low.shape[1])
        return {"weights": np.linalg.solve(gram, low.T) @ lost}

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        enlarged = resize(low, shape)
        detail = (flatten(low) @ state["weights"]).reshape(enlarged.shape)
        return np.clip(enlarged + detail, 0, 1)


@hookimpl
def crossres_synthesizers() -> Offers:
    return {"ridge": Ridge}
