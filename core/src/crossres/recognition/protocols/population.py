"""The pictures of an experiment, test set and training set together, and who they show."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.errors import ConfigError
from crossres.faces.faces import Faces
from crossres.faces.names import note
from crossres.faces.originals import describe_copies, find_originals, numbered
from crossres.faces.pairs import Pairs
from crossres.numerics.pixels import Rows
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.storage.cache import Cache

_SMALL_BELOW = 2 / 3
"""A face of at most this share of the large side was captured small."""


@attrs.frozen(eq=False)
class Population:
    """Every face that an experiment may use. Each array has one value for each row of `faces`.

    Attributes
    ----------
    people
        A number for each person. Each distractor picture is a person of its own.
    originals
        A number that copies of one picture share.
    sightings
        The first row of each row's track, or else the row itself.
    real
        The probes and training pictures that were captured small. They are never degraded.
    """

    faces: Faces
    people: Rows
    originals: Rows
    sightings: Rows
    real: NDArray[np.bool_]
    pairs: Pairs | None
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def real_probes(self) -> bool:
        """Whether the probes were captured small."""
        return bool((self.real & (self.faces.roles != "train")).any())

    def with_role(self, *roles: str) -> Rows:
        """Return the rows that have one of `roles`."""
        return np.flatnonzero(np.isin(self.faces.roles, roles))

    def source(self, rows: Rows) -> Rows:
        """Return the rows that `rows` come from, some of which may be validation twins."""
        return rows % len(self)

    def usable(self, rows: Rows) -> Rows:
        """Return those of `rows` that show a face."""
        return rows[self.faces.usable[self.source(rows)]]

    def named(self, rows: Rows) -> Rows:
        """Return those of `rows` that are not distractors."""
        return np.compress(self.faces.roles[self.source(rows)] != "distractor", rows)

    def firsts(self, rows: Rows) -> Rows:
        """Return one of `rows` for each track: its first frame."""
        return np.compress(self.sightings[rows] == rows, rows)

    def frames_of(self, firsts: Rows) -> Rows:
        """Return every frame of the tracks that `firsts` start."""
        return np.flatnonzero(np.isin(self.sightings, firsts))

    def sharpest(self, rows: Rows) -> Rows:
        """Put a sharp picture of its person, from among `rows`, in the place of each real one."""
        sharp = rows[~self.real[rows]]
        first = dict(zip(self.people[sharp[::-1]].tolist(), sharp[::-1].tolist(), strict=True))
        stand_ins = [
            first.get(who, row) for who, row in zip(self.people[rows].tolist(), rows, strict=True)
        ]
        return np.where(self.real[rows], np.array(stand_ins, np.int64), rows)

    def by_person(self, rows: Rows) -> list[Rows]:
        """Group rows by person, in the data set's order."""
        order = rows[np.argsort(self.people[rows], kind="stable")]
        starts = np.flatnonzero(np.diff(self.people[order])) + 1
        return np.split(order, starts) if len(rows) else []


def rows_in_use(
    subjects: Sequence[str], roles: Sequence[str], pairs: Pairs | None, protocol: ProtocolSpec
) -> Rows:
    """Return the rows of a test set that a protocol can use. The others are never read."""
    tested = np.array([role not in ("train", "distractor") for role in roles])
    if protocol.name == "pairs":
        if pairs is None:
            raise ConfigError("the 'pairs' protocol needs a pairs file: set data.pairs")
        return np.union1d(pairs.rows, np.flatnonzero([role == "train" for role in roles]))
    people = list(dict.fromkeys(subjects[row] for row in np.flatnonzero(tested).tolist()))
    if (count := protocol.subjects) is not None and count > len(people):
        raise ConfigError(f"protocol.subjects is {count}, but the data holds {len(people)} people")
    chosen = set(people[:count])
    return np.flatnonzero(~tested | np.array([subject in chosen for subject in subjects]))


def populate(
    test: Faces, training: Faces | None, protocol: ProtocolSpec, cache: Cache, code: str
) -> Population:
    """Join the two sets. `cache` and `code`, the core's hash, serve the search for copies."""
    faces, notes = test, list(test.notes)
    if training is not None:
        others = training.take(np.flatnonzero(training.roles != "distractor"))
        faces = test.plus(attrs.evolve(others, roles=np.full(len(others), "train", "U10")))
        notes += [f"Training set: {sentence}" for sentence in training.notes]
    kept_apart = protocol.copies == "apart" or training is not None
    originals = find_originals(faces, cache, code) if kept_apart else np.arange(len(faces))
    if training is not None:
        kept = _without_test_people(faces, originals, len(test))
        faces, originals = faces.take(kept), np.asarray(numbered(originals[kept].tolist()))
        if left_out := len(training) + len(test) - len(kept):
            notes.append(f"Training set: left out {left_out} pictures of people in the test set.")
    if protocol.copies == "keep":
        originals = np.arange(len(faces))
        notes.append("Copies of a picture may lie on both sides, as protocol.copies is 'keep'.")
    notes += describe_copies(faces, originals)
    alone = (faces.roles == "distractor").tolist()
    people = numbered([row if alone[row] else who for row, who in enumerate(faces.subjects)])
    trains = faces.roles == "train"
    both = dict.fromkeys(faces.subjects[trains & np.isin(people, people[~trains])])
    what = "People in both the training and the test pictures; rows that learn from them have a †"
    notes += note(what, list(both))
    tracked = np.flatnonzero(faces.tracks.astype(bool))
    tracks = numbered(list(zip(people[tracked].tolist(), faces.tracks[tracked], strict=True)))
    sightings = np.arange(len(faces))
    sightings[tracked] = tracked[np.unique(tracks, return_index=True)[1]][tracks]
    real = _captured_small(faces, test.pairs, protocol)
    if (real & ~trains).any():
        notes.append("The probes are real small pictures: they are resized, never degraded.")
    if small := np.count_nonzero(real & trains):
        notes.append(f"{small} training pictures are small already, so they are never degraded.")
    return Population(faces, people, originals, sightings, real, test.pairs, tuple(notes))


def _without_test_people(faces: Faces, originals: Rows, tested: int) -> Rows:
    """Return the test set's rows, and the training rows of people who share no picture with it."""
    shared = set(faces.subjects[tested:][np.isin(originals[tested:], originals[:tested])])
    kept = [row for row in range(tested, len(faces)) if faces.subjects[row] not in shared]
    if not kept:
        raise ConfigError("everyone in [training] is also in [data]; it needs other people")
    return np.concatenate([np.arange(tested), kept])


def _captured_small(faces: Faces, pairs: Pairs | None, protocol: ProtocolSpec) -> NDArray[np.bool_]:
    def small(rows: Rows) -> NDArray[np.bool_]:
        return faces.take(rows).sides() <= _SMALL_BELOW * faces.side

    real, training = np.zeros(len(faces), bool), np.flatnonzero(faces.roles == "train")
    real[training] = small(training)
    if protocol.name == "pairs" and pairs:
        real[pairs.rows[:, 1]] = protocol.probes == "real"
    elif protocol.name == "fixed":
        probes = np.flatnonzero(faces.roles == "probe")
        seen = probes[faces.usable[probes]]
        if protocol.probes is None and 0 < (are := small(seen)).sum() < len(seen):
            raise ConfigError(
                f"{are.sum()} of the {len(seen)} probes are small already, such as "
                f"{faces.names[seen[are][0]]}, and the others are not. Set protocol.probes to "
                "'real' to take every probe as it is, or to 'degraded' to degrade every probe"
            )
        real[probes] = protocol.probes == "real" or (protocol.probes is None and small(seen).any())
    return real
