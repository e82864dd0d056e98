"""The demo's time and memory, cold and repeated, and the harness's share of a cold run."""

import json
import tempfile
from pathlib import Path

import numpy as np

from crossres.harness.units import TIMES
from measuring import measure


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        arguments: list[str | Path] = ["demo", "--jobs", "2", "--out", Path(scratch, "out")]
        cold, repeated = measure(arguments, cache), measure(arguments, cache)
        units = [
            json.loads(str(np.load(file)[TIMES]))["unit"] for file in cache.glob("units/*.npz")
        ]
    print(f"cold: {cold.seconds:.1f} s, {cold.cpu:.1f} s of CPU, {cold.memory:.2f} GB")
    print(f"repeated: {repeated.seconds:.1f} s")
    print(f"CPU time outside the {len(units)} units of work: {1 - sum(units) / cold.cpu:.1%}")


if __name__ == "__main__":
    main()
