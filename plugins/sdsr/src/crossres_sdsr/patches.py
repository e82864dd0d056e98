"""Detail borrowed, window by window, from the training copies that look like the probe there."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from crossres import Array, Images, Shape, State
from crossres.numerics.pixels import flatten, shape_of
from crossres_sdsr.enlarger import Region

# Windows are centred at the ends of this many intervals along each side, and overlap by half.
_INTERVALS = 8
# In small pixels: the context around a window, and its least reach from the centre.
_MARGIN, _LEAST_REACH = 1, 3
_FEATURES = 100
_NEIGHBOURS = 24
_LOCALITY = 0.5


def fit_patches(low: Images, shape: Shape) -> State:
    """Learn the features of each window: its leading principal components, whitened."""
    state = {}
    for window, (_, around, _) in enumerate(_windows(shape_of(low), shape)):
        rows = _centred(low[around])
        variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64) / len(rows))
        axes /= np.sqrt(variances.clip(0) + 0.03 * variances.mean() + 1e-8)
        state[f"window{window}"] = axes[:, -_FEATURES:].astype(np.float32)
    return state


def borrow(state: State, probes: Images, examples: Images, details: Array, bias: Array) -> Images:
    """Return the (n, height, width, 1) detail for grey probes.

    In each window the probe is coded over its nearest examples, with a penalty that grows with
    their distance, and the code is applied to their details (Jiang et al.'s locality-constrained
    representation, 2014).

    Parameters
    ----------
    examples, details
        Small grey faces, and what `enlarge` misses of the large ones.
    bias : (probes, examples)
        Added to the cosines by which neighbours are chosen.
    """
    from scipy import sparse

    result = np.zeros((len(probes), *details.shape[1:]), np.float32)
    count = min(_NEIGHBOURS, len(examples) - 1)
    starts = np.arange(len(probes) + 1) * count
    windows = _windows(shape_of(probes), shape_of(details))
    for window, (inside, around, blend) in enumerate(windows):
        atoms, signals = (
            _centred(low[around]) @ state[f"window{window}"] for low in (examples, probes)
        )
        sizes, strengths = (
            np.linalg.norm(rows, axis=1, keepdims=True) for rows in (atoms, signals)
        )
        # Contrast is divided out, but a nearly flat window is not scaled up to a feature.
        floor = 0.1 * sizes.mean() + 0.01
        atoms /= sizes + floor
        signals /= strengths + floor
        scores = signals @ atoms.T
        scores += bias
        ranked = np.argpartition(scores, -count - 1, axis=1)[:, -count - 1 :]
        scores = np.take_along_axis(scores, ranked, axis=1)
        nearest, lead = ranked[:, 1:], scores[:, 1:] - scores[:, :1]
        code = _code(atoms[nearest], signals, lead)
        code *= (strengths + floor) / (sizes[nearest, 0] + floor)
        used, columns = np.unique(nearest, return_inverse=True)
        mixture = sparse.csr_array((code.ravel(), columns.ravel(), starts), (len(code), len(used)))
        patches = mixture @ flatten(details[inside][used]).astype(np.float32)
        result[inside] += patches.reshape(result[inside].shape) * blend
    return result


def _code(atoms: Array, signals: Array, lead: Array) -> Array:
    """Return weights that sum to 1, and fall to 0 with an atom's lead over the first one left out.

    Without that taper, a rounding error that swapped two neighbours would change the picture.
    """
    taper = np.sqrt(lead / (lead.max(axis=1, keepdims=True) + 1e-3))
    offsets = atoms - signals[:, None]
    distances = np.einsum("nkd,nkd->nk", offsets, offsets)
    offsets *= taper[:, :, None]
    gram = offsets @ offsets.transpose(0, 2, 1)
    np.einsum("nkk->nk", gram)[:] += _LOCALITY * distances + 1e-4
    code = taper * np.linalg.solve(gram, taper[:, :, None])[:, :, 0]
    return np.asarray(code / (code.sum(axis=1, keepdims=True) + 1e-3))


def _centred(patches: Images) -> Array:
    rows = flatten(patches)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))


def _windows(small: Shape, shape: Shape) -> Iterator[tuple[Region, Region, Array]]:
    """Yield each window in the large and the small picture, and its share of the large pixels."""
    for rows, columns in product(*map(_spans, small, shape)):
        blend = np.outer(rows[2], columns[2])[..., None]
        yield (slice(None), rows[0], columns[0]), (slice(None), rows[1], columns[1]), blend


def _spans(low: int, high: int) -> Iterator[tuple[slice, slice, Array]]:
    for middle in np.linspace(0, 1, _INTERVALS + 1):
        share = 1 - abs((np.arange(high) + 0.5) / high - middle) * _INTERVALS
        inside = np.flatnonzero(share > 0)
        away = abs(np.arange(low) + 0.5 - middle * low)
        around = np.flatnonzero(away < max(low / _INTERVALS + _MARGIN, _LEAST_REACH))
        if len(inside):
            spans = (slice(rows[0], rows[-1] + 1) for rows in (inside, around))
            yield next(spans), next(spans), share[inside].astype(np.float32)
