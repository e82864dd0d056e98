"""Check the threshold that `fit` calibrates, against real strangers.

python benchmarks/identify.py [--data DATA] [--size 16] [--seed 0] [METHOD ...]

Half of lfw-96's people are enrolled, with one picture each. Their other pictures are the mates, and
all pictures of the other half are the strangers. "Best" is the share of mates found by a threshold
chosen in hindsight, on those strangers, for the stated false-positive rate.
"""

import argparse
import os
from pathlib import Path

import numpy as np

import crossres
from crossres.data import Dataset, DataSpec, load_dataset
from crossres.numerics.pixels import to_images


def measure(faces: Dataset, method: str, size: int, seed: int) -> dict[str, float]:
    """Return the shares of strangers accepted and of mates found, by us and at best."""
    rng, subjects, high = np.random.default_rng(seed), np.array(faces.subjects), faces.images
    low = crossres.Degradation().apply(to_images(high), (size, size), rng)
    people, first = np.unique(subjects, return_index=True)
    gallery = rng.permutation(first)[: len(people) // 2]
    model = crossres.fit(method, low[gallery], high[gallery], subjects[gallery].tolist(), seed=seed)
    truth = np.delete(subjects, gallery)
    mated = np.isin(truth, model.header.subjects)
    found = model.engine.search(np.delete(low, gallery, axis=0))
    accepted = model.calibration.accepts(found)
    right = np.array(model.header.subjects)[found.subjects] == truth
    strangers = np.sort(found.best[~mated])[::-1]

    def best(rate: float) -> float:
        return float((right & (found.best > strangers[int(rate * len(strangers))]))[mated].mean())

    return {
        "strangers accepted": accepted[~mated].mean(),
        "mates found": (accepted & right)[mated].mean(),
        "best at 1%": best(0.01),
        "best at 3%": best(0.03),
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("methods", nargs="*", default=["sdsr", "bicubic"])
    data = os.environ.get("CROSSRES_TEST_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data)
    parser.add_argument("--size", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faces = load_dataset(DataSpec(options.data / "lfw-96", align=False))
    for method in options.methods:
        figures = measure(faces, method, options.size, options.seed)
        print(f"{method:12}", "   ".join(f"{key} {value:.2%}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
