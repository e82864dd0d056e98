"""What workers do to make pictures: cutting, degrading and capturing them.

A picture's random degradation depends on the seed and on that picture alone, so it is the same for
every method and every repeat. Each function returns the pictures as ``values``.
"""

import numpy as np

from crossres.camera import Capture
from crossres.degradation import Degradation
from crossres.faces.faces import Faces
from crossres.frames import ARCFACE, Frame, Square, cut_finely, cut_small
from crossres.methods.finders import CheckedAligner
from crossres.numerics.batching import batches
from crossres.numerics.pixels import (
    Array,
    Bytes,
    is_grey,
    picture_id,
    to_bytes,
    to_images,
    with_channels,
)
from crossres.recognition.scoring import Arrays
from crossres.storage.digest import seeded

NOISE_PICTURES = 100


def given(values: Array) -> Arrays:
    """Return pictures, or names, that are at hand already."""
    return {"values": values}


def crop(faces: Faces, frame: Frame, side: int) -> Arrays:
    """Cut the faces at full resolution. Their ``ids`` seed what is later done to them."""
    crops = faces.crops(frame, side)
    return {"values": crops, "ids": np.array(list(map(picture_id, crops)))}


def degrade(
    sharp: Arrays, frame: Frame, size: int, degradation: Degradation, seed: int | None
) -> Arrays:
    """Degrade aligned crops. `seed` is None if the degradation draws nothing."""
    high = sharp["values"]
    low = np.empty((len(high), size, size, high.shape[3]), dtype=np.uint8)
    for rows in batches(len(high), 64 if seed is None else 1):
        rng = seeded(seed, str(sharp["ids"][rows][0]))
        # A grey picture gets grey noise, whether or not others in its set have colour.
        own = high[rows, ..., :1] if seed is not None and is_grey(high[rows]) else high[rows]
        moved = degradation.misalign(to_images(own), rng)
        low[rows] = to_bytes(degradation.apply(moved, (size, size), rng, frame))
    return {"values": low}


def as_captured(faces: Faces, frame: Frame, size: int, side: int) -> Arrays:
    """Cut faces that were captured small, and only resize them."""
    small = [
        cut_small(faces.picture(row), faces.square(row, frame), size, side)
        for row in range(len(faces))
    ]
    return {"values": np.stack([with_channels(face, faces.channels) for face in small])}


def capture(
    faces: Faces,
    frame: Frame,
    size: int,
    degradation: Degradation,
    seed: int,
    aligner: CheckedAligner,
) -> Arrays:
    """Capture faces with the camera, and align each frame from its own pixels alone.

    ``boxed`` marks the frames in which the aligner found no landmarks.
    """
    aligned, boxed = [], []
    for row in range(len(faces)):
        frames = [seen.pixels for seen in captures(faces, row, frame, size, degradation, seed)]
        pictures, missed = aligner.align(frames, frame, size)
        aligned.append(with_channels(pictures, faces.channels))
        boxed.append(missed)
    return {"values": np.concatenate(aligned), "boxed": np.concatenate(boxed)}


def capture_in_register(
    faces: Faces, frame: Frame, size: int, degradation: Degradation, seed: int
) -> Arrays:
    """Capture training pictures, with draws of their own, and cut them by their true landmarks."""
    small = []
    for row in range(len(faces)):
        (seen,) = captures(faces, row, frame, size, degradation, seed, "training")
        small.append(with_channels(cut_finely(*seen, size), faces.channels))
    return {"values": np.stack(small)}


def twin(sharp: Arrays, seed: int) -> Arrays:
    """Imitate a second photograph of each face: turned, scaled, shifted and relit.

    It is not mirrored. That moves the light to the other side, which only the coarsest features
    survive, so a search would keep too few.
    """
    ids = [f"twin {seed} {name}" for name in sharp["ids"].tolist()]
    twins = [_twin(face, seeded(name)) for face, name in zip(sharp["values"], ids, strict=True)]
    return {"values": np.stack(twins), "ids": np.array(ids)}


def noise(size: int, channels: int, seed: int) -> Arrays:
    """Draw pictures of uniform noise, which show nobody."""
    shape = (NOISE_PICTURES, size, size, channels)
    return {"values": seeded(seed, "noise").integers(256, size=shape, dtype=np.uint8)}


def captures(
    faces: Faces,
    row: int,
    frame: Frame,
    size: int,
    degradation: Degradation,
    seed: int,
    purpose: str = "probe",
) -> list[Capture]:
    """Return the camera's frames of one face, with a draw that depends on that face alone."""
    rng = camera_draw(faces.ids[row].decode(), faces.square(row, ARCFACE), seed, purpose)
    return degradation.capture(faces.picture(row), faces.face(row), frame, size, rng)


def camera_draw(
    identity: str, square: Square, seed: int, purpose: str = "probe"
) -> np.random.Generator:
    """Return the generator for the face at a square of the picture that has an id."""
    # Where a group photo shows several people, each has a draw of their own.
    place = [round(x / square.side) for x in (square.centre.real, square.centre.imag)]
    return seeded(seed, purpose, identity, place)


def _twin(face: Bytes, rng: np.random.Generator) -> Bytes:
    from scipy.ndimage import affine_transform

    sides = np.array(face.shape[:2])
    angle, scale = rng.normal(0, 0.05), rng.normal(1, 0.03)
    matrix = np.eye(3)
    matrix[:2, :2] = scale * np.array(
        [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    )
    centre = np.append(sides - 1, 0) / 2
    offset = centre - matrix @ centre + np.append(rng.normal(0, 0.02 * sides), 0)
    moved = affine_transform(to_images(face), matrix, offset, order=1, mode="nearest")
    light = rng.normal(1, 0.08) + rng.normal(0, 0.15) * np.linspace(-1, 1, sides[1])[:, None]
    return to_bytes(moved * light)
