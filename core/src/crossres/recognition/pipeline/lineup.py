"""Who is searched for, and among whom: a split as the rows and columns of a matrix of scores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crossres.numerics.pixels import Rows
from crossres.recognition.gallery import spans
from crossres.recognition.protocols.population import Population
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.recognition.protocols.splits import Split
from crossres.recognition.scoring import Truth


class Axis(NamedTuple):
    """The pictures along one side of the matrix.

    Attributes
    ----------
    rows, owners
        The pictures, and the probe or column that each belongs to, in rising order.
    width
        How many probes or columns there are.
    averaged
        Whether an owner's templates are averaged into one.
    """

    rows: Rows
    owners: Rows
    width: int
    averaged: bool = False

    def where(self, kept: np.ndarray) -> "Axis":
        """Return the axis with only some of its pictures. Every owner stays."""
        return self._replace(rows=self.rows[kept], owners=self.owners[kept])

    def only(self, owners: Rows) -> "Axis":
        """Return the pictures of some sorted owners, who are numbered anew."""
        kept = self.where(np.isin(self.owners, owners))
        return kept._replace(owners=np.searchsorted(owners, kept.owners), width=len(owners))

    def parts(self, size: int) -> Iterator[tuple[tuple[int, int], "Axis"]]:
        """Yield runs of whole owners with about `size` pictures, each with its start and stop."""
        for span in spans(self.owners, self.width, size):
            kept = slice(*np.searchsorted(self.owners, [span.start, span.stop]))
            part = Axis(
                self.rows[kept],
                self.owners[kept] - span.start,
                span.stop - span.start,
                self.averaged,
            )
            yield (span.start, span.stop), part

    def firsts(self) -> Rows:
        """Return the first picture of each owner."""
        return self.rows[np.searchsorted(self.owners, np.arange(self.width))]


class Lineup:
    """A split's probes and columns. A probe is a track; a column is a person or a picture."""

    def __init__(self, population: Population, split: Split, protocol: ProtocolSpec) -> None:
        sources = population.source(split.probes)
        alone = protocol.rank_by == "picture" or split.pairs
        self.probes = _axis(
            split.probes, split.probes if split.pairs else population.sightings[sources]
        )
        self.columns = _axis(
            split.gallery, split.gallery if alone else population.people[split.gallery]
        )
        self.columns = self.columns._replace(averaged=protocol.templates == "mean")
        people = (
            population.people[population.source(a.firsts())] for a in (self.probes, self.columns)
        )
        self.truth = Truth.of(*people)


def _axis(rows: Rows, labels: Rows) -> Axis:
    distinct, owners = np.unique(labels, return_inverse=True)
    order = np.argsort(owners, kind="stable")
    return Axis(rows[order], owners[order], len(distinct))
