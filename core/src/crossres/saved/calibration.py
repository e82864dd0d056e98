"""Thresholds that hold a false-positive rate for the probe as it is.

A matcher's usual threshold does not carry over. Small faces score differently, a soft gallery
picture attracts blurred probes, and a synthesizer that has learned the gallery paints enrolled
faces onto strangers. So strangers are searched for at several sizes and in several states, from
clean to poor, and each enrolled person gets a threshold at each size that holds for all of them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from crossres.numerics.pixels import Array, Rows
from crossres.params import number
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Scorer

TIE = 1e-5
"""Scores this close, relative to their size, may differ by rounding alone."""

_BLOCK = 4096


@attrs.frozen
class Band:
    """What was measured for probes of one size.

    Attributes
    ----------
    first_right, searches, among
        The share of so many searches among so many people whose first candidate was right.
    same_photo
        Whether those probes were made from the enrolled photographs, which flatters the share.
    """

    size: int = number(attrs.NOTHING, at_least=1)
    first_right: float | None = number(None, at_least=0, at_most=1)
    searches: int = 0
    among: int = 0
    same_photo: bool = True


@attrs.frozen(kw_only=True)
class Calibration:
    """When `Model.identify` answers ``match``. The thresholds themselves are an array of the model.

    Attributes
    ----------
    fpir
        The share of strangers' searches that may end in a match.
    threshold
        The median person's threshold, at the largest size.
    strangers
        How many people were searched for as strangers.
    lowest_fpir
        The lowest rate that so many strangers can vouch for.
    tied
        The share of their searches that tied at the threshold, and so were all refused.
    bands
        The sizes that have thresholds, in rising order.
    """

    fpir: float = number(attrs.NOTHING, above=0, below=1)
    threshold: float
    strangers: int = number(attrs.NOTHING, at_least=0)
    lowest_fpir: float = number(attrs.NOTHING, above=0, at_most=1)
    tied: float = number(attrs.NOTHING, at_least=0, at_most=1)
    bands: tuple[Band, ...]

    @property
    def holds(self) -> bool:
        """Whether there were enough strangers to show that the rate holds."""
        return self.lowest_fpir <= self.fpir * (1 + 1e-9)

    @property
    def warnings(self) -> list[str]:
        """What a user must know before trusting an answer."""
        warnings = []
        if not self.holds:
            looser = math.ceil(1000 * self.lowest_fpir) / 1000
            warnings.append(
                f"The gallery is too small to show that at most {100 * self.fpir:g}% of strangers "
                f"match: {self.strangers} people could be tried as strangers. So a high score is "
                "'undecided', and never a match. To settle it, fit again with --strangers and the "
                f"faces of at least {math.ceil(1 / self.fpir)} other people"
                + (f", or with --fpir {looser:g} or more." if looser <= 0.5 else ".")
            )
        if self.tied > 0.5:
            warnings.append(
                "Most strangers tie at this method's highest score, so that score is no match. "
                "Choose another method to identify people."
            )
        return warnings


class Searches(NamedTuple):
    """Some strangers' probes, and the gallery that they meet.

    Attributes
    ----------
    own
        The enrolled person whom each probe shows, and whose scores are left out; or -1.
    """

    scorer: Scorer
    gallery: Gallery
    templates: Array
    own: Rows


class Sample(NamedTuple):
    """The strangers of one size and state.

    Attributes
    ----------
    insiders
        Enrolled people, each searching a gallery without themselves.
    others
        Pictures that search the whole gallery: other people's faces, or no face at all.
    """

    insiders: Sequence[Searches]
    others: Sequence[Searches]


class _Scores(NamedTuple):
    """What is kept of a matrix of strangers' scores. The rows of `tops` are plain and centred."""

    means: Array
    tops: Array
    spread: float
    met: float


class Thresholds(NamedTuple):
    """Each person's threshold at one size, and the fields of `Calibration` for that size."""

    values: Array
    strangers: int
    lowest_fpir: float
    tied: float


