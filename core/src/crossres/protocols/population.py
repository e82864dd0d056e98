"""The pictures of an experiment, test set and training set together, and who they show."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.data.dataset import Dataset, Pairs
from crossres.data.pictures import with_channels
from crossres.errors import ConfigError
from crossres.experiment.schema import ProtocolSpec
from crossres.numerics.pixels import Bytes

Rows: TypeAlias = NDArray[np.int64]

_REAL_BELOW = 2 / 3


@attrs.frozen(eq=False)
class Population:
    """Every picture that an experiment may use, by row. Other fields are as in `Dataset`.

    Attributes
    ----------
    people
        A number for each person. Each distractor picture is a person of its own.
    originals
        A number that copies of one picture share.
    real
        The probes that were captured small, at their own resolution. They are never degraded.
    """

    images: Bytes
    names: NDArray[np.str_]
    subjects: NDArray[np.str_]
    roles: NDArray[np.str_]
    people: NDArray[np.int64]
    originals: NDArray[np.int64]
    usable: NDArray[np.bool_]
    real: Mapping[int, Bytes]
    pairs: Pairs | None
    notes: tuple[str, ...]

    @property
    def side(self) -> int:
        """The high resolution."""
        return int(self.images.shape[1])

    def with_role(self, *roles: str) -> Rows:
        """Return the rows that have one of `roles`."""
        return np.flatnonzero(np.isin(self.roles, roles))

    def source(self, rows: Rows) -> Rows:
        """Return the rows that `rows` come from, some of which may be validation twins."""
        return rows % len(self.images)

    def by_person(self, rows: Rows) -> list[Rows]:
        """Group rows by person, in the data set's order."""
        order = rows[np.argsort(self.people[rows], kind="stable")]
        starts = np.flatnonzero(np.diff(self.people[order])) + 1
        return np.split(order, starts) if len(rows) else []


def assemble(test: Dataset, training: Dataset | None, protocol: ProtocolSpec) -> Population:
    """Join the two sets, after cutting the first to ``protocol.subjects`` people."""
    rows = _first_subjects(test, protocol.subjects)
    notes = list(test.notes)
    parts = [(test, rows, [test.roles[row] for row in rows])]
    images = test.images if len(rows) == len(test.images) else test.images[rows]
    if training:
        extra = _absent_from(training, {test.originals[row] for row in rows})
        notes += [f"Training set: {note}" for note in training.notes]
        if left_out := len(training.images) - len(extra):
            notes.append(f"Training set: left out {left_out} pictures of people in the test set.")
        parts.append((training, extra, ["train"] * len(extra)))
        images = np.concatenate([images, with_channels(training.images[extra], images.shape[3])])
    records = [
        (part, data, row, role)
        for part, (data, chosen, roles) in enumerate(parts)
        for row, role in zip(chosen, roles, strict=True)
    ]
    real = _real_probes(test, rows, protocol)
    if real:
        notes.append("The probes are real small pictures: they are resized, never degraded.")
    return Population(
        images=images,
        names=np.array([data.names[row] for _, data, row, _ in records]),
        subjects=np.array([data.subjects[row] for _, data, row, _ in records]),
        roles=np.array([role for *_, role in records]),
        people=_numbered(
            (part, int(row) if role == "distractor" else data.subjects[row])
            for part, data, row, role in records
        ),
        originals=_numbered(data.originals[row] for _, data, row, _ in records),
        usable=np.concatenate([data.usable[chosen] for data, chosen, _ in parts]),
        real=real,
        pairs=test.pairs,
        notes=tuple(notes),
    )


def _first_subjects(data: Dataset, count: int | None) -> Rows:
    tested = np.array([role not in ("train", "distractor") for role in data.roles])
    subjects = np.array(data.subjects)
    people = list(dict.fromkeys(subjects[tested].tolist()))
    if count is not None and count > len(people):
        raise ConfigError(f"protocol.subjects is {count}, but the data holds {len(people)} people")
    return np.flatnonzero(~tested | np.isin(subjects, people[:count]))


def _absent_from(training: Dataset, originals: set[str]) -> Rows:
    """Return the rows of people who share no picture with the test set."""
    pictures = list(zip(training.subjects, training.originals, training.roles, strict=True))
    shared = {subject for subject, original, _ in pictures if original in originals}
    keep = [subject not in shared and role != "distractor" for subject, _, role in pictures]
    if not any(keep):
        raise ConfigError("everyone in [training] is also in [data]; it needs other people")
    return np.flatnonzero(keep)


def _real_probes(data: Dataset, rows: Rows, protocol: ProtocolSpec) -> dict[int, Bytes]:
    if protocol.name == "fixed":
        probes = [place for place, row in enumerate(rows) if data.roles[row] == "probe"]
    elif protocol.probes == "real" and data.pairs:
        probes = data.pairs.rows[:, 1].tolist()
    else:
        return {}
    faces = {place: data.small.get(int(rows[place]), data.images[rows[place]]) for place in probes}
    small = any(len(face) <= _REAL_BELOW * data.images.shape[1] for face in faces.values())
    return faces if protocol.probes == "real" or (small and not protocol.probes) else {}


def _numbered(keys: Iterable[Hashable]) -> NDArray[np.int64]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
