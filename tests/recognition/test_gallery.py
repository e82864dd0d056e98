import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from crossres.methods.checked import CheckedProjector
from crossres.methods.resolve import resolve
from crossres.recognition import gallery as module
from crossres.recognition.gallery import Gallery, MeanGallery, Probes
from crossres.recognition.recognizer import Scorer
from crossres.testing import sample_faces

EUCLIDEAN = Scorer(CheckedProjector("test", "distance", object()), {})


def owned(kind, templates, owners=None):
    owners = np.arange(len(templates)) if owners is None else np.array(owners)
    return kind(np.asarray(templates), owners, owners.max() + 1)


@given(st.integers(0, 99), st.integers(1, 12))
def test_a_search_in_blocks_finds_scikit_learns_neighbours(seed, top):
    rng, before = np.random.default_rng(seed), module._SEARCH_BLOCK
    gallery, probes = rng.normal(size=(300, 4)), rng.normal(size=(20, 4))
    module._SEARCH_BLOCK = 1000
    try:
        found = owned(Gallery, gallery).search(EUCLIDEAN, owned(Probes, probes), top)
    finally:
        module._SEARCH_BLOCK = before
    distances, people = NearestNeighbors(n_neighbors=top).fit(gallery).kneighbors(probes)
    assert np.array_equal(found.people, people)
    np.testing.assert_allclose(found.scores, -distances, rtol=1e-5)


def test_a_person_scores_their_best_picture_and_a_track_the_mean_of_its_frames():
    gallery = owned(Gallery, [[0.0], [10], [4]], [0, 0, 2])
    scores = gallery.scores(EUCLIDEAN, owned(Probes, [[1.0], [7], [4]], [0, 0, 2]))
    assert scores.tolist() == [[-2, -np.inf, -3], [-np.inf] * 3, [-4, -np.inf, 0]]


@given(st.integers(0, 99))
def test_mean_templates_follow_survfaces_scripts(seed):
    rng, owners = np.random.default_rng(seed), np.array([0, 0, 0, 1, 2, 2])
    enrolled, probes = (rng.normal(size=(n, 5)) * rng.uniform(1, 9, (n, 1)) for n in (6, 4))
    means = [normalize(enrolled[owners == person]).mean(axis=0) for person in range(3)]
    scores = owned(MeanGallery, enrolled, owners).scores(EUCLIDEAN, owned(Probes, probes))
    np.testing.assert_allclose(scores, -cdist(normalize(probes), means), rtol=1e-5)


def test_a_mean_template_leaves_out_what_a_method_does_not_compare(modern):
    method, faces = resolve("probe-net", "projector"), sample_faces(3, 1)
    probes, enrolled = method.project_low({}, faces.low), method.project_high({}, faces.high)
    scores = owned(MeanGallery, enrolled).scores(Scorer(method, {}), owned(Probes, probes))
    np.testing.assert_allclose(1 - scores**2 / 2, method.compare({}, probes, enrolled), atol=1e-5)


def test_some_people_are_taken_in_a_new_order():
    some = owned(Gallery, [[0], [1], [2], [3]], [0, 1, 1, 2]).only(np.array([2, 1]))
    assert (some.templates.ravel().tolist(), some.owners.tolist()) == ([3, 1, 2], [0, 1, 1])


def test_each_person_counts_once_in_a_gallerys_total():
    assert owned(Gallery, [[4], [1], [2], [6]], [0, 1, 1, 1]).total() == pytest.approx([7])


def test_a_search_never_holds_all_of_its_scores():
    rng = np.random.default_rng(0)
    gallery, probes = owned(Gallery, rng.random((100_000, 2))), owned(Probes, rng.random((500, 2)))
    tracemalloc.start()
    gallery.search(EUCLIDEAN, probes, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 500 * 4 / 2
