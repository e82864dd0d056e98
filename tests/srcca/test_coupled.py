"""What every projector built on `crossres.numerics.coupled` must do."""

import attrs
import numpy as np
import pytest
from sklearn.decomposition import PCA

from crossres import Training, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.coupled import MOST_PICTURES
from crossres.numerics.pca import principal_components
from crossres.numerics.pixels import flatten
from crossres.testing import sample_faces

RNG = np.random.default_rng(0)
every = pytest.mark.parametrize(
    "name", ["cca", "srcca", "srcca-x", "srcca-y", "cca-rbf", "clpm", "mds"]
)


def rows_of(train, rows):
    return Training(train.low[rows], train.high[rows], train.subjects[rows], train.gallery[rows])


def scores(choice, train, probes):
    method = resolve(choice, "projector")
    state = method.fit(train, RNG)
    features = method.project_low(state, probes.low), method.project_high(state, probes.high)
    return method.compare(state, *features)


@pytest.mark.parametrize("variance", [0.5, 0.9, 0.999])
def test_principal_components_agree_with_scikit_learn(variance):
    images = sample_faces(colour=True, high=(9, 7)).high
    peer = PCA(variance, svd_solver="full").fit(flatten(images).astype(float))
    found = principal_components(images).holding(variance)
    np.testing.assert_allclose(found.lengths, peer.singular_values_)
    np.testing.assert_allclose(np.abs(found.axes), np.abs(peer.components_), atol=1e-9)


@every
@pytest.mark.parametrize("rows", [slice(None, None, 2), [0, 0, 2, 2, 4, 6, 8, 10, 10]])
@pytest.mark.parametrize("colour", [False, True])
def test_pairs_up_one_picture_a_person_and_copies(name, rows, colour):
    faces = sample_faces(low=(10, 7), high=(25, 18), colour=colour)
    choice = {"name": name} | ({"neighbours": 1} if name == "clpm" else {})
    found = scores(choice, rows_of(faces, rows), rows_of(faces, slice(None, None, 2)))
    assert found.argmax(axis=1).tolist() == [0, 1, 2, 3, 4, 5]


@every
@pytest.mark.parametrize("colour", [False, True])
def test_the_order_of_training_pictures_does_not_matter(name, colour):
    train = rows_of(sample_faces(colour=colour), [*range(12), 0, 0, 5])
    probes, choice = sample_faces(colour=colour, seed=1), {"name": name, "dimensions": 2}
    shuffled = rows_of(train, np.random.default_rng(0).permutation(15))
    np.testing.assert_allclose(
        scores(choice, shuffled, probes), scores(choice, train, probes), atol=1e-5
    )


@every
def test_too_many_dimensions_names_the_cause_and_the_limit(name):
    train = rows_of(sample_faces(), [0, 2, 4, 4])
    method = resolve(name, "projector")
    assert method.project_low(method.fit(train, RNG), train.low).shape == (4, 2)
    with pytest.raises(Unsupported, match=r"dimensions is 3, but 4 training .* at most 2"):
        resolve({"name": name, "dimensions": 3}, "projector").fit(train, RNG)


@every
@pytest.mark.parametrize("rows", [[0], [3, 3, 3]])
def test_pictures_that_are_all_alike_are_refused(name, rows):
    with pytest.raises(Unsupported, match="no variation"):
        resolve(name, "projector").fit(rows_of(sample_faces(), rows), RNG)


@every
def test_flat_pictures_of_several_greys_give_one_dimension(name):
    levels = np.linspace(0, 1, 12, dtype=np.float32).reshape(-1, 1, 1, 1)
    faces = sample_faces(high=(30, 27))
    train = attrs.evolve(faces, low=levels + 0 * faces.low, high=levels + 0 * faces.high)
    method = resolve(name, "projector")
    assert method.project_low(method.fit(train, RNG), faces.low).shape == (12, 1)


@every
def test_pictures_of_another_shape_are_refused(name):
    method = resolve(name, "projector")
    state = method.fit(sample_faces(), RNG)
    with pytest.raises(Unsupported, match=r"\(16, 16, 3\), but .* \(16, 16, 1\)"):
        method.project_low(state, sample_faces(colour=True).low)


@pytest.mark.parametrize("name", ["cca-rbf", "clpm", "mds"])
def test_methods_that_pair_all_pictures_state_their_limit(name):
    train = rows_of(sample_faces(low=(2, 2), high=(4, 4)), np.arange(MOST_PICTURES + 1) % 12)
    with pytest.raises(Unsupported, match=f"at most {MOST_PICTURES}"):
        resolve(name, "projector").fit(train, RNG)
