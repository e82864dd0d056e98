"""Convolutional sparse coding, and learning its filters. Pictures wrap round at their borders."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crossres import Array, Shape
from crossres_baselines._luminance import Planes

SIDE = 5
_RELAXATION = np.float32(1.8)
_RHO = 500
_STEP = 3
_CROP = 40


def analyse(filters: Array, picture: Planes) -> Planes:
    """Correlate a picture with (count, 25) filters, giving (count, height, width) maps."""
    return np.asarray(filters @ _columns(picture)).reshape(-1, *picture.shape)


def compose(filters: Array, maps: Planes) -> Planes:
    """Sum each map's convolution with its filter: the adjoint of `analyse`."""
    columns = filters.T @ maps.reshape(len(maps), -1)
    picture = columns.take(_sources(maps.shape[1:])).sum(axis=0)
    return np.asarray(picture.reshape(maps.shape[1:]))


def encode(filters: Array, picture: Planes, penalty: float, rounds: int) -> Planes:
    """Return the maps z that minimise ``|picture - compose(z)|^2 + penalty |z|_1``, by ADMM.

    By Woodbury's identity the linear step needs the Fourier transform of one picture, not of
    every map. The one variable is the sum of the maps and their scaled dual.
    """
    from scipy.fft import irfft2, rfft2

    rho = _RHO * penalty
    limit = np.float32(penalty / 2 / rho)
    gain = (_RELAXATION / (_power(filters, picture.shape) + rho)).astype(np.float32)
    point = np.zeros((len(filters), *picture.shape), np.float32)
    dual, work = np.empty_like(point), np.empty_like(point)
    for _ in range(rounds):
        point.clip(-limit, limit, out=dual)
        np.subtract(point, dual, out=work)
        work -= dual
        error = irfft2(rfft2(picture - compose(filters, work)) * gain, picture.shape)
        np.matmul(filters, _columns(error), out=work.reshape(len(filters), -1))
        dual *= _RELAXATION
        point -= dual
        point += work
    return np.asarray(point - point.clip(-limit, limit))


def learn_filters(
    pictures: Planes, count: int, penalty: float, rounds: int, steps: int, rng: np.random.Generator
) -> Array:
    """Return (count, 25) filters of length 1, by coding a crop and moving them, `steps` times."""
    windows = sliding_window_view(pictures, (SIDE, SIDE), axis=(1, 2))
    drawn = windows[tuple(rng.integers(0, windows.shape[:3], (count, 3)).T)].reshape(count, -1)
    filters = _unit(drawn + rng.normal(0, 1e-3, drawn.shape))
    shape = np.minimum(_CROP, pictures.shape[1:])
    crops = sliding_window_view(pictures, tuple(shape), axis=(1, 2))
    usage = np.zeros(count)
    for step in range(steps):
        # Small pictures go side by side, so that a step always sees about as many pixels.
        places = rng.integers(0, crops.shape[:3], (_CROP**2 // shape.prod(), 3))
        picture = np.hstack(list(crops[tuple(places.T)]))
        maps = encode(filters, picture, penalty, rounds)
        error = picture - compose(filters, maps)
        codes = maps.reshape(count, -1)
        usage = 0.8 * usage + (codes**2).sum(axis=1)
        pull = codes @ _columns(error).T / (usage[:, None] + 1e-8)
        filters = _unit(filters + _STEP * (1 - step / steps) * pull)
    return filters


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def _power(filters: Array, shape: Shape) -> Array:
    """Return the spectrum of ``compose(analyse(.))``, from its response to one bright pixel."""
    impulse = np.zeros(shape, np.float32)
    impulse[0, 0] = 1
    return np.asarray(np.maximum(np.fft.rfft2(compose(filters, analyse(filters, impulse))).real, 0))


def _columns(picture: Planes) -> Planes:
    return picture.take(_neighbours(picture.shape))


@lru_cache(maxsize=2)
def _neighbours(shape: Shape) -> Array:
    """Return the (25, pixels) flat indices of the patch around each pixel."""
    numbers = np.pad(np.arange(shape[0] * shape[1]).reshape(shape), SIDE // 2, mode="wrap")
    return sliding_window_view(numbers, shape).reshape(SIDE**2, -1)


@lru_cache(maxsize=2)
def _sources(shape: Shape) -> Array:
    """Return which of the (25, pixels) patch values land on each pixel, as flat indices."""
    neighbours = _neighbours(shape)
    return np.asarray(neighbours[::-1] + neighbours.shape[1] * np.arange(SIDE**2)[:, None])
