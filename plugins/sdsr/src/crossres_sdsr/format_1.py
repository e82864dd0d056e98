"""`adapted` as it was in format 1 of saved models, whose templates have other columns."""

import attrs
import numpy as np

from crossres import Array, Embedder, Images, State, Unsupported, params
from crossres.numerics.distance import unit_rows
from crossres.numerics.whitening import Whitening
from crossres_sdsr.enlarger import enlarge
from crossres_sdsr.plus import SDSRPlus, pixel_features

_ONLY_OPENS = "it only opens models that were saved in format 1; use 'adapted'"


@attrs.frozen
class FirstAdapted:
    """Search a gallery that ``adapted`` saved in format 1. It enrols nobody.

    Attributes
    ----------
    matcher
        The matcher that the model was fitted with.
    """

    matcher: Embedder = params.matcher("dlib")

    def project_low(self, state: State, low: Images) -> Array:
        """Return features for the whitened copies, the sharp embedding and the whitened pixels."""
        if not state:
            raise Unsupported(_ONLY_OPENS)
        own = {k.removeprefix("matcher_"): state[k] for k in state if k.startswith("matcher_")}

        def embed(faces: Images) -> Array:
            return np.asarray(self.matcher.embed(own, faces), np.float32)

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

    def project_high(self, state: State, high: Images) -> Array:
        raise Unsupported(_ONLY_OPENS)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return np.asarray(probes @ gallery.T)
