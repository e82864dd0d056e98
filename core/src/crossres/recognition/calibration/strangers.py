"""Searching for strangers, to calibrate a model with; and the part of that which a model keeps."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Array, Rows
from crossres.recognition.calibration.imitation import Imitation
from crossres.recognition.calibration.thresholds import (
    Calibration,
    Encounter,
    Sample,
    calibrate,
    level,
)
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Fitted, Scorer, joined_templates

FOLDS = 10

_EXPECTED_ACCEPTS = 10
"""Enough strangers for this many false positives fix the rate well enough."""

_PROBES_AT_ONCE = 32


def most_strangers(fpir: float) -> int:
    """Return how many people are worth trying as strangers."""
    return round(_EXPECTED_ACCEPTS / min(fpir, 0.02))


class Shown(NamedTuple):
    """Some probes, or their templates, and whom each shows: an enrolled person's number, or -1."""

    values: Array
    own: Rows

    def where(self, kept: Array) -> "Shown":
        """Return some of them."""
        return Shown(self.values[kept], self.own[kept])


def templates_of(fitted: Fitted, probes: Shown) -> Shown:
    """Take imitated probes along the probes' route, and leave out those that fail."""

    def run(rows: slice) -> Templates:
        return fitted.run(fitted.recognizer.probe, probes.values[rows])

    values, ok = joined_templates(list(in_threads(run, batches(len(probes.own), _PROBES_AT_ONCE))))
    return Shown(values, probes.own).where(ok)


@attrs.frozen(eq=False)
class Strangers:
    """The templates of imitated probes, by the size and the state of their kind."""

    probes: Mapping[tuple[int, str], Shown] = attrs.Factory(dict)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return what `arrays` wrote."""
        probes = {}
        for kind in (name.removesuffix("/own") for name in arrays if name.endswith("/own")):
            size, state = kind.split("/")
            probes[int(size), state] = Shown(arrays[f"{kind}/templates"], arrays[f"{kind}/own"])
        return cls(probes)

    def arrays(self) -> dict[str, Array]:
        """Return it as named arrays."""
        named = {}
        for (size, state), shown in self.probes.items():
            named[f"{size}/{state}/templates"], named[f"{size}/{state}/own"] = shown
        return named

    @property
    def insiders(self) -> int:
        """How many enrolled people are among them."""
        return max((int((shown.own >= 0).sum()) for shown in self.probes.values()), default=0)

    def renumbered(self, numbers: Rows, *, others: bool = True) -> Self:
        """Give each enrolled person a new number, and forget those whose number is -1.

        Without `others`, forget all who are not enrolled too.
        """
        probes = {}
        for kind, (values, own) in self.probes.items():
            new = np.append(numbers, -1)[own]
            probes[kind] = Shown(values, new).where((new >= 0) | ((own < 0) & others))
        return type(self)(probes)

    def plus(self, other: Self) -> Self:
        """Add another's probes."""
        probes = dict(self.probes)
        for kind, theirs in other.probes.items():
            ours = probes.get(kind)
            if ours is None or not len(ours.own):
                probes[kind] = theirs
            elif len(theirs.own):
                probes[kind] = Shown(*map(np.concatenate, zip(ours, theirs, strict=True)))
        return type(self)(probes)

    def samples(self, scorer: Scorer, gallery: Gallery) -> dict[tuple[int, str], Sample]:
        """Return each kind as it meets the gallery of the named people."""
        # A stranger has no share in the gallery's mean, so an insider must have none either.
        folds = FOLDS if "adapt" in scorer.comparer.can.calls else 1
        whole, parts = gallery.adapted(scorer), []
        for fold in range(folds):
            rest = gallery.where(gallery.owners % folds != fold) if folds > 1 else gallery
            parts.append((rest.adapted(scorer), rest))
        samples = {}
        for kind, shown in self.probes.items():
            inside = shown.where(shown.own >= 0)
            insiders = [
                Encounter(*part, *inside.where(inside.own % folds == fold))
                for fold, part in enumerate(parts)
            ]
            samples[kind] = Sample(
                insiders, [Encounter(whole, gallery, *shown.where(shown.own < 0))]
            )
        return samples

    def margins(self, scorer: Scorer, gallery: Gallery, shipped: Calibration) -> tuple[float, ...]:
        """Return by how much each shipped threshold is too low for these strangers, or 0."""
        scorer, margins = gallery.adapted(scorer), dict.fromkeys(shipped.sizes, 0.0)
        for (size, _), (values, own) in self.probes.items():
            if len(own):
                found = gallery.search(scorer, Probes.singly(values), 1)
                threshold = shipped.thresholds[shipped.sizes.index(size), 0]
                lacking = level(found.scores[:, 0], shipped.fpir) - float(threshold)
                margins[size] = max(margins[size], lacking)
        return tuple(margins.values())


def measured(
    samples: Mapping[tuple[int, str], Sample], kinds: Sequence[Imitation], people: int, fpir: float
) -> Calibration:
    """Return the calibration that holds for every kind of probe. The largest size describes it."""
    by_size: dict[int, list[Sample]] = {}
    for kind in kinds:
        by_size.setdefault(kind.size, []).append(samples.get(kind.key, Sample([], [])))
    found = list(in_threads(lambda size: calibrate(by_size[size], size, people, fpir), by_size))
    thresholds = np.concatenate([part.thresholds for part in found])
    return attrs.evolve(found[-1], sizes=tuple(by_size), thresholds=thresholds)
