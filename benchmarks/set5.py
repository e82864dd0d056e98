"""Score the single-image methods on Set5, trained on the 91 pictures, beside published figures.

python benchmarks/set5.py [DATA]     DATA holds set5 and t91; default CROSSRES_TEST_DATA

This is the protocol of the SRCNN authors: luminance, cropped to a multiple of the magnification s,
shrunk bicubically and not rounded; the result is rounded, and scored without a border of s pixels.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from crossres import Images, Training
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import shape_of, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.recognition.metrics.fidelity import psnr

CROP = 72
SCALES = (2, 3, 4)
# ScSR, Kim & Kwon and SRCNN as run again by Huang et al. (CVPR 2015); FSRCNN from its paper.
PUBLISHED = {
    "bicubic": "33.66 / 30.39 / 28.42",
    "scsr": "35.78 / 31.34 / 29.07",
    "krr": "36.24 / 32.30 / 30.07",
    "peleg": "none checked",
    "csc": "none checked",
    "srcnn": "36.28 / 32.37 / 30.08",
    "fsrcnn": "36.94 / 33.06 / 30.55",
}


def read(folder: Path) -> list[Images]:
    """Return each luminance picture as a batch of one."""
    files = sorted(folder.glob("*.png"))
    if not files:
        raise SystemExit(f"{folder} holds no PNG pictures")
    return [to_images(np.asarray(Image.open(file))[None, ..., None]) for file in files]


def training(pictures: Sequence[Images], scale: int) -> Training:
    """Cut pictures into equal crops that do not overlap, and shrink those."""
    high = np.concatenate(
        [
            picture[:, top : top + CROP, left : left + CROP]
            for picture in pictures
            for top in range(0, picture.shape[1] - CROP + 1, CROP)
            for left in range(0, picture.shape[2] - CROP + 1, CROP)
        ]
    )
    low = resize(high, (CROP // scale, CROP // scale))
    return Training(low, high, np.arange(len(high)), np.zeros(len(high), bool))


def score(name: str, train: Training, pictures: Sequence[Images], scale: int) -> float:
    """Return a method's mean PSNR in dB, with its default parameters."""
    method = resolve(name, "synthesizer")
    state = method.fit(train, np.random.default_rng(0))
    ratios = []
    for picture in pictures:
        height, width = (side // scale for side in shape_of(picture))
        high = picture[:, : height * scale, : width * scale]
        guess = method.synthesize(state, resize(high, (height, width)), shape_of(high))
        inner = np.s_[:, scale:-scale, scale:-scale]
        ratios.append(psnr(high[inner], to_images(to_bytes(guess))[inner]))
    return float(np.mean(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=os.environ.get("CROSSRES_TEST_DATA"))
    parser.add_argument("--methods", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("name the data folder, or set CROSSRES_TEST_DATA")
    general, tests = read(arguments.data / "t91"), read(arguments.data / "set5")
    print("| Method | Ours, x2 / x3 / x4 | Published |\n|---|---|---|")
    for name in arguments.methods:
        ours = (f"{score(name, training(general, scale), tests, scale):.2f}" for scale in SCALES)
        print(f"| `{name}` | {' / '.join(ours)} | {PUBLISHED[name]} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
