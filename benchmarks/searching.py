"""Searching a saved model as a user does: with files that a simulated camera wrote."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from crossres import Array, Camera, Faces, Model
from crossres.frames import ARCFACE
from crossres.numerics.pixels import Rows, to_pillow
from crossres.saved.identifying import Unanswered, identify_files


class Outcomes(NamedTuple):
    """For each probe: whether its person came first, matched, and whether anyone matched."""

    first: Array
    found: Array
    accepted: Array


def search(model: Model, faces: Faces, rows: Iterable[int], camera: Camera, size: int) -> Outcomes:
    """Capture some faces and search for each. One in which no face is found is a miss."""
    with TemporaryDirectory() as scratch:
        folders = {Path(scratch, str(row)): row for row in rows}
        for folder, row in folders.items():
            folder.mkdir()
            photo, rng = faces.picture(row), np.random.default_rng([size, row])
            for n, seen in enumerate(camera.capture(photo, faces.square(row, ARCFACE), size, rng)):
                to_pillow(seen.pixels).save(folder / f"{n}.png")
        sightings = identify_files(model, folders, Unanswered(), top=1, tracks=True)
        found = {sighting.probe: sighting for sighting in sightings}
    outcomes = np.zeros((3, len(folders)), bool)
    for place, (folder, row) in enumerate(folders.items()):
        if (sighting := found.get(folder)) and sighting.candidates:
            names = sighting.candidates[0].subject, sighting.subject
            outcomes[:, place] = *(name == faces.subjects[row] for name in names), bool(names[1])
    return Outcomes(*outcomes)


def first_pictures(faces: Faces) -> Rows:
    """Return the first usable row of each person."""
    usable = np.flatnonzero(faces.usable)
    return usable[np.unique(faces.subjects[usable], return_index=True)[1]]


def other_pictures(faces: Faces, enrolled: Rows) -> Rows:
    """Return the rows of the enrolled people that were not enrolled."""
    return np.setdiff1d(np.flatnonzero(np.isin(faces.subjects, faces.subjects[enrolled])), enrolled)


def percent(hits: Array) -> str:
    """Write the share of true values."""
    return f"{100 * np.mean(hits):.1f}"
