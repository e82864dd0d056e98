"""How strong the evidence of a score is, for a method that ships its calibration."""

from typing import Self

import attrs
import numpy as np

from crossres.numerics.pixels import Array
from crossres.recognition.calibration.thresholds import SAMPLE, Calibration
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Fitted, Scorer, blaming

CHANCES = (0.5, 0.1, 0.01, 0.001)
"""The rates whose thresholds a score is placed between. It gets no chance beyond these."""


@attrs.frozen(eq=False)
class Strength:
    """Turns the scores of one gallery into likelihood ratios, and into chances.

    A score's *chance* is the share of strangers whose best score in the gallery is as high.

    Attributes
    ----------
    steps : (rates, sizes)
        How far the threshold for each of `CHANCES` lies above the model's own.
    """

    scorer: Scorer
    sizes: tuple[int, ...]
    steps: Array

    @classmethod
    def of(
        cls, fitted: Fitted, scorer: Scorer, gallery: Gallery, people: int, calibration: Calibration
    ) -> Self | None:
        """Return that of a gallery with so many named people, if its method was measured for it."""
        if not (calibration.shipped and "evidence" in scorer.comparer.can.calls):
            return None
        sample = gallery.firsts(min(SAMPLE, people))
        with blaming(scorer.comparer):
            own, *others = (
                scorer.comparer.thresholds(fitted.scorer.state, people, rate, sample) or {}
                for rate in (calibration.fpir, *CHANCES)
            )
        steps = [[thresholds[size] - own[size] for size in own] for thresholds in others]
        return cls(scorer, tuple(own), np.array(steps)) if own else None

    def ratios(self, probes: Probes, scores: Array) -> Array:
        """Return the log10 ratios of some pooled probes' (probes, k) scores. A failure has 0."""
        known, ratios = np.isfinite(scores), np.zeros(scores.shape)
        if len(probes.owners):
            own = np.where(known, scores, 0)[probes.owners]
            with blaming(comparer := self.scorer.comparer):
                found = comparer.evidence(self.scorer.state, probes.templates, own)
            # A method that pools no features gives one for each frame.
            ratios[probes.present] = probes.pooled(self.scorer, found)
        return np.where(known, ratios, 0)

    def chance(self, size: float, margin: float) -> float:
        """Return the chance of a score that lies so far above its threshold."""
        steps = [np.interp(np.log(size), np.log(self.sizes), row) for row in self.steps]
        return round(float(np.exp(np.interp(margin, steps, np.log(CHANCES)))), 6)
