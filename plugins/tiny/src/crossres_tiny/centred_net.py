"""The default method of ``crossres fit``: a centred gallery, with all that was measured for it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from crossres import Array, Camera, Degradation, Images, State, params
from crossres.numerics.distance import unit_rows
from crossres_tiny import agreement, evidence, thresholds
from crossres_tiny.centred import Centred
from crossres_tiny.features import ProbeNetwork
from crossres_tiny.probe_net import WEIGHTS, ProbeNet, quick_embeddings
from crossres_tiny.yunet import YuNet

STATISTICS = Path(__file__).with_name("weights") / "centred-net.npz"
_LEAST_SIDE = 96  # Of the gallery's crops, for which the thresholds were measured.


@attrs.frozen
class CentredNet(Centred):
    """`centred`, with a network for tiny faces, shipped statistics and a shipped calibration.

    The network embeds the small probes and the copies. Both are *whitened* for the first cosine,
    which discounts the ways in which copies of one picture differ. ``scripts/measure_centred.py``
    measured that whitening on FairFace, and the thresholds and likelihood ratios on four sets.
    Larger probes go through SFace in 8-bit integers, and the gallery through SFace as it is.
    ``crossres plugins centred`` describes the scores and the other parameters.

    Attributes
    ----------
    network
        ``probe-net``, with the shipped weights or with fine-tuned ones.
    """

    title: ClassVar[str] = "Centred gallery and probe network"

    network: ProbeNetwork = params.projector("probe-net")

    def prepare(self) -> list[Path]:
        """Check the matcher, which the statistics have to suit."""
        ProbeNet(matcher=self.matcher).prepare()
        return [STATISTICS, WEIGHTS]

    def thresholds(
        self, state: State, people: int, fpir: float, sample: Array
    ) -> Mapping[int, float] | None:
        """Return the shipped thresholds, if it is set up as it was when they were measured."""
        network, aligner = (_own(method) for method in (self.network, self.aligner))
        as_measured = (
            type(network) is ProbeNet
            and network.weights is None
            and aligner == YuNet()
            and self.copies == attrs.fields(Centred).copies.default
            and Degradation.from_state(state).single() == Degradation(camera=Camera())
            and state["shape"].min() >= _LEAST_SIDE
        )
        if not as_measured:
            return None
        sharp = sample[:, -len(state["sharp"]) :].astype(np.float32)
        return thresholds.for_gallery(people, fpir, thresholds.Traits.of(sharp))

    def evidence(self, state: State, probes: Array, scores: Array) -> Array:
        """Return the likelihood ratio of each of some probes' scores, as a power of ten."""
        conditions = evidence.Conditions.of(probes, len(state["sharp"]), int(state["people"]))
        return evidence.ratios(conditions, scores)

    def agreement(self, state: State, one: Array, other: Array) -> float:
        """Tell whether two groups of frames show one person."""
        width = len(state["sharp"])

        def group(frames: Array) -> agreement.Group:
            small, large = frames[:, :width], frames[:, -2 - width : -2]
            centred = np.where(
                small.any(axis=1, keepdims=True),
                small - (state["slot16_centre"] + state["slot16_shift"])[:width],
                large - state["sharp"],
            )
            return agreement.Group(unit_rows(centred), frames[:, -2])

        return agreement.between(group(one), group(other))

    def _statistics(self, blank: Images) -> State:
        with np.load(STATISTICS) as arrays:
            return dict(arrays)

    def _embed_large(self, probes: Images) -> Array:
        return quick_embeddings(self.matcher, probes)

    def _embed_small(self, images: Images) -> Array:
        return self.network.project_low({}, images)

    def _weigh_small(self, features: Array) -> Array:
        return self.network.weigh({}, features)


def _own(method: Any) -> object:
    """Return the plugin's object behind a parameter that holds a method."""
    return method.instance
