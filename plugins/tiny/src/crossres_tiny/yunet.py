"""The default aligner: YuNet finds faces, and a small network of ours aligns the tiny ones."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from PIL import Image

from crossres.frames import ARCFACE, Square, cut
from crossres.numerics.pixels import Bytes, to_pillow
from crossres.params import number
from crossres.records import Face
from crossres_tiny import tiny_aligner
from crossres_tiny.yunet_network import Detection, distinct, find

_CITATION = """@article{wu2023yunet,
  author = {W. Wu and H. Peng and S. Yu},
  title = {{YuNet}: A Tiny Millisecond-Level Face Detector},
  journal = {Machine Intelligence Research},
  volume = {20},
  number = {5},
  year = {2023},
}"""

_OVERVIEW = 640
_HINT = 0.2
"""A small face that scores this much is enlarged and looked at again."""
_TILE, _TILE_OVERLAP = 1536, 192
_SURE = 0.92
"""YuNet finds most upside-down faces, with wrong landmarks. It is seldom this sure of them."""

_TINY = 40
"""The side of ArcFace's frame up to which the small network's landmarks are better than YuNet's."""

_CLOSE_UP = 96  # The width of a box at which YuNet's landmarks are at their best.
_TIGHT_CROP = 400
_PIXEL = 0.5 + 0.5j


@attrs.frozen
class YuNet:
    """YuNet's detector with ArcFace's five landmarks, and our own landmarks for tiny faces.

    W. Wu, H. Peng and S. Yu, "YuNet: a tiny millisecond-level face detector", Machine Intelligence
    Research 20(5), 2023. A photograph is searched at its own size, or at 640 px if it is larger. If
    no face is certain, it is also searched on its sides and upside down. A scene is also searched
    at its full size, and faint hints are enlarged, which finds faces down to about 12 px.

    Parameters
    ----------
    lowest_score
        The least score of a detection.
    tiny
        False leaves the small network out, and gives YuNet's own landmarks for every face.
    """

    citation: ClassVar[str] = _CITATION
    thread_safe: ClassVar[bool] = True

    lowest_score: float = number(0.6, at_least=_HINT, below=1)
    tiny: bool = True

    def prepare(self) -> list[Path]:
        """YuNet's file is pinned by hash, and is fetched only when a picture needs it."""
        return [tiny_aligner.WEIGHTS] if self.tiny else []

    def detect(self, picture: Bytes) -> list[Face]:
        """Return the faces in a photograph."""
        return self._landmarks(picture, self._large(picture, _seen(picture, _overview(picture))))

    def detect_all(self, picture: Bytes) -> list[Face]:
        """Return the faces in a scene, however small."""
        first = _seen(picture, scale := _overview(picture))
        found = self._large(picture, first)
        # Each level finds the faces that are too small for one a quarter of its size.
        for zoom in (zoom for zoom in (1 / 16, 1 / 4, 1) if zoom > 1.5 * scale or zoom == 1):
            hints = (
                first if zoom == scale else distinct([*found, *_tiled(picture, zoom)])[len(found) :]
            )
            small = (self._confirmed(picture, hint, zoom) for hint in hints)
            found = distinct([*found, *filter(None, small)])
        return self._landmarks(picture, found)

    def locate(self, crops: Sequence[Bytes]) -> list[Face | None]:
        """Return the landmarks of the face that fills each crop, or None where there is none."""
        if not self.tiny:
            return list(map(self._enlarged, crops))
        wholes = [Square(complex(*crop.shape[1::-1]) / 2, max(crop.shape[:2])) for crop in crops]
        return tiny_aligner.faces_in(crops, wholes)

    def _large(self, picture: Bytes, first: list[Detection]) -> list[Detection]:
        """Return the faces of the turn of the picture that shows the surest one."""
        zoom, best = _overview(picture), list[Detection]()
        # A face that fills a large picture is too large for YuNet.
        factors = (zoom, zoom / 3) if max(picture.shape[:2]) > _OVERVIEW / 2 else (zoom,)
        for factor, turns in itertools.product(factors, range(4)):
            found = first if (factor, turns) == (zoom, 0) else _seen(picture, factor, turns)
            found = [face for face in found if face.score > self.lowest_score]
            # Turned, a face has to be clearly surer than it is upright.
            if found and found[0].score > max(
                best[0].score + 0.01 if best else 0, 0.8 * bool(turns)
            ):
                best = found
            if best and (best[0].score >= _SURE or (not turns and best[0].width * factor < _TINY)):
                break
        return [self._closer(picture, face, zoom) for face in best]

    def _confirmed(self, picture: Bytes, hint: Detection, zoom: float) -> Detection | None:
        """Return a face that is sure enough, if need be after enlarging it."""
        if hint.score > self.lowest_score:
            return self._closer(picture, hint, zoom)
        if hint.width * zoom > _TINY / 1.5:
            return None
        return self._again(picture, hint, Square(hint.centre + _PIXEL, 3 * hint.width), 96)

    def _closer(self, picture: Bytes, face: Detection, zoom: float) -> Detection:
        """Look again at a face that was small only in the shrunken view that found it."""
        if zoom >= 1 or face.width * zoom >= _CLOSE_UP / 1.5 or face.width <= _TINY / 1.5:
            return face
        square = ARCFACE.square(_face(face))
        around = Square(square.centre, 2 * square.across)
        return self._again(picture, face, around, 2 * _CLOSE_UP + 32) or face

    def _again(
        self, picture: Bytes, face: Detection, around: Square, side: int
    ) -> Detection | None:
        step = around.across / side
        found = find(cut(picture, around, side), self.lowest_score)
        found = [f.mapped(step, around.centre - _PIXEL + step * _PIXEL * (1 - side)) for f in found]
        return next((f for f in found if abs(f.centre - face.centre) < face.width / 2), None)

    def _landmarks(self, picture: Bytes, found: list[Detection]) -> list[Face]:
        faces = [_face(face) for face in found if abs(face.points[1] - face.points[0]) >= 1]
        if not self.tiny:
            return faces
        if not faces and max(picture.shape[:2]) <= _TIGHT_CROP:
            whole = Square(complex(*picture.shape[1::-1]) / 2, max(picture.shape[:2]))
            return list(filter(None, tiny_aligner.faces_in([picture], [whole], sure=True)))
        squares = [ARCFACE.square(face) for face in faces]
        looks = [
            Square(s.centre, tiny_aligner.SECOND_LOOK * abs(s.across))
            for s in squares
            if s.side <= _TINY
        ]
        large = [face for face, square in zip(faces, squares, strict=True) if square.side > _TINY]
        return [*large, *filter(None, tiny_aligner.faces_in([picture] * len(looks), looks))]

    def _enlarged(self, crop: Bytes) -> Face | None:
        """Give YuNet a tiny crop at three sizes with a margin, and take the median landmarks."""
        found = []
        for side in (48, 64, 80):
            zoom, margin = side / max(crop.shape[:2]), side // 4
            view = np.pad(_zoomed(crop, zoom), [(margin, margin)] * 2 + [(0, 0)], mode="edge")
            central = [
                f
                for f in find(view, 0.2)
                if abs(f.centre - complex(*view.shape[1::-1]) / 2) < side / 4
            ]
            found += [
                f.mapped(1 / zoom, (_PIXEL - margin * (1 + 1j)) / zoom - _PIXEL)
                for f in central[:1]
            ]
        if not found:
            return None
        points = np.array([face.points for face in found])
        middle = np.median(points.real, axis=0) + 1j * np.median(points.imag, axis=0)
        return _face(found[0]._replace(points=middle)) if abs(middle[1] - middle[0]) >= 1 else None


