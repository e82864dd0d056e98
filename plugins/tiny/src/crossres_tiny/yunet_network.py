"""YuNet's network: from a picture to the faces that it finds at that scale."""

import cmath
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from crossres import Array
from crossres.networks import open_built
from crossres.numerics.pixels import Bytes
from crossres.records import Face
from crossres.weights import ModelFile

WEIGHTS = ModelFile(
    name="yunet_n_dynamic.onnx",
    sha256="104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
    url="https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
    "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_dynamic.onnx",
)

PIXEL = 0.5 + 0.5j
"""What leads from a place as YuNet gives it to one that is measured from the picture's corner."""

_STRIDES = np.array([8, 16, 32])
_OVERLAP = 0.3
_HEAD = 0.65  # The radius of a head, as a share of its box. Ears and curls can pass for tiny faces.
_EIGHTH = cmath.pi / 4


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

    @property
    def length(self) -> float:
        """The longer side of its box, which is about that of ArcFace's frame."""
        return max(self.extent.real, self.extent.imag)

    @property
    def direction(self) -> complex:
        """The nearest eighth of a turn to the way from its left eye to its right one."""
        eyes, mouth = self.points[:2].mean(), self.points[3:].mean()
        across = self.points[1] - self.points[0] + (mouth - eyes) / 1j
        return cmath.rect(1, round(cmath.phase(across) / _EIGHTH) * _EIGHTH)

    @property
    def has_eyes(self) -> bool:
        """Whether its eyes are a pixel apart, as a `Face` needs them to be."""
        return bool(abs(self.points[1] - self.points[0]) >= 1.02)

    def as_face(self) -> Face:
        """Return its landmarks and its score."""
        points = tuple((round(p.real, 2), round(p.imag, 2)) for p in self.points.tolist())
        return Face(points, scheme="arcface", score=self.score)

    def mapped(self, factor: complex, shift: complex) -> Self:
        """Return it where each place z becomes ``factor * z + shift``."""
        centre, points = factor * self.centre + shift, factor * self.points + shift
        return self._replace(centre=centre, extent=abs(factor) * self.extent, points=points)


def find(picture: Bytes, lowest_score: float) -> list[Detection]:
    """Return the faces in a picture as it is, the surest first."""
    height, width = picture.shape[:2]
    planes = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
    planes[0, :, :height, :width] = picture.transpose(2, 0, 1)[::-1]
    outputs = _network(WEIGHTS.path()).run(None, {"input": planes})
    # Each output comes once for each stride, with a row for each cell of that stride's grid.
    kind, presence, boxes, points = (np.hstack(outputs[n : n + 3])[0] for n in (0, 3, 6, 9))
    scores = np.sqrt(kind[:, 0] * presence[:, 0])
    rows = np.flatnonzero(scores > lowest_score)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    starts = np.cumsum([0, *(output.shape[1] for output in outputs[:2])])
    levels = np.searchsorted(starts, rows, "right") - 1
    strides = _STRIDES[levels]
    down, across = np.divmod(rows - starts[levels], planes.shape[3] // strides)
    cells = across + 1j * down
    centres = (cells + _places(boxes[rows, :2])[:, 0]) * strides
    extents = _places(np.exp(boxes[rows, 2:]))[:, 0] * strides
    fives = (cells[:, None] + _places(points[rows])) * strides[:, None]
    return [
        Detection(float(scores[rows[n]]), complex(centres[n]), complex(extents[n]), fives[n])
        for n in _apart(centres, extents)
    ]


def distinct(faces: list[Detection]) -> list[Detection]:
    """Drop each face whose box overlaps that of an earlier one, or is a small part of its head."""
    boxes = np.array([(face.centre, face.extent) for face in faces], complex).reshape(-1, 2)
    return [faces[n] for n in _apart(boxes[:, 0], boxes[:, 1], _HEAD)]


@cache
def _network(path: Path) -> Any:
    """A picture takes many looks, and the file is pinned by hash, so it is opened only once."""
    return open_built("yunet", path.read_bytes, path)


def _apart(centres: Array, extents: Array, head: float = 0) -> Iterator[int]:
    """Yield the position of each box that overlaps none that was yielded before."""
    middles, sides = (np.column_stack([z.real, z.imag]) for z in (centres, extents))
    low, high, areas = middles - sides / 2, middles + sides / 2, sides.prod(axis=1)
    left = np.arange(len(centres))
    while len(left):
        first, left = left[0], left[1:]
        common = np.minimum(high[left], high[first]) - np.maximum(low[left], low[first])
        shared = common.clip(0).prod(axis=1)
        apart = shared <= _OVERLAP * (areas[left] + areas[first] - shared)
        near = np.abs(centres[left] - centres[first]) < head * sides[first].max()
        left = left[apart & ~(near & (areas[left] < areas[first] / 3))]
        yield int(first)


def _places(pairs: Array) -> Array:
    """Return rows of x, y, x, y... as rows of x + iy."""
    return pairs.astype(np.float64).view(complex)
