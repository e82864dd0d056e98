"""Splits for choosing parameters, made from a split's gallery and training pictures alone."""

import attrs
import numpy as np

from crossres.errors import ConfigError
from crossres.numerics.batching import evenly
from crossres.numerics.pixels import Rows
from crossres.recognition.protocols.population import Population
from crossres.recognition.protocols.splits import Split, joined, separate
from crossres.storage.digest import seeded

ENOUGH_PROBES = 200
MAX_FOLDS = 5
MAX_PROBES = 1000


def validation_splits(population: Population, split: Split, seed: int) -> list[Split]:
    """Return splits that imitate `split` without any of its probes.

    The first of these that the data allows is used:

    1. Each fold holds out one gallery picture of each person who has several.
    2. Up to half of the training people take the places of enrolled ones, and their other pictures
       are the probes. The gallery keeps its size, on which the best setting depends.
    3. With one picture a person, the probes are twins: the gallery pictures moved and relit. (An
       unchanged picture would favour whichever setting memorises best.) The twin of row r is row
       r + len(population).
    """
    rng = seeded(seed, "validation", split.name)
    # A track's other frames would be too easy to find, and distractors are only ever searched.
    gallery = population.firsts(population.usable(population.named(split.gallery)))
    split = attrs.evolve(split, training=population.firsts(split.training))
    if not split.gallery_trains:
        gallery = gallery[:0]
    enrolled = _distinct(population, gallery, rng)
    counts = [len(rows) for rows in enrolled]
    if 2 * sum(count > 1 for count in counts) > len(counts):
        return _held_out_pictures(population, split, gallery, enrolled)

    outsiders = split.training[
        ~np.isin(population.people[split.training], population.people[gallery])
    ]
    people = _distinct(population, outsiders, rng)
    people = [people[index] for index in rng.permutation(len(people))]
    # The first picture of each is enrolled, so it is one that was not captured small.
    people = [rows[np.argsort(population.real[rows], kind="stable")] for rows in people]
    several = [rows for rows in people if len(rows) > 1]
    if len(several) >= 4:
        return _training_people(population, split, gallery, several[: len(people) // 2], rng)

    chosen = [] if len(gallery) else people[: len(people) // 2]
    gallery = joined([gallery, *(rows[:1] for rows in chosen)])
    if len(np.unique(population.people[gallery])) < 2:
        raise ConfigError("a parameter search needs at least four training people")
    twins = np.sort(rng.permutation(gallery)[:MAX_PROBES]) + len(population)
    training = _without(population, split.training, chosen)
    name = f"{split.name}, validation"
    return [Split(name, gallery, twins, training, gallery_trains=split.gallery_trains)]


def _training_people(
    population: Population,
    split: Split,
    gallery: Rows,
    chosen: list[Rows],
    rng: np.random.Generator,
) -> list[Split]:
    """Return folds in which some of the `chosen` people are enrolled and searched for.

    The gallery pictures that make room for them become training pictures.
    """
    folds: list[Split] = []
    for places in evenly(np.arange(len(chosen)), max(2, len(gallery) or len(chosen)))[:MAX_FOLDS]:
        if sum(len(inner.probes) for inner in folds) >= ENOUGH_PROBES:
            break
        group = [chosen[place] for place in places]
        displaced, kept = np.split(rng.permutation(gallery), [len(group)])
        inner = Split(
            f"{split.name}, validation {len(folds)}",
            joined([kept, *(rows[:1] for rows in group)]),
            np.sort(rng.permutation(joined(rows[1:] for rows in group))[:MAX_PROBES]),
            joined([displaced, _without(population, split.training, group)]),
            gallery_trains=split.gallery_trains,
        )
        folds.append(separate(population, inner))
    return folds


def _without(population: Population, rows: Rows, people: list[Rows]) -> Rows:
    """Return those of `rows` that show none of some people."""
    return np.compress(~np.isin(population.people[rows], population.people[joined(people)]), rows)


def _distinct(population: Population, rows: Rows, rng: np.random.Generator) -> list[Rows]:
    """Return each person's rows, shuffled, with one of each repeated picture."""
    _, first = np.unique(population.originals[rows], return_index=True)
    return [rng.permutation(group) for group in population.by_person(rows[np.sort(first)])]


def _held_out_pictures(
    population: Population, split: Split, gallery: Rows, enrolled: list[Rows]
) -> list[Split]:
    folds: list[Split] = []
    for fold in range(min(MAX_FOLDS, max(map(len, enrolled)))):
        if sum(len(inner.probes) for inner in folds) >= ENOUGH_PROBES:
            break
        probes = joined(rows[fold : fold + 1] for rows in enrolled if len(rows) > 1)
        gallery_left, training_left = (
            rows[~np.isin(population.originals[rows], population.originals[probes])]
            for rows in (gallery, split.training)
        )
        folds.append(Split(f"{split.name}, validation {fold}", gallery_left, probes, training_left))
    return folds
