"""Super-resolution by a statistical model that links two sparse representations."""

from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Images, Shape, State, Training, params
from crossres.numerics.batching import evenly
from crossres_baselines import citations
from crossres_baselines._luminance import Planes, draw_pixels, enlarge, on_luminance, scale_of
from crossres_baselines._patches import as_rows, centred, cut, draw_places, paste, ridge
from crossres_baselines._soap import Soap

_PIXELS = 6_000_000
_PATCH_VALUES = 24_000_000
_SAMPLE = 10_000
_CLUSTERING_ROUNDS = 8
_PATCHES_A_CLUSTER = 2000
_KEPT = 3
_BATCH = 256
_RATE = 1e-2
_PASSES = 8
_NETWORK = ("mixing", "coupling", "bias", "high")


@attrs.frozen
class Peleg:
    """Statistical prediction between sparse representations (Peleg and Elad, 2014).

    T. Peleg and M. Elad, "A statistical prediction model based on sparse representations for
    single image super-resolution", IEEE TIP 23(6), 2014. A mean-free patch p of the current
    enlargement joins the cluster whose orthonormal dictionary Dl holds most of it in 3 atoms. Its
    code is a = Dl' p, with support z in {-1, 1}. A restricted Boltzmann machine gives the chance
    that each large atom is active, and the minimum mean squared error estimate of the missing
    detail is ``Dh (phi(W z + b) * (C a))``, with ``phi(t) = 1 / (1 + exp(-2t))``. Overlaps are
    averaged, and each level refines the one before.

    Departures: patches lie on the small pixels' grid, which is one of the authors' s^2 phases;
    their side is 8 at x2 and 3s beyond; Dl lies in the patches' leading principal components; and
    few patches get fewer clusters. We had no training code or parameters to compare with: Dl comes
    from Procrustes updates, and the rest from ridge regression and then stochastic descent.

    Attributes
    ----------
    levels, clusters
        The passes over the picture, and the models in each.
    low_atoms, high_atoms
        The sizes of Dl and Dh.
    noise
        The deviation, as a share of the grey range, that the support leaves unexplained.
    patches, steps
        The pairs that a level learns from, and each cluster's steps of descent.
    """

    title: ClassVar[str] = "Peleg and Elad"
    citation: ClassVar[str] = citations.PELEG
    thread_safe: ClassVar[bool] = True

    levels: int = params.number(2, at_least=1, at_most=10)
    clusters: int = params.number(9, at_least=1, at_most=64)
    low_atoms: int = params.number(32, at_least=_KEPT, at_most=256)
    high_atoms: int = params.number(64, at_least=1, at_most=1024)
    noise: float = params.number(0.008, at_least=0, at_most=1)
    patches: int = params.number(300_000, at_least=1, at_most=2_000_000)
    steps: int = params.number(600, at_least=0, at_most=1_000_000)

    def fit(self, train: Training, rng: np.random.Generator) -> State:
        scale = scale_of(train)
        low, high = draw_pixels(train, _PIXELS, rng)
        current, side = enlarge(low, scale), _side(scale)
        count = min(self.patches, _PATCH_VALUES // side**2)
        levels: list[State] = []
        for _ in range(self.levels):
            if levels:
                current = np.stack([self._refine(levels[-1], plane, scale) for plane in current])
            places = draw_places(np.ones_like(low), count, rng)
            rows = centred(as_rows(cut(current, side, scale)[places]))
            missing = as_rows(cut(high - current, side, scale)[places])
            levels.append(self._fit_level(rows, missing, rng))
        return _stacked(levels) | {"scale": np.array(scale)}

    def synthesize(self, state: State, low: Images, shape: Shape) -> Images:
        scale = int(state["scale"])
        levels = _unstacked({name: array for name, array in state.items() if name != "scale"})

        def guess(plane: Planes) -> Planes:
            current = enlarge(plane, scale)
            for level in levels:
                current = self._refine(level, current, scale)
            return current

        return on_luminance(guess, low, shape, scale)

    def _refine(self, level: State, current: Planes, scale: int) -> Planes:
        patches = cut(current, _side(scale), scale)
        rows = centred(as_rows(patches))
        members, codes = assign(rows @ level["axes"].T, level["low"])
        signs = self._support(codes, rows.shape[1])
        details = np.empty_like(rows)
        for cluster, network in enumerate(_unstacked({name: level[name] for name in _NETWORK})):
            own = members == cluster
            chances = activity(network, signs[own])
            details[own] = (chances * (codes[own] @ network["mixing"])) @ network["high"]
        return current + paste(details.reshape(patches.shape), scale)

    def _support(self, codes: Array, pixels: int) -> Array:
        return support(codes, (1.15 * self.noise) ** 2 * pixels)

    def _fit_level(self, rows: Array, missing: Array, rng: np.random.Generator) -> State:
        axes = _leading_axes(rows, self.low_atoms, rng)
        detail_axes = _leading_axes(missing, self.high_atoms, rng)
        reduced, targets = rows @ axes.T, missing @ detail_axes.T
        clusters = min(self.clusters, max(1, len(rows) // _PATCHES_A_CLUSTER))
        dictionaries = _cluster(reduced, clusters, rng)
        members, codes = assign(reduced, dictionaries)
        signs = self._support(codes, rows.shape[1])
        networks = _stacked(
            [
                self._fit_network(codes[own], signs[own], targets[own], rng)
                for own in members == np.arange(clusters)[:, None]
            ]
        )
        networks["high"] = networks["high"] @ detail_axes
        return networks | {"axes": axes, "low": dictionaries}

    def _fit_network(
        self, codes: Array, signs: Array, targets: Array, rng: np.random.Generator
    ) -> State:
        """Start as the best linear predictor, with every atom half active, and descend."""
        size = np.float32(np.sqrt(np.sum(codes**2) / max(codes.size, 1)) + 1e-12)
        codes, targets = codes / size, targets / size
        linear = ridge(codes.T @ codes, codes.T @ targets, 1e-4 + 1 / (1 + len(codes)))
        square = rng.normal(size=(self.high_atoms, self.high_atoms))
        high = np.linalg.qr(square)[0][:, : targets.shape[1]].astype(np.float32)
        network = {
            "mixing": 2 * linear @ high.T,
            "coupling": np.zeros((codes.shape[1], self.high_atoms), np.float32),
            "bias": np.zeros((1, self.high_atoms), np.float32),
            "high": high,
        }
        # More than a few passes over a small cluster would only learn it by heart.
        steps = min(self.steps, _PASSES * len(codes) // _BATCH)
        optimiser = Soap(network, _RATE, steps)
        for _ in range(steps):
            batch = rng.integers(len(codes), size=_BATCH)
            optimiser.step(gradients(network, codes[batch], signs[batch], targets[batch]))
        return network


def assign(rows: Array, dictionaries: Array) -> tuple[Array, Array]:
    """Return each row's cluster, and its code under that cluster's (atoms, d) dictionary."""
    members, codes = [], []
    for block in evenly(rows, 4096):
        every = np.tensordot(block, dictionaries, (1, 2))
        best = np.sort(every**2, axis=2)[..., -_KEPT:].sum(axis=2).argmax(axis=1)
        members.append(best)
        codes.append(every[np.arange(len(block)), best])
    return np.concatenate(members), np.concatenate(codes)


def support(codes: Array, energy: float) -> Array:
    """Return -1 for each row's smallest values, while their squares sum to `energy`, and else 1."""
    squares = codes**2
    rising = np.sort(squares, axis=1)
    least = np.where(np.cumsum(rising, axis=1) > energy, rising, np.inf).min(axis=1, keepdims=True)
    return np.where(squares >= least, np.float32(1), np.float32(-1))


def activity(network: State, signs: Array) -> Array:
    """Return the chance that each large atom is active, given the small atoms' support."""
    return np.asarray((1 + np.tanh(signs @ network["coupling"] + network["bias"])) / 2)


def gradients(network: State, codes: Array, signs: Array, targets: Array) -> State:
    """Return the gradients of half the summed squared error."""
    chances, values = activity(network, signs), codes @ network["mixing"]
    errors = (chances * values) @ network["high"] - targets
    back = (errors @ network["high"].T) * chances
    gates = 2 * back * values * (1 - chances)
    return {
        "mixing": codes.T @ back,
        "coupling": signs.T @ gates,
        "bias": gates.sum(axis=0, keepdims=True),
        "high": (chances * values).T @ errors,
    }


def _side(scale: int) -> int:
    return max(8, 3 * scale)


def _leading_axes(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Return at most `count` principal axes, as rows."""
    from sklearn.utils.extmath import randomized_svd

    sample = rows[:: -(-len(rows) // _SAMPLE)]
    return np.asarray(randomized_svd(sample, count, n_iter=2, random_state=rng.integers(2**31))[2])


def _cluster(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Return (count, d, d) orthonormal dictionaries, each fitted to the rows that choose it."""
    lengths = np.linalg.norm(rows, axis=1)
    places = draw_places(lengths, _SAMPLE, rng)
    rows = rows[places] / np.maximum(lengths[places], 1e-12)[:, None]
    # Start from groups that lie along the same random patch, whatever their sign.
    members = abs(rows @ rows[rng.integers(len(rows), size=count)].T).argmax(axis=1)
    groups = (rows[members == cluster] for cluster in range(count))
    dictionaries = np.stack([np.linalg.eigh(group.T @ group)[1].T for group in groups])
    for _ in range(_CLUSTERING_ROUNDS):
        members, codes = assign(rows, dictionaries)
        codes *= abs(codes) >= np.sort(abs(codes), axis=1)[:, -_KEPT:][:, :1]
        for cluster, old in enumerate(dictionaries):
            own = members == cluster
            # The small term keeps atoms that no row uses where they are.
            left, _, right = np.linalg.svd(codes[own].T @ rows[own] + 1e-3 * old)
            dictionaries[cluster] = left @ right
    return dictionaries


def _stacked(states: list[State]) -> dict[str, Array]:
    return {name: np.stack([state[name] for state in states]) for name in states[0]}


def _unstacked(state: State) -> list[State]:
    return [dict(zip(state, arrays, strict=True)) for arrays in zip(*state.values(), strict=True)]
