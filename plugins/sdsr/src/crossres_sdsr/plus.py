"""Face synthesis that borrows from the gallery and stays true to the probe's pixels."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Degradation, Images, Shape, State, Training, params
from crossres.numerics.batching import batches
from crossres.numerics.pixels import flatten, normalised, shape_of, to_bytes, to_grey, to_images
from crossres.numerics.resize import resize, separable
from crossres.numerics.whitening import Whitening, fit_whitening, generality
from crossres_sdsr.enlarger import enlarge, fit_enlarger
from crossres_sdsr.patches import borrow, fit_patches
from crossres_sdsr.variation import copy_training

_DETAIL_STEP = np.float32(1 / 255)
_CHUNK = 256
_PIXEL_SIDE = 16
# The weight of the whole face's likeness in choosing each window's neighbours.
_BIAS = 0.5
# The log of the ratio between the weights of two copies whose likeness is one deviation apart.
_SHARPNESS = 5.0
# The default `identity` is this count over that of the probe's informative pixels, up to a limit.
_IDENTITY_PIXELS, _MOST_IDENTITY = 32, 0.5
_OVERLAP = 0.6
_ROOMY_BOX = 1.4


@attrs.frozen
class SDSRPlus:
    """Add detail from varied copies of the gallery, and keep the result true to the probe.

    Like SDSR, it codes a small face over small examples and applies the code to large ones. The
    examples are copies of the training pictures, moved, turned, mirrored and lit anew, and they
    supply only what the probe cannot say:

    1. Linear regression, learned for each part of the face, enlarges the probe (`enlarge`).
    2. Each of 81 windows takes the missing detail from the examples most like it (`borrow`).
    3. The whole face takes detail from the enrolled people that it most resembles.
    4. Back-projection makes the result degrade to the probe, to within the probe's noise.

    Steps 2 and 3 put enrolled people's features on whoever the probe shows. The result is a guess.
    Only luma is learned: colour is interpolated. The method is this project's own, and its
    constants were chosen on LFW alone.

    Attributes
    ----------
    identity
        The weight of step 3. By default it falls from 0.5 at 8 px as the probe tells more.
    """

    title: ClassVar[str] = "SDSR-plus"
    thread_safe: ClassVar[bool] = True

    identity: float | None = params.number(None, at_least=0, at_most=1)

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        if camera := train.degradation.camera:
            # A tight box leaves out the frame's edge, which would be taken for noise everywhere.
            roomy = attrs.evolve(train.degradation, camera=attrs.evolve(camera, box=_ROOMY_BOX))
            train = attrs.evolve(train, degradation=roomy)
        copies = copy_training(train, rng)
        small, large = shape_of(copies.low), shape_of(copies.high)
        trust = generality(train.subjects)
        enlarger = fit_enlarger(copies, trust)
        details = np.empty(copies.high.shape, np.int8)
        noise = missing = 1e-7
        for rows in batches(len(details), _CHUNK):
            low, high = copies.low[rows], to_images(copies.high[rows])
            detail = high - enlarge(enlarger, low)
            details[rows] = np.rint(trust * detail / _DETAIL_STEP).clip(-127, 127)
            missing += np.square(detail).sum() / details.size
            noise += np.square(low - train.degradation.shrink(high, small)).sum() / copies.low.size
        features, means = _pixel_features(copies.low, copies.counts)
        varied = features - means.repeat(copies.counts, axis=0)
        whitening = fit_whitening(means, varied, train.subjects, ridge=0.01, between=0.3)
        # How many of the probe's pixels survive blur and noise.
        passed = _spectrum(train.degradation, large, small)[1] ** 2
        told = (passed / (passed + noise / missing)).sum()
        # A camera spoils the likeness of pixels too, so it is no reason to lean on that.
        told = passed.size if train.degradation.camera else told
        identity = min(_MOST_IDENTITY, _IDENTITY_PIXELS / told)
        return {
            **enlarger,
            **fit_patches(copies.low, large),
            **whitening.as_state("pixel"),
            **train.degradation.as_state(),
            "examples": to_bytes(copies.low),
            "details": details,
            "counts": copies.counts,
            "enrolled_examples": np.flatnonzero(train.gallery.repeat(copies.counts)),
            "noise": np.array(noise / missing),
            "identity": np.array(identity if self.identity is None else self.identity),
        }

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        grey, examples, details = to_grey(low), to_images(state["examples"]), state["details"]
        enrolled = state["enrolled_examples"]
        likeness = _likeness(state, grey, examples)[:, enrolled]
        # A training person may resemble the probe, but is not the one in it.
        bias = np.zeros((len(low), len(examples)), np.float32)
        bias[:, enrolled] = _BIAS * likeness
        detail = borrow(state, grey, examples, details, bias)
        if len(enrolled) and (identity := float(state["identity"])):
            # The two kinds of detail partly agree, so one gives way to the other.
            detail *= 1 - _OVERLAP * identity
            detail += identity * _likeliest(likeness, details, enrolled)
        high = _back_project(state, enlarge(state, low) + detail * _DETAIL_STEP, low)
        return np.clip(resize(high, shape), 0, 1)


def _pixel_features(examples: Images, counts: Array) -> tuple[Array, Array]:
    """Return the features of every copy, and their mean for each training picture."""
    features = pixel_features(examples)
    return features, np.add.reduceat(features, counts.cumsum() - counts) / counts[:, None]


def _likeness(state: State, probes: Images, examples: Images) -> Array:
    """Return (probes, examples) cosines: half to a copy, and half to the mean of its fellows."""
    whiten = Whitening.from_state(state, "pixel")
    features, means = _pixel_features(examples, state["counts"])
    targets = (whiten(features) + whiten(means).repeat(state["counts"], axis=0)) / 2
    return np.asarray(whiten(pixel_features(probes)) @ targets.T, np.float32)


def _likeliest(likeness: Array, details: Array, rows: Array) -> Images:
    """Average some rows of `details`, with weights that rise steeply with their likeness."""
    behind = likeness.max(axis=1, keepdims=True) - likeness
    behind /= likeness.std(axis=1, keepdims=True) + 1e-3
    # The cap keeps weights out of the subnormal range, where arithmetic is slow.
    weights = np.exp(-np.minimum(_SHARPNESS * behind, 40))
    weights /= weights.sum(axis=1, keepdims=True)
    total = np.zeros((len(weights), details[0].size), np.float32)
    for part in batches(len(rows), _CHUNK):
        total += weights[:, part] @ flatten(details[rows[part]]).astype(np.float32)
    return total.reshape(-1, *details.shape[1:])


def _back_project(state: State, high: Images, low: Images) -> Images:
    """Change `high` as little as makes it degrade to `low`, by Wiener's filter."""
    degradation = Degradation.from_state(state)
    analyse, passed, compose = _spectrum(degradation, shape_of(high), shape_of(low))
    gain = passed / (passed**2 + float(state["noise"]))
    # The second pass makes up for what clipping takes away.
    for _ in range(2):
        np.clip(high, 0, 1, out=high)
        error = separable(low - degradation.shrink(high, shape_of(low)), *analyse)
        high += separable(error * gain, *compose)
    return high


def _spectrum(
    degradation: Degradation, large: Shape, small: Shape
) -> tuple[tuple[Array, Array], Array, tuple[Array, Array]]:
    """Return the singular value decomposition of shrinking, which is that of its two axes."""
    rows, columns = (
        np.linalg.svd(degradation.matrix(*sides), full_matrices=False)
        for sides in zip(large, small, strict=True)
    )
    passed = np.outer(rows.S, columns.S)[..., None]
    return (rows.U.T, columns.U.T), passed, (rows.Vh.T, columns.Vh.T)


def pixel_features(low: Images) -> Array:
    """Return one row a picture: its luma, at 16 px or less, free of brightness and contrast."""
    height, width = shape_of(low)
    small = resize(to_grey(low), (min(height, _PIXEL_SIDE), min(width, _PIXEL_SIDE)))
    return normalised(small, softness=1e-3)
