"""Ways of joining the five frames of a track, for `default_model.py`."""

from collections.abc import Iterator

import numpy as np

from crossres import Array, Camera, Faces, Model
from crossres.camera import Capture
from crossres.frames import ARCFACE, cut_finely
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Rows
from crossres.recognition.gallery import Probes
from searching import percent

HEADER = "Five frames of 16 px", "Equal weights", "Weighted by quality", "Pixels fused"
_SIZE = 16
_TRACKS = {
    "From one camera": [Camera(frames=5)],
    "Two of them blurred by motion": [Camera(frames=3), Camera(frames=2, motion=(3, 5))],
}


def ways_of_joining(model: Model, faces: Faces, rows: Rows) -> Iterator[list[str]]:
    """Yield the rank-1 of each way. Fusion is given the true landmarks, so it is an upper bound."""
    aligner, scorer = model.reader.aligner, model.fitted.scorer
    assert aligner

    def scores(crops: Array, owners: Rows) -> Array:
        probes = Probes.of(model.templates(list(crops)), owners, owners.max() + 1)
        return np.asarray(model.gallery.scores(scorer, probes).mean(axis=0))

    def firsts(track: list[Capture]) -> list[str]:
        crops = aligner.align([frame.pixels for frame in track], ARCFACE, _SIZE)[0]
        fused = np.mean([cut_finely(*frame, _SIZE) for frame in track], axis=0).round()
        ways = (
            scores(crops, np.arange(len(crops))),
            scores(crops, np.zeros(len(crops), int)),
            scores(fused[None].astype(np.uint8), np.zeros(1, int)),
        )
        return [model.subjects[way.argmax()] for way in ways]

    for label, cameras in _TRACKS.items():
        named = np.array(list(in_threads(firsts, (_track(faces, r, cameras) for r in rows))))
        yield [label, *map(percent, faces.subjects[rows] == named.T)]


def _track(faces: Faces, row: int, cameras: list[Camera]) -> list[Capture]:
    photo, square = faces.picture(row), faces.square(row, ARCFACE)
    rng = np.random.default_rng([_SIZE, row])
    return [frame for camera in cameras for frame in camera.capture(photo, square, _SIZE, rng)]
