"""`Gallery`: enrolled templates, and searching them in blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.contract import Templates
from crossres.errors import Unsupported
from crossres.numerics.batching import batches, core_count, in_threads
from crossres.numerics.distance import negative_distance, unit_rows
from crossres.numerics.pixels import Array, Rows
from crossres.recognition.metrics.identification import best_by_person
from crossres.recognition.recognizer import Scorer, blaming

_SCORES_AT_ONCE = 2**22
_SEARCH_BLOCK = 2**20
"""Scores in one block of a search: few enough to stay in the processor's cache."""


@attrs.frozen(eq=False)
class Owned:
    """Templates, each of which belongs to one of `count` owners. An owner may have none.

    Attributes
    ----------
    owners
        The owner of each template, in rising order.
    """

    templates: Array
    owners: Rows
    count: int

    @classmethod
    def of(cls, templates: Templates, owners: Rows, count: int) -> Self:
        """Return those of `templates` that did not fail."""
        rows = np.flatnonzero(templates.ok)
        rows = rows[np.argsort(owners[rows], kind="stable")]
        in_order = np.array_equal(rows, np.arange(len(owners)))
        return cls(templates.values if in_order else templates.values[rows], owners[rows], count)

    def only(self, kept: Rows) -> Self:
        """Return the templates of some owners, who are numbered anew in the order given."""
        starts, ends = (np.searchsorted(self.owners, kept, side) for side in ("left", "right"))
        owners = np.repeat(np.arange(len(kept)), ends - starts)
        rows = starts[owners] + np.arange(len(owners)) - np.searchsorted(owners, owners)
        return type(self)(self.templates[rows], owners, len(kept))

    def where(self, kept: NDArray[np.bool_]) -> Self:
        """Return some of the templates. Every owner keeps its number."""
        return type(self)(self.templates[kept], self.owners[kept], self.count)

    def blocks(self, size: int) -> Iterator[tuple[int, Self]]:
        """Yield runs of whole owners with about `size` templates, each with its first owner."""
        for owners in spans(self.owners, self.count, size):
            rows = slice(*np.searchsorted(self.owners, [owners.start, owners.stop]))
            own = self.owners[rows] - owners.start
            yield owners.start, type(self)(self.templates[rows], own, owners.stop - owners.start)

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which owners have a template."""
        return np.bincount(self.owners, minlength=self.count) > 0


@attrs.frozen(eq=False)
class Probes(Owned):
    """The templates of some probes. A probe owns one for each frame of its track."""

    @classmethod
    def singly(cls, templates: Array) -> Self:
        """Return templates of which each is a probe of its own."""
        return cls(templates, np.arange(len(templates)), len(templates))

    def merged(self, scorer: Scorer, others: Sequence[Array | None] = ()) -> Self:
        """Return one template for each probe that has any, if the method pools features.

        `others` has, for each probe, the templates of other people in its footage, or None.
        """
        owners, starts = np.unique(self.owners, return_index=True)
        alone = len(owners) == len(self.owners) and all(own is None for own in others)
        if alone or not (scorer.pools and len(owners)):
            return self
        pooled = [
            scorer.pool(frames, others[owner] if others else None)
            for owner, frames in zip(owners, np.split(self.templates, starts[1:]), strict=True)
        ]
        return type(self)(np.array(pooled), owners, self.count)

    def pooled(self, scorer: Scorer, values: Array) -> Array:
        """Reduce one row a frame to one row a probe that has any, by the frames' weighted mean."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        if len(starts) == len(self.owners):
            return values
        weights = scorer.weigh(self.templates).astype(np.float64)[:, None]
        sums = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
        return np.asarray(sums, np.float32)


class Found(NamedTuple):
    """The (p, k) closest people of each probe and their scores, best first.

    Where there are fewer, the score is -inf. People who tie come in the order of their numbers.
    """

    people: Rows
    scores: NDArray[np.float32]


