"""The default detector: YuNet, with only the work that a video's frames can afford."""

from typing import ClassVar

import attrs

from crossres.numerics.pixels import Bytes
from crossres.params import number
from crossres.records import Face
from crossres_tiny import hints
from crossres_tiny.yunet import CITATION
from crossres_tiny.yunet_network import distinct
from crossres_tiny.yunet_views import seen, tiled

_ENLARGED_UP_TO = 64_000  # Pixels.
_SMALL, _LARGE = 24, 100
"""Faces below the first width are enlarged, and those above the second are sought shrunken too."""


@attrs.frozen
class YuNetVideo:
    """YuNet, for upright faces of 10 px and more.

    A small picture is enlarged twice. In a large one, only the hints of small faces are. The
    aligner ``yunet`` does more, which suits a still.

    Parameters
    ----------
    lowest_score
        The least score of a detection.
    """

    citation: ClassVar[str] = CITATION
    thread_safe: ClassVar[bool] = True

    lowest_score: float = number(0.6, at_least=hints.HINT, below=1)

    def find(self, picture: Bytes) -> list[Face]:
        """Return the faces in a frame, or in a part of one."""
        height, width = picture.shape[:2]
        zoom = 2.0 if height * width <= _ENLARGED_UP_TO else 1.0
        weak = tiled(picture, zoom, hints.HINT if zoom == 1 else self.lowest_score)
        found = [face for face in weak if face.score > self.lowest_score]
        while min(height, width) * zoom > _LARGE:
            zoom /= 4
            found += [
                face
                for face in seen(picture, zoom, self.lowest_score)
                if face.width * zoom > _LARGE / 5
            ]
        found = distinct(sorted(found, key=lambda face: -face.score))
        small = [h for h in distinct([*found, *weak])[len(found) :] if h.width < _SMALL]
        confirmed = (hints.confirmed(picture, hint, self.lowest_score) for hint in small)
        return [
            face.as_face() for face in distinct([*found, *filter(None, confirmed)]) if face.has_eyes
        ]
