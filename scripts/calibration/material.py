"""The portraits and the probes of each set, as the default method's templates."""

import itertools
import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np
from PIL import Image

from crossres import Array, Camera, Degradation, Faces
from crossres.frames import ARCFACE, cut_small
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Bytes, Rows, to_pillow, with_channels
from crossres.recognition.reader import Seen
from crossres.recognition.templater import Templater
from crossres.storage.digest import seeded

REPORTED_OF_LFW, MEASURED_OF_LONDON = 237, 51
SIZES = (8, 12, 16, 24, 32, 48, 112)
STATES = ("clean", "camera", "poor", "track", "passage")
"""A *track* is frames of one photograph, and a *passage* is frames of several of one person."""


class Kind(NamedTuple):
    """The probes of one size and state.

    `templates` are pooled, and `sizes` are those that the aligner found.
    """

    size: int
    state: str
    subjects: Array
    sizes: Array
    templates: Array


class Material(NamedTuple):
    """One template of each person's portrait, and probes of other pictures."""

    name: str
    subjects: Array
    portraits: Array
    kinds: list[Kind]

    def of_people(self, subjects: Sequence[str]) -> "Material":
        """Return the portraits and the probes of some of its people."""

        def cut(kind: Kind) -> Kind:
            rows = np.isin(kind.subjects, subjects)
            return Kind(kind.size, kind.state, *(column[rows] for column in kind[2:]))

        rows = np.isin(self.subjects, subjects)
        kinds = list(map(cut, self.kinds))
        return Material(self.name, self.subjects[rows], self.portraits[rows], kinds)


@attrs.frozen
class Maker:
    """Makes material, and keeps it in a folder if there is one."""

    data: Path
    templater: Templater
    keep: Path | None

    def measured(self) -> Iterator[Material]:
        """Yield the sets that are measured: press photographs, snapshots and two studios."""
        every = list(itertools.product(SIZES, STATES))
        lfw, london = slice(REPORTED_OF_LFW, None), slice(MEASURED_OF_LONDON)
        yield self._kept("lfw-tuning", lambda: _split(self._read("lfw-photos"), lfw), every, 130)
        yield self._kept("fairface", lambda: self._snapshots("fairface"), every, 70)
        yield self._kept("london-first", lambda: _split(self._read("london"), london), every, 51)
        yield self._kept("orl", lambda: _split(Faces.read("orl"), slice(None)), every, 60)

    def reported(self) -> Iterator[Material]:
        """Yield the people who take no part in it."""
        kinds = [
            (16, "camera"),
            (24, "camera"),
            (112, "clean"),
            (16, "five"),
            (16, "poor"),
            (48, "poor"),
        ]
        lfw, london = slice(REPORTED_OF_LFW), slice(MEASURED_OF_LONDON, None)
        yield self._kept("lfw", lambda: _split(self._read("lfw-photos"), lfw), kinds, 400)
        yield self._kept("london", lambda: _split(self._read("london"), london), kinds * 3, 51)
        kinds = [(16, "clean"), (48, "clean"), (16, "walk"), (24, "walk")]
        yield self._kept("chokepoint", self._walks, kinds, 400)

    def groups(self) -> Material:
        """Return FairFace, with every face as a probe."""
        kinds = [(16, "camera"), (32, "camera")]
        return self._kept("groups", lambda: self._snapshots("fairface"), kinds, 1400)

    def large(self, folder: Path) -> Material:
        """Return a folder of other snapshots, without probes."""
        return self._kept("snapshots", lambda: self._snapshots(folder.absolute()), [], 0)

    def _snapshots(self, name: str | Path) -> tuple[Faces, Faces]:
        """Return people with one picture each, from which their probes are made too."""
        faces = self._read(name, layout="names")
        return faces, faces

    def _read(self, name: str | Path, **keys: object) -> Faces:
        faces = Faces.read(self.data / name, **keys)
        return faces.take(np.flatnonzero(faces.usable))

    def _walks(self) -> tuple[Faces, Faces]:
        faces = self._read("chokepoint", layout="chokepoint")
        portraits, walks = (np.flatnonzero(faces.roles == role) for role in ("gallery", "probe"))
        return faces.take(portraits), faces.take(walks)

    def _kept(
        self,
        name: str,
        faces: Callable[[], tuple[Faces, Faces]],
        kinds: Sequence[tuple[int, str]],
        count: int,
    ) -> Material:
        file = self.keep and self.keep / f"{name}.pickle"
        if file and file.exists():
            kept: Material = pickle.loads(file.read_bytes())
            return kept
        portraits, others = faces()
        made = [self._kind(others, *kind, count, draw) for draw, kind in enumerate(kinds)]
        material = Material(
            name, portraits.subjects, self._portraits(portraits), [*filter(None, made)]
        )
        if file:
            file.write_bytes(pickle.dumps(material))
        return material

    def _portraits(self, faces: Faces) -> Array:
        fitted = self.templater.fitted

        def enrol(rows: slice) -> Array:
            crops = faces.take(np.arange(len(faces))[rows]).crops(ARCFACE, ARCFACE.side)
            return fitted.run(fitted.recognizer.gallery, with_channels(crops, 3)).values

        return np.concatenate(list(in_threads(enrol, batches(len(faces), 8))))

    def _kind(self, faces: Faces, size: int, state: str, count: int, draw: int) -> Kind | None:
        """Make about `count` probes, each of the rows that `_sources` gives."""
        sources = _sources(faces, state, seeded(size, state, draw))[:count]

        def probe(rows: Rows) -> tuple[str, float, Array] | None:
            rng = seeded(size, state, draw, faces.names[rows[0]])
            frames = [seen for row in rows for seen in self._frames(faces, row, size, state, rng)]
            values, ok = self.templater.templates(frames, of_video=state in ("passage", "walk"))
            if not ok.any():
                return None
            sizes, scorer = (
                np.array([seen.size for seen in frames])[ok],
                self.templater.fitted.scorer,
            )
            return faces.subjects[rows[0]], float(np.median(sizes)), scorer.pool(values[ok])

        made = list(filter(None, in_threads(probe, sources)))
        return Kind(size, state, *map(np.array, zip(*made, strict=True))) if made else None

    def _frames(
        self, faces: Faces, row: int, size: int, state: str, rng: np.random.Generator
    ) -> list[Seen]:
        """Return the frames of one picture in which landmarks are found."""
        photo = faces.picture(row)
        if state in ("clean", "walk"):
            crop = cut_small(photo, faces.square(row, ARCFACE), size, ARCFACE.side)
            return [Seen.aligned(with_channels(crop, 3))]
        poor = state == "poor" or (state in ("track", "passage") and rng.random() < 0.3)
        frames = {"five": 5, "passage": 2, "track": int(rng.integers(2, 9))}.get(state, 1)
        camera = _poor_camera(size, rng) if poor else Camera()
        if state in ("track", "passage") and rng.random() < 0.5:
            camera = attrs.evolve(camera, jpeg=0.0, h264=(20.0, 34.0))
        zoom = rng.uniform(1.5, size / 10) if poor and size >= 24 and rng.random() < 0.3 else 1
        degradation = Degradation(camera=attrs.evolve(camera, frames=frames))
        captures = degradation.capture(photo, faces.face(row), ARCFACE, round(size / zoom), rng)
        grey = poor and rng.random() < 0.3
        pictures = (_as_saved(capture.pixels, zoom, grey=grey) for capture in captures)
        found = (self.templater.reader.faces(picture, row, every=False) for picture in pictures)
        return [seen[0] for seen in found if seen and not seen[0].boxed]


