"""A gallery adapted to the probe's resolution, in any matcher's embedding space."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from crossres import (
    Array,
    Degradation,
    Embedder,
    Images,
    Shape,
    State,
    Training,
    params,
)
from crossres.contract import CropAligner, Enlarger
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import shape_of
from crossres.numerics.whitening import Whitening, centre_of, fit_whitening
from crossres_tiny.copies import pooled_shapes, small_copies
from crossres_tiny.features import ProbeNetwork, frame_weight, shares, unit_embeddings

_LARGE = 48  # From this side on, no copy takes part in a probe's score.
_SHARP, _SYNTHESIS = 1.3, 1.0
_MOST_PICTURES = 400
_FACES_AT_ONCE = 8


@attrs.frozen
class Adapted:
    """Match in a matcher's embedding space, against the gallery as it would look when small.

    Each gallery picture is copied a few times at each size of probe. A copy is made as a probe is:
    under a camera it is captured with a draw of its own, and aligned from its own pixels. A score
    is the weighted mean of these cosines, in which each side is centred on its own mean:

    ============================  ================================  ===========
    Probe                         Gallery picture                   Weight
    ============================  ================================  ===========
    embedded                      its copies' mean, both whitened   1
    embedded                      its own embedding                 1.3
    synthesized, and embedded     its own embedding                 1
    ============================  ================================  ===========

    Whitening discounts the ways in which copies of one picture differ. A small probe is averaged
    with its mirror image. One between two sizes blends their scores, and from 48 px on the score is
    the plain cosine. In a track, a frame counts by the matcher's own weight for it, times the
    fourth power of its side up to 32 px. The method is this project's own.

    Attributes
    ----------
    matcher
        Any matcher that gives embeddings.
    aligner
        What aligns the copies under a camera. It should be the one that aligns the probes.
    copies
        Copies of each gallery picture at each size.
    synthesis
        Use the third cosine, where it pays: for probes of one size that no camera made.
    synthesizer
        What draws the face for that cosine.
    """

    title: ClassVar[str] = "Adapted gallery"
    any_size: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True

    matcher: Embedder = params.matcher("sface")
    aligner: CropAligner = params.aligner("yunet")
    copies: int = params.number(4, at_least=2, at_most=1000)
    synthesis: bool = True
    synthesizer: Enlarger = params.synthesizer("sdsr-plus")

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        shapes = [(s, s) for s in train.sizes] if len(train.sizes) > 1 else [shape_of(train.low)]
        state = _named("matcher", self.matcher.fit(train, rng))
        state |= train.degradation.as_state()
        state["shapes"] = np.array([s for s in shapes if min(s) < _LARGE], np.int64).reshape(-1, 2)
        rows = np.sort(np.argsort(~train.gallery, kind="stable")[:_MOST_PICTURES])
        subjects, faces = train.subjects[rows], train.high[rows]

        def embedded(part: slice) -> tuple[Array, ...]:
            sharp = self._sharp(state, faces[part])
            return sharp, *self._copies(state, faces[part], sharp.shape[1]).values()

        parts = in_threads(embedded, batches(len(faces), _FACES_AT_ONCE))
        sharp, *small = map(np.concatenate, zip(*parts, strict=True))
        state["centre"] = centre_of(sharp, subjects)
        copies = dict(zip(_copied_shapes(state), small, strict=True))
        for slot, shape in enumerate(_shapes(state)):
            means, own = _pooled(state, shape, copies), copies[shape]
            # Each size has an average face of its own, so the pool is moved onto this size's.
            state[f"slot{slot}_shift"] = shift = own.mean(axis=(0, 1)) - means.mean(axis=0)
            varied = (own - own.mean(axis=1, keepdims=True)).reshape(-1, means.shape[1])
            whitening = fit_whitening(means + shift, varied, subjects, ridge=1.0, between=0.3)
            state |= whitening.as_state(f"slot{slot}")
        if (
            self.synthesis
            and len(state["shapes"]) == len(shapes) == 1
            and not train.degradation.camera
        ):
            state |= _named(
                "plus", {**self.synthesizer.fit(train, rng), "shape": shape_of(train.high)}
            )
        return state

    def project_low(self, state: State, low: Images) -> Array:
        size = min(shape_of(low))
        *parts, plain = shares([*map(min, _shapes(state)), _LARGE], size)
        whitenings = [Whitening.from_state(state, f"slot{slot}") for slot in range(len(parts))]
        width, total = len(state["centre"]), 1 + _SHARP
        columns = [np.zeros((len(low), len(whiten.centre))) for whiten in whitenings]
        sharp = large = np.zeros((len(low), width))
        if plain:
            embeddings = self._embed(state, low)
            large, weights = plain * unit_rows(embeddings), self._weigh_large(state, embeddings)
        if plain < 1:
            both = self._with_mirror(state, low)
            weights, seen = (
                self._weigh_small(state, both[:, 0]),
                unit_embeddings(both, width).mean(axis=1),
            )
            for slot, (share, whiten) in enumerate(zip(parts, whitenings, strict=True)):
                columns[slot] = share * whiten(seen)
                sharp = sharp + share * _SHARP * unit_rows((seen - whiten.centre)[:, :width])
        if plus := _part("plus", state):
            faces = self.synthesizer.synthesize(plus, low, tuple(plus["shape"].tolist()))
            guessed = unit_rows(self._embed(state, faces))
            sharp = sharp + _SYNTHESIS * unit_rows(guessed - state["centre"])
            total += _SYNTHESIS
        columns = [column / total for column in (*columns, sharp)]
        weights = weights[:, None] * frame_weight(size)
        return np.hstack([*columns, large, weights], dtype=np.float32)

    def project_high(self, state: State, high: Images) -> Array:
        sharp = self._sharp(state, high)
        copies = self._copies(state, high, sharp.shape[1])
        columns = []
        for slot, shape in enumerate(_shapes(state)):
            means = _pooled(state, shape, copies) + state[f"slot{slot}_shift"]
            columns.append(Whitening.from_state(state, f"slot{slot}")(means))
        columns += [unit_rows(sharp - state["centre"]), unit_rows(sharp)]
        return np.hstack([*columns, np.zeros((len(high), 1))], dtype=np.float32)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return np.asarray(probes @ gallery.T)

    def weigh(self, state: State, probes: Array) -> Array:
        """Return the probes' last column, which meets zeros in the gallery and so in no score."""
        return probes[:, -1]

    def features(self, state: State, templates: Array) -> Array:
        return templates[:, :-1]

    def _embed(self, state: State, images: Images) -> Array:
        return np.asarray(self.matcher.embed(_part("matcher", state), images), np.float32)

    def _weigh_large(self, state: State, embeddings: Array) -> Array:
        return self.matcher.weigh(_part("matcher", state), embeddings)

    def _embed_small(self, state: State, images: Images) -> Array:
        return self._embed(state, images)

    def _weigh_small(self, state: State, embeddings: Array) -> Array:
        return self._weigh_large(state, embeddings)

    def _with_mirror(self, state: State, low: Images) -> Array:
        """Return (n, 2, features) for small faces and their mirror images."""
        return np.stack([self._embed_small(state, view) for view in (low, low[:, :, ::-1])], axis=1)

    def _sharp(self, state: State, high: Images) -> Array:
        """Return the mean embedding of each large face and its mirror image."""
        plain, mirrored = (unit_rows(self._embed(state, v)) for v in (high, high[:, :, ::-1]))
        return np.asarray((plain + mirrored) / 2)

    def _copies(self, state: State, high: Images, width: int) -> dict[Shape, Array]:
        """Return the (n, copies, features) of some large faces, at each shape that is copied.

        `width` is the length of the matcher's embeddings.
        """
        degradation = Degradation.from_state(state)

        def embedded(shape: Shape) -> Array:
            how = shape, self.copies, degradation, self.matcher.frame, self.aligner
            low = np.concatenate([small_copies(face, *how) for face in high])
            features = self._embed_small(state, low).reshape(len(high), self.copies, -1)
            return unit_embeddings(features, width)

        return {shape: embedded(shape) for shape in _copied_shapes(state)}


