"""A benchmark of TinyFace's size: 3,700 probes, and many generated distractors of 32 px."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from commands import study
from crossres import Array
from measuring import duration, measure, table

PEOPLE, PROBES = 370, 10
RUNS = (("dlib", 15_000, None), ("dlib", 150_000, None), ("lbp", 30_000, 0))


def large_gallery(scratch: Path) -> str:
    """Return the table of time and memory."""
    rng, rows = np.random.default_rng(0), list[tuple[str, object, str]]()

    def save(blotches: Array, subject: object, role: str) -> None:
        rows.append((f"{len(rows)}.png", subject, role))
        levels = (blotches + rng.normal(0, 30, blotches.shape)).clip(0, 255).astype(np.uint8)
        picture = Image.fromarray(levels).resize((32, 32), Image.Resampling.BICUBIC)
        picture.save(scratch / rows[-1][0], compress_level=0)

    for person, look in enumerate(rng.uniform(40, 215, (PEOPLE, 12, 12))):
        for role in ("gallery", *["probe"] * PROBES):
            save(look, person, role)
    for _ in range(max(count for _, count, _ in RUNS)):
        save(rng.uniform(40, 215, (12, 12)), "", "distractor")

    def row(matcher: str, count: int, jobs: int | None) -> list[object]:
        with (scratch / "manifest.csv").open("w", newline="") as file:
            kept = rows[: PEOPLE * (PROBES + 1) + count]
            csv.writer(file).writerows([("path", "subject", "role"), *kept])
        experiment = study(
            scratch / "study.toml",
            sizes=[16],
            controls=False,
            synthesizers=["bicubic"],
            matchers=[matcher],
            data={"source": "manifest.csv", "align": False},
            protocol={"name": "fixed"},
        )
        how = "--out", scratch / f"{matcher}-{count}", *(() if jobs is None else ("--jobs", jobs))
        cost = measure("crossres", "run", experiment, *how, cache=scratch / f"cache-{count}")
        shown = "One a core" if jobs is None else jobs
        return [
            f"`{matcher}`",
            f"{count:,}",
            shown,
            duration(cost.seconds),
            f"{cost.memory:.2f} GB",
        ]

    return table(("Matcher", "Distractors", "Jobs", "Time", "Peak memory"), (row(*r) for r in RUNS))
