"""The time and memory that ``identify`` takes on videos, start-up included.

    python benchmarks/video.py DATA

DATA is the folder of test data. Making the long clip takes a few minutes; ``--keep`` saves it.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from clips import RATE, write_clip
from crossres.faces.video import Video
from crossres.numerics.pixels import Bytes
from crossres_tiny import yunet_network
from for_peers import PEERS, sface_for_opencv
from measuring import duration, measure, quickest, table

CROWD_SECONDS, LONG_SECONDS = 806 / RATE, 600
EMPTY_FRAMES, CROWD_FRAMES = 100, range(120, 720)
COLUMNS = ("Video", "Ours", "Times real time", "Memory, GB", "The OpenCV script", "Ratio")


def long_frames(crowd: Path) -> Iterator[Bytes]:
    """Yield ten minutes of 1080p: the empty doorway with its own noise, and three crowds of 20 s.

    The scene is enlarged to fill the height, and its right edge is mirrored to fill the width.
    """

    def scene(frames: range) -> Iterator[Bytes]:
        for _, still in itertools.islice(Video(crowd), frames.start, frames.stop):
            yield np.asarray(Image.fromarray(still.picture).resize((1440, 1080)))

    empty = list(scene(range(EMPTY_FRAMES)))
    wall = empty[0][:, :-481:-1]
    for _ in range(3):
        waiting = itertools.cycle([*empty, *reversed(empty)])
        quiet = itertools.islice(waiting, LONG_SECONDS * RATE // 3 - len(CROWD_FRAMES))
        for frame in itertools.chain(quiet, scene(CROWD_FRAMES)):
            yield np.hstack([frame, wall])


def rows(root: Path, folder: Path) -> Iterator[list[str]]:
    """Time both programs on the crowd, and ours on the long clip and on many clips."""
    model, portraits, long = folder / "model.npz", folder / "portraits.npy", folder / "long.mp4"
    networks = yunet_network.WEIGHTS.path(), sface_for_opencv(folder)
    measure("crossres", "fit", root / "portraits", "--out", model)
    # The peer's time does not depend on what its gallery holds.
    np.save(portraits, np.eye(25, 128, dtype=np.float32))
    for name in ("crowd-200.mp4", "crowd-400.mp4", "crowd.mp4"):
        ours = quickest("crossres", "identify", model, root / name, "--csv").seconds
        peer = quickest("python", PEERS / "opencv_video.py", *networks, portraits, root / name)
        memory = measure("crossres", "identify", model, root / name, "--csv").memory
        figures = f"{CROWD_SECONDS / ours:.1f}", f"{memory:.2f}"
        yield [
            f"`{name}`",
            duration(ours),
            *figures,
            duration(peer.seconds),
            f"{peer.seconds / ours:.2f}",
        ]
    if not long.exists():
        write_clip(long, long_frames(root / "crowd.mp4"))
    for title, seconds, videos in (
        ("`crowd-400.mp4`, eight times", 8 * CROWD_SECONDS, [root / "crowd-400.mp4"] * 8),
        ("Ten minutes of 1080p", LONG_SECONDS, [long]),
    ):
        cost = measure("crossres", "identify", model, *videos, "--csv")
        figures = f"{seconds / cost.seconds:.1f}", f"{cost.memory:.2f}"
        yield [title, duration(cost.seconds), *figures, "not run", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="A folder that keeps the long clip.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(table(COLUMNS, rows(options.data / "chokepoint", options.keep or Path(scratch))))
