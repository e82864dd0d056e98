"""The model that `crossres fit` builds by default, which is told nothing about its probes.

    python benchmarks/default_model.py DATA

It enrols the first photo of the first 237 people of lfw-photos, and searches for their other photos
and for strangers.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from scipy.stats import binomtest

import crossres
import tracks
from crossres import Camera, Faces, Model
from crossres.frames import ARCFACE
from crossres.numerics.pixels import Rows
from measuring import table
from searching import first_pictures, other_pictures, percent, search

PEOPLE, STRANGERS = 237, 300
POOR = Camera(motion=(1, 2.5), light=(0.3, 0.6), box=(1.4, 1.8))
CONDITIONS = {
    **{f"{size} px": (Camera(), size) for size in (8, 12, 16, 24, 32, 48, 96)},
    **{f"{size} px, five frames": (Camera(frames=5), size) for size in (8, 16, 24, 48)},
    **{f"{size} px, poor camera": (POOR, size) for size in (16, 24)},
}


def by_condition(model: Model, plain: Model, faces: Faces, firsts: Rows) -> Iterator[list[str]]:
    mates, strangers = other_pictures(faces, firsts[:PEOPLE]), firsts[PEOPLE:][:STRANGERS]
    for label, probe in CONDITIONS.items():
        known, unknown = (search(model, faces, rows, *probe) for rows in (mates, strangers))
        cells = search(plain, faces, mates, *probe).first, *known[:2], unknown.accepted
        yield [label, *map(percent, cells)]


def still(model: Model, faces: Faces, firsts: Rows) -> str:
    """Put twelve enrolled people into a 1280 x 720 picture, with faces of 32 px."""
    picture, centres = Image.new("RGB", (1280, 720), "grey"), []
    for place, row in enumerate(firsts[:12] + 1):
        photo, square = Image.open(faces.pictures[row]), faces.square(row, ARCFACE)
        zoom, corner = 32 / square.side, (80 + 290 * (place % 4), 60 + 210 * (place // 4))
        picture.paste(photo.resize([round(zoom * side) for side in photo.size]), corner)
        centres.append(complex(*corner) + zoom * square.centre)
    with TemporaryDirectory() as scratch:
        picture.save(Path(scratch, "still.jpg"), quality=85)
        sightings = model.identify_files(scratch)
    hits = [
        sighting.candidates[0].subject == subject
        for centre, subject in zip(centres, faces.subjects[firsts], strict=False)
        for sighting in sightings
        if abs(complex(*sighting.box[:2]) + complex(*sighting.box[2:]) / 2 - centre) < 8
    ]
    return f"In a still with 12 people, {len(hits)} were found and {sum(hits)} came first."


def by_group(model: Model, folder: Path) -> Iterator[list[object]]:
    faces = Faces.read(folder)
    rows = np.flatnonzero(faces.usable)
    labels = pd.read_csv(folder / "labels.csv", index_col="path").loc[faces.names[rows]]
    accepted = [search(model, faces, rows, Camera(), size).accepted for size in (16, 32)]
    for column in ("race", "gender"):
        for group in np.unique(labels[column]):
            among, cells = labels[column].to_numpy() == group, []
            for hits in accepted:
                low, high = binomtest(int(hits[among].sum()), int(among.sum())).proportion_ci()
                cells.append(f"{percent(hits[among])} ({100 * low:.1f} to {100 * high:.1f})")
            yield [group, among.sum(), *cells]


def main(data: Path) -> None:
    faces = Faces.read(data / "lfw-photos")
    firsts, start = first_pictures(faces), time.perf_counter()
    model = crossres.fit_gallery(faces.take(firsts[:PEOPLE]))
    print(f"fit took {(time.perf_counter() - start) / PEOPLE:.2f} s a person", end="\n\n")
    print(still(model, faces, firsts), end="\n\n")
    plain = crossres.fit_gallery(faces.take(firsts[:PEOPLE]), "bicubic")
    header = "Probes", "Plain `sface`, rank 1", "Rank 1", "Mates matched", "Strangers matched"
    print(table(header, by_condition(model, plain, faces, firsts)), end="\n\n")
    ways = tracks.ways_of_joining(model, faces, other_pictures(faces, firsts[:PEOPLE]))
    print(table(tracks.HEADER, ways), end="\n\n")
    groups = by_group(model, data / "fairface")
    print(table(("Group", "Strangers", "Matched at 16 px", "Matched at 32 px"), groups))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
