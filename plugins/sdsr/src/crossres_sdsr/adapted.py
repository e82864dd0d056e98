"""A gallery adapted to the probe's resolution, in any matcher's embedding space."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, ClassVar
from uuid import UUID, uuid4

import attrs
import numpy as np

from crossres import Array, Degradation, Embedder, Images, Projector, State, Training, params
from crossres.contract import CropAligner
from crossres.numerics.batching import in_threads
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import picture_id, shape_of
from crossres_sdsr import format_1
from crossres_sdsr.copies import small_copies
from crossres_sdsr.plus import SDSRPlus
from crossres_sdsr.whitening import Whitening, centre_of, fit_whitening

LARGE = 48
"""From this side on, a probe is compared as the matcher alone would compare it."""

_SHARP, _SYNTHESIS = 1.5, 2.0
_FULL_WEIGHT = 32  # The side from which a frame counts fully in its track.
_MOST_PICTURES = 400
_REMEMBERED_BYTES = 2**27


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
    embedded                      its own embedding                 1.5
    through `SDSRPlus`, embedded  its own embedding                 2
    ============================  ================================  ===========

    Whitening discounts the ways in which copies of one picture differ. A probe between two sizes
    blends their scores, and from 48 px on the score is the plain cosine. In a track, a frame counts
    by the fourth power of its side, up to 32 px. The method is this project's own.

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
    """

    title: ClassVar[str] = "Adapted gallery"
    any_size: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True

    matcher: Embedder = params.matcher("sface")
    aligner: CropAligner = params.aligner("yunet")
    copies: int = params.number(4, at_least=2, at_most=1000)
    synthesis: bool = True
    _token: UUID = attrs.field(init=False, factory=uuid4, eq=False, repr=False)

    def views(self, state: State) -> list[Callable[[Images], Array]]:
        """Return the ways in which a small face is embedded. Each has cosines of its own."""
        return [lambda low: self._embed(state, low)]

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        shapes = [(s, s) for s in train.sizes] if len(train.sizes) > 1 else [shape_of(train.low)]
        state = _named("matcher", self.matcher.fit(train.high, train.subjects, rng))
        state |= train.degradation.as_state()
        state["shapes"] = np.array([s for s in shapes if min(s) < LARGE], np.int64).reshape(-1, 2)
        rows = np.sort(np.argsort(~train.gallery, kind="stable")[:_MOST_PICTURES])
        subjects, faces = train.subjects[rows], train.high[rows]
        small = np.stack(list(in_threads(partial(self._small, state), faces)), axis=1)
        state["centre"] = centre_of(np.stack([self._sharp(state, f) for f in faces]), subjects)
        for slot, copies in enumerate(small):
            means = copies.mean(axis=1)
            varied = (copies - means[:, None]).reshape(-1, means.shape[1])
            whitening = fit_whitening(means, varied, subjects, ridge=0.5, between=0.3)
            state |= whitening.as_state(f"slot{slot}")
        if (
            self.synthesis
            and len(state["shapes"]) == len(shapes) == 1
            and not train.degradation.camera
        ):
            state |= _named("plus", SDSRPlus().fit(train, rng))
        return state

    def project_low(self, state: State, low: Images) -> Array:
        if "survival" in state:
            return format_1.project_low(
                lambda images: self.matcher.embed(_part("matcher", state), images), state, low
            )
        sizes, size = [*state["shapes"].min(axis=1), LARGE], min(shape_of(low))
        shares = [np.interp(np.log(size), np.log(sizes), row) for row in np.eye(len(sizes))]
        first, *others = self.views(state)
        views = [first(low)]
        views += [view(low) if size < LARGE else views[0] for view in others]
        columns, sharp, total = [], np.zeros_like(views[0]), (1 + _SHARP) * len(views)
        for slot, (share, seen) in enumerate((s, seen) for s in shares[:-1] for seen in views):
            whiten = Whitening.from_state(state, f"slot{slot}")
            columns.append(share * whiten(seen))
            sharp += share * _SHARP * unit_rows(seen - whiten.centre)
        if plus := _part("plus", state):
            faces = SDSRPlus().synthesize(plus, low, tuple(plus["shape"].tolist()))
            sharp += _SYNTHESIS * unit_rows(self._embed(state, faces) - state["slot0_centre"])
            total += _SYNTHESIS
        columns = [column / total for column in (*columns, sharp)]
        weights = np.full((len(low), 1), min(1, size / _FULL_WEIGHT) ** 4)
        return np.hstack([*columns, shares[-1] * unit_rows(views[0]), weights], dtype=np.float32)

    def project_high(self, state: State, high: Images) -> Array:
        sharp = np.stack([self._sharp(state, face) for face in high])
        small = np.stack([self._small(state, face).mean(axis=1) for face in high], axis=1)
        columns = [Whitening.from_state(state, f"slot{n}")(means) for n, means in enumerate(small)]
        columns += [unit_rows(sharp - state["centre"]), unit_rows(sharp)]
        return np.hstack([*columns, np.zeros((len(high), 1))], dtype=np.float32)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return np.asarray(probes @ gallery.T)

    def weigh(self, state: State, probes: Array) -> Array:
        """Return the probes' last column, which meets zeros in the gallery and so in no score."""
        return np.ones(len(probes)) if "survival" in state else probes[:, -1]

    def _sharp(self, state: State, face: Array) -> Array:
        """Return the mean embedding of a large face and its mirror image."""
        both = np.stack([face, face[:, ::-1]])
        return self._once(picture_id(face), lambda: self._embed(state, both).mean(axis=0))

    def _small(self, state: State, face: Array) -> Array:
        """Return (slots, copies, d) embeddings. There is a slot for each size and view."""
        degradation, shapes = Degradation.from_state(state), state["shapes"].tolist()

        def embedded() -> Array:
            how = self.copies, degradation, self.matcher.frame, self.aligner
            copies = (small_copies(face, shape, *how) for shape in shapes)
            slots = [view(low) for low in copies for view in self.views(state)]
            return np.reshape(slots, (len(slots), self.copies, len(self._sharp(state, face))))

        return self._once((picture_id(face), degradation.single(), str(shapes)), embedded)

    def _once(self, key: object, make: Callable[[], Array]) -> Array:
        """Embedding is most of the cost, and a calibration fits the same pictures ten times."""
        memory = _memory(self._token)
        if (found := memory.get(key)) is None:
            found = make()
            if not self.matcher.learns and found.nbytes * len(memory) < _REMEMBERED_BYTES:
                memory[key] = found
        return found

    def _embed(self, state: State, images: Images) -> Array:
        return np.asarray(self.matcher.embed(_part("matcher", state), images), np.float32)


