"""How close a picture is to the true one. Colour pictures are scored over all three channels."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.batching import batches
from crossres.numerics.pixels import Images, flatten, shape_of

MAX_PSNR = 100.0
"""Decibels given to identical pictures, whose ratio is infinite."""

_RADIUS, _SIGMA = 5, 1.5
_C1, _C2 = 0.01**2, 0.03**2
_CHUNK_PIXELS = 2**15


def psnr(truth: Images, images: Images) -> NDArray[np.float64]:
    """Return the (n,) peak signal-to-noise ratios in decibels, at most `MAX_PSNR`."""
    error = flatten(truth - images)
    mean_square = np.square(error, out=error).mean(axis=1, dtype=np.float64)
    return np.asarray(-10 * np.log10(np.maximum(mean_square, 10 ** (-MAX_PSNR / 10))))


def ssim(truth: Images, images: Images) -> NDArray[np.float64]:
    """Return the (n,) structural similarities, or NaN for pictures under 11 pixels a side.

    Eq. 13 of Z. Wang, A. Bovik, H. Sheikh and E. Simoncelli, "Image quality assessment: from error
    visibility to structural similarity", IEEE TIP 13(4), 2004, averaged over every Gaussian
    window (11 x 11, deviation 1.5) that lies wholly inside the picture.
    """
    height, width = shape_of(truth)
    scores = np.full(len(truth), np.nan)
    if min(height, width) > 2 * _RADIUS:
        step = max(1, _CHUNK_PIXELS // (height * width * truth.shape[3]))
        for rows in batches(len(truth), step):
            scores[rows] = _ssim(truth[rows], images[rows])
    return scores


def _ssim(truth: Images, images: Images) -> NDArray[np.float64]:
    """Work with the sum and the difference, which need four filterings in place of five."""
    count, height, width, channels = truth.shape
    first, second = truth.transpose(0, 3, 1, 2), images.transpose(0, 3, 1, 2)
    planes = np.empty((4, count, channels, height, width), dtype=np.float32)
    np.add(first, second, out=planes[0])
    np.subtract(first, second, out=planes[1])
    # Centring keeps the variances exact enough in single precision.
    centres = planes[:2].mean(axis=(3, 4), keepdims=True)
    planes[:2] -= centres
    np.square(planes[:2], out=planes[2:])
    across = planes.reshape(-1, width) @ _windows(width).T
    moments = _windows(height) @ across.reshape(*planes.shape[:4], -1)
    variances = moments[2:] - np.square(moments[:2])
    means = np.square(moments[:2] + centres)
    means[0] += 2 * _C1
    variances[0] += 2 * _C2
    similarity = (means[0] - means[1]) * (variances[0] - variances[1])
    similarity /= (means[0] + means[1]) * (variances[0] + variances[1])
    return np.asarray(flatten(similarity).mean(axis=1), dtype=np.float64)


@lru_cache(maxsize=16)
def _windows(length: int) -> NDArray[np.float32]:
    """Return the matrix whose rows are the Gaussian windows along one axis."""
    offsets = np.arange(length) - np.arange(_RADIUS, length - _RADIUS)[:, None]
    weights = np.exp(-0.5 * (offsets / _SIGMA) ** 2) * (np.abs(offsets) <= _RADIUS)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)
