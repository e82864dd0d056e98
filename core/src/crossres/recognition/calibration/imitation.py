"""Probes of every size and state, imitated from sharp crops, to calibrate a model with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from crossres.camera import Camera
from crossres.degradation import Degradation
from crossres.numerics.pixels import Array, Bytes, Images, Shape, picture_id, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.recognition.reader import Reader
from crossres.storage.digest import seeded

ANY_SIZES = (8, 12, 16, 24, 48)
"""The sizes at which a model for probes of any size is calibrated, besides the gallery's own."""

WALLS = 200


class Imitation(NamedTuple):
    """One kind of probe.

    Attributes
    ----------
    size
        The side that it was captured at.
    shape
        The shape that the model takes it in.
    state
        ``told``, as the user described the probes; ``camera``; ``poor``; or ``wall``, with no face.
    """

    size: int
    shape: Shape
    state: str

    @property
    def key(self) -> tuple[int, str]:
        """What tells it from the other kinds of one model."""
        return self.size, self.state


def sizes_for(low: Shape | None, high: Shape) -> list[int]:
    """Return the sizes to calibrate at. A model for one size also meets smaller faces."""
    if low is None:
        return [*(size for size in ANY_SIZES if size < min(high)), min(high)]
    halves = (min(low) // 2**step for step in range(2, 8))
    shrunk = {min(low), round(0.7 * min(low)), min(low) // 2, *(s for s in halves if s >= 8)}
    return sorted(size for size in shrunk if size >= min(4, min(low)))


def imitations(sizes: Sequence[int], low: Shape | None, *, aligned: bool) -> list[Imitation]:
    """Return the kinds of probe for a model, by rising size.

    A model with an aligner needs no walls, as it matches nothing in which it finds no landmarks.
    """
    states = (*DEGRADATIONS, *([] if aligned else ["wall"]))
    return [Imitation(size, low or (size, size), state) for size in sizes for state in states]


def imitate(crop: Bytes, kind: Imitation, reader: Reader) -> Bytes:
    """Make one probe of a sharp crop."""
    scale, frame = kind.size / min(kind.shape), reader.frame
    shape = max(2, round(scale * kind.shape[0])), max(2, round(scale * kind.shape[1]))
    rng = seeded(reader.setup.seed, "imitation", kind.size, kind.state, picture_id(crop))
    degradation = DEGRADATIONS[kind.state](reader.setup.degradation, kind.size, rng)
    if degradation.camera and reader.aligner and shape[0] == shape[1]:
        (seen,) = degradation.capture(crop, frame.face_of(crop), frame, kind.size, rng)
        small = to_images(reader.aligner.align([seen.pixels], frame, kind.size)[0])
    else:
        moved = degradation.misalign(to_images(crop[None]), rng)
        small = degradation.apply(moved, shape, rng, frame)
    return np.asarray(to_bytes(resize(small, kind.shape))[0])


def walls(kind: Imitation, channels: int, seed: int) -> Bytes:
    """Draw pictures of nothing: one shade, a slope or blotches, under more or less noise."""
    rng = seeded(seed, "walls", kind.size)
    return np.concatenate([_wall(kind, channels, rng) for _ in range(WALLS)])


def _wall(kind: Imitation, channels: int, rng: np.random.Generator) -> Bytes:
    def speckle(side: int, deviation: float) -> Array:
        colours = channels if rng.random() < 0.5 else 1
        values: Images = rng.normal(0, deviation, (1, side, side, colours)).astype(np.float32)
        return resize(values, kind.shape)

    shade = rng.uniform(0.05, 0.95) + rng.normal(0, 0.04, channels)
    blotches = speckle(int(rng.integers(2, 5)), rng.choice([0, 0.03, 0.1]))
    return to_bytes(
        shade + blotches + speckle(kind.size, np.exp(rng.uniform(np.log(0.004), np.log(0.2))))
    )


def _poor(told: Degradation, size: int, rng: np.random.Generator) -> Degradation:
    """A large probe is often a small one that was enlarged, so blur grows with the size."""
    blur = rng.uniform(0.5, 1.3) * max(1, size / 16) ** rng.uniform(0.3, 1)
    noise = 0.0 if rng.random() < 0.5 else rng.uniform(0, 0.06)
    camera = Camera(blur=min(blur, 10), light=(0.5, 1.1), noise=noise, jpeg=(40, 100))
    return Degradation(told.kernel, camera=camera)


DEGRADATIONS: dict[str, Callable[[Degradation, int, np.random.Generator], Degradation]] = {
    "told": lambda told, *_: (
        Degradation(told.kernel)
        if told.camera == Camera()
        else attrs.evolve(told.single(), jitter=told.jitter)
    ),
    "camera": lambda told, *_: Degradation(told.kernel, camera=Camera()),
    "poor": _poor,
}
"""What a probe suffers in each state, given what the user described, its size and a draw."""
