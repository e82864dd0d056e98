"""The SOAP optimiser, on NumPy's arrays or on torch's.

N. Vyas et al., "SOAP: improving and stabilizing Shampoo using Adam", 2024: Adam, run in the
eigenbases of each weight matrix's row and column gradient covariances. Neighbouring pixels are so
correlated that plain Adam needs many times the steps, and the matrices here are tiny.
"""

from collections.abc import Container, Mapping
from importlib import import_module
from typing import Any

from crossres import Array

_MOMENTUM = 0.95
_MEMORY = 0.99
_REFRESH = 40
_WARM_UP = 0.03
# A longer side keeps its own axes: its eigenbasis would cost more than the gradients.
_LONGEST = 1024


class Soap:
    """Updates `weights` in place for `steps` steps, at a rate that warms up and then decays.

    Those that are named in `plain` keep their own axes, so they take Adam's steps.
    """

    def __init__(
        self, weights: Mapping[str, Array], rate: float, steps: int, plain: Container[str] = ()
    ) -> None:
        self.weights, self._rate, self._steps, self._done = weights, rate, steps, 0
        self._moments = {
            name: _Moments(array, 0 if name in plain else _LONGEST)
            for name, array in weights.items()
        }

    @property
    def steps(self) -> int:
        """How many steps its rate is planned for."""
        return self._steps

    def step(self, gradients: Mapping[str, Array]) -> None:
        """Take one step down `gradients`, which has the keys and shapes of the weights."""
        self._done += 1
        progress = self._done / (self._steps + 1)
        rate = self._rate * min(progress / _WARM_UP, 1 - progress)
        for name, array in self.weights.items():
            direction = self._moments[name].direction(gradients[name], self._done)
            array -= rate * direction.reshape(array.shape)


class _Moments:
    """Those of one matrix. A side that keeps its own axes has None for a covariance and a basis."""

    def __init__(self, array: Array, longest: int) -> None:
        library = _library_of(array)

        def zeros(*shape: int) -> Any:
            return library.zeros(shape, dtype=library.float32, device=array.device)

        shape = array.reshape(len(array), -1).shape
        self.mean, self.square = zeros(*shape), zeros(*shape)
        self.covariances = [zeros(side, side) if side <= longest else None for side in shape]
        self.bases: list[Any] = [None, None]

    def direction(self, gradient: Array, step: int) -> Any:
        gradient = gradient.reshape(self.mean.shape)
        for covariance, rows in zip(self.covariances, (gradient, gradient.T), strict=True):
            if covariance is not None:
                covariance += (1 - _MEMORY) * (rows @ rows.T - covariance)
        if step % _REFRESH == 0 or step in (1, 4, 12):
            self._refresh()
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _MEMORY) * (_turned(gradient, *self.bases) ** 2 - self.square)
        spread = (self.square / (1 - _MEMORY**step)) ** 0.5 + 1e-12
        scaled = (_turned(self.mean, *self.bases) / (1 - _MOMENTUM**step) / spread).clip(-1, 1)
        return _turned(scaled, *(None if basis is None else basis.T for basis in self.bases))

    def _refresh(self) -> None:
        bases = [None if own is None else _eigenbasis(own) for own in self.covariances]
        # Carry the second moments into the new bases, as variances of independent terms.
        pairs = zip(self.bases, bases, strict=True)
        shares = (None if old is None else (old.T @ new) ** 2 for old, new in pairs)
        self.square, self.bases = _turned(self.square, *shares), bases


def _turned(matrix: Any, left: Any, right: Any) -> Any:
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _eigenbasis(covariance: Any) -> Any:
    library = _library_of(covariance)
    vectors = library.linalg.eigh(library.asarray(covariance, dtype=library.float64))[1]
    return library.asarray(vectors, dtype=library.float32)


def _library_of(array: Any) -> Any:
    """Return numpy or torch, which have the same names for all that is needed here."""
    return import_module(type(array).__module__)
