"""Measure what `centred-net` ships: its statistics, and then its thresholds.

    python scripts/measure_centred.py statistics DATA
    python scripts/measure_centred.py thresholds DATA

DATA is the folder of test data. Both write into the plugin's folder of weights. The people on whom
the docs report take no part: the first 237 of lfw-photos, the second half of london, and the crowd
of chokepoint.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossres import Array, Camera, Degradation, Faces, Training
from crossres.frames import ARCFACE, cut_small
from crossres.methods.resolve import resolve
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Bytes, Rows, to_images, with_channels
from crossres.numerics.whitening import fit_whitening
from crossres.recognition.calibration.imitation import DEGRADATIONS
from crossres.recognition.calibration.thresholds import level
from crossres.recognition.gallery import Gallery
from crossres.recognition.reader import Reader, Setup
from crossres.recognition.recognizer import Fitted, Recognizer
from crossres.storage.arrays import write_arrays
from crossres.storage.digest import seeded
from crossres_tiny import thresholds
from crossres_tiny.centred import COPIED, SLOTS, pooled
from crossres_tiny.centred_net import STATISTICS
from crossres_tiny.probe_graph import WIDTH

CAMERA = Degradation(camera=Camera())
SIDE = ARCFACE.side
REPORTED_PEOPLE = 237
RIDGE = 3.0
SIBLINGS = 0.5
MOST_PROBES = 500
SEARCHES = 20_000
"""Galleries are drawn from a set until strangers have searched them about this often."""


def statistics(data: Path) -> None:
    """Find the mean embeddings of FairFace's adults, and how copies of one picture differ."""
    method = resolve({"name": "centred-net", "copies": 4}, "projector").instance
    faces = Faces.read(data / "fairface", layout="names")
    crops = faces.take(np.flatnonzero(faces.usable)).crops(ARCFACE, SIDE)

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


class FaceSet(NamedTuple):
    """One portrait of each person, and other pictures of them to search with."""

    name: str
    portraits: Faces
    probes: Faces


def sets(data: Path) -> Iterator[FaceSet]:
    """Yield press photographs, studio photographs, a laboratory's, and real surveillance frames."""

    def split(name: str, faces: Faces, people: slice) -> FaceSet:
        chosen = list(dict.fromkeys(faces.subjects))[people]
        rows = np.flatnonzero(faces.usable & np.isin(faces.subjects, chosen))
        firsts = rows[np.unique(faces.subjects[rows], return_index=True)[1]]
        others = seeded(name).permutation(np.setdiff1d(rows, firsts))[:MOST_PROBES]
        return FaceSet(name, faces.take(firsts), faces.take(np.sort(others)))

    yield split("lfw-photos", Faces.read(data / "lfw-photos"), slice(REPORTED_PEOPLE, None))
    yield split("london", Faces.read(data / "london"), slice(51))
    yield split("orl", Faces.read("orl"), slice(None))
    root = data / "chokepoint"
    walks = Faces.read(root / "walks", layout={"name": "folders", "level": 2})
    frames = seeded("walks").permutation(np.flatnonzero(walks.usable))[:300]
    yield FaceSet("chokepoint", Faces.read(root / "portraits", layout="names"), walks.take(frames))


def without_doubles(faces: FaceSet) -> FaceSet:
    """Leave out one of any two people who are as alike as siblings.

    Among a few dozen people, one such pair is over 1% of all searches, and sets the level alone.
    """
    sface = resolve("sface", "matcher")
    embeddings = sface.embed({}, faces.portraits.crops(ARCFACE, SIDE))
    alike = np.triu(sface.compare({}, embeddings, embeddings), 1).max(axis=0) > SIBLINGS
    gone = faces.portraits.subjects[alike]
    print(faces.name, "without", gone.tolist())
    kept = (
        t.take(np.flatnonzero(~np.isin(t.subjects, gone))) for t in (faces.portraits, faces.probes)
    )
    return FaceSet(faces.name, *kept)


def probes_of(faces: Faces, size: int, state: str, reader: Reader) -> tuple[Rows, list[Bytes]]:
    """Return the rows that give a probe in which landmarks are found, and those probes."""

    def probe(row: int) -> Bytes | None:
        rng, photo = seeded(size, state, faces.names[row]), faces.picture(row)
        degradation = DEGRADATIONS[state](CAMERA, size, rng)
        if not degradation.camera:
            return with_channels(cut_small(photo, faces.square(row, ARCFACE), size, SIDE), 3)
        (capture,) = degradation.capture(photo, faces.face(row), ARCFACE, size, rng)
        found = reader.faces(capture.pixels, row, every=False)
        return found[0].crop if found and not found[0].boxed else None

    made = list(in_threads(probe, range(len(faces))))
    rows = np.flatnonzero([crop is not None for crop in made])
    return rows, [crop for crop in made if crop is not None]


