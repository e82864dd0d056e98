"""From scores to the outcome of a split, one tile of probes by gallery at a time.

A rank counts the scores above the mate's, and an error rate counts the impostors above each mate's.
Counts add up over tiles, so no step needs the whole matrix. docs/results.md lists the arrays of an
outcome.
"""

from collections.abc import Sequence
from typing import Self, TypeAlias

import attrs
import numpy as np

from crossres.faces.pairs import Pairs
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array, Rows
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.metrics import evidence, identification, verification
from crossres.recognition.recognizer import Scorer

Arrays: TypeAlias = dict[str, Array]

_ROWS_AT_ONCE = 256
_IMPOSTORS_KEPT = 10_000  # About so many are turned into likelihood ratios.


@attrs.frozen(eq=False)
class Truth:
    """The right answers of a search. They reach the scoring, and never a plugin.

    Attributes
    ----------
    probes, columns
        The size of the matrix of scores. A column is a person, or a picture if pictures are ranked.
    mated : int64 (k, 2)
        The probe and the column of each pair that shows one person, in the order of the probes.
    """

    probes: int
    columns: int
    mated: Rows

    @classmethod
    def of(cls, probe_people: Rows, column_people: Rows) -> Self:
        """Return the answers for the person of each probe and each column."""
        order = np.argsort(column_people, kind="stable")
        index = Gallery(order, column_people[order], 0).only(probe_people)
        return cls(
            len(probe_people), len(column_people), np.column_stack([index.owners, index.templates])
        )

    @property
    def is_open(self) -> bool:
        """Whether some probes have a mate, and others have none."""
        return 0 < len(np.unique(self.mated[:, 0])) < self.probes


@attrs.frozen
class Tile:
    """Some probes by some columns of the whole matrix, each as a start and a stop."""

    probes: tuple[int, int]
    columns: tuple[int, int]


def mated_scores(scorer: Scorer, probes: Probes, gallery: Gallery, pairs: Rows) -> Array:
    """Return the score of each (probe, column) in `pairs`."""
    return np.asarray(gallery.scores(scorer, probes)[pairs[:, 0], pairs[:, 1]])


def tally(scores: Array, tile: Tile, truth: Truth, genuine: Array | None) -> Arrays:
    """Count one tile's scores. `genuine` holds those of `truth.mated`, unless this tile has all."""
    scores = np.array(scores)
    own = np.flatnonzero(
        (truth.mated[:, 0] >= tile.probes[0]) & (truth.mated[:, 0] < tile.probes[1])
    )
    rows, columns = (truth.mated[own] - [tile.probes[0], tile.columns[0]]).T
    inside = (columns >= 0) & (columns < scores.shape[1])
    genuine = scores[rows, columns] if genuine is None else genuine
    # Another block of the same templates may round differently, and a mate has only one score.
    scores[rows[inside], columns[inside]] = genuine[own[inside]]
    counted = {"top": scores.max(axis=1), "best": tile.columns[0] + scores.argmax(axis=1)}
    scores[rows[inside], columns[inside]] = -np.inf
    ahead = np.zeros(len(genuine), np.int64)
    for part in batches(len(own), _ROWS_AT_ONCE):
        ahead[own[part]] = (scores[rows[part]] >= genuine[own[part], None]).sum(axis=1)
    impostors = verification.count_impostors(genuine, scores if truth.is_open else scores[:0])
    places = sampled_impostors(tile, truth)
    counted |= {"sample": scores[*(places - [tile.probes[0], tile.columns[0]]).T]}
    return {**counted, "genuine": genuine, "ahead": ahead, **impostors._asdict()}


def sampled_impostors(tile: Tile, truth: Truth) -> Rows:
    """Return the probe and the column of some pairs of two people, from all over the matrix."""
    total = truth.probes * truth.columns
    places = np.arange(0, total, max(1, total / _IMPOSTORS_KEPT)).astype(np.int64)
    if total > _IMPOSTORS_KEPT:  # An even step could hit the same few columns in every row.
        probes = places // truth.columns
        places = probes * truth.columns + (places + 7919 * probes) % truth.columns
    places = places[~np.isin(places, truth.mated @ [truth.columns, 1])]
    pairs = np.column_stack(np.divmod(places, truth.columns))
    starts, stops = np.transpose([tile.probes, tile.columns])
    return np.asarray(pairs[((pairs >= starts) & (pairs < stops)).all(axis=1)])


