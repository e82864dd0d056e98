"""The thresholds of `centred-net`, for any gallery and any rate.

The score that a share of strangers reach is a linear function of two traits of the gallery. It was
fitted by quantile regression, for each of `PEOPLE`, `RATES` and the sizes.
"""

from typing import NamedTuple

import numpy as np

from crossres import Array
from crossres.numerics.distance import unit_rows
from crossres_tiny.calibration import SIZES, shipped
from crossres_tiny.features import PRIOR_PEOPLE, shares

PEOPLE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 300, 700)
RATES = (0.01, 0.1, 0.5)

_ONE_PERSON = 0.6
_LEAST_STEP = 0.03  # From the threshold of one rate to that of the next.
_NEIGHBOURS, _SHARE_OF_NEIGHBOURS = 5, 0.05


class Traits(NamedTuple):
    """What makes strangers score high against a gallery.

    Attributes
    ----------
    likeness
        The mean score of its people with their nearest neighbours. Strangers from the same studio
        or population come about as close.
    plainness
        How near its people lie to the average face, as minus their mean distance. SFace puts faces
        there that it can hardly tell apart, such as those in profile or behind sunglasses.
    """

    likeness: float
    plainness: float

    @classmethod
    def of(cls, embeddings: Array) -> "Traits":
        """Measure some people, given as their sharp embeddings less the average face's."""
        people = len(embeddings)
        centred = unit_rows(embeddings - embeddings.sum(axis=0) / (people + PRIOR_PEOPLE))
        cosines = centred @ centred.T
        # One person under two names is no neighbour, and neither is anyone their own.
        cosines[cosines >= _ONE_PERSON] = 0
        np.fill_diagonal(cosines, -1)
        count = min(people - 1, max(_NEIGHBOURS, round(_SHARE_OF_NEIGHBOURS * people)))
        nearest = np.partition(cosines, -count, axis=1)[:, -count:].mean() if count else 0
        return cls(float(nearest), -float(np.linalg.norm(embeddings, axis=1).mean()))


def for_gallery(people: int, fpir: float, traits: Traits) -> dict[int, float]:
    """Return the threshold at each size, by interpolation in the logarithms of people and rate.

    Beyond the table, ten times the people or a tenth of the rate raise a threshold by as much as
    the step from 10% to 1% does. That takes the tail of the scores for an exponential one, which
    falls more slowly than a Gaussian's.
    """
    measured = shipped("thresholds")
    # A gallery that is more varied than any that was measured earns no lower threshold.
    counted = np.maximum(traits, measured["least_traits"])
    terms = np.column_stack([np.ones(len(PEOPLE)), counted])
    levels = np.einsum("prst,pt->prs", measured["coefficients"], terms)
    by_rate = np.tensordot(shares(PEOPLE, people), levels, 1)
    for stricter in reversed(range(len(RATES) - 1)):  # The lines could cross for an odd gallery.
        by_rate[stricter] = np.maximum(by_rate[stricter], by_rate[stricter + 1] + _LEAST_STEP)
    tenfolds = np.log10(max(1, RATES[0] / fpir) * max(1, people / PEOPLE[-1]))
    found = shares(RATES, fpir) @ by_rate + tenfolds * (by_rate[0] - by_rate[1])
    return dict(zip(SIZES, found.tolist(), strict=True))