def levels(fitted: Fitted, faces: FaceSet, reader: Reader) -> Array:
    """Return one set's (sizes, people, rates) thresholds, the highest over the probes' states."""

    def along(route: str, pictures: Sequence[Bytes]) -> Array:
        def run(rows: slice) -> Array:
            return fitted.run(getattr(fitted.recognizer, route), list(pictures[rows])).values

        return np.concatenate(list(in_threads(run, batches(len(pictures), 16))))

    portraits = along("gallery", list(with_channels(faces.portraits.crops(ARCFACE, SIDE), 3)))
    kinds = list(itertools.product(thresholds.SIZES, DEGRADATIONS))
    probes = []
    for size, state in kinds:
        rows, crops = probes_of(faces.probes, size, state, reader)
        probes.append((faces.probes.subjects[rows], along("probe", crops)))

    found = np.full((len(kinds), len(thresholds.PEOPLE), len(thresholds.RATES)), -np.inf)
    for column, people in enumerate(thresholds.PEOPLE):
        if people > 0.8 * len(portraits):
            break
        tops: list[list[Array]] = [[] for _ in kinds]
        for draw in range(min(200, SEARCHES // len(faces.probes))):
            enrolled = seeded(people, draw).permutation(len(portraits))[:people]
            gallery = Gallery(portraits[enrolled], np.arange(people), people)
            scorer, names = gallery.adapted(fitted.scorer), set(faces.portraits.subjects[enrolled])
            for own, (subjects, templates) in zip(tops, probes, strict=True):
                strangers = templates[[subject not in names for subject in subjects]]
                own.append(scorer.compare(strangers, gallery.templates).max(axis=1))
        for row, own in enumerate(tops):
            found[row, column] = [level(np.concatenate(own), rate) for rate in thresholds.RATES]
    by_size = found.reshape(len(thresholds.SIZES), len(DEGRADATIONS), *found.shape[1:]).max(axis=1)
    print(faces.name, "at 1%, by size and people:", by_size[..., 0].round(3), sep="\n", flush=True)
    return np.asarray(by_size)


def measure_thresholds(data: Path) -> None:
    """Search random galleries of each set for its other people, and keep the highest levels."""
    method = resolve("centred-net", "projector")
    nothing = np.empty((0, SIDE, SIDE, 3), np.float32)
    told = Training(nothing, nothing, np.empty(0, np.int64), np.empty(0, bool), CAMERA)
    fitted = Fitted(Recognizer.of(method), {"projector": method.fit(told, seeded())}, (SIDE, SIDE))
    setup = Setup(
        low=None,
        high=(SIDE, SIDE),
        high_is_set=True,
        channels=3,
        frame=None,
        degradation=CAMERA,
        seed=0,
    )
    reader = Reader(setup, ARCFACE, method.instance.aligner)
    lfw, *small = (levels(fitted, without_doubles(faces), reader) for faces in sets(data))

    # Only LFW has people enough for the large galleries. A small set's lead over it is carried on,
    # and fades towards the largest one, which is taken to be as varied as LFW is.
    table, steps = lfw, np.log(thresholds.PEOPLE[-1] / np.array(thresholds.PEOPLE))
    for own in small:
        last = np.isfinite(own[0, :, 0]).sum() - 1
        carried = lfw + (own - lfw)[:, [last]] * (steps / steps[last])[:, None]
        table = np.maximum(table, np.where(np.isfinite(own), own, carried))
    table = np.maximum.accumulate(table, axis=1)
    places = list(itertools.product(thresholds.SIZES, thresholds.PEOPLE))
    rows = np.column_stack([places, table.reshape(len(places), -1)])
    header = ",".join(["size", "people", *(f"fpir {rate}" for rate in thresholds.RATES)])
    np.savetxt(thresholds.TABLE, rows, "%.4g", ",", header=header, comments="")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("statistics", "thresholds"))
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    {"statistics": statistics, "thresholds": measure_thresholds}[options.what](options.data)
