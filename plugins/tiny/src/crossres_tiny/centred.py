"""A gallery of independent templates, whose scores are centred on the gallery's mean."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, ConfigError, Degradation, Embedder, Images, State, Training, params
from crossres.contract import CropAligner
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import shape_of, to_bytes
from crossres.numerics.resize import resize
from crossres.numerics.whitening import Whitening
from crossres_tiny.copies import small_copies
from crossres_tiny.features import PRIOR_PEOPLE, frame_weight, shares, unit_embeddings

COPIED = (8, 12, 16, 24, 32)
"""The sides at which a gallery picture is copied."""

SLOTS = {8: (1, 1, 0, 0, 0), 16: (0, 0.7, 1, 1, 0.7), 24: (0, 0, 0.5, 1, 1)}
"""The sides of probe that a template has a slot for, with the weight of each side's copies."""

LARGE = 64
"""From this side on, the matcher itself embeds a probe, and no copy takes part in its score."""

_SHARP = 1.1  # The weight of the second cosine.
_OVERSAMPLING = 3  # A camera needs no finer picture than this, and is slow on one.


@attrs.frozen
class Centred:
    """Match a probe against the gallery as it would look when small, and learn nothing from it.

    A template depends on its own picture alone, so people can be added and removed at once. It has
    the picture's embedding, and a *slot* for each of three sizes of probe. A slot is the mean
    embedding of copies of about that size, which are made as probes are. A small probe is averaged
    with its mirror image, and its score is the weighted mean of two cosines:

    ============================  ======
    Gallery picture               Weight
    ============================  ======
    the slot of the probe's size  1
    its own embedding             1.1
    ============================  ======

    A probe between two sizes blends their scores. From 64 px on, the second cosine is all. Both
    sides of a cosine are centred on the gallery's mean, which takes away what its people have in
    common. That mean is shrunk as if five average people were enrolled too, because a face less
    its own mean is nothing. The frames of a track are averaged before that, and in footage of
    several people, a probe is also centred on the others. The method is this project's own.

    Attributes
    ----------
    matcher
        Any matcher that gives embeddings and learns nothing.
    aligner
        What aligns the copies under a camera. It should be the one that aligns the probes.
    copies
        Copies of each gallery picture at each of five sizes.
    """

    title: ClassVar[str] = "Centred gallery"
    train_on: ClassVar[str] = "nothing"
    any_size: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True

    matcher: Embedder = params.matcher("sface")
    aligner: CropAligner = params.aligner("yunet")
    copies: int = params.number(2, at_least=1, at_most=1000)

    def prepare(self) -> list[Path]:
        """Check the matcher."""
        if self.matcher.learns:
            raise ConfigError(
                "a centred gallery needs a matcher that learns nothing; try 'adapted'"
            )
        return []

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        """Note how probes are made, and the statistics of an average gallery."""
        blank = np.zeros((1, *train.high.shape[1:]), np.float32)
        state = {**self._statistics(blank), **train.degradation.as_state()}
        state["shape"] = np.array(shape_of(train.high))
        return self._centred_on(state, np.zeros(_edges(state)[-1], np.float32))

    def adapt(self, state: State, mean: Array, people: int) -> State:
        centre = mean * (people / (people + PRIOR_PEOPLE))
        return {**self._centred_on(state, centre), "people": np.array(people)}

    def project_high(self, state: State, high: Images) -> Array:
        copies = self.embed_copies(high, Degradation.from_state(state), len(state["sharp"]))
        columns = []
        for side in SLOTS:
            whitening = Whitening.from_state(state, f"slot{side}")
            columns.append(whitening.stretch(pooled(copies, side) - whitening.centre))
        columns.append(self.embed_sharp(high) - state["sharp"])
        return np.hstack(columns).astype(np.float16)

    def project_low(self, state: State, low: Images) -> Array:
        """Return the features as a small face and as a large one, the side, and the weight."""
        return self._probes(state, low, [low, low[:, :, ::-1]])

    def project_frames(self, state: State, low: Images) -> Array:
        """Mirror about half of a video's frames, in place of embedding each both ways."""
        odd = to_bytes(low).sum(axis=(1, 2, 3), keepdims=True) % 2 == 1
        either = np.where(odd, low[:, :, ::-1], low)
        return self._probes(state, either, [either])

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        edges = _edges(state)
        small, large = np.hsplit(probes[:, :-2], edges[:1])
        *slots, sharp = np.hsplit(gallery, edges[:-1])
        *slot_centres, sharp_centre = np.split(state["centre"], edges[:-1])
        *slot_shares, large_share = slot_shares_of(probes[:, -2]).astype(np.float32)[..., None]

        # Every probe meets the sharp embeddings, so its parts in that cosine are added up first.
        against_sharp = large_share * unit_rows(large - state["sharp"] - sharp_centre)
        scores = np.zeros((len(probes), len(gallery)), np.float32)
        for side, share, slot, centre in zip(SLOTS, slot_shares, slots, slot_centres, strict=True):
            if share.any():
                whitening, share = Whitening.from_state(state, f"slot{side}"), share / (1 + _SHARP)
                seen = small - state[f"slot{side}_probe_centre"]
                scores += share * unit_rows(whitening.stretch(seen)) @ unit_rows(slot - centre).T
                against_sharp += share * _SHARP * unit_rows(seen[:, : sharp.shape[1]])
        return np.asarray(scores + against_sharp @ unit_rows(sharp - sharp_centre).T)

    def weigh(self, state: State, probes: Array) -> Array:
        return probes[:, -1]

    def pool(self, state: State, frames: Array) -> Array:
        """Average the features before they are centred, so that each frame's noise cancels."""
        pooled, weights = np.zeros(frames.shape[1], np.float32), frames[:, -1]
        for part, has in _parts(state, frames):
            pooled[part] = np.average(frames[has, part], axis=0, weights=weights[has])
        pooled[-2] = np.exp(np.average(np.log(frames[:, -2]), weights=weights))
        # A mean and not a sum, so that a frame which is repeated counts for no more than once.
        pooled[-1] = np.average(weights, weights=weights)
        return pooled

    def recentre(self, state: State, probe: Array, others: Array) -> Array:
        """Take away the camera's own look: how other people's features differ from the expected."""
        moved, offsets = probe.copy(), others[:, :-2] - self._expected(state, others[:, -2])
        own = [part for part, _ in _parts(state, probe[None])]
        for part, has in _parts(state, others):
            if part in own:
                moved[part] -= offsets[has, part].sum(axis=0) / (has.sum() + PRIOR_PEOPLE)
        return moved

    def embed_sharp(self, high: Images) -> Array:
        """Return the mean unit embedding of each large face and its mirror image."""
        views = high, high[:, :, ::-1]
        return np.asarray(np.mean([unit_rows(self.matcher.embed({}, v)) for v in views], axis=0))

    def embed_copies(self, high: Images, degradation: Degradation, width: int) -> Array:
        """Return the (faces, sides, copies, features) of copies at the sides of `COPIED`.

        `width` is the length of the matcher's embeddings.
        """
        by_side = []
        for side in COPIED:
            side = min(side, *shape_of(high))
            coarse = degradation.camera and _OVERSAMPLING * side < min(shape_of(high))
            faces = np.clip(resize(high, (_OVERSAMPLING * side,) * 2), 0, 1) if coarse else high
            how = (side, side), self.copies, degradation, self.matcher.frame, self.aligner
            low = np.concatenate([small_copies(face, *how) for face in faces])
            by_side.append(self._embed_small(low).reshape(len(high), self.copies, -1))
        return unit_embeddings(np.stack(by_side, axis=1), width)

    def _probes(self, state: State, low: Images, views: list[Images]) -> Array:
        """Return the templates of probes, whose features as small faces average some views."""
        size, width = min(shape_of(low)), len(state["sharp"])
        small, large = np.zeros((len(low), _edges(state)[0])), np.zeros((len(low), width))
        if size > max(SLOTS):
            embeddings = self._embed_large(low)
            large, weights = unit_rows(embeddings), self.matcher.weigh({}, embeddings)
        if size < LARGE:
            faces = np.concatenate(views)
            if size > max(COPIED):
                faces = np.clip(resize(faces, (max(COPIED),) * 2), 0, 1)
            features = self._embed_small(faces).reshape(len(views), len(low), -1)
            small = unit_embeddings(features, width).mean(axis=0)
            weights = self._weigh_small(features[0])
        columns = small, large, np.full(len(low), size), weights * frame_weight(size)
        return np.column_stack(columns).astype(np.float32)

    def _statistics(self, blank: Images) -> State:
        """Return the mean ``sharp`` embedding, and each slot's whitening and ``shift``.

        The shift leads from the mean of a slot's copies to that of probes of its size. Nothing is
        known of an arbitrary matcher, so these change nothing.
        """
        zeros = np.zeros(self.matcher.embed({}, blank).shape[1], np.float32)
        unchanged = Whitening(zeros, np.zeros((0, len(zeros)), np.float32), zeros[:0])
        state = {"sharp": zeros}
        for side in SLOTS:
            state |= unchanged.as_state(f"slot{side}") | {f"slot{side}_shift": zeros}
        return state

    def _expected(self, state: State, sizes: Array) -> Array:
        """Return the mean features, as a small face and as a large one, of probes of some sizes."""
        *slot_shares, large_share = slot_shares_of(sizes)
        slot_shares[-1] = slot_shares[-1] + large_share
        small = np.transpose(slot_shares) @ [state[f"slot{side}_probe_centre"] for side in SLOTS]
        large = state["sharp"] + state["centre"][-len(state["sharp"]) :]
        return np.hstack([small, np.tile(large, (len(sizes), 1))])

    def _centred_on(self, state: State, centre: Array) -> State:
        """Return a state with the centre of the templates, and that of the probes of each slot."""
        centred = {**state, "centre": centre.astype(np.float32)}
        for side, own in zip(SLOTS, np.split(centred["centre"], _edges(state)), strict=False):
            whitening = Whitening.from_state(state, f"slot{side}")
            copies = whitening.centre + whitening.stretch(own, power=-1)
            centred[f"slot{side}_probe_centre"] = copies + state[f"slot{side}_shift"]
        return centred

    def _embed_large(self, probes: Images) -> Array:
        return self.matcher.embed({}, probes)

    def _embed_small(self, images: Images) -> Array:
        return self.matcher.embed({}, images)

    def _weigh_small(self, features: Array) -> Array:
        return self.matcher.weigh({}, features)


def slot_shares_of(sizes: Array) -> Array:
    """Return the part that each slot, and then the matcher alone, has in some probes' scores."""
    return shares([*SLOTS, LARGE], sizes)


def pooled(copies: Array, side: int) -> Array:
    """Return one slot of each face, before any whitening, from what `embed_copies` returns."""
    return np.asarray(np.average(copies.mean(axis=2), axis=1, weights=SLOTS[side]), np.float32)


def _parts(state: State, probes: Array) -> list[tuple[slice, Array]]:
    """Return the columns of the small and of the large features, with the probes that have each."""
    edge = _edges(state)[0]
    parts = (
        (part, np.abs(probes[:, part]).max(axis=1) > 0)
        for part in (slice(edge), slice(edge, probes.shape[1] - 2))
    )
    return [(part, has) for part, has in parts if has.any()]


def _edges(state: State) -> list[int]:
    """Return where each slot of a template ends, and then where its sharp embedding does."""
    widths = [*(len(state[f"slot{side}_centre"]) for side in SLOTS), len(state["sharp"])]
    return list(np.cumsum(widths))
