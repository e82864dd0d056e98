"""A synthesizer in front of another method, which then sees what it draws as the probes."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from crossres.contract import Training
from crossres.numerics.pixels import Bytes, Images, Shape, State, shape_of, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.storage.arrays import flattened, under

if TYPE_CHECKING:
    from crossres.methods.checked import CheckedSynthesizer

FRONT_KEYS = ("enlarged_by", "enlarged_to")

_STATE, _SHAPE = "enlarged_by", "enlarged_shape"


@attrs.frozen
class Front:
    """A synthesizer, which works as it does in a row of its own.

    Its state is kept inside that of the method behind it. Its faces are shrunk to `side`, if
    there is one and it is less than theirs.
    """

    synthesizer: "CheckedSynthesizer"
    side: int | None

    def as_table(self) -> dict[str, Any]:
        """Return its keys in the table of the method behind it."""
        return dict(zip(FRONT_KEYS, (self.synthesizer.as_table(), self.side), strict=True))

    def fit(self, train: Training, rng: np.random.Generator, asked_train_on: str | None) -> State:
        """Return its part of the state. A user's ``train_on`` holds for both methods."""
        synthesizer = attrs.evolve(self.synthesizer, asked_train_on=asked_train_on)
        wanted = synthesizer.train_on(shape_of(train.low), shape_of(train.high))
        state = synthesizer.fit(part_of(train, wanted), rng)
        return flattened({_STATE: state}) | {_SHAPE: np.array(shape_of(train.high))}

    def enlarged(self, state: State, low: Images | Bytes) -> Images:
        """Return the 8-bit faces that it draws."""
        height, width = state[_SHAPE].tolist()
        faces = self.synthesizer.synthesize(under(_STATE, state), low, (height, width))
        return to_images(to_bytes(resize(faces, self.shape((height, width)))))

    def behind(self, state: State, train: Training) -> Training:
        """Return the training pictures as the method behind it sees them."""
        low = self.enlarged(state, train.low)
        return attrs.evolve(train, low=low, sizes=(min(shape_of(low)),))

    def shape(self, high: Shape) -> Shape:
        """Return the shape of its faces, given that of the gallery's."""
        scale = min(1, (self.side or min(high)) / min(high))
        return round(scale * high[0]), round(scale * high[1])


def part_of(train: Training, wanted: str) -> Training:
    """Return the pictures that one of two methods learns from, as ``train_on`` names them."""
    if wanted == "both":
        return train
    rows = {"gallery": train.gallery, "training": ~train.gallery}.get(wanted, slice(0))
    subjects = np.unique(train.subjects[rows], return_inverse=True)[1]
    arrays = {name: getattr(train, name)[rows] for name in ("low", "high", "gallery", "real")}
    return attrs.evolve(train, subjects=subjects, **arrays)
