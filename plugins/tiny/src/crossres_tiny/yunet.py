"""The default aligner: YuNet finds faces, and a small network of ours aligns the tiny ones."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres.frames import ARCFACE, Square
from crossres.numerics.pixels import Bytes
from crossres.params import number
from crossres.records import Face
from crossres_tiny import hints, tiny_aligner
from crossres_tiny.hints import FAINT, HINT
from crossres_tiny.yunet_network import PIXEL, Detection, distinct, find
from crossres_tiny.yunet_views import OVERVIEW, close_up, overview, seen, tiled, zoomed

CITATION = """@article{wu2023yunet,
  author = {W. Wu and H. Peng and S. Yu},
  title = {{YuNet}: A Tiny Millisecond-Level Face Detector},
  journal = {Machine Intelligence Research},
  volume = {20},
  number = {5},
  year = {2023},
}"""

_SURE = 0.92
"""YuNet finds most upside-down faces, with wrong landmarks. It is seldom this sure of them."""

_TINY = 40
"""The side of ArcFace's frame up to which the small network's landmarks are better than YuNet's."""

_CLOSE_UP = 96  # The width of a box at which YuNet's landmarks are at their best.
_IN_FRONT, _NEARER = 80, 1.4  # The length of a box, and how many times another's it is.
_TIGHT_CROP = 400
_THUMBNAIL = 64  # A scene with no longer side is enlarged first.