@attrs.frozen
class AdaptedNet(Adapted):
    """`adapted`, with a second view of each probe and each copy through a network for tiny faces.

    It is the best method here for faces from a camera, and the one that ``crossres fit`` builds by
    default. ``crossres plugins adapted`` describes the scores and the other parameters.

    Attributes
    ----------
    network
        A projector that learns nothing, and puts small faces into the matcher's own space.
    """

    title: ClassVar[str] = "Adapted gallery and probe network"
    first_right: ClassVar[Mapping[int, float]] = {
        8: 0.10,
        12: 0.30,
        16: 0.54,
        24: 0.85,
        32: 0.94,
        48: 0.98,
    }
    """Rank-1 by size from ``benchmarks/default_model.py``, which the page of candidates quotes."""

    network: Projector = params.projector("probe-net")

    def views(self, state: State) -> list[Callable[[Images], Array]]:
        return [*super().views(state), lambda low: self.network.project_low({}, low)]


@lru_cache(maxsize=4)
def _memory(token: UUID) -> dict[object, Array]:
    """Return an instance's embeddings. A worker gets a new copy of it for each unit of work."""
    return {}


def _named(name: str, state: State) -> dict[str, Any]:
    return {f"{name}_{key}": value for key, value in state.items()}


def _part(name: str, state: State) -> State:
    return {key[len(name) + 1 :]: state[key] for key in state if key.startswith(f"{name}_")}
