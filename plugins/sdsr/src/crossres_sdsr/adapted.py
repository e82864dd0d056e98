"""A gallery adapted to the probe's resolution, in any matcher's embedding space."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from crossres import Array, Degradation, Embedder, Images, State, Training, params
from crossres.numerics.batching import batches
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import picture_id, shape_of
from crossres_sdsr.enlarger import enlarge
from crossres_sdsr.plus import SDSRPlus
from crossres_sdsr.variation import degraded_copies
from crossres_sdsr.whitening import Whitening, centre_of, fit_whitening, pixel_features

# Small pixels in all the copies of one picture: the smaller the probe, the more copies help.
_COPIED_PIXELS = 2048
_FEWEST_COPIES, _MOST_COPIES = 4, 24
# Values kept to estimate the scatter, which bounds memory when embeddings are long.
_SCATTER_VALUES = 2**23
_PICTURES_AT_ONCE = 128
_SYNTHESIS, _PIXELS = 0.5, 0.4
_MATCHER = "matcher_"
_ONLY_FOR_SYNTHESIS = (
    "details",
    "examples",
    "window",
    "counts",
    "enrolled_examples",
    "noise",
    "identity",
)


class _Summary(NamedTuple):
    """Of n large pictures: their embeddings, and their copies' mean embeddings and pixels."""

    sharp: Array
    small: Array
    pixels: Array


