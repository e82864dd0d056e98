"""Models in format 1, which give the scores that they gave when they were saved.

Their galleries were cut in dlib's frame, with dlib's detector, so their probes are too.
"""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from crossres.faces.locating import is_small
from crossres.frames import DLIB, Square, cut
from crossres.methods.checked import CheckedMatcher
from crossres.methods.method import Method
from crossres.methods.structure import values_of
from crossres.numerics.pixels import Array, Bytes, Images, State, shape_of, to_images
from crossres.numerics.resize import resize_matrix, separable
from crossres.recognition.reader import Reader
from crossres.records import Face

_DLIB_EYES = 0.318, 0.667, 0.313


def migrated(
    header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return a header and arrays in format 2."""
    kind, old = header["kind"], header["calibration"]
    parts = [(kind, header["method"]), ("matcher", header["matcher"])]
    aligner = {"kind": "aligner", "table": {"name": "matchers:dlib-hog"}, "files": None}
    table = {
        key: header[key] for key in ("low", "high", "channels", "degradation", "seed", "subjects")
    }
    table |= {
        "methods": [
            {"kind": kind, **part, "table": _as_fitted(part["table"])}
            for kind, part in parts
            if part
        ],
        "aligner": aligner if header["align"] else None,
        "gallery": "sharp",
        "high_is_set": True,
        "frame": None,
        "learned_from_gallery": True,
        "first_format": True,
        "calibration": old and {**old, "bands": [{"size": min(header["low"])}]},
    }
    renamed = {
        f"{kind}/{name[7:]}" if name.startswith("method/") else name: a
        for name, a in arrays.items()
    }
    thresholds = (
        np.full((1, len(header["subjects"])), old["threshold"]) if old else np.empty((0, 0))
    )
    return table, renamed | {"thresholds": thresholds}


def _as_fitted(table: Mapping[str, Any]) -> dict[str, Any]:
    """Write out the defaults that have changed, such as the scaling of the ``arcface`` preset."""
    own = {
        key: _as_fitted(value) if isinstance(value, dict) else value for key, value in table.items()
    }
    if (
        own.get("name") == "matchers:onnx"
        and own.get("preset") == "arcface"
        and own.get("mean") is None
    ):
        own["mean"] = 127.5
    if own.get("name") == "sdsr:adapted":
        return {"name": "sdsr:_adapted-format-1", "matcher": own["matcher"]}
    return own


@attrs.frozen
class Format1Reader(Reader):
    """Takes the central face alone, aligns no small picture, and resizes in one step."""

    @property
    def restores(self) -> bool:
        return False

    def _places(self, picture: Bytes, name: object, *, every: bool) -> list[Face | None]:
        if is_small(picture.shape) or picture.shape[:2] == self.setup.low:
            return [None]
        return super()._places(picture, name, every=every)[:1]

    def cut(self, picture: Bytes, square: Square) -> Bytes:
        assert self.setup.low
        return cut(picture, square, self.setup.low[0])


def in_dlib_frame(method: Method) -> Method:
    """Return a method that takes crops in dlib's frame, whichever frame its matcher has now."""
    if isinstance(method, CheckedMatcher):
        return method if method.frame == DLIB else _Moving(*attrs.astuple(method, recurse=False))
    inner = {
        k: in_dlib_frame(v) for k, v in values_of(method.instance).items() if isinstance(v, Method)
    }
    return (
        attrs.evolve(method, instance=attrs.evolve(method.instance, **inner)) if inner else method
    )


@attrs.frozen
class _Moving(CheckedMatcher):
    """Scales and shifts each crop to within a pixel of the matcher's own frame."""

    @property
    def frame(self) -> Any:
        return DLIB

    def enrol(self, state: State, images: Images | Bytes) -> Any:
        return super().enrol(state, self._moved(images))

    def embed(self, state: State, images: Images | Bytes) -> Array:
        return super().embed(state, self._moved(images))

    def _moved(self, pictures: Any) -> Images:
        own, images = super().frame, to_images(pictures) if pictures.dtype == np.uint8 else pictures
        middle, (left, right, level) = sum(own.eyes) / 2 + (0.5 + 0.5j), _DLIB_EYES
        scaled = round(own.side * (own.eyes[1] - own.eyes[0]).real / (right - left))

        def axis(length: int, source: float, target: float) -> Array:
            picked = np.arange(own.side) + round(source * scaled - target * own.side)
            return np.asarray(resize_matrix(length, scaled)[np.clip(picked, 0, scaled - 1)])

        height, width = shape_of(images)
        rows = axis(height, level, middle.imag)
        columns = axis(width, (left + right) / 2, middle.real)
        return np.clip(separable(images, rows, columns), 0, 1)
