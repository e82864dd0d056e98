"""Intervals and tests whose unit is the person.

A person's probes succeed or fail together, and repeats reuse the same pictures, so neither probes
nor repeats are independent. Each function takes counts by person, pooled over the repeats.
"""

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array

LEVEL = 0.95
RESAMPLES = 1000
_DRAWS_AT_ONCE = 2**22


def interval(hits: Array, trials: Array, rng: np.random.Generator) -> tuple[float, float]:
    """Return a 95% interval for the rate sum(hits) / sum(trials).

    A bootstrap over people gives the rate's variance, and from it the number of independent trials
    that the data is worth. The interval is Clopper and Pearson's for that number (Korn and
    Graubard, 1998). Unlike bootstrap percentiles, it does not collapse near 0% and 100%.
    """
    from scipy import special

    people, tail = len(hits), (1 - LEVEL) / 2
    if people < 2:
        return 0.0, 1.0
    rate = hits.sum() / trials.sum()
    rates = []
    for rows in batches(RESAMPLES, max(1, _DRAWS_AT_ONCE // people)):
        draws = rng.integers(people, size=(len(range(RESAMPLES)[rows]), people), dtype=np.int32)
        rates.append(hits[draws].sum(axis=1) / trials[draws].sum(axis=1))
    variance = np.var(np.concatenate(rates)) * people / (people - 1)
    share = 0.0  # The reciprocal of the number of independent trials.
    if variance > 1e-18:
        few_people = (special.stdtrit(people - 1, tail) / special.ndtri(tail)) ** 2
        share = max(variance / (rate * (1 - rate)) * few_people, 1 / trials.sum())
    # Near 0% or 100% a few people hold all the evidence on the variance, and tend to understate it.
    # So it is averaged, as one more such person, with the worst case: one trial a person.
    informed = min(np.count_nonzero(hits), np.count_nonzero(hits < trials))
    worth = (informed + 1) / (informed * share + 1 / people)
    good, bad = worth * rate, worth * (1 - rate)
    low = special.betaincinv(good, bad + 1, tail) if good > 0 else 0.0
    high = special.betaincinv(good + 1, bad, 1 - tail) if bad > 0 else 1.0
    return float(low), float(high)


def paired_t_test(differences: Array) -> float:
    """Return the two-sided p-value for a mean of zero; NaN with fewer than two differences."""
    from scipy import special

    count = len(differences)
    if count < 2:
        return float("nan")
    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(count)
    if error == 0:
        return float(mean == 0)
    return float(2 * special.stdtr(count - 1, -abs(mean) / error))


def paired_test(hits: Array, other_hits: Array) -> float:
    """Return the p-value that two methods are equally good, from a t-test over people.

    It is never below what the sign test would give if all who differ agreed, because the t-test
    overstates the evidence from a few people with equal differences.
    """
    differences = hits.astype(np.float64) - other_hits
    floor = 2.0 ** (1 - int(np.count_nonzero(differences)))
    return float(min(1.0, np.fmax(paired_t_test(differences), floor)))


def holm(p_values: Array) -> NDArray[np.float64]:
    """Adjust a family of p-values by Holm's step-down method."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
