"""A threshold for one method, matcher, size and gallery, from people held out as strangers.

A matcher's usual threshold does not carry over: a synthesizer that has learned the gallery paints
enrolled faces onto strangers. So the people are split into folds, and each fold in turn searches a
gallery that was fitted and enrolled without it.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array
from crossres.errors import InputError, Unsupported
from crossres.numerics.pixels import Images
from crossres.params import number
from crossres.saved.engine import Engine, Found

FOLDS = 10

TIE = 1e-5
"""Scores this close, relative to their size, may differ by rounding alone."""

_EXPECTED_ACCEPTS = 50  # Enough strangers for this many false positives fix the rate well.
_TAIL = 0.1


@attrs.frozen
class Calibration:
    """When `Model.identify` answers ``match``.

    Attributes
    ----------
    threshold
        A match must score above this.
    fpir
        The share of strangers' searches that may end in a match.
    strangers
        How many people were held out and scored.
    lowest_fpir
        The lowest rate that so many strangers can vouch for.
    tied
        The share of their searches that tied at the threshold, and so were all refused.
    """

    threshold: float
    fpir: float = number(attrs.NOTHING, above=0, below=1)
    strangers: int = number(attrs.NOTHING, at_least=1)
    lowest_fpir: float = number(attrs.NOTHING, above=0, at_most=1)
    tied: float = number(attrs.NOTHING, at_least=0, at_most=1)

    @property
    def warnings(self) -> list[str]:
        """What a user must know before trusting an answer."""
        warnings = []
        if self.lowest_fpir > self.fpir:
            needed = math.ceil(1 / _rate_at_size(self.fpir, 1 - 1 / FOLDS))
            warnings.append(
                f"The gallery is too small to support {100 * self.fpir:g}% false positives: with "
                f"{self.strangers} people held out, expect about {self.lowest_fpir:.1%} of "
                f"strangers to match. The rate asked for needs about {needed} people."
            )
        if self.tied > 0.5:
            warnings.append(
                "Most strangers tie at this method's highest score, so that score is no match. "
                "Choose another method to identify people."
            )
        return warnings

    def accepts(self, found: Found) -> NDArray[np.bool_]:
        """Tell which searches are matches. A tie between two people is not one."""
        accepted = found.best > self.threshold
        best, second = found.best[accepted], found.second[accepted]
        accepted[accepted] = best - second > TIE * np.abs(best)
        return np.asarray(accepted)


def calibrate(
    refit: Callable[[NDArray[np.bool_]], Engine],
    probes: Images,
    subjects: NDArray[np.int64],
    fpir: float,
    rng: np.random.Generator,
) -> Calibration:
    """Return the calibration for a gallery.

    Parameters
    ----------
    refit
        Fits and enrols the gallery rows that a mask keeps.
    probes, subjects
        Each gallery picture as a small probe, and its person, numbered from 0.
    """
    people = int(subjects.max()) + 1
    places, folds = rng.permutation(people)[subjects], min(FOLDS, people)
    searching = places < _EXPECTED_ACCEPTS / fpir
    best, second = np.full((2, len(subjects)), -np.inf)
    for fold in range(folds):
        held_out = places % folds == fold
        try:
            engine = refit(~held_out)
        except Unsupported as error:
            why = f"with some of the {people} people held out as strangers, {error}"
            raise Unsupported(f"cannot calibrate a threshold: {why}") from error
        rows = held_out & searching
        _, best[rows], second[rows] = engine.search(probes[rows])
    scored = np.isfinite(best)
    if not scored.any():
        raise InputError("cannot calibrate a threshold: the matcher enrolled no small probe")
    seen = np.concatenate([best, second])
    slack = TIE * float(np.abs(seen[np.isfinite(seen)]).max())
    return choose_threshold(best[scored], subjects[scored], fpir, 1 - 1 / folds, slack)


def choose_threshold(
    scores: Array, subjects: NDArray[np.int64], fpir: float, enrolled: float, slack: float
) -> Calibration:
    """Return the threshold at which a new stranger is expected to match at the rate `fpir`.

    Each person has one vote, shared among their pictures, and one more person is assumed to score
    above them all. With one picture each, that is the order statistic ``floor(rate * (n + 1))``
    from the top. Where the rate is low and only 2 to 20 scores decide it, it is steadied: an
    exponential is fitted to the highest tenth of the scores, and its quantile is kept between the
    order statistics for half and twice the rate.

    Parameters
    ----------
    scores, subjects
        The best score of each stranger's search, and who it was.
    enrolled
        The share of the gallery that those searches met.
    slack
        Added to the threshold, so that rounding cannot lift a tied score over it.
    """
    _, people, pictures = np.unique(subjects, return_inverse=True, return_counts=True)
    order = np.argsort(-scores)
    votes = 1 / pictures[people[order]]
    falling, rate = scores[order], _rate_at_size(fpir, enrolled)

    def place(share: float) -> int:
        spare = share * (len(pictures) + 1) - 1
        return int(np.searchsorted(np.cumsum(votes), spare, side="right"))

    refused = float(falling[place(rate)])
    # Far enough out, an exponential errs on the safe side for scores with a lighter tail.
    if rate <= _TAIL / 8 and 2 <= rate * len(pictures) <= 20:
        start = place(_TAIL)
        scale = np.average(falling[:start] - falling[start], weights=votes[:start])
        fitted = falling[start] + scale * math.log(_TAIL / rate)
        refused = float(np.clip(fitted, falling[place(2 * rate)], falling[place(rate / 2)]))
    ties = max(1, int(np.count_nonzero(np.abs(scores - refused) <= slack)))
    return Calibration(
        threshold=refused + slack,
        fpir=fpir,
        strangers=len(pictures),
        lowest_fpir=_rate_at_size(1 / (len(pictures) + 1), 1 / enrolled),
        tied=(ties - 1) / len(scores),
    )


def _rate_at_size(rate: float, share: float) -> float:
    """Return the false-positive rate of a gallery `share` times the size, at the same threshold."""
    return float(1 - (1 - rate) ** share)
