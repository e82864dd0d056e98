"""Random galleries of a set, each searched for some of the set's probes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from calibration.material import Material
from crossres import Array
from crossres.numerics.distance import unit_rows
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Scorer
from crossres.storage.digest import seeded
from crossres_tiny.evidence import Conditions
from crossres_tiny.probe_graph import WIDTH
from crossres_tiny.thresholds import Traits

SIBLINGS = 0.5
"""Two people's portraits are as alike as siblings' from this plain cosine on."""

_FOOTAGE = ("track", "passage", "walk")
_SCENES, _MOST_MATES = 4, 100


class Search(NamedTuple):
    """One gallery, and the scores of some probes with its people.

    Attributes
    ----------
    states
        That of each probe. It is ``video`` for a track that is centred on other people's.
    scores, same : (probes, people)
        Each pair's score, and whether it shows one person.
    """

    traits: Traits
    subjects: Array
    sizes: Array
    states: Array
    conditions: Conditions
    scores: Array
    same: Array

    @property
    def strangers(self) -> Array:
        """Which probes show none of the gallery's people."""
        return np.asarray(~self.same.any(axis=1))


def searches(
    material: Material, scorer: Scorer, people: int, draws: int, probes: int
) -> Iterator[Search]:
    """Search some galleries, each for so many probes, some mates, and a few scenes of footage.

    Galleries of one take each person in turn.
    """
    kinds = material.kinds
    subjects, sizes, templates = (
        np.concatenate([getattr(kind, name) for kind in kinds])
        for name in ("subjects", "sizes", "templates")
    )
    numbers = np.repeat(np.arange(len(kinds)), [len(kind.subjects) for kind in kinds])
    states = np.array([kind.state for kind in kinds])[numbers]
    places = {subject: place for place, subject in enumerate(material.subjects)}
    owners = np.array([places.get(subject, -1) for subject in subjects])
    filmed = [number for number, kind in enumerate(kinds) if kind.state in _FOOTAGE]
    turns = seeded(material.name).permutation(len(places))
    for draw in range(draws):
        rng = seeded(material.name, people, draw)
        enrolled = turns[[draw % len(turns)]] if people == 1 else rng.permutation(turns)[:people]
        gallery = Gallery(material.portraits[enrolled], np.arange(people), people)
        adapted = gallery.adapted(scorer)
        mates = rng.permutation(np.flatnonzero(np.isin(owners, enrolled)))[:_MOST_MATES]
        rows = np.union1d(rng.permutation(len(subjects))[:probes], mates)
        values, own_states = [*templates[rows]], [*states[rows]]
        for number in rng.choice(filmed, _SCENES) if filmed else ():
            tracks = rng.permutation(np.flatnonzero(numbers == number))
            firsts = np.sort(np.unique(subjects[tracks], return_index=True)[1])
            scene = tracks[firsts[: rng.integers(4, 25)]]
            for row in scene:
                values.append(adapted.pool(templates[[row]], templates[scene[scene != row]]))
            rows, own_states = np.append(rows, scene), own_states + ["video"] * len(scene)
        yield Search(
            Traits.of(gallery.templates[:, -WIDTH:].astype(np.float32)),
            subjects[rows],
            sizes[rows],
            np.array(own_states),
            Conditions.of(np.array(values), WIDTH, people),
            adapted.compare(np.array(values), gallery.templates),
            owners[rows, None] == enrolled,
        )


def without_doubles(material: Material, scorer: Scorer) -> Material:
    """Leave out one of any two people who are as alike as siblings.

    Among a few dozen people, one such pair is over 1% of all searches, and sets the level alone.
    """
    sharp = unit_rows(material.portraits[:, -WIDTH:] + scorer.state["sharp"])
    kept = np.triu(sharp @ sharp.T, 1).max(axis=0) <= SIBLINGS
    return material.of_people(material.subjects[kept].tolist())