@attrs.frozen(eq=False)
class Gallery(Owned):
    """The templates of the enrolled people, who are their owners."""

    def total(self) -> Array:
        """Return the sum of its people's mean templates, in which each person counts once."""
        weights = (1 / np.bincount(self.owners)[self.owners]).astype(np.float32)
        total = np.zeros(self.templates.shape[1:])
        for rows in batches(len(weights)):
            total += np.tensordot(weights[rows], self.templates[rows].astype(np.float32), 1)
        return total

    def firsts(self, people: int) -> Array:
        """Return the first template of each of the first so many people who have one."""
        owners, rows = np.unique(self.owners, return_index=True)
        return self.templates[rows[owners < people]]

    def adapted(self, scorer: Scorer) -> Scorer:
        """Return a scorer that is ready to search this gallery."""
        if "adapt" not in scorer.comparer.can.calls:
            return scorer
        with blaming(scorer.comparer):
            return scorer.adapted(self.total(), int(self.present.sum()))

    def scores(self, scorer: Scorer, probes: Probes) -> NDArray[np.float32]:
        """Return (probes, people) scores, with -inf wherever one of the two has no template.

        A person's score is the best over their pictures. A probe's is that of its pooled
        template, or else the mean over its frames.
        """
        probes = probes.merged(scorer) if scorer.pools else probes
        rows = max(1, _SCORES_AT_ONCE // max(1, len(self.owners)))
        scores, enrolled = None, self.present
        for first, part in probes.blocks(rows) if len(self.owners) else ():
            if not len(part.owners):
                continue
            found = part.pooled(scorer, self._by_person(scorer, part.templates))
            if found.shape == (probes.count, self.count):
                return found
            if scores is None:
                scores = np.full((probes.count, self.count), -np.inf, np.float32)
            scores[np.ix_(first + np.flatnonzero(part.present), enrolled)] = found
        return (
            np.full((probes.count, self.count), -np.inf, np.float32) if scores is None else scores
        )

    def search(self, scorer: Scorer, probes: Probes, top: int) -> Found:
        """Return the `top` closest people of each probe. Memory does not grow with the gallery."""
        people = np.full((probes.count, top), -1)
        best = np.full((probes.count, top), -np.inf, np.float32)
        jobs = core_count() if len(probes.owners) * len(self.owners) > _SCORES_AT_ONCE else 1

        def search_for(numbered: tuple[int, Probes]) -> None:
            start, part = numbered
            own = slice(start, start + part.count)
            for first, block in self.blocks(
                max(4 * top, _SEARCH_BLOCK // max(16, len(part.owners)))
            ):
                _merge(people[own], best[own], block.scores(scorer, part), first)

        list(
            in_threads(
                search_for, probes.blocks(min(1024, -(-len(probes.owners) // jobs) or 1)), jobs
            )
        )
        return Found(people, best)

    def _by_person(self, scorer: Scorer, frames: Array) -> Array:
        """Return the score of each frame with each person who has a template."""
        return best_by_person(scorer.compare(frames, self.templates), self.owners)


@attrs.frozen(eq=False)
class MeanGallery(Gallery):
    """A gallery that is searched as QMUL-SurvFace's scripts do, in place of a method's own score.

    All features are brought to unit length, and each person's are averaged. The score is the
    negative Euclidean distance to that mean, which is not brought to unit length again.
    """

    def _by_person(self, scorer: Scorer, frames: Array) -> Array:
        if self.templates.dtype.kind != "f":
            raise Unsupported("its templates are not vectors, so they have no mean")
        probes, enrolled = (unit_rows(scorer.features(side)) for side in (frames, self.templates))
        if probes.shape[1] != enrolled.shape[1]:
            raise Unsupported("its probes and its gallery have features of different lengths")
        _, starts, counts = np.unique(self.owners, return_index=True, return_counts=True)
        means = np.add.reduceat(enrolled, starts) / counts[:, None]
        return np.asarray(negative_distance(probes, means), np.float32)


def spans(owners: Rows, count: int, size: int) -> Iterator[slice]:
    """Yield runs of owners that cover `count`, each with about `size` of the sorted `owners`."""
    edges = sorted({0, *owners[size::size].tolist(), count})
    return map(slice, edges[:-1], edges[1:])


def _merge(people: Rows, best: Array, scores: Array, first: int) -> None:
    """Bring a block's scores into each probe's best, in place. Few blocks change few probes."""
    top = best.shape[1]
    changed = np.flatnonzero(scores.max(axis=1) > best[:, -1])
    scores, floor = scores[changed], best[changed, -1:]
    passing = scores > floor
    if scores.shape[1] > top and np.count_nonzero(passing) > 4 * top * len(changed):
        passing &= scores >= np.partition(scores, -top, axis=1)[:, [-top]]
    rows, columns = np.divmod(np.flatnonzero(passing), scores.shape[1])
    whose = np.concatenate([np.repeat(np.arange(len(changed)), top), rows])
    values = np.concatenate([best[changed].ravel(), scores[rows, columns]])
    order = np.lexsort((-values, whose))
    kept = order[np.searchsorted(whose[order], np.arange(len(changed)))[:, None] + np.arange(top)]
    people[changed] = np.concatenate([people[changed].ravel(), first + columns])[kept]
    best[changed] = values[kept]
