"""Probes for an `Adapted` model that was saved in format 1, whose templates have other columns."""

from collections.abc import Callable

import numpy as np

from crossres import Array, Images, State
from crossres.numerics.distance import unit_rows
from crossres_sdsr.enlarger import enlarge
from crossres_sdsr.plus import SDSRPlus
from crossres_sdsr.whitening import Whitening, pixel_features


def wrote(state: State) -> bool:
    """Tell whether a state is from such a model."""
    return "survival" in state


def project_low(embed: Callable[[Images], Array], state: State, low: Images) -> Array:
    """Return features for the whitened copies, the sharp embedding and the whitened pixels."""
    whiten, kept = Whitening.from_state(state, "embedding"), float(state["survival"])
    weights = (1 - kept, kept, 0.5 * ("details" in state), 0.4 * (1 - kept))
    linear = embed(np.clip(enlarge(state, low)[:, :, ::-1], 0, 1))
    sharp = weights[1] * unit_rows(linear - whiten.centre)
    if weights[2]:
        faces = SDSRPlus().synthesize(state, low, tuple(state["shape"].tolist()))
        sharp += weights[2] * unit_rows(embed(faces) - whiten.centre)
    pixels = Whitening.from_state(state, "pixel")(pixel_features(low))
    columns = [weights[0] * whiten(linear), sharp, weights[3] * pixels]
    return np.hstack(columns, dtype=np.float32) / sum(weights)
