"""The four protocols. A split depends on the seed and on names, never on a method."""

from collections.abc import Iterable

import attrs
import numpy as np

from crossres.errors import ConfigError
from crossres.faces.pairs import FOLDS, Pairs
from crossres.methods.method import Method
from crossres.numerics.pixels import Rows, Shape
from crossres.recognition.protocols.population import Population
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.storage.digest import seeded


@attrs.frozen(eq=False)
class Split:
    """One division of a `Population`.

    Attributes
    ----------
    name
        Seeds every fit on this split.
    gallery, probes, training
        Rows, with every frame of a track on one side. A probe whose person is not in the gallery is
        a stranger.
    pairs
        For verification: each pair's place in `gallery` and in `probes`.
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
    """Keep what a fit or the gallery sees apart from the probes.

    Probes that are copies of those pictures are left out. So are unusable training pictures, and
    those of people who are to be strangers.
    """
    people, training = population.people, population.usable(split.training)
    strangers = np.setdiff1d(people[split.probes], people[split.gallery])
    training = training[~np.isin(people[training], strangers)]
    seen = population.originals[joined([split.gallery, training])]
    shown = population.usable(split.probes)
    repeated = np.unique(population.sightings[shown[np.isin(population.originals[shown], seen)]])
    probes = split.probes[~np.isin(population.sightings[split.probes], repeated)]
    return attrs.evolve(split, probes=probes, training=training, repeated=len(repeated))


def training_rows(
    method: Method, shapes: tuple[Shape, Shape], split: Split, population: Population
) -> tuple[Rows, str]:
    """Return the rows that a method learns from on a split, and the word for them in the tables.

    The word is ``gallery`` or ``both`` whenever the rows show people who are then tested.
    """
    wanted = method.train_on(*shapes)
    if wanted == "nothing":
        return joined([]), ""
    if not split.gallery_trains:
        if method.asked_train_on == "gallery" or not len(split.training):
            raise ConfigError(
                f"{method.name!r} learns, and in the 'pairs' protocol it may learn only from a "
                "second data set: add [training], and leave train_on unset"
            )
        wanted = "training"
    if wanted == "training" and not len(split.training):
        raise ConfigError(
            f"{method.name!r} has train_on = 'training', but there are no training pictures: "
            "add [training] or protocol.train_subjects, or give some pictures the role train"
        )
    if wanted == "both" and not len(split.training):
        wanted = "gallery"
    gallery = population.usable(population.named(split.gallery))
    groups = {"gallery": [gallery], "training": [split.training], "both": [gallery, split.training]}
    tested = population.people[population.source(joined([split.gallery, split.probes]))]
    knows_them = wanted == "training" and np.isin(population.people[split.training], tested).any()
    return joined(groups[wanted]), "both" if knows_them else wanted


def _identification(population: Population, spec: ProtocolSpec, seed: int, repeat: int) -> Split:
    if spec.name == "fixed":
        _require_roles(population)
    people = population.by_person(population.firsts(population.with_role("", "gallery", "probe")))
    apart, strangers = _set_aside(len(people), spec, seeded(seed, "people", repeat))
    rng = seeded(seed, "pictures", repeat)
    gallery, probes = [population.with_role("distractor")], []
    training = [population.with_role("train")]
    for person, rows in enumerate(people):
        shuffled = rng.permutation(rows)
        if person in apart:
            training.append(rows)
        elif person in strangers:
            probes.append(
                rows[population.faces.roles[rows] == "probe"] if spec.name == "fixed" else rows
            )
        else:
            enrolled = _enrolled(population, shuffled, spec)
            gallery.append(enrolled)
            probes.append(np.setdiff1d(rows, enrolled))
    name = f"{repeat}, open" if spec.unenrolled else str(repeat)
    enrolled, searched, learned = (
        population.frames_of(joined(g)) for g in (gallery, probes, training)
    )
    split = separate(population, Split(name, enrolled, searched, learned))
    known = population.people[split.gallery]
    if len(np.unique(known[population.faces.usable[split.gallery]])) < 2:
        raise ConfigError("the gallery holds fewer than two people with a usable picture")
    if not (
        np.isin(population.people[split.probes], known) & population.faces.usable[split.probes]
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
        return np.compress(population.faces.roles[shuffled] == "gallery", shuffled)
    count = spec.train_per_subject or 1
    if count > len(shuffled):
        raise ConfigError(
            f"protocol.train_per_subject is {count}, but person "
            f"{str(population.faces.subjects[shuffled[0]])!r} has only {len(shuffled)} pictures"
        )
    return shuffled[np.argsort(~population.faces.usable[shuffled], kind="stable")[:count]]


def _require_roles(population: Population) -> None:
    if len(blank := population.with_role("")):
        raise ConfigError(
            f"the 'fixed' protocol needs a role for every picture, but {len(blank)} have none, "
            f"such as {population.faces.names[blank[0]]}. Give the manifest a role column, or name "
            "a layout that has roles."
        )


def _pairs(population: Population, spec: ProtocolSpec, seed: int, repeat: int) -> Split:
    assert population.pairs
    rows, same, folds = attrs.astuple(population.pairs, recurse=False)
    if min(same.sum(), (~same).sum()) < 2:
        raise ConfigError("the pairs file needs at least two matching and two non-matching pairs")
    if len(np.unique(folds)) < 2:
        # Dealt in turn, matching pairs apart from the others, so that every fold is balanced.
        folds = np.where(same, np.cumsum(same) - 1, np.cumsum(~same) - 1) % FOLDS
    gallery, first = np.unique(rows[:, 0], return_inverse=True)
    probes, second = np.unique(rows[:, 1], return_inverse=True)
    training = population.with_role("train")
    unseen = ~np.isin(population.originals[training], population.originals[rows])
    training = training[unseen & population.faces.usable[training]]
    pairs = Pairs(np.column_stack([first, second]), same, folds)
    return Split(str(repeat), gallery, probes, training, pairs, gallery_trains=False)
