"""Time SRCCA's alpha grid against one dense solve a pair, and measure a large fit's memory.

python benchmarks/srcca_grid.py [DATA]

DATA holds Yale_32x32.mat and lfw-96/, and defaults to CROSSRES_TEST_DATA. Times are processor
seconds on one thread. The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import multiprocessing
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import io, linalg, ndimage
from threadpoolctl import threadpool_limits

from crossres import Array, Degradation, Images, Training, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import flatten, to_images
from crossres_srcca.srcca import ALPHAS, SRCCA

DIMENSIONS = 40


def training(high: Images, side: int) -> Training:
    low = Degradation().apply(high, (side, side), np.random.default_rng(0))
    return Training(low, high, np.arange(len(high)), np.ones(len(high), dtype=bool))


def yale(data: Path) -> Training:
    """Return the first five pictures of each person, at 32 and 12 pixels."""
    file = io.loadmat(data / "Yale_32x32.mat")
    subjects = file["gnd"].ravel()
    rows = np.concatenate([np.flatnonzero(subjects == one)[:5] for one in np.unique(subjects)])
    return training(to_images(file["fea"][rows].reshape(-1, 32, 32, 1).swapaxes(1, 2)), 12)


def penalty(side: int) -> Array:
    units = np.eye(side * side).reshape(-1, side, side)
    laplacian = np.array([ndimage.laplace(unit, mode="reflect").ravel() for unit in units])
    return np.asarray(laplacian.T @ laplacian)


def dense_grid(train: Training) -> Array:
    """Solve the paper's eigenproblem for each pair, sharing its matrices and keeping the top."""
    x, y = (flatten(side - side.mean(axis=0, dtype=float)) for side in (train.low, train.high))
    xx, yy, xy, rough_x, rough_y = x.T @ x, y.T @ y, x.T @ y, penalty(12), penalty(32)
    left = np.block([[0 * xx, xy], [xy.T, 0 * yy]])
    top = len(left) - DIMENSIONS, len(left) - 1
    found = []
    for alpha_x, alpha_y in itertools.product(ALPHAS, ALPHAS):
        right = linalg.block_diag(xx + alpha_x * rough_x, yy + alpha_y * rough_y)
        found.append(linalg.eigh(left, right, subset_by_index=top)[0][::-1])
    return np.array(found)


def shared_grid(train: Training) -> Array:
    pairs = itertools.product(ALPHAS, ALPHAS)
    settings = [SRCCA(alpha_x=x, alpha_y=y, dimensions=DIMENSIONS) for x, y in pairs]
    found = []
    for state in SRCCA.fit_grid(settings, train, np.random.default_rng(0)):
        if isinstance(state, Unsupported):
            raise state
        found.append(state["correlations"])
    return np.array(found)


def large_fit(data: Path, side: int) -> tuple[float, float]:
    """Return the seconds of one fit, and the peak megabytes of the whole process."""
    files = [min(person.iterdir()) for person in sorted((data / "lfw-96").glob("*/"))[:1200]]
    train = training(to_images(np.array([Image.open(file) for file in files])[..., None]), side)
    with threadpool_limits(1):
        start = time.process_time()
        resolve("srcca", "projector").fit(train, np.random.default_rng(0))
        seconds = time.process_time() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("CROSSRES_TEST_DATA"))
    if (data := parser.parse_args().data) is None:
        parser.error("give the data folder, or set CROSSRES_TEST_DATA")

    train, seconds, correlations = yale(data), [], []
    with threadpool_limits(1):
        for grid in (shared_grid, dense_grid):
            start = time.process_time()
            correlations.append(grid(train))
            seconds.append(time.process_time() - start)
    ratio, error = seconds[1] / seconds[0], np.abs(correlations[0] - correlations[1]).max()
    print(f"121 pairs on Yale: {seconds[0]:.2f} s, dense {seconds[1]:.1f} s")
    print(f"  {ratio:.0f} times as fast (target 50); correlations differ by at most {error:.0e}")

    met = ratio >= 50 and error < 1e-6
    for side in (12, 48):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            took, peak = fresh.apply(large_fit, (data, side))
        print(f"1200 faces, 96 and {side} px: {took:.1f} s, peak {peak:.0f} MB (target 1000)")
        met = met and peak < 1000
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
