"""A small engine for the `command` matcher. Replace `enrol` and `compare` with calls to yours.

[[matchers]]
name = "command"
launcher = ["python3"]
program = "engine/correlation.py"
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image


def enrol(picture: Path) -> bytes:
    """Return a template, or no bytes for a picture that cannot be enrolled."""
    pixels = np.asarray(Image.open(picture).convert("L").resize((16, 16)), dtype=np.float32)
    if not pixels.std():
        return b""
    return np.asarray((pixels - pixels.mean()) / pixels.std()).tobytes()


def compare(probe: bytes, gallery: bytes) -> float:
    """Return a score; higher is closer."""
    return float(np.mean(np.frombuffer(probe, np.float32) * np.frombuffer(gallery, np.float32)))


def main(step: str, first: str, second: str, scores: str = "") -> None:
    if step == "enrol":
        for picture in Path(first).glob("*.png"):
            Path(second, f"{picture.stem}.template").write_bytes(enrol(picture))
        return
    probes, gallery = (
        {file.stem: file.read_bytes() for file in Path(folder).glob("*.template")}
        for folder in (first, second)
    )
    with Path(scores).open("w") as file:
        for row, probe in probes.items():
            for column, enrolled in gallery.items():
                print(row, column, compare(probe, enrolled), sep=",", file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
