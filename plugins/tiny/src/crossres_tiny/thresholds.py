"""The shipped thresholds of `centred-net`, for any number of people and any rate.

The table holds the score that a share of strangers reach, by the size of the probe and the number
of people enrolled. It is the highest over the sets and the cameras that were tried.
"""

from functools import cache
from pathlib import Path

import numpy as np

from crossres import Array
from crossres_tiny.features import LARGE

TABLE = Path(__file__).with_name("weights") / "centred-net-thresholds.csv"
SIZES = (8, 12, 16, 24, 32, 48, 112)
PEOPLE = (1, 3, 10, 30, 100, 300, 700)
RATES = (0.01, 0.1, 0.5)

_LEAST_SAMPLE = 50
_ONE_PERSON = 0.6
# The far tail moves further than the tenth does. These were chosen on galleries of FairFace.
_SMALL_GAIN, _LARGE_GAIN = 1.5, 2.0


def for_gallery(people: int, fpir: float, sample: Array) -> dict[int, float]:
    """Return the table's thresholds, raised if a gallery's people are more alike than it expects.

    SFace takes snapshots in profile or behind sunglasses for each other, and so for strangers who
    look the same way. `sample` holds the centred unit embeddings of some of the people. The scores
    that a half and a tenth of them reach with their nearest neighbour are held against the table's
    at those rates. A few lookalikes move neither, as they would a higher one.
    """
    excess = 0.0
    if len(sample) >= _LEAST_SAMPLE:
        cosines = sample @ sample.T
        nearest = cosines.max(axis=1, where=cosines < _ONE_PERSON, initial=-1)
        of_half, of_tenth = (
            float(np.quantile(nearest, 1 - rate)) - look_up(len(sample), rate)[SIZES[-1]]
            for rate in (0.5, 0.1)
        )
        excess = max(0, 2 * of_half, of_tenth)
    return {
        size: threshold + excess * (_LARGE_GAIN if size >= LARGE else _SMALL_GAIN)
        for size, threshold in look_up(people, fpir).items()
    }


def look_up(people: int, fpir: float) -> dict[int, float]:
    """Return the threshold at each size, by interpolation in the logarithms of both.

    Beyond the table, ten times the people or a tenth of the rate raise a threshold by as much as
    the step from 10% to 1% does. That takes the tail of the scores for an exponential one, which
    falls more slowly than a Gaussian's.
    """
    found = {}
    for size, table in zip(SIZES, _table(), strict=True):
        tenfold = table[:, 0] - table[:, 1]
        in_table = [np.interp(np.log(fpir), np.log(RATES), row) for row in table]
        by_people = np.maximum.accumulate(in_table + tenfold * max(0, np.log10(RATES[0] / fpir)))
        within = np.interp(np.log(people), np.log(PEOPLE), by_people)
        found[size] = float(within + tenfold[-1] * max(0, np.log10(people / PEOPLE[-1])))
    return found


@cache
def _table() -> Array:
    """Return (sizes, people, rates) thresholds. A row of the file starts with the first two."""
    rows = np.loadtxt(TABLE, delimiter=",", skiprows=1)
    return rows[:, 2:].reshape(len(SIZES), len(PEOPLE), len(RATES))