def calibrate(samples: Sequence[Sample], people: int, fpir: float) -> Thresholds:
    """Return thresholds at which strangers of every sample match at most at the rate `fpir`.

    They are either one number for everyone, or each person's mean score with strangers plus one
    number. The second spares everyone else the cost of a few pictures that attract strangers, and
    whichever is lower for the median person is taken. The first sample, which shows faces, gives
    the count of strangers.
    """
    candidates = np.full((2, people), -np.inf)
    measured = [[_scores(searches, people) for searches in sample] for sample in samples]
    tied = 0.0
    for inside, outside in measured:
        for scores in filter(None, (inside, outside)):
            levels = np.array(
                [_level(tops, _rate_at_size(fpir, scores.met)) for tops in scores.tops]
            )
            found = np.stack([np.full(people, levels[0]), scores.means + levels[1]])
            if scores is outside and inside and _lowest_rate(inside) > fpir:
                found = _for_lookalikes(found, outside, inside)
            slack = TIE * max(np.abs(scores.tops[0]).max(), np.abs(scores.means).max())
            candidates = np.maximum(candidates, found + slack)
            tied = max(
                tied,
                float(np.mean(np.abs(scores.tops[0] - levels[0]) <= slack))
                - 1 / scores.tops.shape[1],
            )
    chosen = candidates[int(np.median(candidates[1]) < np.median(candidates[0]))]
    first = [scores for scores in measured[0] if scores]
    strangers = sum(s.tops.shape[1] for s in first)
    lowest = min(map(_lowest_rate, first), default=1.0)
    return Thresholds(np.nan_to_num(chosen, neginf=-1e30), strangers, lowest, tied)


def _level(tops: Array, rate: float) -> float:
    """Return the score that a new stranger is expected to exceed at `rate` or less.

    That is the order statistic ``floor(rate * (n + 1))`` from the top, or the highest.
    """
    return float(np.sort(tops)[::-1][max(0, int(rate * (len(tops) + 1) + 1e-9) - 1)])


def _for_lookalikes(thresholds: Array, outside: _Scores, inside: _Scores) -> Array:
    """Raise thresholds from other people's faces for strangers who resemble the gallery more.

    Real strangers often share the gallery's camera, room and population. The few enrolled people
    cannot show the tail of such scores, but they do show their mean and spread.
    """
    # One standard error, or two where the spread itself rests on a handful of people.
    people = inside.tops.shape[1]
    doubt = (1 if people >= 10 else 2) * inside.spread / math.sqrt(people)
    shift = max(0.0, float(np.mean(inside.means - outside.means)) + doubt)
    wider = max(1.0, inside.spread / max(outside.spread, 1e-30))
    centres = np.stack([np.full_like(outside.means, outside.means.mean()), outside.means])
    return np.asarray(centres + shift + wider * np.maximum(thresholds - centres, 0))


def _scores(searches: Sequence[Searches], people: int) -> _Scores | None:
    def blocks(part: Searches) -> Iterator[tuple[slice, Array]]:
        probes = Probes(part.templates, np.arange(len(part.own)), len(part.own))
        for first, block in part.gallery.blocks(_BLOCK):
            scores = block.scores(part.scorer, probes).astype(np.float64)
            scores[part.own[:, None] == first + np.arange(block.count)] = -np.inf
            yield slice(first, first + block.count), scores

    searches = [part for part in searches if len(part.own)]
    sums = np.zeros((3, people))
    for part in searches:
        for columns, scores in blocks(part):
            known = np.where(np.isfinite(scores), scores, 0)
            sums[:, columns] += (
                np.isfinite(scores).sum(axis=0),
                known.sum(axis=0),
                (known**2).sum(axis=0),
            )
    if not (total := sums[0].sum()):
        return None
    overall = sums[1].sum() / total
    means = np.where(sums[0] > 0, sums[1] / np.maximum(sums[0], 1), overall)
    # A new stranger has no share in the means, so each is centred on the mean of the others.
    left_out, tops = sums[0] / np.maximum(sums[0] - 1, 1) + (sums[0] == 0), []
    for part in searches:
        by_block = [
            (scores.max(axis=1), ((scores - means[columns]) * left_out[columns]).max(axis=1))
            for columns, scores in blocks(part)
        ]
        tops.append(np.max(by_block, axis=0))
    found = np.concatenate(tops, axis=1)
    found = found[:, np.isfinite(found[0])]
    spread = math.sqrt(max(0, sums[2].sum() / total - overall**2))
    return _Scores(means, found, spread, total / found.shape[1] / np.count_nonzero(sums[0]))


def _lowest_rate(scores: _Scores) -> float:
    return _rate_at_size(1 / (scores.tops.shape[1] + 1), 1 / scores.met)


def _rate_at_size(rate: float, share: float) -> float:
    """Return the false-positive rate of a gallery `share` times the size, at the same threshold."""
    return float(1 - (1 - rate) ** share)
