"""BRISQUE, the no-reference quality score, with its authors' fitted model.

A. Mittal, A. K. Moorthy and A. C. Bovik, "No-reference image quality assessment in the spatial
domain", IEEE TIP 21(12), 2012. The model is from their "BRISQUE Software Release" (2011), copyright
The University of Texas at Austin: Laboratory for Image and Video Engineering (LIVE) and Center for
Perceptual Systems (CPS). Its notice requires publications that use it to acknowledge that source
and to cite both works. crossres downloads the model and contains none of the authors' code.

One departure: a pixel that equals its local mean counts as exactly zero. In the authors' code,
round-off gives it a sign, which moves the scores of pictures with flat areas by several points.
"""

import math
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crossres.numerics.batching import batches
from crossres.numerics.distance import negative_distance
from crossres.numerics.pixels import Array, Images, is_flat, shape_of
from crossres.weights import ModelFile

_SOURCE = (
    "https://raw.githubusercontent.com/utlive/BRISQUE/2e2a5ac04cd4b73ac0f5867de5b974581fa2d4d2"
)
MODEL = ModelFile(
    name="allmodel",
    sha256="8b04d6045f1b27261610c8ab1730fdcc14ec80bfab0f1ab5f703bbc2927314de",
    url=f"{_SOURCE}/MATLAB/allmodel",
)
RANGES = ModelFile(
    name="allrange",
    sha256="e47d753d96b631e1aa2dbac8c4e51ade767f2def8ce678c7130b6b3f90ee915f",
    url=f"{_SOURCE}/MATLAB/allrange",
)

MIN_SIDE = 14
"""Below this, the half-size picture is smaller than the 7 x 7 window."""

# The weights of MATLAB's rgb2gray. Cutting them to four digits moves a score by over 0.1.
_LUMA = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
_SHIFTS = [(0, 1), (1, 0), (1, 1), (-1, 1)]
_SHAPES = np.arange(200, 10_001) / 1000
_ROUND_OFF = 1e-9
_CHUNK_PIXELS = 2**16


def prepare() -> None:
    """Make sure that the model is at hand, or raise `Unavailable`."""
    _regression(MODEL.path(), RANGES.path())


def brisque(images: Images) -> NDArray[np.float64]:
    """Return (n,) scores, lower for more natural pictures, and mostly within 0..100.

    A picture that is flat, or under `MIN_SIDE` pixels a side, gets NaN.
    """
    lowest, highest, vectors, weights, gamma, rho = _regression(MODEL.path(), RANGES.path())
    height, width = shape_of(images)
    scores = np.full(len(images), np.nan)
    if min(height, width) >= MIN_SIDE:
        step = max(1, _CHUNK_PIXELS // (height * width))
        for rows in batches(len(images), step):
            chunk = images[rows]
            grey = np.rint(chunk * 255)
            grey = np.rint(grey @ _LUMA)[..., None] if grey.shape[3] == 3 else grey
            scaled = 2 * (features(grey[..., 0].astype(float)) - lowest) / (highest - lowest) - 1
            kernel = np.exp(-gamma * negative_distance(scaled, vectors) ** 2)
            scores[rows] = np.where(is_flat(grey), np.nan, kernel @ weights - rho)
    return scores


def features(grey: Array) -> Array:
    """Return the (n, 36) statistics of (n, height, width) grey levels, at full and half size."""
    half = _halving(grey.shape[1]) @ grey @ _halving(grey.shape[2]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.column_stack([*_statistics(grey), *_statistics(half)])


def _statistics(grey: Array) -> list[Array]:
    """Fit generalised Gaussians to the normalised pixels, and to products of neighbours."""
    normal = _normalised(grey)
    count = normal[0].size
    rows = normal.reshape(-1, count)
    power = np.vecdot(rows, rows) / count
    ratios = _moment_ratios()
    found = [_SHAPES[_nearest(-1 / ratios, -power / np.abs(rows).mean(axis=1) ** 2)], power]
    for shift in _SHIFTS:
        products = np.roll(normal, shift, axis=(1, 2)).reshape(-1, count)
        products *= rows
        above = np.maximum(products, 0)
        below = above - products
        energy = np.array([np.vecdot(side, side) for side in (below, above)])
        members = [[np.count_nonzero(row) for row in side > 0] for side in (below, above)]
        left, right = np.sqrt(energy / members)
        skew, total = left / right, below.sum(axis=1) + above.sum(axis=1)
        ratio = total**2 / (count * energy.sum(axis=0))
        best = _nearest(ratios, ratio * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2)
        found += [_SHAPES[best], (right - left) * np.sqrt(ratios[best]), left**2, right**2]
    return found


def _normalised(grey: Array) -> Array:
    """Remove each pixel's local mean and divide by its local deviation (Eq. 1 to 3)."""
    down, across = _window(grey.shape[1]), _window(grey.shape[2])
    mean, square = down @ grey @ across, down @ (grey * grey) @ across
    centred = grey - mean
    centred[np.abs(centred) < _ROUND_OFF] = 0
    return np.asarray(centred / (np.sqrt(np.abs(square - mean * mean)) + 1))


def _nearest(rising: Array, values: Array) -> Array:
    upper = np.clip(np.searchsorted(rising, values), 1, len(rising) - 1)
    return np.asarray(upper - (values - rising[upper - 1] <= rising[upper] - values))


@cache
def _moment_ratios() -> Array:
    """Return (mean absolute value)^2 / variance for each shape of generalised Gaussian."""
    gamma = math.gamma
    return np.array([gamma(2 / a) ** 2 / (gamma(1 / a) * gamma(3 / a)) for a in _SHAPES])


@lru_cache(maxsize=8)
def _window(length: int) -> Array:
    """Return the symmetric matrix of the Gaussian window along one axis, padded with zeros."""
    taps = np.exp(-0.5 * (np.arange(-3, 4) / (7 / 6)) ** 2)
    return np.asarray(sum(tap * np.eye(length, k=k - 3) for k, tap in enumerate(taps / taps.sum())))


@lru_cache(maxsize=8)
def _halving(length: int) -> Array:
    """Return MATLAB's bicubic halving, which mirrors the border where Pillow's renormalises."""
    taps = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
    mirrored = np.eye(length)[np.pad(np.arange(length), (3, 4), mode="symmetric")]
    return np.asarray(sum(tap * mirrored[k : k + length : 2] for k, tap in enumerate(taps)))


@cache
def _regression(model: Path, ranges: Path) -> tuple[Array, Array, Array, Array, float, float]:
    """Read LIBSVM's files: feature ranges, support vectors, their weights, gamma and rho."""
    _, lowest, highest = np.loadtxt(ranges, skiprows=2, unpack=True)
    head, body = model.read_text().split("SV\n")
    settings = dict(line.split() for line in head.splitlines())
    rows = [np.array(line.replace(":", " ").split(), float) for line in body.splitlines()]
    vectors, weights = np.zeros((len(rows), len(lowest))), np.array([row[0] for row in rows])
    for vector, row in zip(vectors, rows, strict=True):
        vector[row[1::2].astype(int) - 1] = row[2::2]
    return lowest, highest, vectors, weights, float(settings["gamma"]), float(settings["rho"])
