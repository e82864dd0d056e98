"""The recognition metrics, by name, from a cell's per-probe arrays."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from crossres.contract import Array
from crossres.metrics.verification import accepted, supports, threshold_at
from crossres.results.model import Missing, SplitRecord

FNMR = {f"fnmr_at_fmr_{rate}": rate for rate in (0.01, 0.001, 0.0001)}
FNIR = {f"fnir_at_fpir_{rate}": rate for rate in (0.1, 0.01, 0.001)}
RANKS = ("rank1", "rank5", "rank10", "top20pct")
FAILURES = {"probes_failed": "probe_ok", "gallery_failed": "gallery_ok"}
AUDIT = ("stranger_fpir", "mates_found", "noise_fpir")
AUDIT_RATE = 0.01


def metrics_of(split: SplitRecord) -> list[str]:
    """Return the metrics that a split gives, besides the audit's."""
    if split.pairs:
        return ["accuracy", "eer", *FNMR, *FAILURES]
    open_set = ["eer", *FNMR, *FNIR] if split.strangers else []
    return open_set if split.audit else [*RANKS, *FAILURES, *open_set]


def too_few(impostors: int, rate: float) -> str:
    """Say why a rate is withheld."""
    needed = math.ceil(1 / rate)
    return f"a rate of {100 * rate:g}% needs {needed:,} impostor trials; there are {impostors:,}"


def measure(
    split: SplitRecord, outcome: Mapping[str, Array], metrics: Iterable[str]
) -> tuple[dict[str, float], dict[str, Missing]]:
    """Return the figures that need no threshold from outside, and those with too few impostors."""
    values, missing = {}, {}
    for metric in metrics:
        impostors = split.strangers if metric in FNIR else split.impostor_comparisons
        if (rate := (FNMR | FNIR).get(metric)) and not supports(impostors, rate):
            missing[metric] = Missing("unsupported", too_few(impostors, rate))
        elif metric in FNMR:
            values[metric] = float(outcome["fnmr"][np.abs(outcome["fmr"] - rate).argmin()])
        elif metric in FAILURES:
            values[metric] = float(np.mean(~outcome[FAILURES[metric]]))
        elif metric == "eer":
            values[metric] = float(outcome["eer"])
        elif metric not in AUDIT:
            values[metric] = float(hits(split, outcome, metric)[1].mean())
    return values, missing


def hits(
    split: SplitRecord, outcome: Mapping[str, Array], metric: str, threshold: float | None = None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which probes a rate is taken over, and which of those count towards it."""
    mated = np.array(split.mates) >= 0
    if metric == "accuracy":
        return np.ones_like(mated), outcome["right"]
    if metric in RANKS:
        within = max(1, len(split.references) // 5) if metric == "top20pct" else int(metric[4:])
        return mated, outcome["ranks"][mated] <= within
    if metric in FNIR:
        threshold = threshold_at(outcome["top"][~mated], FNIR[metric])
    assert threshold is not None
    if metric == "stranger_fpir":
        return ~mated, accepted(outcome["top"][~mated], threshold)
    found = accepted(first_place_scores(outcome)[mated], threshold)
    return mated, found if metric == "mates_found" else ~found


def first_place_scores(outcome: Mapping[str, Array]) -> Array:
    """Return each probe's score for its mate, or -inf where the mate is not alone at rank 1."""
    return np.where(outcome["ranks"] == 1, outcome["mate"], -np.inf)
