"""The four protocols. A split depends on the seed and on names, never on a method."""

from collections.abc import Iterable

import attrs
import numpy as np

from crossres.data.dataset import Pairs
from crossres.errors import ConfigError
from crossres.experiment.schema import ProtocolSpec
from crossres.protocols.population import Population, Rows
from crossres.storage.digest import seeded

_PAIR_FOLDS = 10


@attrs.frozen(eq=False)
class Split:
    """One division of a `Population`.

    Attributes
    ----------
    name
        Seeds every fit on this split.
    gallery, probes, training
        Rows. A probe whose person is not in the gallery is a stranger.
    pairs
        For verification: each trial's place in `gallery` and in `probes`.
    gallery_trains
        Whether methods may learn from the gallery.
    repeated
        Probes left out because the same picture is in the gallery or the training set.
    """

    name: str
    gallery: Rows
    probes: Rows
    training: Rows
    pairs: Pairs | None = None
    gallery_trains: bool = True
    repeated: int = 0


def make_splits(population: Population, spec: ProtocolSpec, seed: int) -> list[Split]:
    """Return one split a repeat."""
    make = _pairs if spec.name == "pairs" else _identification
    return [make(population, spec, seed, repeat) for repeat in range(1, spec.repeat_count + 1)]


def joined(groups: Iterable[Rows]) -> Rows:
    """Return the rows of all groups, in order."""
    return np.sort(np.concatenate([np.empty(0, np.int64), *groups]))


def separate(population: Population, split: Split) -> Split:
    """Leave out unusable training pictures, and probes that a fit or the gallery has seen."""
    seen = population.originals[joined([split.gallery, split.training])]
    repeated = np.isin(population.originals[split.probes], seen) & population.usable[split.probes]
    return attrs.evolve(
        split,
        probes=split.probes[~repeated],
        training=split.training[population.usable[split.training]],
        repeated=int(repeated.sum()),
    )


def _identification(population: Population, spec: ProtocolSpec, seed: int, repeat: int) -> Split:
    if spec.name == "fixed":
        _require_roles(population)
    people = population.by_person(population.with_role("", "gallery", "probe"))
    apart, strangers = _set_aside(len(people), spec, seeded(seed, "people", repeat))
    rng = seeded(seed, "pictures", repeat)
    gallery, probes = [population.with_role("distractor")], []
    training = [population.with_role("train")]
    for person, rows in enumerate(people):
        shuffled = rng.permutation(rows)
        if person in apart:
            training.append(rows[[row not in population.real for row in rows]])
        elif person in strangers:
            probes.append(rows[population.roles[rows] == "probe"] if spec.name == "fixed" else rows)
        else:
            enrolled = _enrolled(population, shuffled, spec)
            gallery.append(enrolled)
            probes.append(np.setdiff1d(rows, enrolled))
    name = f"{repeat}, open" if spec.unenrolled else str(repeat)
    split = separate(population, Split(name, joined(gallery), joined(probes), joined(training)))
    known = population.people[split.gallery]
    if len(np.unique(known[population.usable[split.gallery]])) < 2:
        raise ConfigError("the gallery holds fewer than two people with a usable picture")
    if not (
        np.isin(population.people[split.probes], known) & population.usable[split.probes]
    ).any():
        copies = " that is not a copy of one in the gallery" if split.repeated else ""
        raise ConfigError(f"there are no probes: no enrolled person has a further picture{copies}")
    return split


def _set_aside(
    count: int, spec: ProtocolSpec, rng: np.random.Generator
) -> tuple[set[int], set[int]]:
    """Draw the people who train, and those who are not enrolled."""
    tested = count - spec.train_subjects
    if spec.train_subjects and tested < 2:
        raise ConfigError(
            f"protocol.train_subjects is {spec.train_subjects}, but there are {count} people "
            "and at least two must be left to test"
        )
    unenrolled = round(spec.unenrolled * tested)
    if spec.unenrolled and not 1 <= unenrolled <= tested - 2:
        raise ConfigError(
            f"unenrolled is {spec.unenrolled}, which leaves out {unenrolled} of {tested} people; "
            "it must leave out at least one and enrol at least two"
        )
    order = rng.permutation(count).tolist()
    return set(order[: spec.train_subjects]), set(order[spec.train_subjects :][:unenrolled])


def _enrolled(population: Population, shuffled: Rows, spec: ProtocolSpec) -> Rows:
    """Return the gallery pictures among one person's rows."""
    if spec.name == "fixed":
        return np.compress(population.roles[shuffled] == "gallery", shuffled)
    count = spec.train_per_subject or 1
    if count > len(shuffled):
        raise ConfigError(
            f"protocol.train_per_subject is {count}, but person "
            f"{str(population.subjects[shuffled[0]])!r} has only {len(shuffled)} pictures"
        )
    return shuffled[np.argsort(~population.usable[shuffled], kind="stable")[:count]]


def _require_roles(population: Population) -> None:
    if len(blank := population.with_role("")):
        raise ConfigError(
            f"the 'fixed' protocol needs a role for every picture, but {len(blank)} have none, "
            f"such as {population.names[blank[0]]}. Give the manifest a role column, or name a "
            "layout that has roles."
        )


def _pairs(population: Population, spec: ProtocolSpec, seed: int, repeat: int) -> Split:
    if population.pairs is None:
        raise ConfigError("the 'pairs' protocol needs a pairs file: set data.pairs")
    rows, folds = population.pairs.rows, population.pairs.folds
    same = population.people[rows[:, 0]] == population.people[rows[:, 1]]
    if min(same.sum(), (~same).sum()) < 2:
        raise ConfigError("the pairs file needs at least two matching and two non-matching pairs")
    if len(np.unique(folds)) < 2:
        # Dealt in turn, matching pairs apart from the others, so that every fold is balanced.
        folds = np.where(same, np.cumsum(same) - 1, np.cumsum(~same) - 1) % _PAIR_FOLDS
    gallery, first = np.unique(rows[:, 0], return_inverse=True)
    probes, second = np.unique(rows[:, 1], return_inverse=True)
    training = population.with_role("train")
    unseen = ~np.isin(population.originals[training], population.originals[rows])
    training = training[unseen & population.usable[training]]
    pairs = Pairs(np.column_stack([first, second]), folds)
    return Split(str(repeat), gallery, probes, training, pairs, gallery_trains=False)
