"""How many strangers `identify` accepts, when the probes are not what `fit` was told.

    python benchmarks/strangers.py DATA {default,bicubic}

Every fifth gallery photo is out of focus. A gallery of under 100 people gets 200 faces of FairFace
as `--strangers`, without which it would never answer `match`.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

import crossres
from crossres import Array, Camera, Faces, Images, Model, State
from crossres.numerics.pixels import Rows
from crossres_matchers.probe_net import ProbeNet
from crossres_matchers.sface import SFace
from crossres_sdsr.memory import Memory
from measuring import table
from searching import first_pictures, other_pictures, percent, search

SEEDS, MOST_PROBES = 3, 200
GALLERIES: dict[str, dict[str, tuple[int, ...]]] = {
    "default": {"lfw-photos": (150,), "london": (5, 30), "orl": (5, 20)},
    "bicubic": {"lfw-photos": (5, 30, 150, 600), "london": (5, 50), "orl": (5, 20)},
}
PROBES = {
    "16 px": (Camera(), 16),
    "10 px": (Camera(), 10),
    "32 px": (Camera(), 32),
    "32 px, blurred and dark": (Camera(blur=(1.5, 2.5), light=(0.3, 0.6), noise=0.02), 32),
}
_MEMORY = Memory()
"""The galleries share most of their pictures, so this saves time and changes no score."""


class _SFace(SFace):
    def embed(self, state: State, images: Images) -> Array:
        return _MEMORY.made("sface", images, partial(super().embed, state))


class _ProbeNet(ProbeNet):
    def project_low(self, state: State, low: Images) -> Array:
        return _MEMORY.made("probe-net", low, partial(super().project_low, state))


def _fit(method: str, faces: Faces, rows: Rows, others: Faces) -> Model:
    how: dict[str, Any] = {"method": method, "size": 16}
    if method == "default":
        how = {"method": {"name": "adapted-net", "network": _ProbeNet()}}
    with TemporaryDirectory() as folder:
        for place, row in enumerate(rows):
            photo: Image.Image = Image.open(faces.pictures[row])
            photo = photo.filter(ImageFilter.GaussianBlur(photo.width / 100 * (place % 5 == 0)))
            photo.save(Path(folder, f"{faces.subjects[row]}.png"), compress_level=1)
        strangers = others if len(rows) < 100 else None
        return crossres.fit_gallery(folder, matcher=_SFace(), strangers=strangers, **how)


def _rows(data: Path, method: str, only: int | None) -> Iterator[list[object]]:
    others = Faces.read(data / "fairface").take(np.arange(200))
    for name, counts in GALLERIES[method].items():
        faces = Faces.read(data / name, layout="folders")
        for count in [only] if only else counts:
            cells: dict[str, list[tuple[Array, Array]]] = {label: [] for label in PROBES}
            for seed in range(SEEDS):
                rng = np.random.default_rng(seed)
                enrolled = rng.permutation(first_pictures(faces))[:count]
                model = _fit(method, faces, enrolled, others)
                mates = other_pictures(faces, enrolled)
                unknown = np.flatnonzero(~np.isin(faces.subjects, faces.subjects[enrolled]))
                groups = [
                    rng.permutation(g[faces.usable[g]])[:MOST_PROBES] for g in (unknown, mates)
                ]
                for label, probe in PROBES.items():
                    strangers, known = (search(model, faces, group, *probe) for group in groups)
                    cells[label].append((strangers.accepted, known.found))
            pairs = (map(np.concatenate, zip(*cell, strict=True)) for cell in cells.values())
            yield [f"`{name}`", count, *(" / ".join(map(percent, pair)) for pair in pairs)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("method", choices=GALLERIES)
    parser.add_argument("--people", type=int, help="only galleries of this size")
    options = parser.parse_args()
    print(table(("Set", "People", *PROBES), _rows(options.data, options.method, options.people)))
