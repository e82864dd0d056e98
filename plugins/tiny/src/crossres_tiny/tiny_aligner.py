"""Landmarks for faces that are too small for a detector's own.

A network of seven convolutions looks at a crop, enlarged to 32 x 32, and gives ArcFace's five
landmarks and the odds that there is a face at all. It looks a second time at the square that it
found. ``scripts/train_tiny_faces.py`` trained it on FairFace; ``weights/NOTICE`` has the credit.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from crossres import Array
from crossres.frames import ARCFACE, Square, cut
from crossres.networks import open_built
from crossres.networks.graph import Convolution, Graph
from crossres.numerics.pixels import Bytes
from crossres.records import Face

WEIGHTS = Path(__file__).with_name("weights") / "tiny-aligner.npz"
SIDE = 32
LAYERS = ((24, 1), (48, 2), (48, 1), (96, 2), (96, 1), (128, 2), (128, 1))
"""The channels and the stride of each convolution."""

SECOND_LOOK = 1.15
"""The side of the second look, as a multiple of the frame that the first one found."""

MIRRORED = [1, 0, 2, 4, 3]
"""The order of the landmarks in a mirror image."""
_LEAST_ODDS, _SURE_ODDS = 0.0, 8.0


def standardised(crops: Bytes) -> Array:
    """Return the network's (n, 3, 32, 32) input, free of brightness and contrast."""
    levels = np.broadcast_to(crops, (*crops.shape[:3], 3)).transpose(0, 3, 1, 2).astype(np.float32)
    levels -= levels.mean(axis=(1, 2, 3), keepdims=True)
    return np.asarray(levels / (levels.std(axis=(1, 2, 3), keepdims=True) + 4))


def faces_in(
    pictures: Sequence[Bytes], squares: Sequence[Square], *, sure: bool = False
) -> list[Face | None]:
    """Return the face in each picture's square, or None. With `sure`, only a certain one counts."""
    if not pictures:
        return []
    faces, odds = locate(_network(WEIGHTS), pictures, squares)
    least = _SURE_ODDS if sure else _LEAST_ODDS
    return [face if its > least else None for face, its in zip(faces, odds.tolist(), strict=True)]


def odds_in(pictures: Sequence[Bytes], squares: Sequence[Square]) -> Array:
    """Return the log of the odds that each picture's square holds a face, from one look."""
    return _look(_network(WEIGHTS), pictures, squares)[1]


def locate(
    network: Any, pictures: Sequence[Bytes], squares: Sequence[Square]
) -> tuple[list[Face], Array]:
    """Return the face in each picture's square, and the log of the odds that it is one."""
    first = _look(network, pictures, squares)[0]
    closer = [Square(s.centre, SECOND_LOOK * s.across) for s in map(ARCFACE.square, first)]
    return _look(network, pictures, closer)


def build_graph(weights: Mapping[str, Array]) -> bytes:
    """Return the network as an ONNX file."""
    graph, maps = Graph(), "pictures"
    for number, (_, stride) in enumerate(LAYERS):
        layer = Convolution(weights[f"filters{number}"], weights[f"bias{number}"], stride, 1)
        maps = graph.add("Relu", graph.convolve(maps, layer))
    flat = graph.add("Flatten", maps)
    output = graph.add("Gemm", flat, weights["matrix"], weights["bias"], transB=1)
    return graph.serialised((3, SIDE, SIDE), output)


@cache
def _network(weights: Path) -> Any:
    return open_built(
        "tiny-aligner", lambda: build_graph(np.load(weights)), weights, Path(__file__)
    )


def _look(
    network: Any, pictures: Sequence[Bytes], squares: Sequence[Square]
) -> tuple[list[Face], Array]:
    """Average the answers for each square and for its mirror image."""
    crops = [cut(picture, square, SIDE) for picture, square in zip(pictures, squares, strict=True)]
    batch = np.concatenate([standardised(crop[None]) for crop in crops])
    both = np.concatenate([batch, batch[..., ::-1]])
    plain, mirrored = np.split(network.run(None, {"pictures": both})[0].astype(np.float64), 2)
    places = plain[:, :5] + 1j * plain[:, 5:10]
    places += (1j * mirrored[:, 5:10] - mirrored[:, :5])[:, MIRRORED]
    faces = []
    for square, five in zip(squares, places / 2, strict=True):
        points = square.centre + square.across * five - (0.5 + 0.5j)
        if abs(points[1] - points[0]) < 1:  # Too small to be told apart, so nothing was found.
            average = ARCFACE.face(Square(square.centre, max(4, square.side)))
            points = np.array([complex(*point) for point in average.points])
        faces.append(Face(tuple((p.real, p.imag) for p in points.tolist()), scheme="arcface"))
    return faces, (plain[:, 10] + mirrored[:, 10]) / 2
