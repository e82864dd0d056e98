"""What `adapted-net` loses without each of its smaller parts.

    python benchmarks/ablation.py DATA

The people and splits are those of examples/camera/lfw.toml, under the camera at 16 px. The cosine
through synthesis is used only without a camera, so it is taken away on aligned faces.
"""

import sys
from pathlib import Path

import attrs
import numpy as np

import crossres
from crossres import Array, Images, Shape, State
from crossres_matchers.sface_graph import WIDTH
from crossres_tiny.adapted import AdaptedNet

SIZE = 16


@attrs.frozen
class NoMirror(AdaptedNet):
    def _with_mirror(self, state: State, low: Images) -> Array:
        return self._embed_small(state, low)[:, None]


@attrs.frozen
class NoNeighbours(AdaptedNet):
    def _copies(self, state: State, high: Images, width: int) -> dict[Shape, Array]:
        copies = super()._copies(state, high, width)
        return dict.fromkeys(copies, copies[SIZE, SIZE])


@attrs.frozen
class NoLooks(AdaptedNet):
    def _embed_small(self, state: State, images: Images) -> Array:
        features = super()._embed_small(state, images)
        return np.asarray(features * (np.arange(features.shape[1]) < WIDTH))


def main(data: Path) -> None:
    rows: dict[str, dict[str, object]] = {
        "the whole method": {"name": "adapted-net"},
        "no mirror image": {"name": NoMirror()},
        "no neighbouring sizes": {"name": NoNeighbours()},
        "no looks": {"name": NoLooks()},
        "the first network": {"name": "adapted-net", "network": "first-probe-net"},
    }
    print(_run(data, rows, sizes=[SIZE], degradation={"camera": {}}))
    print(without_synthesis(data))


def without_synthesis(data: Path) -> crossres.Results:
    row = {"name": "adapted-net", "synthesis": False}
    return _run(data, {"no synthesis": row}, sizes=[8, SIZE])


def _run(data: Path, rows: dict[str, dict[str, object]], **keys: object) -> crossres.Results:
    experiment = {
        "data": str(data / "lfw-photos"),
        "quality": [],
        "controls": False,
        "projectors": [row | {"label": label} for label, row in rows.items()],
        "protocol": {"subjects": 237, "repeats": 3},
    }
    return crossres.run(experiment | keys, jobs=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
