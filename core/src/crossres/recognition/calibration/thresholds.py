"""Thresholds that hold a false-positive rate for the probe as it is.

A matcher's usual threshold does not carry over. Small faces score differently, a soft gallery
picture attracts blurred probes, and a synthesizer that has learned the gallery paints enrolled
faces onto strangers. So strangers are searched for at several sizes and in several states, from
clean to poor, and each enrolled person gets a threshold at each size that holds for all of them.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Self

import attrs
import numpy as np

from crossres.methods.structure import structure
from crossres.numerics.pixels import Array, Rows
from crossres.params import number
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.metrics.verification import threshold_at
from crossres.recognition.recognizer import Scorer, blaming

TIE = 1e-5
"""Scores this close, relative to their size, may differ by rounding alone."""

SAMPLE = 1000
"""How many people's templates a method gets, to suit its shipped thresholds to a gallery."""

_BLOCK = 4096
_ANY_SCORE, _TINY = -1e30, 1e-20


@attrs.frozen(kw_only=True, eq=False)
class Calibration:
    """When a search ends in a match.

    Attributes
    ----------
    fpir
        The share of strangers' searches that may end in a match.
    sizes
        The sizes of probe that have thresholds, in rising order.
    thresholds : (sizes, named people), or (sizes, 1) if all have the same
        The score that a match needs.
    shipped
        Whether the thresholds come with the method, and were not measured on this gallery.
    margins
        What other people's faces have added to the shipped threshold of each size.
    strangers
        How many people were searched for as strangers.
    lowest_fpir
        The lowest rate that so many strangers can vouch for.
    tied
        The share of their searches that tied at the threshold, and so were all refused.
    """

    fpir: float = number(attrs.NOTHING, above=0, below=1)
    sizes: tuple[int, ...] = number(attrs.NOTHING, at_least=1)
    thresholds: Array = attrs.field(repr=False)
    shipped: bool = False
    margins: tuple[float, ...] = ()
    strangers: int = number(0, at_least=0)
    lowest_fpir: float = number(0.0, at_least=0, at_most=1)
    tied: float = number(0.0, at_least=0, at_most=1)

    def __attrs_post_init__(self) -> None:
        if not self.sizes or list(self.sizes) != sorted(set(self.sizes)):
            raise ValueError("its sizes are not in rising order")
        if len(self.margins) not in (0, len(self.sizes)):
            raise ValueError("it does not have a margin for each size")
        if self.thresholds.dtype.kind != "f" or self.thresholds.shape[:-1] != (len(self.sizes),):
            raise ValueError("it does not have thresholds for each size")

    @classmethod
    def from_shipped(cls, thresholds: Mapping[int, float], fpir: float) -> Self:
        """Return the calibration that a method's ``thresholds`` describes."""
        column = np.array(list(thresholds.values()), np.float64)[:, None]
        return cls(fpir=fpir, sizes=tuple(thresholds), thresholds=column, shipped=True)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return what `arrays` wrote."""
        table = json.loads(str(arrays["facts"]))
        return structure(cls, table, "calibration", ready={"thresholds": arrays["thresholds"]})

    def arrays(self) -> dict[str, Array]:
        """Return it as named arrays."""
        facts = attrs.asdict(self, filter=lambda field, _: field.name != "thresholds")
        return {"facts": np.array(json.dumps(facts)), "thresholds": self.thresholds}

    def raised(self, margins: Sequence[float], strangers: int) -> Self:
        """Return shipped thresholds with a margin added at each size."""
        thresholds = self.thresholds + np.array(margins)[:, None]
        return attrs.evolve(
            self, thresholds=thresholds, margins=tuple(margins), strangers=strangers
        )

    def with_margins_of(self, old: "Calibration") -> Self:
        """Return shipped thresholds with the margins of earlier ones, whatever their sizes."""
        if not old.margins:
            return self
        margins = np.interp(np.log(self.sizes), np.log(old.sizes), old.margins)
        return self.raised(margins.tolist(), old.strangers)

    def at(self, sizes: Rows, people: Rows, *, blend: bool) -> Array:
        """Return the thresholds of some (frames, k) people, at each frame's size.

        A size between two gets a threshold between theirs if the method can `blend` their scores,
        and otherwise the higher one.
        """
        place = np.interp(np.log(sizes), np.log(self.sizes), np.arange(len(self.sizes)))[:, None]
        columns = people.clip(0, self.thresholds.shape[1] - 1)
        below = self.thresholds[np.floor(place).astype(int), columns]
        above = self.thresholds[np.ceil(place).astype(int), columns]
        return np.asarray(
            below + place % 1 * (above - below) if blend else np.maximum(below, above)
        )

    @property
    def threshold(self) -> float:
        """The median person's threshold, at the largest size."""
        return float(np.median(self.thresholds[-1]))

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
                "'undecided', and never a match. To settle it, run enrol with --strangers and the "
                f"faces of at least {math.ceil(1 / self.fpir)} other people"
                + (f", or fit again with --fpir {looser:g} or more." if looser <= 0.5 else ".")
            )
        if self.tied > 0.5:
            warnings.append(
                "Most strangers tie at this method's highest score, so that score is no match. "
                "Choose another method to identify people."
            )
        return warnings


class Encounter(NamedTuple):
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

    insiders: Sequence[Encounter]
    others: Sequence[Encounter]


