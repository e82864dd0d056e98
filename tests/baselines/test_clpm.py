import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import pdist
from sklearn.neighbors import kneighbors_graph

from crossres.numerics.pixels import flatten
from crossres.testing import sample_faces
from crossres_baselines.clpm import CLPM
from crossres_srcca.srcca import CCA

RNG = np.random.default_rng(0)


def cross_products(method, train):
    """These do not depend on the signs of the features."""
    state = method.fit(train, RNG)
    return method.project_low(state, train.low) @ method.project_high(state, train.high).T


@pytest.mark.parametrize(("neighbours", "width"), [(2, 1.0), (7, 0.5), (500, 2.0)])
def test_agrees_with_a_dense_solve(neighbours, width):
    train = sample_faces(30, 2, low=(3, 4), high=(6, 5))
    x, y = (flatten(side - side.mean(axis=0, dtype=float)) for side in (train.low, train.high))
    near = kneighbors_graph(y, min(neighbours, len(y)), include_self=True).toarray()
    graph = near * np.exp(-((y[:, None] - y) ** 2).sum(axis=2) / (width * pdist(y).mean()) ** 2)
    z = linalg.block_diag(x.T, y.T)
    g = np.block([[np.diag(graph.sum(axis=1)), -graph], [-graph.T, np.diag(graph.sum(axis=0))]])
    _, vectors = linalg.eigh(z @ g @ z.T, z @ z.T, subset_by_index=(0, 5))

    method = CLPM(neighbours=neighbours, width=width, variance=1, dimensions=6)
    wanted = (x @ vectors[:12]) @ (y @ vectors[12:]).T
    np.testing.assert_allclose(cross_products(method, train), wanted, atol=1e-8)


@pytest.mark.parametrize("people", [4, 40])
def test_cm_is_cca_up_to_scale(people):
    train = sample_faces(people, 2, low=(3, 4), high=(6, 5))
    found = cross_products(CLPM(neighbours=1, variance=1, dimensions=5), train)
    np.testing.assert_allclose(2 * found, cross_products(CCA(dimensions=5), train), atol=1e-7)
