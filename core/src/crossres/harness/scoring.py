"""From a comparison function to the outcome of a split."""

from collections.abc import Callable
from typing import TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array, Templates
from crossres.data.dataset import Pairs
from crossres.harness.units import Arrays
from crossres.metrics import identification, verification
from crossres.numerics.batching import batches
from crossres.protocols.population import Population
from crossres.protocols.splits import Split

Compare: TypeAlias = Callable[[Array, Array], Array]

MAX_KEPT_SCORES = 2**25
"""Larger score matrices are measured, but not stored."""

_BLOCK_SCORES, _BLOCK_PAIRS = 2**23, 16


@attrs.frozen(eq=False)
class Trials:
    """The right answers of a split. They reach the scoring step, and never a plugin.

    Attributes
    ----------
    owners, mates
        The person of each gallery picture and of each probe, numbered among the enrolled.
        A stranger's is -1.
    gallery_usable, probe_usable
        Methods see only the usable pictures; the others count as failures.
    """

    owners: NDArray[np.int64]
    mates: NDArray[np.int64]
    gallery_usable: NDArray[np.bool_]
    probe_usable: NDArray[np.bool_]
    pairs: Pairs | None = None

    @classmethod
    def of(cls, population: Population, split: Split) -> "Trials":
        """Return the answers of `split`."""
        probes = population.source(split.probes)
        enrolled, owners = np.unique(population.people[split.gallery], return_inverse=True)
        people = population.people[probes]
        mates = np.where(np.isin(people, enrolled), np.searchsorted(enrolled, people), -1)
        usable = population.usable
        return cls(owners, mates, usable[split.gallery], usable[probes], split.pairs)

    def for_strangers(self, count: int) -> "Trials":
        """Return the same gallery, searched with `count` pictures of nobody in it."""
        return attrs.evolve(self, mates=np.full(count, -1), probe_usable=np.ones(count, bool))


def outcome(compare: Compare, probes: Templates, gallery: Templates, trials: Trials) -> Arrays:
    """Score a split. docs/results.md lists the arrays of an outcome."""
    if trials.pairs:
        return _verification(compare, probes, gallery, trials, trials.pairs)
    scores = _person_scores(compare, probes, gallery, trials)
    ranks = identification.ranks(scores, trials.mates)
    mate = identification.mate_scores(scores, trials.mates)
    mated = trials.mates >= 0
    arrays: Arrays = {
        "objective": _objective(ranks[mated]),
        "ranks": ranks,
        "mate": mate,
        "top": scores.max(axis=1),
        "best": scores.argmax(axis=1),
        "probe_ok": _places(probes, trials.probe_usable) >= 0,
        "gallery_ok": _places(gallery, trials.gallery_usable) >= 0,
    }
    if mated.any() and not mated.all():
        others = np.arange(scores.shape[1]) != trials.mates[:, None]
        arrays |= _error_rates(mate[mated], scores[others])
    if scores.size <= MAX_KEPT_SCORES:
        arrays["scores"] = scores
    return arrays


def objective(compare: Compare, probes: Templates, gallery: Templates, trials: Trials) -> Array:
    """Return only what a parameter search maximises."""
    if trials.pairs:
        return outcome(compare, probes, gallery, trials)["objective"]
    ranks = identification.ranks(_person_scores(compare, probes, gallery, trials), trials.mates)
    return _objective(ranks[trials.mates >= 0])


def _objective(ranks: Array) -> Array:
    """Rank-1, then the mean reciprocal rank to settle ties."""
    return np.array([[np.mean(ranks == 1), np.mean(1 / ranks)]] if len(ranks) else [[0.0, 0.0]])


def _places(templates: Templates, usable: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return each picture's row among the templates, or -1 if it has none."""
    places = np.full(len(usable), -1)
    places[usable] = np.where(templates.ok, np.arange(len(templates.ok)), -1)
    return places


def _matrix(
    compare: Compare, probes: Array, gallery: Array, rows: Array, columns: Array
) -> NDArray[np.float32]:
    """Compare templates by their places, with -inf wherever one of the two is missing."""
    has_row, has_column = rows >= 0, columns >= 0
    if not (has_row.any() and has_column.any()):
        return np.full((len(rows), len(columns)), -np.inf, dtype=np.float32)
    # Single precision is what is stored, so that stored scores give the reported figures.
    limit = np.finfo(np.float32).max
    found = compare(probes[rows[has_row]], gallery[columns[has_column]])
    with np.errstate(over="ignore"):
        found = found.astype(np.float32)
    np.clip(found, -limit, limit, out=found)
    if found.shape == (len(rows), len(columns)):
        return found
    scores = np.full((len(rows), len(columns)), -np.inf, dtype=np.float32)
    scores[np.ix_(has_row, has_column)] = found
    return scores


def _person_scores(
    compare: Compare, probes: Templates, gallery: Templates, trials: Trials
) -> NDArray[np.float32]:
    order = np.argsort(trials.owners, kind="stable")
    rows = _places(probes, trials.probe_usable)
    columns = _places(gallery, trials.gallery_usable)[order]
    scores = np.empty((len(rows), trials.owners.max() + 1), dtype=np.float32)
    for block in batches(len(rows), max(1, _BLOCK_SCORES // len(columns))):
        found = _matrix(compare, probes.values, gallery.values, rows[block], columns)
        scores[block] = identification.best_by_person(found, trials.owners[order])
    return scores


def _verification(
    compare: Compare, probes: Templates, gallery: Templates, trials: Trials, pairs: Pairs
) -> Arrays:
    first, second = pairs.rows.T
    rows = _places(probes, trials.probe_usable)[second]
    columns = _places(gallery, trials.gallery_usable)[first]
    scores = np.concatenate(
        [
            _matrix(compare, probes.values, gallery.values, rows[block], columns[block]).diagonal()
            for block in batches(len(rows), _BLOCK_PAIRS)
        ]
    )
    same = trials.owners[first] == trials.mates[second]
    right = verification.cross_validated_decisions(scores, same, pairs.folds)
    return {
        "objective": np.array([[right.mean(), 0.0]]),
        "scores": scores,
        "right": right,
        "probe_ok": rows >= 0,
        "gallery_ok": columns >= 0,
        **_error_rates(scores[same], scores[~same]),
    }


def _error_rates(genuine: Array, impostor: Array) -> Arrays:
    return {
        "eer": np.array(verification.equal_error_rate(genuine, impostor)),
        "fmr": verification.DET_RATES,
        "fnmr": verification.miss_rates(genuine, impostor, verification.DET_RATES),
    }
