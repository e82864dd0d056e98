import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from crossres.numerics.pixels import flatten
from crossres.testing import sample_faces
from crossres_baselines.mds import MDS

RNG = np.random.default_rng(0)
TRAIN = sample_faces(6, 4, low=(2, 2), high=(3, 3))
LOW, HIGH = (flatten(side - side.mean(axis=0, dtype=float)) for side in (TRAIN.low, TRAIN.high))


def stress(maps, weight):
    low_map, high_map = np.hsplit(maps.reshape(2, -1), [4])
    found = cdist(LOW @ low_map.T, HIGH @ high_map.T)
    same = TRAIN.subjects[:, None] == TRAIN.subjects
    return (
        weight * ((found - cdist(HIGH, HIGH)) ** 2).sum() + (1 - weight) * (found[same] ** 2).sum()
    )


def fitted(weight, iterations):
    method = MDS(distance_weight=weight, iterations=iterations, variance=1, dimensions=2)
    state = method.fit(TRAIN, RNG)
    return np.hstack([state["low_map"], state["high_map"]]).ravel()


@pytest.mark.parametrize("weight", [0.05, 0.5, 1])
def test_the_objective_falls_with_every_round(weight):
    assert (np.diff([stress(fitted(weight, rounds), weight) for rounds in range(1, 12)]) < 0).all()


@pytest.mark.parametrize("weight", [0.05, 0.5])
def test_scipy_cannot_improve_on_the_converged_maps(weight):
    maps = fitted(weight, 2000)
    assert stress(maps, weight) == pytest.approx(minimize(stress, maps, (weight,)).fun, rel=1e-5)