class _Scores(NamedTuple):
    """What is kept of a matrix of strangers' scores.

    Attributes
    ----------
    means, spread
        Each enrolled person's mean score, and the deviation of all scores.
    plain, centred
        Each stranger's best score as it is, and once each person's mean is taken from it.
    met
        The share of the enrolled people that a stranger met.
    """

    means: Array
    spread: float
    plain: Array
    centred: Array
    met: float

    @property
    def lowest_rate(self) -> float:
        """The lowest false-positive rate that so many strangers can vouch for."""
        return _rate_at_size(1 / (len(self.plain) + 1), 1 / self.met)


def calibrate(samples: Sequence[Sample], size: int, people: int, fpir: float) -> Calibration:
    """Return one size's thresholds, at which strangers of every sample match at most at `fpir`.

    They are either one number for everyone, or each person's mean score with strangers plus one
    number. The second spares everyone else the cost of a few pictures that attract strangers, and
    whichever is lower for the median person is taken. The first sample, which shows faces, gives
    the count of strangers.
    """
    choices, tied = np.full((2, people), _ANY_SCORE), 0.0
    measured = [[_scores(encounters, people) for encounters in sample] for sample in samples]
    for inside, outside in measured:
        for scores in filter(None, (inside, outside)):
            rate = _rate_at_size(fpir, scores.met)
            common, above_mean = level(scores.plain, rate), level(scores.centred, rate)
            found = np.stack([np.full(people, common), scores.means + above_mean])
            if scores is outside and inside and inside.lowest_rate > fpir:
                found = _for_lookalikes(found, outside, inside)
            rounding = TIE * max(np.abs(scores.plain).max(), np.abs(scores.means).max(), _TINY)
            choices = np.maximum(choices, found + rounding)
            at_the_level = np.count_nonzero(np.abs(scores.plain - common) <= rounding)
            tied = max(tied, (at_the_level - 1) / len(scores.plain))
    same, personal = choices
    first = [scores for scores in measured[0] if scores]
    return Calibration(
        fpir=fpir,
        sizes=(size,),
        thresholds=(personal if np.median(personal) < np.median(same) else same)[None],
        strangers=sum(len(scores.plain) for scores in first),
        lowest_fpir=min((scores.lowest_rate for scores in first), default=1.0),
        tied=float(tied),
    )


def level(tops: Array, rate: float) -> float:
    """Return the threshold that a new stranger is expected to reach at `rate` or less.

    The new one counts as a further stranger who is accepted. If there are too few others for that,
    the threshold lies above them all.
    """
    return threshold_at(np.append(tops, np.inf), max(rate, 1 / (len(tops) + 1)))


def _for_lookalikes(thresholds: Array, outside: _Scores, inside: _Scores) -> Array:
    """Raise thresholds from other people's faces for strangers who resemble the gallery more.

    Real strangers often share the gallery's camera, room and population. The few enrolled people
    cannot show the tail of such scores, but they do show their mean and spread.
    """
    # One standard error, or two where the spread itself rests on a handful of people.
    people = len(inside.plain)
    doubt = (1 if people >= 10 else 2) * inside.spread / math.sqrt(people)
    shift = max(0.0, float(np.mean(inside.means - outside.means)) + doubt)
    wider = max(1.0, inside.spread / max(outside.spread, 1e-30))
    centres = np.stack([np.full_like(outside.means, outside.means.mean()), outside.means])
    return np.asarray(centres + shift + wider * np.maximum(thresholds - centres, 0))


def _blocks(encounter: Encounter) -> Iterator[tuple[slice, Array]]:
    """Yield some people, and their scores with every probe. A probe's own person has -inf."""
    probes = Probes.singly(encounter.templates)
    for first, block in encounter.gallery.blocks(_BLOCK):
        with blaming(encounter.scorer.comparer):
            scores = block.scores(encounter.scorer, probes).astype(np.float64)
        scores[encounter.own[:, None] == first + np.arange(block.count)] = -np.inf
        yield slice(first, first + block.count), scores


def _scores(encounters: Sequence[Encounter], people: int) -> _Scores | None:
    encounters = [encounter for encounter in encounters if len(encounter.own)]
    counts, sums, squares = np.zeros((3, people))
    for columns, scores in chain.from_iterable(map(_blocks, encounters)):
        known = np.isfinite(scores)
        counts[columns] += known.sum(axis=0)
        sums[columns] += scores.sum(axis=0, where=known)
        squares[columns] += np.square(scores).sum(axis=0, where=known)
    if not (total := counts.sum()):
        return None
    overall = sums.sum() / total
    means = np.where(counts > 0, sums / np.maximum(counts, 1), overall)
    spread = math.sqrt(max(0, squares.sum() / total - overall**2))

    # A new stranger has no share in the means, so each is centred on the mean of the others.
    left_out = np.where(counts > 1, counts / np.maximum(counts - 1, 1), 1)
    best = []
    for encounter in encounters:
        by_block = [
            (scores.max(axis=1), ((scores - means[columns]) * left_out[columns]).max(axis=1))
            for columns, scores in _blocks(encounter)
        ]
        best.append(np.max(by_block, axis=0))
    plain, centred = np.concatenate(best, axis=1)
    scored = np.isfinite(plain)
    met = total / scored.sum() / np.count_nonzero(counts)
    return _Scores(means, spread, plain[scored], centred[scored], met)


def _rate_at_size(rate: float, share: float) -> float:
    """Return the false-positive rate of a gallery `share` times the size, at the same threshold."""
    return float(1 - (1 - rate) ** share)