def ratio_arrays(ratios: Array, same: Array) -> Arrays:
    """Return the likelihood ratios of some pairs, as an outcome keeps them."""
    kinds = {"mated_ratios": same, "impostor_ratios": ~same}
    return {name: np.sort(ratios[own]).astype(np.float32) for name, own in kinds.items()}


def outcome(tiles: Sequence[Tile], tallies: Sequence[Arrays], truth: Truth) -> Arrays:
    """Add up the tallies of all the tiles, which come in rising order of their columns."""
    top, best = np.full(truth.probes, -np.inf, np.float32), np.zeros(truth.probes, np.int64)
    for tile, counted in zip(tiles, tallies, strict=True):
        rows = slice(*tile.probes)
        best[rows] = np.where(counted["top"] > top[rows], counted["best"], best[rows])
        top[rows] = np.maximum(top[rows], counted["top"])
    genuine, probes = tallies[0]["genuine"], truth.mated[:, 0]
    ahead, *counts = (
        sum(t[key] for t in tallies) for key in ("ahead", "at_least", "above", "scored")
    )
    ranks, precision = identification.rank_mates(probes, genuine, np.asarray(ahead), truth.probes)
    mate = np.full(truth.probes, -np.inf, np.float32)
    np.maximum.at(mate, probes, genuine)
    arrays = {"objective": objective(ranks, truth), "ranks": ranks, "precision": precision}
    arrays |= {"mate": mate, "top": top, "best": best}
    # The probes of one person are in one fold.
    people = np.arange(truth.probes)
    people[probes[::-1]] = truth.mated[::-1, 1]
    folds = np.unique(people, return_inverse=True)[1] % 2
    whose = np.concatenate([probes, *(sampled_impostors(tile, truth)[:, 0] for tile in tiles)])
    scores = np.concatenate([genuine, *(counted["sample"] for counted in tallies)])
    same = np.arange(len(scores)) < len(genuine)
    arrays |= ratio_arrays(evidence.cross_validated_ratios(scores, same, folds[whose]), same)
    if truth.is_open:
        total = truth.probes * truth.columns - len(genuine)
        arrays |= _error_rates(genuine, verification.Impostors(*map(np.asarray, (*counts, total))))
    return arrays


def mate_ranks(scores: Array, truth: Truth) -> Array:
    """Return the rank of each probe's mate, for a matrix that is one tile."""
    probes, columns = truth.mated.T
    genuine, others = scores[probes, columns], np.array(scores)
    others[probes, columns] = -np.inf
    ahead = np.count_nonzero(others[probes] >= genuine[:, None], axis=1)
    return identification.rank_mates(probes, genuine, ahead, truth.probes)[0]


def objective(ranks: Array, truth: Truth) -> Array:
    """Return what ranks a grid's settings: rank-1, and the mean reciprocal rank to settle ties."""
    mated = ranks[np.unique(truth.mated[:, 0])]
    return np.array([[np.mean(mated == 1), np.mean(1 / mated)] if len(mated) else [0.0, 0.0]])


def pair_scores(scorer: Scorer, probes: Probes, gallery: Gallery, pairs: Rows) -> Array:
    """Return the score of each (picture in the gallery, probe) in `pairs`."""
    count = scorer.comparer.can.pairs_at_once
    blocks = (pairs[rows] for rows in batches(len(pairs), count))
    return np.concatenate(
        [gallery.only(b[:, 0]).scores(scorer, probes.only(b[:, 1])).diagonal() for b in blocks]
    )


def pairs_outcome(scores: Array, pairs: Pairs) -> Arrays:
    """Return the outcome of verification."""
    right = verification.cross_validated_decisions(scores, pairs.same, pairs.folds)
    genuine = scores[pairs.same]
    return {
        "objective": np.array([[right.mean(), 0.0]]),
        "scores": scores,
        "right": right,
        **ratio_arrays(
            evidence.cross_validated_ratios(scores, pairs.same, pairs.folds), pairs.same
        ),
        **_error_rates(genuine, verification.count_impostors(genuine, scores[~pairs.same])),
    }


def _error_rates(genuine: Array, impostors: verification.Impostors) -> Arrays:
    passed = verification.passed_by(genuine, impostors)
    return {
        "eer": np.array(verification.equal_error_rate(genuine, impostors)),
        "passed": passed,
        "impostors": impostors.total,
        "fmr": verification.DET_RATES,
        "fnmr": verification.miss_rates(passed, int(impostors.total), verification.DET_RATES),
    }
