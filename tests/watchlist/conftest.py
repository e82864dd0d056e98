import numpy as np
import pytest

import crossres
from crossres.numerics.resize import resize


@pytest.fixture(scope="session")
def faces():
    """Return a maker of (low, high): a smooth pattern a person, with fresh noise for each seed."""

    def make(people, seed=0, channels=1):
        coarse = np.stack([np.random.default_rng(p).random((6, 6, channels)) for p in people])
        rng = np.random.default_rng([seed, 1])
        high = np.clip(resize(coarse + rng.normal(0, 0.02, coarse.shape), (24, 24)), 0, 1)
        return crossres.Degradation().apply(high, (8, 8), rng), high

    return make


@pytest.fixture(scope="session")
def model(faces):
    names = [f"p{number}" for number in range(12)]
    return crossres.fit("sdsr", *faces(range(12)), names, matcher="pixels", fpir=0.2)


@pytest.fixture(scope="session")
def watchlist(faces):
    """A model that learns nothing, and keeps its pictures."""
    gallery = crossres.Faces.from_arrays(faces(range(12))[1], [f"p{n}" for n in range(12)])
    return crossres.fit_gallery(gallery, "bicubic", 8, matcher="pixels", fpir=0.2)
