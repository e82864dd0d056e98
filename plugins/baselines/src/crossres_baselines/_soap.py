"""The SOAP optimiser, on NumPy arrays.

N. Vyas et al., "SOAP: improving and stabilizing Shampoo using Adam", 2024: Adam, run in the
eigenbases of each weight matrix's row and column gradient covariances. Neighbouring pixels are so
correlated that plain Adam needs many times the steps, and the matrices here are tiny.
"""

from collections.abc import Mapping

import numpy as np

from crossres import Array

_MOMENTUM = 0.95
_MEMORY = 0.99
_REFRESH = 40
_WARM_UP = 0.03
# A longer side keeps its own axes: its eigenbasis would cost more than the gradients.
_LONGEST = 1024


class Soap:
    """Updates `weights` in place for `steps` steps, at a rate that warms up and then decays."""

    def __init__(self, weights: Mapping[str, Array], rate: float, steps: int) -> None:
        self._weights, self._rate, self._steps, self._done = weights, rate, steps, 0
        self._moments = {name: _Moments(array) for name, array in weights.items()}

    def step(self, gradients: Mapping[str, Array]) -> None:
        """Take one step down `gradients`, which has the keys and shapes of the weights."""
        self._done += 1
        progress = self._done / (self._steps + 1)
        rate = self._rate * min(progress / _WARM_UP, 1 - progress)
        for name, array in self._weights.items():
            direction = self._moments[name].direction(gradients[name], self._done)
            array -= rate * direction.reshape(array.shape)


class _Moments:
    def __init__(self, array: Array) -> None:
        self.mean = np.zeros((len(array), array.size // len(array)), np.float32)
        self.square = np.zeros_like(self.mean)
        self.covariances = [
            np.zeros((side, side), np.float32) if side <= _LONGEST else None
            for side in self.mean.shape
        ]
        self.bases: list[Array] = []

    def direction(self, gradient: Array, step: int) -> Array:
        gradient = gradient.reshape(self.mean.shape)
        for covariance, rows in zip(self.covariances, (gradient, gradient.T), strict=True):
            if covariance is not None:
                covariance += (1 - _MEMORY) * (rows @ rows.T - covariance)
        if step % _REFRESH == 0 or step in (1, 4, 12):
            self._refresh()
        left, right = self.bases
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _MEMORY) * ((left.T @ gradient @ right) ** 2 - self.square)
        spread = np.sqrt(self.square / (1 - _MEMORY**step)) + 1e-12
        scaled = np.clip(left.T @ self.mean @ right / (1 - _MOMENTUM**step) / spread, -1, 1)
        return np.asarray(left @ scaled @ right.T)

    def _refresh(self) -> None:
        from scipy.sparse import eye_array

        bases = [
            eye_array(side, dtype=np.float32, format="csr")
            if covariance is None
            else np.linalg.eigh(covariance.astype(np.float64))[1].astype(np.float32)
            for covariance, side in zip(self.covariances, self.mean.shape, strict=True)
        ]
        if self.bases:
            # Carry the second moments into the new bases, as variances of independent terms.
            left, right = ((new.T @ old) ** 2 for new, old in zip(bases, self.bases, strict=True))
            self.square = left @ self.square @ right.T
        self.bases = bases
