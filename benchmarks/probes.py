"""How many faces a second `crossres.ProbeMaker` makes on each core, in a DataLoader's workers.

    python benchmarks/probes.py DATA

DATA is the folder of test data. It needs torch. No other tool makes these probes, so the row beside
them is what any loader pays: decoding the same photographs.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import crossres
from crossres.numerics.batching import core_count
from measuring import table

PHOTOGRAPHS = 600


class Mapped:
    """A dataset that applies a transform to each of some files."""

    def __init__(self, files: Sequence[Path], transform: Callable[[Path], Any]) -> None:
        self.files, self.transform = files, transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> Any:
        return np.array(self.transform(self.files[row])[:8, :8, :1])


def rows(files: Sequence[Path]) -> Iterator[list[str]]:
    """Time two passes over the files, each through the same workers."""
    transforms: dict[str, Callable[[Path], Any]] = {"Only decoding": crossres.read_picture}
    transforms |= {f"Probes of {size} px": crossres.ProbeMaker(size) for size in (16, 32)}
    for name, transform in transforms.items():
        workers, rates = core_count(), []
        loader = torch.utils.data.DataLoader(
            Mapped(files, transform), 20, num_workers=workers, persistent_workers=True
        )
        for _ in range(2):
            start = time.perf_counter()
            count = sum(map(len, loader))
            rates.append(f"{count / (time.perf_counter() - start) / workers:.0f}")
        yield [name, *rates]


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "lfw-photos"
    faces = crossres.Faces.read(folder)
    files = [folder / name for name in faces.names[faces.usable][:PHOTOGRAPHS]]
    print(table(("Faces a second, on each core", "The first pass", "Later passes"), rows(files)))
