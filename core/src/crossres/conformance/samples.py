"""Drawn faces, for tests that need structure and identity but no real person."""

import numpy as np

from crossres.contract import Training
from crossres.degradation import Degradation
from crossres.numerics.pixels import Images, Shape, to_bytes, to_grey, to_images

# Row, column, half height, half width and brightness of the head, hair, eyes, nose and mouth.
_PARTS = np.array(
    [
        [0.05, 0.0, 0.85, 0.70, 0.75],
        [-0.75, 0.0, 0.25, 0.65, 0.25],
        [-0.20, -0.30, 0.09, 0.16, 0.15],
        [-0.20, 0.30, 0.09, 0.16, 0.15],
        [0.12, 0.0, 0.20, 0.09, 0.55],
        [0.50, 0.0, 0.08, 0.28, 0.30],
    ]
)


def sample_faces(
    people: int = 6,
    each: int = 2,
    *,
    low: Shape = (16, 16),
    high: Shape = (32, 32),
    colour: bool = False,
    seed: int = 0,
) -> Training:
    """Return `each` pairs of drawn faces for each of `people`, all enrolled, person by person.

    A person's looks depend only on their number, so another `seed` gives other pictures of the
    same people.
    """
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(people, dtype=np.int64), each)
    drawn = np.stack([_draw(int(subject), high, rng) for subject in subjects])
    large = to_images(to_bytes(drawn if colour else to_grey(drawn)))
    small = Degradation().apply(large, low, rng)
    return Training(small, large, subjects, np.ones(len(subjects), dtype=bool))


def _draw(subject: int, shape: Shape, rng: np.random.Generator) -> Images:
    looks = np.random.default_rng([subject, len(_PARTS)])
    parts = _PARTS * looks.uniform(0.75, 1.25, _PARTS.shape)
    rows, columns = (np.linspace(-1, 1, side) + rng.normal(0, 0.02) for side in shape)
    picture = np.full((*shape, 3), 0.4)
    for row, column, height, width, brightness in parts:
        radius = np.hypot.outer((rows - row) / height, (columns - column) / width)
        cover = np.clip(6 * (1 - radius) + 0.5, 0, 1)[..., None]
        picture += cover * (brightness * looks.uniform(0.8, 1.1, 3) - picture)
    light = 1 + rng.normal(0, 0.05) * columns[:, None]
    return np.asarray(picture * light + rng.normal(0, 0.015, picture.shape), dtype=np.float32)
