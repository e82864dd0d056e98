"""The recognition metrics, by name, from a cell's per-probe arrays."""

import math
import re
from collections.abc import Iterable, Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres import params
from crossres.numerics.pixels import Array
from crossres.recognition.metrics.evidence import cllr, minimum_cllr
from crossres.recognition.metrics.verification import accepted, miss_rates, supports, threshold_at
from crossres.study.results.model import Missing, SplitRecord

FAILURES = {"probes_failed": "probe_ok", "gallery_failed": "gallery_ok"}
AUDIT = ("stranger_fpir", "mates_found", "noise_fpir")
AUDIT_RATE = 0.01
COSTS = {"cllr": cllr, "min_cllr": minimum_cllr}
DECISIONS = ("mates_matched", "mates_misnamed", "strangers_matched")

RANK = re.compile(r"rank(\d+)|top20pct")
FNMR = re.compile(r"fnmr_at_fmr_(?P<rate>.+)")
OPEN_SET = re.compile(r"(?:fnir|tpir_rank(?P<rank>\d+))_at_fpir_(?P<rate>.+)")


@attrs.frozen
class MetricsSpec:
    """The ``[metrics]`` table of an experiment: ranks, operating points and breakdowns."""

    ranks: tuple[int, ...] = params.number((1, 5, 10), at_least=1)
    fmr: tuple[float, ...] = params.number((0.01, 0.001, 0.0001), above=0, below=1)
    fpir: tuple[float, ...] = params.number((0.1, 0.01, 0.001), above=0, below=1)
    tpir_ranks: tuple[int, ...] = params.number((), at_least=1)
    by: tuple[str, ...] = ()

    def names(self, split: SplitRecord, *, pictures_ranked: bool) -> list[str]:
        """Return the metrics that a split gives, besides the audit's."""
        fnmr = [f"fnmr_at_fmr_{rate}" for rate in self.fmr]
        if split.pairs:
            return ["accuracy", "eer", *fnmr, *COSTS, *FAILURES]
        searches = [f"fnir_at_fpir_{rate}" for rate in dict.fromkeys([*self.fpir, AUDIT_RATE])]
        searches += [f"tpir_rank{k}_at_fpir_{rate}" for k in self.tpir_ranks for rate in self.fpir]
        open_set = ["eer", *fnmr, *searches] if split.strangers else []
        ranks = [f"rank{rank}" for rank in sorted({1, *self.ranks})]
        closed = [*ranks, "map" if pictures_ranked else "top20pct", *COSTS, *FAILURES]
        return open_set if split.audit else [*closed, *open_set]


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
        point = FNMR.fullmatch(metric) or OPEN_SET.fullmatch(metric)
        rate = float(point["rate"]) if point else 1
        impostors = int(outcome["impostors"]) if FNMR.fullmatch(metric) else split.strangers
        if point and not supports(impostors, rate):
            missing[metric] = Missing("unsupported", too_few(impostors, rate))
        elif FNMR.fullmatch(metric):
            values[metric] = float(miss_rates(outcome["passed"], impostors, np.array([rate]))[0])
        elif metric in FAILURES:
            values[metric] = float(np.mean(~outcome[FAILURES[metric]]))
        elif metric in COSTS:
            values[metric] = COSTS[metric](outcome["mated_ratios"], outcome["impostor_ratios"])
        elif metric == "eer":
            values[metric] = float(outcome["eer"])
        elif metric not in AUDIT:
            values[metric] = float(hits(split, outcome, metric)[1].mean())
    return values, missing


def hits(
    split: SplitRecord, outcome: Mapping[str, Array], metric: str, threshold: float | None = None
) -> tuple[NDArray[np.bool_], Array]:
    """Return which probes a rate is taken over, and how much each of those counts towards it."""
    mated = np.array(split.mates) >= 0
    if metric == "accuracy":
        return np.ones_like(mated), outcome["right"]
    if metric in DECISIONS:
        anyone, own = outcome["matched"] >= 0, outcome["matched"] == split.mates
        among = ~mated if metric == "strangers_matched" else mated
        return among, (own if metric == "mates_matched" else anyone & ~own)[among]
    if metric == "map":
        return mated, outcome["precision"][mated]
    if rank := RANK.fullmatch(metric):
        return mated, outcome["ranks"][mated] <= int(rank[1] or max(1, len(split.references) // 5))
    if point := OPEN_SET.fullmatch(metric):
        threshold = threshold_at(outcome["top"][~mated], float(point["rate"]))
    assert threshold is not None
    if metric == "stranger_fpir":
        return ~mated, accepted(outcome["top"][~mated], threshold)
    found = accepted(ranked_scores(outcome, int((point and point["rank"]) or 1))[mated], threshold)
    return mated, ~found if metric.startswith("fnir") else found


def ranked_scores(outcome: Mapping[str, Array], rank: int = 1) -> Array:
    """Return each probe's score for its mate, or -inf where the mate is not within `rank`."""
    return np.where(outcome["ranks"] <= rank, outcome["mate"], -np.inf)
