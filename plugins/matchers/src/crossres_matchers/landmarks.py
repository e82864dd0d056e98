"""dlib's HOG face detector and its five-point landmark model.

King, "Dlib-ml: A Machine Learning Toolkit", JMLR 2009; the landmarks follow Kazemi & Sullivan,
CVPR 2014. It stands in for the Viola-Jones detector of the SDSR paper.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from PIL import Image

from crossres import Unavailable
from crossres.numerics.pixels import Bytes, to_pillow
from crossres.params import number
from crossres.records import Face
from crossres.weights import ModelFile

LANDMARK_MODEL = ModelFile(
    name="shape_predictor_5_face_landmarks.dat",
    sha256="c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
    url="https://raw.githubusercontent.com/davisking/dlib-models/"
    "fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/shape_predictor_5_face_landmarks.dat.bz2",
    bz2_sha256="6e787bbebf5c9efdb793f6cd1f023230c4413306605f24f299f12869f95aa472",
)

_FIRST_SIDE = 1024
_LAST_SIDE = 2048
# The detector's window must fit, and it is wider than a face that fills its picture.
_MARGIN = 32


@attrs.frozen
class DlibHog:
    """dlib's HOG detector with five landmarks; needs the ``align`` extra.

    The detector sees faces of about 70 px and more. The picture is searched at its own size (at
    most 1024 px), and only if that finds nothing, at twice and four times that (up to 2048 px).

    Parameters
    ----------
    lowest_score
        Where nothing reaches dlib's own threshold of 0, candidates down to this score count.
    """

    lowest_score: float = number(-0.2, at_least=-2, at_most=0)

    def prepare(self) -> list[Path]:
        """Load dlib and the landmark model, or raise `Unavailable`."""
        _models(LANDMARK_MODEL)
        return [LANDMARK_MODEL.path()]

    def detect(self, picture: Bytes) -> list[Face]:
        """Return every face in a uint8 (height, width, 1 or 3) picture."""
        detector, predictor = _models(LANDMARK_MODEL)
        for pixels, scale in _views(picture):
            boxes, scores, _ = detector.run(pixels, 0, self.lowest_score)
            sure = [box for box, score in zip(boxes, scores, strict=True) if score >= 0]
            if found := sure or list(boxes):
                shapes = ([(p.x, p.y) for p in predictor(pixels, box).parts()] for box in found)
                places = ((np.array(shape) - _MARGIN + 0.5) / scale - 0.5 for shape in shapes)
                return [Face(tuple(map(tuple, place.round(2).tolist()))) for place in places]
        return []


def _views(picture: Bytes) -> Iterator[tuple[Bytes, Any]]:
    """Yield the picture at growing sizes, with a margin, and its scale along x and y."""
    image = to_pillow(picture)
    size = np.array(image.size)
    first = min(1, _FIRST_SIDE / size.max())
    for zoom in (1, 2, 4):
        width, height = np.maximum(1, np.rint(size * first * zoom)).astype(int).tolist()
        if max(width, height) <= _LAST_SIDE:
            pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
            margins = [(_MARGIN, _MARGIN), (_MARGIN, _MARGIN), (0, 0)][: pixels.ndim]
            yield np.pad(pixels, margins, mode="edge"), (width, height) / size


@cache
def _models(model: ModelFile) -> tuple[Any, Any]:
    try:
        import dlib
    except ImportError as error:
        raise Unavailable(
            "dlib is not installed; run pip install '.[align]' in the crossres checkout"
        ) from error
    return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(model.path()))
