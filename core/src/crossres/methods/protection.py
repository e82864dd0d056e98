"""Inputs as a plugin gets them, so that it cannot change them or see what lies beside them."""

from typing import Any

import attrs
import numpy as np

from crossres.contract import Training
from crossres.methods.structure import values_of
from crossres.numerics.pixels import (
    Array,
    Bytes,
    Images,
    State,
    to_images,
)


def read_only(array: Array) -> Array:
    """Return a view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def _copy(array: Array) -> Array:
    """Copy, because a view's ``base`` would show a plugin the pictures beside its own."""
    return read_only(array.copy())


def private_pictures(pictures: Images | Bytes) -> Images:
    """Return a private copy. 8-bit pictures are converted here, a batch at a time."""
    return (
        read_only(to_images(np.asarray(pictures, np.uint8)))
        if pictures.dtype == np.uint8
        else _copy(pictures)
    )


def locked(state: State) -> State:
    """Return a state whose arrays are read-only."""
    return {key: read_only(array) for key, array in state.items()}


def protected(train: Training) -> Training:
    """Return training pictures whose arrays are private, read-only copies."""
    arrays = {
        key: value for key, value in values_of(train).items() if isinstance(value, np.ndarray)
    }
    copies: dict[str, Any] = {key: _copy(array) for key, array in arrays.items()}
    return attrs.evolve(train, **copies)
