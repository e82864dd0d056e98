"""Fit each learned synthesizer on ORL: PSNR against bicubic, fit time, and peak memory.

python benchmarks/face_fit.py [--size 24] [--methods NAME...]

The methods learn from every picture of 20 people and the first picture of the other 20, whose
other 180 pictures are the probes. Each runs on one thread, in a process of its own.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from crossres import Degradation, Faces, Images, Training, Unsupported
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import shape_of, to_bytes, to_images
from crossres.recognition.metrics.fidelity import psnr

TRAINING_PEOPLE = 20
METHODS: dict[str, dict[str, Any]] = {
    **{name: {"name": name} for name in ("bicubic", "scsr", "krr", "peleg", "csc")},
    "srcnn": {"name": "srcnn"},
    "fsrcnn": {"name": "fsrcnn"},
    "srcnn-faces": {"name": "srcnn", "weights": "faces"},
    "fsrcnn-faces": {"name": "fsrcnn", "weights": "faces"},
    "lcr": {"name": "lcr"},
    "position-patch": {"name": "lcr", "locality": 0.0},
    "eigentransform": {"name": "eigentransform"},
}


def split(size: int) -> tuple[Training, Images, Images]:
    """Return the training pairs, and the probes small and large."""
    faces, rng = Faces.read(source="orl"), np.random.default_rng(0)
    _, firsts, subjects = np.unique(faces.subjects, return_index=True, return_inverse=True)
    apart = np.isin(subjects, rng.permutation(len(firsts))[:TRAINING_PEOPLE])
    gallery = ~apart & np.isin(np.arange(len(subjects)), firsts)
    high = to_images(faces.crops())
    low = Degradation().apply(high, (size, size), rng)
    known = apart | gallery
    train = Training(low[known], high[known], subjects[known], gallery[known])
    return train, low[~known], high[~known]


def measure(table: dict[str, Any], train: Training, low: Images, high: Images) -> list[float]:
    """Return PSNR in dB, CPU seconds to fit, CPU ms a face, and this process's peak GB."""
    method = resolve(table, "synthesizer")
    with threadpool_limits(1):
        start = time.process_time()
        state = method.fit(train, np.random.default_rng(0))
        fitted = time.process_time()
        guesses = method.synthesize(state, low, shape_of(high))
        end = time.process_time()
    quality = psnr(high, to_images(to_bytes(guesses))).mean()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    return [quality, fitted - start, 1000 * (end - fitted) / len(low), peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=24, help="the probes' side")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    data = split(arguments.size)
    bicubic = measure(METHODS["bicubic"], *data)[0]
    print("| Method | PSNR, dB | Over bicubic | Fit, s | A face, ms | Peak, GB |")
    print("|---|---|---|---|---|---|")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for label in arguments.methods:
            try:
                db, fit, face, peak = pool.submit(measure, METHODS[label], *data).result()
                row = f"{db:.2f} | {db - bicubic:+.2f} | {fit:.0f} | {face:.1f} | {peak:.2f}"
            except Unsupported as reason:
                row = f"{reason} | | | |"
            print(f"| `{label}` | {row} |", flush=True)


if __name__ == "__main__":
    main()
