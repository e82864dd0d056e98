"""Synthesis via Deep Sparse Representation."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, ConfigError, Images, Shape, State, Training, Unsupported, params
from crossres.numerics.dictionary import learn_dictionary
from crossres.numerics.lasso import Factored, factor, lasso
from crossres.numerics.pixels import flatten
from crossres.numerics.resize import resize
from crossres_sdsr import citations

MOST_PICTURES = 2500
"""The cost of coding a probe grows with the square of this."""

# On 0..1 the paper's lambda would shrink the codes so much that the pictures come out dark.
_GREY_LEVELS = 255.0
TOLERANCE = 1e-3


@attrs.frozen
class SDSR:
    """Rebuild a probe from gallery faces, through deep sparse codes (Singh et al., 2018).

    Singh, Nagpal, Vatsa, Singh and Majumdar, "MagnifyMe: Aiding Cross Resolution Face Recognition
    via Identity Aware Synthesis". Eq. 3 is minimised greedily. At each resolution and level, a
    dictionary G and codes A minimise ``|X - A G|^2 / 2 + lambda |A|_1``, where X is the pixels or
    the codes of the level before (eq. 6 to 11). Least squares then maps the deepest low codes to
    the deepest high codes (M, eq. 12). A probe is coded level by level (eq. 13), mapped (eq. 14)
    and decoded (eq. 15). The result resembles enrolled people whoever the probe shows.

    Where the paper is silent, or we depart from it:

    - Pixels are 0..255 and uncentred, and atoms have length at most 1.
    - Eq. 13 is a lasso with the training lambda, and eq. 12 takes the solution of least norm.
    - A level has at most one atom a training picture. With that many, the default, the atoms are
      the pictures, the deeper dictionaries are the identity, and depth hardly matters.
    - Every level has the same lambda. The greedy scheme has no use for eq. 3's lambda_M.

    It was never run on the paper's data sets or commercial matchers.

    Attributes
    ----------
    levels
        Dictionaries at each resolution: by default 2, or the length of `atoms`.
    atoms
        Atoms at each level, such as [100, 80, 60].
    lambda_
        The weight of sparsity.
    iterations
        Alternations in learning a dictionary with fewer atoms than pictures.
    """

    title: ClassVar[str] = "SDSR"
    citation: ClassVar[str] = citations.SDSR
    thread_safe: ClassVar[bool] = True
    train_on: ClassVar[str] = "gallery"

    levels: int | None = params.number(None, at_least=1, at_most=10)
    atoms: tuple[int, ...] | None = params.number(None, at_least=1)
    lambda_: float = params.number(0.85, at_least=0.001)
    iterations: int = params.number(10, at_least=0, at_most=1000)

    def __attrs_post_init__(self) -> None:
        if self.atoms is not None and len(self.atoms) < (self.levels or 1):
            raise ValueError(
                f"atoms is {list(self.atoms)}; it must hold a number for each level,"
                f" and levels is {self.levels or 'at least 1'}"
            )

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        count = len(train.low)
        if count > MOST_PICTURES:
            raise Unsupported(
                f"sdsr learns from at most {MOST_PICTURES} pictures, not {count}; use fewer"
            )
        widths = self.atoms[: self.levels] if self.atoms else (count,) * (self.levels or 2)
        # Both resolutions start from the same faces, so that their atoms correspond.
        seed = int(rng.integers(2**63))
        encoders, low_codes = self._learn(train.low, widths, seed)
        decoders, high_codes = self._learn(train.high, widths, seed)
        # Eq. 12, and then eq. 14 and 15 as one matrix.
        decoder = np.linalg.lstsq(low_codes, high_codes, rcond=1e-6)[0]
        decoder /= _GREY_LEVELS
        while decoders:
            decoder = decoder @ decoders.pop()
        faces = decoder.astype(np.float32).reshape(-1, *train.high.shape[1:])
        state = {"decoder": faces, "levels": np.array(len(widths))}
        for level, dictionary in enumerate(encoders):
            state[f"coordinates{level}"], state[f"axes{level}"] = factor(dictionary)
        return state

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        decoder = state["decoder"]
        high = self.encode(state, low)[-1].astype(np.float32) @ flatten(decoder)
        return np.clip(resize(high.reshape(len(low), *decoder.shape[1:]), shape), 0, 1)

    def encode(self, state: State, low: Images) -> list[Array]:
        """Return the (n, atoms) codes of probes at each level (eq. 13)."""
        codes = [_pixels(low)]
        for level in range(int(state["levels"])):
            dictionary = Factored(state[f"coordinates{level}"], state[f"axes{level}"])
            codes.append(lasso(dictionary, codes[-1], self.lambda_, tolerance=TOLERANCE))
        return codes[1:]

    def _learn(
        self, images: Images, widths: tuple[int, ...], seed: int
    ) -> tuple[list[Array], Array]:
        """Return one resolution's dictionaries, and its deepest codes."""
        rng = np.random.default_rng(seed)
        dictionaries, codes = [], _pixels(images)
        for level, width in enumerate(widths, start=1):
            longest = np.linalg.norm(codes, axis=1).max()
            learned = learn_dictionary(codes, width, self.lambda_, rng, iterations=self.iterations)
            dictionaries.append(learned.dictionary)
            codes = learned.codes.toarray()
            if longest and not codes.any():
                raise ConfigError(
                    f"sdsr: lambda_ is {self.lambda_}, which makes every code at level {level}"
                    f" zero; lambda must be well below {longest:.4g} there (the paper's is 0.85)"
                )
        return dictionaries, codes


def _pixels(images: Images) -> Array:
    return flatten(images).astype(np.float64) * _GREY_LEVELS
