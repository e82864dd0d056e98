"""Coupled methods that can learn from a matcher's features, and from several draws of a camera."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from crossres import params
from crossres.contract import Embedder, Training
from crossres.errors import ConfigError, Unsupported
from crossres.numerics.coupled import Coupled, project
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import Array, Images, State, shape_of
from crossres.storage.digest import digest

DRAWS_WITH_A_MATCHER = 8

_REMEMBERED = 64  # Batches.
_EMBEDDED: dict[str, Array] = {}
_EMBEDDING = threading.Lock()


@attrs.frozen(eq=False)
class Pairs(Training):
    """What is coupled, with one row for each draw of each picture.

    A matcher's features stand in `low` and `high` as pictures of one pixel, with a channel each.
    """

    pictures: Training = attrs.field(kw_only=True)

    @classmethod
    def of(cls, train: Training, matcher: Embedder | None, draws: int, seed: int) -> Self:
        """Degrade each large picture until there are so many `draws`, and embed both sides.

        For a matcher every second draw is mirrored, which changes the features and not the person.
        """
        rng, degradation = np.random.default_rng(seed), train.degradation
        lows = [features(matcher, train.low)]
        for draw in range(1, draws):
            moved = degradation.misalign(train.high, rng)
            low = degradation.apply(moved, shape_of(train.low), rng, train.frame)
            lows.append(features(matcher, low[:, :, ::-1] if matcher and draw % 2 else low))

        def repeated(values: Array) -> Array:
            return np.concatenate([values] * draws) if draws > 1 else values

        return cls(
            low=np.concatenate(lows) if draws > 1 else lows[0],
            high=repeated(features(matcher, train.high)),
            subjects=repeated(train.subjects),
            gallery=repeated(train.gallery),
            degradation=degradation,
            real=repeated(train.real),
            pictures=train,
        )


def features(matcher: Embedder | None, images: Images) -> Images:
    """Return the (n, 1, 1, d) unit embeddings of some pictures, or the pictures themselves."""
    if matcher is None or not len(images):
        return images
    return np.asarray(unit_rows(matcher.embed({}, images)), np.float32)[:, None, None]


def require_unlearning(matcher: Embedder | None) -> None:
    """Raise `ConfigError` if a matcher would need a fit of its own."""
    if matcher and matcher.learns:
        raise ConfigError("matcher must be one that learns nothing, such as 'sface'")


@attrs.frozen(kw_only=True)
class Coupling(Coupled):
    """A `Coupled` projector whose ``fitter`` is given `Pairs`.

    Attributes
    ----------
    matcher
        A matcher whose embeddings are coupled in place of the pixels, and then compared by their
        cosine. This departs from the method's paper.
    draws
        How many small pictures are made of each large one: by default 1, or 8 with a matcher.
    """

    matcher: Embedder | None = params.matcher(None)
    draws: int | None = params.number(None, at_least=1, at_most=100)

    def prepare(self) -> list[Path]:
        """Check the matcher."""
        require_unlearning(self.matcher)
        return []

    def fit(self, train: Any, rng: np.random.Generator) -> State:
        (state,) = self.fit_grid([self], train, rng)
        if isinstance(state, Unsupported):
            raise state
        return state

    @classmethod
    def fit_grid(
        cls, settings: Sequence[Self], train: Any, rng: np.random.Generator
    ) -> Iterator[State | Unsupported]:
        seed, inputs = int(rng.integers(2**63)), [(s.matcher, s.draws) for s in settings]

        @lru_cache(1)
        def fitter(first: int) -> Callable[[Self], State]:
            matcher, draws = inputs[first]
            pairs = Pairs.of(
                train, matcher, draws or (DRAWS_WITH_A_MATCHER if matcher else 1), seed
            )
            alike = [s for s, own in zip(settings, inputs, strict=True) if own == inputs[first]]
            fit, more = cls.fitter(alike, pairs), {}
            if matcher:
                more = {"low_shape": np.array(shape_of(train.low))}
                more["embedder"] = np.array(digest(pairs.low, pairs.high))
            return lambda setting: {**fit(setting), **more}

        for setting, own in zip(settings, inputs, strict=True):
            try:
                yield fitter(inputs.index(own))(setting)
            except Unsupported as refusal:
                yield refusal

    def project_low(self, state: State, low: Images) -> Array:
        if not self.matcher:
            return super().project_low(state, low)
        return unit_rows(project(state, "low", self._embedded(state, low)))

    def project_high(self, state: State, high: Images) -> Array:
        if not self.matcher:
            return super().project_high(state, high)
        return unit_rows(project(state, "high", self._embedded(state, high)))

    def _embedded(self, state: State, images: Images) -> Images:
        """Remember the last few batches, because each setting of a search projects the same ones.

        The state names the matcher by what it made of the training pictures, so other weights
        never get these answers.
        """
        key = digest(state["embedder"], images)
        if (found := _EMBEDDED.get(key)) is None:
            found = features(self.matcher, images)
            with _EMBEDDING:
                _EMBEDDED[key] = found
                if len(_EMBEDDED) > _REMEMBERED:
                    del _EMBEDDED[next(iter(_EMBEDDED))]
        return found