def _split(faces: Faces, people: slice) -> tuple[Faces, Faces]:
    """Return the first picture of each of some people, and their others."""
    rows = np.flatnonzero(np.isin(faces.subjects, list(dict.fromkeys(faces.subjects))[people]))
    firsts = rows[np.unique(faces.subjects[rows], return_index=True)[1]]
    return faces.take(firsts), faces.take(np.setdiff1d(rows, firsts))


def _sources(faces: Faces, state: str, rng: np.random.Generator) -> list[Rows]:
    """Return the rows that each probe is made of, in a random order."""
    if state not in ("passage", "walk"):
        return list(rng.permutation(len(faces))[:, None])
    keys = faces.subjects + "/" + faces.tracks
    groups = [np.flatnonzero(keys == key) for key in rng.permutation(np.unique(keys))]
    most = 8 if state == "walk" else 4
    return [rng.permutation(rows)[:most] for rows in groups if len(rows) > 1]


def _poor_camera(size: int, rng: np.random.Generator) -> Camera:
    """Return one that is blurred, often dark and noisy, and sometimes shaken."""
    return Camera(
        blur=rng.uniform(0.3, 1.2) * max(1, size / 16) ** rng.uniform(0, 0.7),
        motion=rng.choice([0, rng.uniform(0, size / 8)]),
        light=(0.2, 0.5) if rng.random() < 0.5 else (0.5, 1.1),
        noise=(0.0, 0.04),
        jpeg=(40.0, 95.0),
    )


def _as_saved(picture: Bytes, zoom: float, *, grey: bool) -> Bytes:
    side = round(zoom * len(picture))
    image = to_pillow(picture).resize((side, side), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(image.convert("L") if grey else image))
