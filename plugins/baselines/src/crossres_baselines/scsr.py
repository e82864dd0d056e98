"""Super-resolution by sparse codes that two dictionaries share."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Degradation, Images, Shape, State, Training, params
from crossres.numerics.batching import evenly
from crossres.numerics.dictionary import learn_dictionary
from crossres.numerics.distance import unit_rows
from crossres.numerics.lasso import factor, lasso
from crossres_baselines import citations
from crossres_baselines._luminance import (
    Planes,
    back_project,
    draw_pixels,
    enlarge,
    on_luminance,
    scale_of,
)
from crossres_baselines._patches import as_rows, centred, cut, draw_places, paste

_SIDE = 3
_PIXELS = 8_000_000
_PATCH_VALUES = 6_000_000
_MIN_VARIANCE = 10 / 255**2
# The authors' weighting: the features count twice as much as the large patch.
_FEATURE_WEIGHT = 2
# Each code's objective is within this share of its minimum. Closer ones cost more than they gain.
_GAP = 0.1
_BLUR = np.exp(-(np.arange(-2.0, 3) ** 2))


@attrs.frozen
class ScSR:
    """Sparse coding over coupled dictionaries (Yang et al., 2010).

    J. Yang, J. Wright, T. Huang and Y. Ma, "Image super-resolution via sparse representation",
    IEEE TIP 19(11), 2010. One dictionary [Dh; Dl] is learned on large patches stacked with the
    first and second derivatives f of the small picture. Each patch of a probe gets the code that
    minimises ``|f - Dl a|^2 / 2 + penalty |a|_1``, and becomes Dh a, at the mean and contrast of
    its bicubic enlargement. Overlaps are averaged, and the result is back-projected.

    Departures from the authors' code: patches are 3x3 small pixels and one small pixel apart, with
    derivatives taken at x2, so that one design serves every magnification; the contrast gain is
    fitted, not fixed at 1.2; back-projection uses the training pairs' degradation; a probe's codes
    stop at a duality gap of 10%; and the default budget is smaller than their 1024 atoms, 100,000
    patches and 40 iterations.

    Attributes
    ----------
    atoms, patches, iterations
        The dictionary's size, the pairs it learns from, and its alternations.
    training_penalty, penalty
        The weight of the l1 norm in training and in synthesis.
    back_projections
        Rounds of back-projection.
    """

    title: ClassVar[str] = "ScSR"
    citation: ClassVar[str] = citations.SCSR
    thread_safe: ClassVar[bool] = True

    atoms: int = params.number(256, at_least=1, at_most=4096)
    patches: int = params.number(30_000, at_least=1, at_most=500_000)
    iterations: int = params.number(10, at_least=1, at_most=1000)
    training_penalty: float = params.number(0.15, at_least=0.01, below=1)
    penalty: float = params.number(0.2, at_least=0.01, below=1)
    back_projections: int = params.number(20, at_least=0, at_most=1000)

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        scale = scale_of(train)
        low, high = draw_pixels(train, _PIXELS, rng)
        side = _SIDE * scale
        large = cut(high, side, scale)
        textured = np.stack([patches.var(axis=(2, 3)) > _MIN_VARIANCE for patches in large])
        count = min(self.patches, _PATCH_VALUES // side**2, max(textured.sum(), self.atoms))
        places = draw_places(textured, count, rng)
        details, features = centred(as_rows(large[places])), _features(low, places)

        # Features are linear in a few small pixels, so their span is far smaller than their length.
        axes = factor(features).axes.astype(np.float32)
        features = features @ axes.T
        joint = unit_rows(np.hstack([unit_rows(details), _FEATURE_WEIGHT * unit_rows(features)]))
        dictionary = learn_dictionary(
            joint, self.atoms, self.training_penalty, rng, iterations=self.iterations
        ).dictionary.astype(np.float32)
        state = {"high": dictionary[:, : side**2], "low": unit_rows(dictionary[:, side**2 :])}

        smooth = centred(as_rows(cut(enlarge(low, scale), side, scale)[places]))
        guesses = self._details(state, features, smooth)
        gain = _lengths(details) @ _lengths(guesses) / max(np.sum(guesses**2), 1e-12)
        extras = {"axes": axes, "gain": np.array(gain, np.float32), "scale": np.array(scale)}
        return state | extras | train.degradation.as_state()

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        scale, degradation = int(state["scale"]), Degradation.from_state(state)

        def guess(plane: Planes) -> Planes:
            patches = cut(enlarge(plane, scale), _SIDE * scale, scale)
            rows = as_rows(patches)
            smooth = centred(rows)
            details = self._details(state, _features(plane, ()) @ state["axes"].T, smooth)
            high = paste((rows - smooth + state["gain"] * details).reshape(patches.shape), scale)
            blur = _BLUR / _BLUR.sum()
            return back_project(high, plane, degradation, self.back_projections, blur)

        return on_luminance(guess, low, shape, scale)

    def _details(self, state: State, features: Array, smooth: Array) -> Array:
        """Return mean-free large patches, each as long as its row of `smooth`."""
        # Features shorter than one grey level are left short, so that flat patches get no code.
        signals = features / np.maximum(_lengths(features), 1 / 255)[:, None]
        blocks = evenly(signals, 4096)
        codes = (lasso(state["low"], rows, self.penalty, tolerance=_GAP) for rows in blocks)
        details = np.concatenate([block @ state["high"] for block in codes])
        return np.asarray(unit_rows(details) * _lengths(smooth)[:, None])


def _features(low: Planes, places: tuple[Array, ...]) -> Array:
    """Return the four derivatives of the x2 enlargement around `places`, or everywhere for ()."""
    from scipy.ndimage import correlate1d

    doubled = enlarge(low, 2)
    maps = (
        correlate1d(doubled, taps, axis=axis, mode="nearest")
        for taps in ([-1, 0, 1], [1, 0, -2, 0, 1])
        for axis in (-1, -2)
    )
    return np.hstack([as_rows(cut(derivative, 2 * _SIDE, 2)[places]) for derivative in maps])


def _lengths(rows: Array) -> Array:
    return np.asarray(np.linalg.norm(rows, axis=1))
