from contextlib import closing

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossres import ConfigError, Faces
from crossres.methods.resolve import resolve
from crossres.recognition.protocols.population import populate, rows_in_use
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.recognition.protocols.splits import make_splits, training_rows
from crossres.recognition.protocols.validation import validation_splits
from crossres.storage.cache import Cache


def dataset(counts, *, pictures=None, flat=(), seed=0, **columns):
    """Return noise for each person. Rows with the same number in `pictures` are copies."""
    subjects = [f"p{person}" for person, count in enumerate(counts) for _ in range(count)]
    images = np.random.default_rng(seed).integers(256, size=(len(subjects), 4, 4), dtype=np.uint8)
    images[list(flat)] = 9
    return Faces.from_arrays(images[pictures or slice(None)], subjects, **columns)


def split_up(data, training=None, seed=0, **keys):
    spec = ProtocolSpec(**keys)
    data = data.take(rows_in_use(data.subjects, data.roles, data.pairs, spec))
    with closing(Cache(lasting=False)) as cache:
        population = populate(data, training, spec, cache, "")
    return population, make_splits(population, spec, seed)


@given(
    counts=st.lists(st.integers(3, 6), min_size=10, max_size=14),
    apart=st.sampled_from([0, 4]),
    unenrolled=st.sampled_from([0, 0.4]),
    each=st.sampled_from([1, 2]),
    seed=st.integers(0, 99),
)
def test_no_probe_is_ever_trained_on_or_validated_with(counts, apart, unenrolled, each, seed):
    keys = {"train_subjects": apart, "unenrolled": unenrolled, "train_per_subject": each}
    population, splits = split_up(dataset(counts), seed=seed, name="per-subject", **keys)
    for split in splits:
        rows = np.concatenate([split.gallery, split.probes, split.training])
        assert sorted(rows) == list(range(sum(counts)))
        enrolled, probed, trained = (
            set(population.people[rows]) for rows in (split.gallery, split.probes, split.training)
        )
        assert len(split.gallery) == each * len(enrolled)
        assert len(trained) == apart
        assert not trained & (enrolled | probed)
        assert len(probed - enrolled) == round(unenrolled * (len(counts) - apart))
        for inner in validation_splits(population, split, seed):
            seen = {*inner.gallery, *inner.training}
            assert len(inner.probes)
            assert not set(inner.probes) & seen
            assert not {*seen, *population.source(inner.probes)} & set(split.probes)


def test_repeats_differ_and_more_of_them_keep_the_first():
    _, few = split_up(dataset([5] * 9), repeats=2)
    _, many = split_up(dataset([5] * 9), repeats=4)
    assert [s.gallery.tolist() for s in few] == [s.gallery.tolist() for s in many[:2]]
    assert len({tuple(split.gallery) for split in many}) == 4


def test_copies_of_a_picture_stay_on_one_side():
    data = dataset([3, 3], pictures=[0, 0, 1, 2, 2, 3])
    population, splits = split_up(data, repeats=20)
    for split in splits:
        assert not set(population.originals[split.gallery]) & set(
            population.originals[split.probes]
        )
    assert max(split.repeated for split in splits) == 2


def test_a_picture_without_a_face_stays_as_a_probe():
    _, splits = split_up(dataset([3, 3], flat=[0]), repeats=20)
    assert all(0 in split.probes for split in splits)


def test_a_training_set_loses_the_people_under_test():
    population, splits = split_up(dataset([2] * 6), dataset([2] * 6), subjects=4)
    assert set(population.faces.subjects[splits[0].training]) == {"p4", "p5"}
    assert set(population.faces.subjects[splits[0].gallery]) == {"p0", "p1", "p2", "p3"}
    with pytest.raises(ConfigError, match="needs other people"):
        split_up(dataset([2] * 6), dataset([2] * 6))


def test_fixed_roles_and_distractors():
    roles = ("gallery", "probe", "gallery", "probe", "distractor", "distractor", "train")
    population, (split,) = split_up(dataset([2, 2, 2, 1], roles=roles), name="fixed")
    assert (split.gallery.tolist(), split.probes.tolist()) == ([0, 2, 4, 5], [1, 3])
    assert split.training.tolist() == [6]
    assert len(set(population.people[split.gallery])) == 4


def test_a_stranger_never_reaches_training_through_its_role():
    roles = ["gallery", "probe"] * 2 + ["probe", "train"] + ["train"] * 2
    population, (split,) = split_up(dataset([2] * 4, roles=roles), name="fixed")
    assert set(population.faces.subjects[split.training]) == {"p3"}
    roles = ["gallery", "probe", "train"] * 6
    population, splits = split_up(dataset([3] * 6, roles=roles), name="fixed", unenrolled=0.5)
    for split in splits:
        assert set(population.people[split.training]) == set(population.people[split.gallery])


def test_a_name_in_both_sets_is_reported_and_marks_the_rows_that_learn():
    population, (split,) = split_up(dataset([2] * 3), dataset([2] * 5, seed=1), repeats=1)
    assert "have a † (3): p0, p1, p2" in population.notes[-1]
    method = attrs.evolve(resolve("sdsr", "synthesizer"), asked_train_on="training")
    assert training_rows(method, ((2, 2), (4, 4)), split, population)[1] == "both"


@given(st.integers(0, 99))
def test_a_track_is_never_split(seed):
    data = dataset([6] * 4, track=["a", "a", "a", "b", "b", ""] * 4)
    population, splits = split_up(data, seed=seed)
    for split in splits:
        assert len(split.gallery) + len(split.probes) == 24
        sides = (set(population.sightings[rows]) for rows in (split.gallery, split.probes))
        assert not set.intersection(*sides)


def test_distractors_are_only_searched():
    roles = ["gallery", "probe"] * 4 + ["distractor"] * 30
    population, (split,) = split_up(dataset([2] * 4 + [30], roles=roles), name="fixed")
    rows, _ = training_rows(resolve("sdsr", "synthesizer"), ((2, 2), (4, 4)), split, population)
    assert (len(split.gallery), rows.tolist()) == (34, [0, 2, 4, 6])
    (inner,) = validation_splits(population, split, 0)
    assert population.source(inner.probes).tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("counts", "keys", "message"),
    [
        ([3, 2], {"name": "per-subject", "train_per_subject": 3}, "'p1' has only 2 pictures"),
        ([1, 1], {}, "no probes"),
        ([4], {}, "fewer than two people"),
        ([2, 2], {"subjects": 3}, "holds 2 people"),
        ([2, 2, 2], {"train_subjects": 2}, "at least two must be left"),
        ([2, 2, 2], {"unenrolled": 0.01}, "leaves out 0 of 3"),
        ([2, 2], {"name": "fixed"}, "needs a role"),
        ([2, 2], {"name": "pairs"}, "needs a pairs file"),
    ],
)
def test_an_impossible_protocol_names_its_cause(counts, keys, message):
    with pytest.raises(ConfigError, match=message):
        split_up(dataset(counts), **keys)