def _face(found: Detection) -> Face:
    return Face(
        tuple((round(p.real, 2), round(p.imag, 2)) for p in found.points.tolist()), scheme="arcface"
    )


def _zoomed(picture: Bytes, zoom: float) -> Bytes:
    if zoom == 1:
        return picture
    height, width = picture.shape[:2]
    size = max(1, int(width * zoom)), max(1, int(height * zoom))
    box = 0, 0, min(width, size[0] / zoom), min(height, size[1] / zoom)
    kernel = Image.Resampling.BILINEAR if zoom > 1 else Image.Resampling.BICUBIC
    return np.atleast_3d(np.asarray(to_pillow(picture).resize(size, kernel, box, reducing_gap=3)))


def _overview(picture: Bytes) -> float:
    return min(1, _OVERVIEW / max(picture.shape[:2]))


def _seen(picture: Bytes, zoom: float, turns: int = 0) -> list[Detection]:
    """Return every hint of a face in a shrunken and turned view, as places in the picture."""
    view = _zoomed(picture, zoom)
    right, bottom = view.shape[1] - 1, view.shape[0] - 1
    back = [(1, 0), (1j, right), (-1, complex(right, bottom)), (-1j, 1j * bottom)][turns]
    found = find(np.rot90(view, turns), _HINT)
    return [face.mapped(*back).mapped(1 / zoom, _PIXEL / zoom - _PIXEL) for face in found]


def _tiled(picture: Bytes, zoom: float) -> list[Detection]:
    """Return the hints of small faces, surest first. Tiles bound the memory."""
    side, step = round(_TILE / zoom), round((_TILE - _TILE_OVERLAP) / zoom)
    starts = (range(0, max(1, length - side + step), step) for length in picture.shape[:2])
    found = [
        face.mapped(1, complex(left, top))
        for top, left in itertools.product(*starts)
        for face in _seen(picture[top : top + side, left : left + side], zoom)
        if face.width * zoom < _TILE_OVERLAP / 1.5
    ]
    return sorted(found, key=lambda face: -face.score)
