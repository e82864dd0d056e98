"""YuNet's network: from a picture to the faces that it finds at that scale."""

from typing import NamedTuple, Self

import numpy as np

from crossres import Array
from crossres.networks import open_network
from crossres.numerics.pixels import Bytes
from crossres.weights import ModelFile

WEIGHTS = ModelFile(
    name="yunet_n_dynamic.onnx",
    sha256="104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
    url="https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
    "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_dynamic.onnx",
)

_STRIDES = (8, 16, 32)
_OVERLAP = 0.3


class Detection(NamedTuple):
    """One face. Places are x + iy, with the centre of the top left pixel at 0."""

    score: float
    centre: complex
    extent: complex
    points: Array

    @property
    def width(self) -> float:
        """The shorter side of its box."""
        return min(self.extent.real, self.extent.imag)

    def mapped(self, factor: complex, shift: complex) -> Self:
        """Return it where each place z becomes ``factor * z + shift``."""
        centre, points = factor * self.centre + shift, factor * self.points + shift
        return self._replace(centre=centre, extent=abs(factor) * self.extent, points=points)


def find(picture: Bytes, lowest_score: float) -> list[Detection]:
    """Return the faces in a picture as it is, the surest first."""
    height, width = picture.shape[:2]
    planes = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
    planes[0, :, :height, :width] = picture.transpose(2, 0, 1)[::-1]
    outputs = open_network(WEIGHTS.path()).run(None, {"input": planes})
    found = []
    for level, stride in enumerate(_STRIDES):
        kind, presence, boxes, points = (output[0] for output in outputs[level::3])
        scores = np.sqrt(kind[:, 0] * presence[:, 0])
        for row in np.flatnonzero(scores > lowest_score).tolist():
            cell = complex(*divmod(row, planes.shape[3] // stride)[::-1])
            centre, extent = (
                (cell + complex(*boxes[row, :2])) * stride,
                complex(*np.exp(boxes[row, 2:])) * stride,
            )
            five = (cell + points[row, ::2] + 1j * points[row, 1::2].astype(float)) * stride
            found.append(Detection(float(scores[row]), centre, extent, five))
    return distinct(sorted(found, key=lambda face: -face.score))


def distinct(faces: list[Detection]) -> list[Detection]:
    """Drop each face whose box overlaps that of an earlier one."""
    boxes = np.array([(face.centre, face.extent) for face in faces], complex).reshape(-1, 2)
    centres, extents = boxes[:, :1].copy().view(float), boxes[:, 1:].copy().view(float)
    low, high, areas = centres - extents / 2, centres + extents / 2, extents.prod(axis=1)
    kept, left = [], np.arange(len(faces))
    while len(left):
        first, left = left[0], left[1:]
        sides = np.minimum(high[left], high[first]) - np.maximum(low[left], low[first])
        shared = sides.clip(0).prod(axis=1)
        left = left[shared <= _OVERLAP * (areas[left] + areas[first] - shared)]
        kept.append(faces[first])
    return kept
