"""From unlabelled pictures to training photos, with landmarks model-labelled by YuNet.

The photos are returned as the arguments of `scenes.Photos`.
"""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from crossres import Array, InputError, read_picture
from crossres.faces.folder import scan
from crossres.frames import DLIB, cut
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Bytes, to_pillow, with_channels
from crossres_tiny.tiny_aligner import MIRRORED
from crossres_tiny.yunet import YuNet
from crossres_tiny.yunet_network import find

FEWEST = 200
_SIDE = 128
_QUALITY = 88  # Of WebP. The photos then take 3 KB each, and are easily carried to a GPU.
_SMALLEST_FACE = 64
_VIEWS = ((96, 32), (112, 24), (160, 32))
"""The side and the margin at which YuNet sees a crop."""
# In the copy of FairFace that we use, a spreadsheet has turned two age groups into dates.
_MINORS = ("0-2", "3-9", "03-Sep", "10-19", "Oct-19")
_Labelled = tuple[bytes, Array]


def fairface(labels: Path, folder: Path) -> dict[str, Array]:
    """Return the adults of FairFace's training set. Its pictures are crops in dlib's frame."""
    with labels.open(encoding="utf-8-sig", newline="") as file:
        files = [folder / row["file"] for row in csv.DictReader(file) if row["age"] not in _MINORS]
    return _photos(list(in_threads(lambda path: _labelled(read_picture(path)), files)))


def own_photos(folder: Path) -> dict[str, Array]:
    """Return every face of at least 64 px in the pictures below a folder."""

    def faces_in(name: str) -> list[_Labelled | None]:
        picture = read_picture(folder / name)
        squares = (DLIB.square(face) for face in YuNet(tiny=False).detect(picture))
        return [_labelled(cut(picture, s, 224)) for s in squares if s.side >= _SMALLEST_FACE]

    return _photos([photo for found in in_threads(faces_in, scan(folder)[0]) for photo in found])


def _photos(found: Sequence[_Labelled | None]) -> dict[str, Array]:
    if len(kept := list(filter(None, found))) < FEWEST:
        raise InputError(f"found {len(kept)} clear faces; training needs at least {FEWEST}")
    print(f"{len(kept)} of {len(found)} faces have clear landmarks", flush=True)
    files, points = zip(*kept, strict=True)
    return {
        "files": np.frombuffer(b"".join(files), np.uint8),
        "ends": np.cumsum([len(file) for file in files]),
        "points": np.stack(points),
    }


def _labelled(crop: Bytes) -> _Labelled | None:
    """Average the landmarks over three sizes and their mirror images, if those agree."""
    image, found = to_pillow(with_channels(crop, 3)), []
    for side, margin in _VIEWS:
        view = np.asarray(image.resize((side, side), Image.Resampling.LANCZOS))
        view = np.pad(view, [(margin, margin)] * 2 + [(0, 0)], mode="edge")
        found += _central(view, side, margin)
        found += [(1 - points.conj())[MIRRORED] for points in _central(view[:, ::-1], side, margin)]
    if len(found) < 2 * len(_VIEWS) - 1:
        return None
    points = np.mean(found, axis=0)
    if np.abs(found - points).mean() > 0.06 or abs(points[1] - points[0]) < 0.15:
        return None
    file = io.BytesIO()
    image.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS).save(file, "WEBP", quality=_QUALITY)
    return file.getvalue(), _SIDE * points


def _central(view: Bytes, side: int, margin: int) -> list[Array]:
    """Return the central face's landmarks, if there is one, as fractions of the crop."""
    faces = sorted(find(view, 0.7), key=lambda face: abs(face.centre - len(view) * (0.5 + 0.5j)))
    return [(face.points - (margin - 0.5) * (1 + 1j)) / side for face in faces[:1]]