@attrs.frozen
class Adapted:
    """Match in a matcher's embedding space, against the gallery as it would look when small.

    Each gallery picture is varied, degraded like a probe, enlarged like a probe (by the linear
    step of `SDSRPlus`) and embedded. A score is a weighted mean of four centred cosines:

    ============================  ================================  ===============
    Probe                         Gallery picture                   Weight
    ============================  ================================  ===============
    enlarged and embedded         its copies' mean, both whitened   1 - k
    enlarged and embedded         its own embedding                 k
    through `SDSRPlus`, embedded  its own embedding                 0.5
    pixels                        its copies' mean, both whitened   0.4 (1 - k)
    ============================  ================================  ===============

    Whitening discounts the scatter within a person. ``k`` is measured in ``fit``: the slope of the
    copies' embeddings on the sharp ones, which is how much of an embedding survives degradation.
    The method is this project's own.

    Attributes
    ----------
    matcher
        Any matcher that gives embeddings.
    copies
        Copies of each gallery picture to embed. By default 24 at 8 px, falling to 4 from 24 px.
    synthesis
        Use the third cosine. Without it a probe costs under half, and a few more are missed.
    """

    matcher: Embedder = params.matcher("dlib")
    copies: int | None = params.number(None, at_least=2, at_most=1000)
    synthesis: bool = True

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        height, width = shape_of(train.low)
        wanted = np.clip(_COPIED_PIXELS // (height * width), _FEWEST_COPIES, _MOST_COPIES)
        state = {
            key: value
            for key, value in SDSRPlus().fit(train, rng).items()
            if self.synthesis or not key.startswith(_ONLY_FOR_SYNTHESIS)
        }
        for key, value in self.matcher.fit(train.high, train.subjects, rng).items():
            state[_MATCHER + key] = value
        state["low_shape"] = np.array([height, width])
        state["copies"] = np.array(self.copies or wanted // 2 * 2)
        state["seed"] = np.array(rng.integers(2**63))
        # Training people need no templates, so a few copies of each are enough.
        gallery, others = np.flatnonzero(train.gallery), np.flatnonzero(~train.gallery)
        parts, varied = [], []
        for rows, count in ((gallery, int(state["copies"])), (others, _FEWEST_COPIES)):
            for part, differences in self._summarise(state, train.high[rows], count):
                step = -(-differences.size * len(rows) // (len(part.sharp) * _SCATTER_VALUES))
                parts.append(part)
                varied.append(differences[::step].copy())
        summary, subjects = _joined(parts), train.subjects[np.r_[gallery, others]]
        whitening = fit_whitening(
            summary.small, np.concatenate(varied), subjects, ridge=1, between=0.5
        )
        state |= whitening.as_state("embedding")
        state["sharp_centre"] = centre_of(summary.sharp, subjects)
        sharp, small = summary.sharp - state["sharp_centre"], summary.small - whitening.centre
        slope = np.vdot(sharp, small) / (np.vdot(sharp, sharp) + 1e-30)
        state["survival"] = np.array(np.clip(slope, 0, 1))
        # Embedding is most of the cost, so the gallery's is not done again.
        ids = [picture_id(picture) for picture in train.high[gallery]]
        state["enrolled_ids"] = np.array(ids, dtype=str)
        state["enrolled"] = _template(state, _Summary(*(rows[: len(ids)] for rows in summary)))
        return state

    def project_low(self, state: State, low: Images) -> Array:
        whiten, kept = Whitening.from_state(state, "embedding"), float(state["survival"])
        weights = (1 - kept, kept, _SYNTHESIS * self.synthesis, _PIXELS * (1 - kept))
        # Mirrored, this view's errors differ more from those of the synthesized one.
        linear = self._embed(state, enlarge(state, low)[:, :, ::-1])
        towards_sharp = weights[1] * unit_rows(linear - whiten.centre)
        if self.synthesis:
            face = SDSRPlus().synthesize(state, low, tuple(state["shape"].tolist()))
            towards_sharp += weights[2] * unit_rows(self._embed(state, face) - whiten.centre)
        pixels = Whitening.from_state(state, "pixel")(pixel_features(low))
        columns = [weights[0] * whiten(linear), towards_sharp, weights[3] * pixels]
        return np.hstack(columns, dtype=np.float32) / sum(weights)

    def project_high(self, state: State, high: Images) -> Array:
        known = {name: row for row, name in enumerate(state["enrolled_ids"].tolist())}
        rows = np.array([known.get(picture_id(picture), -1) for picture in high])
        templates = np.empty((len(high), state["enrolled"].shape[1]), np.float32)
        templates[rows >= 0] = state["enrolled"][rows[rows >= 0]]
        if (rows < 0).any():
            summaries = self._summarise(state, high[rows < 0], int(state["copies"]))
            parts = [part for part, _ in summaries]
            templates[rows < 0] = _template(state, _joined(parts))
        return templates

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return np.asarray(probes @ gallery.T)

    def _summarise(
        self, state: State, high: Images, count: int
    ) -> Iterator[tuple[_Summary, Array]]:
        """Yield a few pictures' summary at a time, and their copies' differences from the mean."""
        degradation = Degradation.from_state(state)
        shape = tuple(state["low_shape"].tolist())
        size = max(_PICTURES_AT_ONCE // count, 1)
        for rows in batches(len(high), size):
            faces, copies = high[rows], []
            for face in faces:
                # Seeded by the picture, so that its template is the same in any batch.
                rng = np.random.default_rng([int(state["seed"]), int(picture_id(face), 16)])
                copies.append(degraded_copies(face, count, degradation, shape, rng)[0])
            low = np.concatenate(copies)
            embedded = self._embed(state, enlarge(state, low)).reshape(len(faces), count, -1)
            small = embedded.mean(axis=1)
            pixels = pixel_features(low).reshape(len(faces), count, -1).mean(axis=1)
            differences = (embedded - small[:, None]).reshape(len(low), -1)
            sharp = (self._embed(state, faces) + self._embed(state, faces[:, :, ::-1])) / 2
            yield _Summary(sharp, small, pixels), differences

    def _embed(self, state: State, images: Images) -> Array:
        own = {key[len(_MATCHER) :]: state[key] for key in state if key.startswith(_MATCHER)}
        return np.asarray(self.matcher.embed(own, np.clip(images, 0, 1)), np.float32)


def _joined(parts: list[_Summary]) -> _Summary:
    return _Summary(*(np.concatenate(rows) for rows in zip(*parts, strict=True)))


def _template(state: State, summary: _Summary) -> Array:
    columns = [
        Whitening.from_state(state, "embedding")(summary.small),
        unit_rows(summary.sharp - state["sharp_centre"]),
        Whitening.from_state(state, "pixel")(summary.pixels),
    ]
    return np.hstack(columns, dtype=np.float32)
