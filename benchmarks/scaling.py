"""How a run grows from 120 to 1200 people, and what a second job gains.

Usage: python benchmarks/scaling.py FOLDER, a folder of aligned 96 px crops of 1200 people.
"""

import argparse
import tempfile
from pathlib import Path

import tomli_w

from measuring import Cost, measure


def cold_run(folder: Path, people: int, jobs: int) -> tuple[Cost, bytes]:
    """Run SDSR and the controls at five sizes with dlib; return the cost and ``results.csv``."""
    experiment = {
        "quality": ["psnr", "ssim"],
        "data": {"source": str(folder.absolute()), "align": False},
        "protocol": {"repeats": 1, "subjects": people},
        "synthesizers": [{"name": "sdsr"}],
        "matchers": [{"name": "dlib"}],
    }
    with tempfile.TemporaryDirectory() as scratch:
        study, out = Path(scratch, "study.toml"), Path(scratch, "out")
        study.write_text(tomli_w.dumps(experiment), encoding="utf-8")
        cost = measure(["run", study, "--out", out, "--jobs", str(jobs)], Path(scratch, "cache"))
        return cost, (out / "results.csv").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    runs = {plan: cold_run(folder, *plan) for plan in ((120, 2), (1200, 2), (1200, 1))}
    print("| People | Jobs | Time (s) | CPU (s) | Peak memory (GB) |\n|---|---|---|---|---|")
    for (people, jobs), (cost, _) in runs.items():
        print(f"| {people} | {jobs} | {cost.seconds:.0f} | {cost.cpu:.0f} | {cost.memory:.2f} |")
    (one, one_table), (two, two_table) = runs[1200, 1], runs[1200, 2]
    print(f"\nTwo jobs are {one.seconds / two.seconds:.2f} times as fast as one.")
    print(f"Their results are {'identical' if one_table == two_table else 'DIFFERENT'}.")


if __name__ == "__main__":
    main()
