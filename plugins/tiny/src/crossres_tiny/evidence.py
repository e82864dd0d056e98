"""The likelihood ratios of `centred-net`, as powers of ten.

A ratio is a straight line in the score. Its slope and its intercept are linear in the conditions of
the comparison, and were fitted by logistic regression.
"""

from typing import NamedTuple

import numpy as np

from crossres import Array
from crossres_tiny.calibration import SIZES, shipped
from crossres_tiny.centred import slot_shares_of
from crossres_tiny.features import PRIOR_PEOPLE, frame_weight, shares


class Conditions(NamedTuple):
    """What decides how much a score says. Each has one value for each probe.

    Attributes
    ----------
    size
        The side of the face.
    quality
        The logarithm of the length of its embedding, which falls with blur and darkness.
    variety
        How much its frames differ, from 0. Frames that are all alike count as one.
    uncentred
        The part of the scores' centre that is the average face, and not the gallery's own mean.
    """

    size: Array
    quality: Array
    variety: Array
    uncentred: Array

    @classmethod
    def of(cls, probes: Array, width: int, people: int) -> "Conditions":
        """Read the templates of some probes, whose embeddings are `width` long."""
        sizes, weights = probes[:, -2], probes[:, -1]
        # A mean of unit vectors is the shorter, the more they differ.
        small = np.linalg.norm(probes[:, :width], axis=1)
        large = np.linalg.norm(probes[:, -2 - width : -2], axis=1)
        large_share = slot_shares_of(sizes)[-1]
        return cls(
            size=sizes,
            quality=np.log(weights / frame_weight(sizes)) / 4,
            variety=1 - (1 - large_share) * small - large_share * large,
            uncentred=np.full(len(probes), PRIOR_PEOPLE / (people + PRIOR_PEOPLE)),
        )

    def terms(self, least: Array, most: Array) -> Array:
        """Return the (probes, terms) values on which a line depends, each within its range."""
        _, quality, variety, uncentred = np.clip(np.transpose(self), least, most).T
        by_size = shares(SIZES, self.size).T
        return np.column_stack([by_size, by_size * quality[:, None], variety, uncentred])


def ratios(conditions: Conditions, scores: Array) -> Array:
    """Return the ratio of each of some (probes, k) scores, within the bounds of the data."""
    measured = shipped("evidence")
    terms = conditions.terms(measured["least"], measured["most"])
    intercepts, slopes = (terms @ measured[name] for name in ("intercept", "slope"))
    return np.asarray(np.clip(intercepts[:, None] + slopes[:, None] * scores, *measured["bounds"]))
