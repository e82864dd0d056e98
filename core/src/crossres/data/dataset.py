"""A face set in memory."""

from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.numerics.pixels import Bytes


@attrs.frozen(eq=False)
class Pairs:
    """m verification trials.

    Attributes
    ----------
    rows : int64 (m, 2)
        The two pictures of each trial, as rows of the data set.
    folds : int64 (m,)
        The fold of each trial, numbered from 0.
    """

    rows: NDArray[np.int64]
    folds: NDArray[np.int64]


@attrs.frozen(eq=False)
class Dataset:
    """n face crops, in an order that depends on their names and never on their pixels.

    Attributes
    ----------
    images : uint8 (n, side, side, 1 or 3)
        The crops at the high resolution. Smaller faces are enlarged.
    subjects
        Who each shows. Empty for a distractor without a label.
    names
        Each picture's path within the set, or its row.
    roles
        ``train``, ``gallery``, ``probe``, ``distractor``, or empty.
    usable : bool (n,)
        False where no face was found or the picture is flat.
    originals
        A hash of each source face. Copies of one picture share it.
    small
        By row, each face that its file holds at fewer pixels than `images`, cropped square at its
        own resolution.
    pairs
        The set's verification trials, if it lists any.
    notes
        Sentences on what was ignored, repeated or not found, for the user to read.
    """

    images: Bytes
    subjects: tuple[str, ...]
    names: tuple[str, ...]
    roles: tuple[str, ...]
    usable: NDArray[np.bool_]
    originals: tuple[str, ...]
    small: Mapping[int, Bytes] = attrs.field(factory=dict)
    pairs: Pairs | None = None
    notes: tuple[str, ...] = ()