@attrs.frozen
class AdaptedNet(Adapted):
    """`adapted`, in which a network for tiny faces embeds the small probes and the copies.

    ``crossres plugins adapted`` describes the scores and the other parameters.

    Attributes
    ----------
    network
        A projector that learns nothing, and puts small faces into the matcher's own space. Any
        further features that it gives are compared with those of the copies alone.
    """

    title: ClassVar[str] = "Adapted gallery and probe network"

    network: ProbeNetwork = params.projector("probe-net")

    def _embed_small(self, state: State, images: Images) -> Array:
        return np.asarray(self.network.project_low({}, images), np.float32)

    def _weigh_small(self, state: State, embeddings: Array) -> Array:
        return self.network.weigh({}, embeddings)


def _shapes(state: State) -> list[Shape]:
    """Return the shapes of the probes. Each has a slot in the state, and columns in a template."""
    return [(height, width) for height, width in state["shapes"].tolist()]


def _copied_shapes(state: State) -> list[Shape]:
    degradation = Degradation.from_state(state)
    return sorted({near for shape in _shapes(state) for near in pooled_shapes(shape, degradation)})


def _pooled(state: State, shape: Shape, copies: Mapping[Shape, Array]) -> Array:
    """Return the mean of each picture's copies, for probes of one shape."""
    weights = pooled_shapes(shape, Degradation.from_state(state))
    means = [copies[near].mean(axis=1) for near in weights]
    return np.asarray(np.average(means, axis=0, weights=list(weights.values())), np.float32)


def _named(name: str, state: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{name}_{key}": value for key, value in state.items()}


def _part(name: str, state: State) -> State:
    return {key[len(name) + 1 :]: state[key] for key in state if key.startswith(f"{name}_")}
