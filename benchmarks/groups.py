"""How often the default model matches a stranger, for each of FairFace's groups.

    python benchmarks/groups.py DATA

The gallery is the first photograph of 237 people of lfw-photos. An experiment cannot take its
strangers from a second set, so this is a script.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import crossres
from crossres import Array, Camera, Faces, Model
from crossres.frames import ARCFACE
from measuring import table

PEOPLE, SIZES = 237, (16, 32)


def matched(model: Model, faces: Faces, size: int) -> Array:
    """Tell which faces match someone, once the camera has captured them."""
    pictures = []
    for row in range(len(faces)):
        rng = np.random.default_rng([size, row])
        (seen,) = Camera().capture(faces.picture(row), faces.square(row, ARCFACE), size, rng)
        pictures.append(seen.pixels)
    hits = [found.probe for found in model.identify(pictures, top=1) if found.subject]
    return np.isin(np.arange(len(faces)), np.array(hits))


def by_group(model: Model, folder: Path) -> Iterator[list[object]]:
    faces = Faces.read(folder, layout="names")
    faces = faces.take(np.flatnonzero(faces.usable))
    labels = pd.read_csv(folder / "labels.csv", index_col="path").loc[faces.names]
    by_size = [matched(model, faces, size) for size in SIZES]
    for column in ("race", "gender"):
        for group in np.unique(labels[column]):
            among, cells = labels[column].to_numpy() == group, []
            for hits in by_size:
                low, high = binomtest(int(hits[among].sum()), int(among.sum())).proportion_ci()
                cells.append(
                    f"{100 * hits[among].mean():.1f} ({100 * low:.1f} to {100 * high:.1f})"
                )
            yield [group, among.sum(), *cells]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    lfw = Faces.read(data / "lfw-photos")
    firsts = np.unique(lfw.subjects, return_index=True)[1][:PEOPLE]
    rows = by_group(crossres.fit_gallery(lfw.take(firsts)), data / "fairface")
    print(table(("Group", "Strangers", *(f"Matched at {size} px" for size in SIZES)), rows))