@attrs.frozen
class YuNet:
    """YuNet's detector with ArcFace's five landmarks, and our own landmarks for tiny faces.

    W. Wu, H. Peng and S. Yu, "YuNet: a tiny millisecond-level face detector", Machine Intelligence
    Research 20(5), 2023. A photograph is searched at its own size, or at 640 px if it is larger. If
    no face is certain, it is also searched on its sides and upside down. A scene is also searched
    at its full size, and faint hints are enlarged, which finds faces down to about 12 px. Each of
    its faces may point in any direction.

    Parameters
    ----------
    lowest_score
        The least score of a detection.
    tiny
        False leaves the small network out, and gives YuNet's own landmarks for every face.
    """

    citation: ClassVar[str] = CITATION
    thread_safe: ClassVar[bool] = True

    lowest_score: float = number(0.6, at_least=HINT, below=1)
    tiny: bool = True

    def prepare(self) -> list[Path]:
        """YuNet's file is pinned by hash, and is fetched only when a picture needs it."""
        return [tiny_aligner.WEIGHTS] if self.tiny else []

    def detect(self, picture: Bytes) -> list[Face]:
        """Return the faces in a photograph."""
        first = seen(picture, overview(picture), HINT)
        return self._landmarks(picture, self._large(picture, first))

    def detect_all(self, picture: Bytes) -> list[Face]:
        """Return the faces in a scene, however small, and whichever way up."""
        if max(picture.shape[:2]) <= _THUMBNAIL:
            return self._landmarks(picture, seen(picture, 3, self.lowest_score))
        first = seen(picture, overview(picture), FAINT)
        large = self._large(picture, first)
        large = [self._upright(picture, face, large) or face for face in large]
        found = self._with_small(picture, distinct(large), first, turns=0)
        # YuNet sees some turned faces, and they give away that there may be more.
        if any(face.direction.real < 0.5 and face.score > hints.PLAIN for face in found):
            for turns in range(1, 4):
                first = seen(picture, overview(picture), FAINT, turns)
                plain = [face for face in found if face.score > hints.PLAIN]
                more = self._with_small(picture, plain, first, turns)[len(plain) :]
                found = distinct([*plain, *(f for f in more if f.score > hints.PLAIN), *found])
        return self._landmarks(picture, found)

    def locate(self, crops: Sequence[Bytes]) -> list[Face | None]:
        """Return the landmarks of the face that fills each crop, or None where there is none."""
        if not self.tiny:
            return list(map(self._enlarged, crops))
        wholes = [Square(complex(*crop.shape[1::-1]) / 2, max(crop.shape[:2])) for crop in crops]
        return tiny_aligner.faces_in(crops, wholes)

    def _large(self, picture: Bytes, first: list[Detection]) -> list[Detection]:
        """Return the faces of the turn of the picture that shows the surest one."""
        zoom, best = overview(picture), list[Detection]()
        # A face that fills a large picture is too large for YuNet.
        factors = (zoom, zoom / 3) if max(picture.shape[:2]) > OVERVIEW / 2 else (zoom,)
        for factor, turns in itertools.product(factors, range(4)):
            found = first if (factor, turns) == (zoom, 0) else seen(picture, factor, HINT, turns)
            found = [face for face in found if face.score > self.lowest_score]
            # Turned, a face has to be clearly surer than it is upright.
            if found and found[0].score > max(
                best[0].score + 0.01 if best else 0, 0.8 * bool(turns)
            ):
                best = found
            if best and (best[0].score >= _SURE or (not turns and best[0].width * factor < _TINY)):
                break
        return [self._closer(picture, face, zoom) for face in best]

    def _with_small(
        self,
        picture: Bytes,
        found: list[Detection],
        first: list[Detection],
        turns: int,
    ) -> list[Detection]:
        """Add the faces that one turn of a picture hints at, given the hints of its overview."""
        scale = overview(picture)
        # Each level finds the faces that are too small for one a quarter of its size.
        for zoom in [scale, *(z for z in (1 / 16, 1 / 4, 1) if z > 1.5 * scale or z == 1 > scale)]:
            level = first if zoom == scale else tiled(picture, zoom, FAINT, turns)
            level = [hint for hint in level if zoom == 1 or hint.score > HINT]
            new = hints.worth_a_look(distinct([*found, *level])[len(found) :], picture)
            faces = (self._settled(picture, hint, zoom, found) for hint in new)
            found = distinct([*found, *filter(None, faces)])
        return found

    def _settled(
        self, picture: Bytes, hint: Detection, zoom: float, others: list[Detection]
    ) -> Detection | None:
        """Return the face that a hint is of, if it is sure enough when enlarged or turned."""
        if face := self._upright(picture, hint, others):
            return face
        if hint.score > self.lowest_score:
            return self._closer(picture, hint, zoom)
        small = hint.width * zoom <= _TINY / 1.5
        return hints.confirmed(picture, hint, self.lowest_score) if small else None

    def _upright(
        self, picture: Bytes, face: Detection, others: list[Detection]
    ) -> Detection | None:
        """Return a face's right landmarks, if YuNet has mistaken which way up it is.

        That is slow to find out, so small faces behind a large upright one are taken to be upright.
        """
        upright = (o.length for o in others if o.score >= _SURE and o.direction == 1)
        in_background = max(upright, default=0) > max(_IN_FRONT, _NEARER * face.length)
        doubtful = HINT / 2 < face.score < _SURE and not in_background
        return hints.turned(picture, face) if doubtful else None

    def _closer(self, picture: Bytes, face: Detection, zoom: float) -> Detection:
        """Look again at a face that was small only in the shrunken view that found it."""
        if zoom >= 1 or face.width * zoom >= _CLOSE_UP / 1.5 or face.width <= _TINY / 1.5:
            return face
        square = ARCFACE.square(face.as_face())
        around = Square(square.centre, 2 * square.across)
        return close_up(picture, face, around, 2 * _CLOSE_UP + 32, self.lowest_score) or face

    def _landmarks(self, picture: Bytes, found: list[Detection]) -> list[Face]:
        faces = [face.as_face() for face in found if face.has_eyes]
        if not self.tiny:
            return faces
        if not faces and max(picture.shape[:2]) <= _TIGHT_CROP:
            whole = Square(complex(*picture.shape[1::-1]) / 2, max(picture.shape[:2]))
            return list(filter(None, tiny_aligner.faces_in([picture], [whole], sure=True)))
        large = [face for face in faces if ARCFACE.square(face).side > _TINY]
        small = [face for face in faces if face not in large]
        looks = [
            Square(s.centre, tiny_aligner.SECOND_LOOK * abs(s.across) * s.snapped().across / s.side)
            for s in map(ARCFACE.square, small)
        ]
        aligned = zip(small, tiny_aligner.faces_in([picture] * len(looks), looks), strict=True)
        return [*large, *(attrs.evolve(new, score=old.score) for old, new in aligned if new)]

    def _enlarged(self, crop: Bytes) -> Face | None:
        """Give YuNet a tiny crop at three sizes with a margin, and take the median landmarks."""
        found = []
        for side in (48, 64, 80):
            zoom, margin = side / max(crop.shape[:2]), side // 4
            view = np.pad(zoomed(crop, zoom), [(margin, margin)] * 2 + [(0, 0)], mode="edge")
            central = [
                f
                for f in find(view, 0.2)
                if abs(f.centre - complex(*view.shape[1::-1]) / 2) < side / 4
            ]
            found += [
                f.mapped(1 / zoom, (PIXEL - margin * (1 + 1j)) / zoom - PIXEL) for f in central[:1]
            ]
        if not found:
            return None
        points = np.array([face.points for face in found])
        middle = np.median(points.real, axis=0) + 1j * np.median(points.imag, axis=0)
        face = found[0]._replace(points=middle)
        return face.as_face() if face.has_eyes else None
