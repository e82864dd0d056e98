"""The average face and the whitening that `centred-net` ships."""

from pathlib import Path

import numpy as np

from crossres import Array, Camera, Degradation, Faces
from crossres.frames import ARCFACE
from crossres.methods.resolve import resolve
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import to_images
from crossres.numerics.whitening import fit_whitening
from crossres.storage.arrays import write_arrays
from crossres_tiny.centred import COPIED, SLOTS, pooled
from crossres_tiny.centred_net import STATISTICS
from crossres_tiny.probe_graph import WIDTH

CAMERA = Degradation(camera=Camera())
RIDGE = 3.0


def write_statistics(data: Path) -> None:
    """Find the mean embeddings of FairFace's adults, and how copies of one picture differ."""
    method = resolve({"name": "centred-net", "copies": 4}, "projector").instance
    faces = Faces.read(data / "fairface", layout="names")
    crops = faces.take(np.flatnonzero(faces.usable)).crops(ARCFACE, ARCFACE.side)

    def embedded(rows: slice) -> tuple[Array, Array]:
        high = to_images(crops[rows])
        return method.embed_sharp(high), method.embed_copies(high, CAMERA, WIDTH)

    parts = in_threads(embedded, batches(len(crops), 8))
    sharp, copies = map(np.concatenate, zip(*parts, strict=True))
    state = {"sharp": sharp.mean(axis=0)}
    for side in SLOTS:
        means, own = pooled(copies, side), copies[:, COPIED.index(side)]
        varied = (own - own.mean(axis=1, keepdims=True)).reshape(-1, means.shape[1])
        whitening = fit_whitening(means, varied, np.arange(len(means)), ridge=RIDGE, between=0)
        state |= whitening.as_state(f"slot{side}")
        state[f"slot{side}_shift"] = own.mean(axis=(0, 1)) - means.mean(axis=0)
    with STATISTICS.open("wb") as file:
        write_arrays(file, {key: array.astype(np.float32) for key, array in state.items()})
