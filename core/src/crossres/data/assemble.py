"""Turning a list of entries into crops, holding one source picture at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeAlias

import attrs
import numpy as np

from crossres.data.crop import Square, central_face, cut, fits, square_of
from crossres.data.dataset import Dataset
from crossres.data.detection import TINY, Detector, is_tiny
from crossres.data.names import note, refuse
from crossres.data.pictures import with_channels
from crossres.data.spec import DataSpec
from crossres.errors import InputError
from crossres.numerics.pixels import Bytes, is_flat, picture_id
from crossres.records import Entry, Face

Reader: TypeAlias = Callable[[str], Bytes]
Remark: TypeAlias = Literal["", "flat", "faceless", "several", "tiny", "oblong", "unaligned"]

_REMARKS: dict[Remark, str] = {
    "faceless": "No face found; never enrolled or trained on, and a miss as a probe",
    "flat": "Of one flat colour; never enrolled or trained on, and a miss as a probe",
    "several": "Several faces found; the one nearest the centre is used",
    "tiny": f"At most {TINY} px, so taken as crops without detection",
    "oblong": "Crops that are not square; the central square is used",
    "unaligned": "Landmarks ignored, as align is false",
}


@attrs.frozen(eq=False)
class _Crop:
    """How one face was cut out. `face` is None where there is none."""

    face: Face | None
    square: Square
    small: Bytes | None
    source: str
    remark: Remark


_Cut: TypeAlias = tuple[_Crop, Bytes]


def assemble(
    entries: Sequence[Entry], read: Reader, spec: DataSpec, side: int
) -> tuple[Dataset, list[Entry]]:
    """Return the set, and its entries with the coordinates that were used."""
    images = np.empty((len(entries), side, side, 3 if spec.colour else 1), np.uint8)
    by_row = {}
    for row, (crop, pixels) in _cut_all(entries, read, spec, side):
        if spec.colour is None and pixels.shape[2] > images.shape[3]:
            images = images.repeat(3, axis=3)
        images[row], by_row[row] = with_channels(pixels, images.shape[3]), crop
    crops = [by_row[row] for row in range(len(entries))]
    originals = _originals(crops)
    notes = [
        sentence
        for remark, what in _REMARKS.items()
        for sentence in note(
            what, [e.name for e, crop in zip(entries, crops, strict=True) if crop.remark == remark]
        )
    ]
    dataset = Dataset(
        images=images,
        subjects=tuple(entry.subject for entry in entries),
        names=tuple(entry.name for entry in entries),
        roles=tuple(entry.role for entry in entries),
        usable=np.array([crop.face is not None for crop in crops]),
        originals=originals,
        small={
            row: with_channels(crop.small, images.shape[3])
            for row, crop in enumerate(crops)
            if crop.small is not None
        },
        notes=(*notes, *_mixed_framing(entries, crops), *_repeats(entries, originals)),
    )
    return dataset, [
        attrs.evolve(entry, face=crop.face, usable=crop.face is not None)
        for entry, crop in zip(entries, crops, strict=True)
    ]


def _cut_all(
    entries: Sequence[Entry], read: Reader, spec: DataSpec, side: int
) -> Iterator[tuple[int, _Cut]]:
    """Read every picture before detecting in any, so that bad files are named at once."""
    detector = Detector(spec.make_aligner)
    problems, waiting = [], []
    for row, entry in enumerate(entries):
        try:
            if crop := _cut_without_detector(entry, read(entry.name), spec.align, side):
                yield row, crop
            else:
                detector.start(entry.name)
                waiting.append((row, entry.name))
        except InputError as error:
            problems.append(str(error))
    refuse("pictures that cannot be used; repair or remove them", problems)
    for row, name in waiting:
        picture = read(name)
        faces = detector.faces(picture, name)
        remark: Remark = "several" if faces[1:] else "" if faces else "faceless"
        yield row, _cut(picture, faces[0] if faces else None, side, remark)


def _cut_without_detector(entry: Entry, picture: Bytes, align: bool, side: int) -> _Cut | None:
    height, width = picture.shape[:2]
    if is_flat(picture[None])[0]:
        return _cut(picture, None, side, "flat")
    if not entry.usable:
        return _cut(picture, None, side, "faceless")
    face = entry.face
    remark: Remark = ""
    if face and face.points and not align:
        face, remark = Face(box=face.box) if face.box else None, "unaligned"
    if face:
        if not fits(square_of(face), picture):
            raise InputError(
                f"{entry.name}: the coordinates {face.points or face.box} do not fit its "
                f"{width} x {height} pixels"
            )
        return _cut(picture, face, side, remark)
    if entry.cropped or not align:
        remark = remark or ("oblong" if height != width else "")
        return _cut(picture, central_face(picture), side, remark)
    return _cut(picture, central_face(picture), side, "tiny") if is_tiny(picture) else None


def _cut(picture: Bytes, face: Face | None, side: int, remark: Remark) -> _Cut:
    square = square_of(face or central_face(picture))
    pixels = cut(picture, square, side)
    if face and is_flat(pixels[None])[0]:
        return _cut(picture, None, side, "flat")
    small = cut(picture, square, square.side) if square.side < side else None
    return _Crop(face, square, small, picture_id(picture), remark), pixels


def _originals(crops: Sequence[_Crop]) -> tuple[str, ...]:
    """Name each face by its picture, and tell apart the faces of a group photo by their places."""
    seen: defaultdict[str, list[Square]] = defaultdict(list)
    originals = []
    for crop in crops:
        squares, square = seen[crop.source], crop.square
        near = (abs(s.centre - square.centre) < max(s.side, square.side) / 3 for s in squares)
        index = next((index for index, same in enumerate(near) if same), len(squares))
        if index == len(squares):
            squares.append(square)
        originals.append(f"{crop.source}-{index}" if index else crop.source)
    return tuple(originals)


def _mixed_framing(entries: Sequence[Entry], crops: Sequence[_Crop]) -> list[str]:
    if not any(crop.face and crop.face.points for crop in crops):
        return []
    boxed = [
        entry.name
        for entry, crop in zip(entries, crops, strict=True)
        if crop.face and not crop.face.points and crop.remark != "tiny"
    ]
    return note("Cut by a box while others are aligned by landmarks, so framed differently", boxed)


def _repeats(entries: Sequence[Entry], originals: Sequence[str]) -> list[str]:
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry, original in zip(entries, originals, strict=True):
        groups[original].append(entry)
    same: list[str] = []
    different: list[str] = []
    for group in groups.values():
        if len(group) > 1:
            names = " = ".join(entry.name for entry in group[:3]) + " = ..." * (len(group) > 3)
            (different if len({entry.subject for entry in group}) > 1 else same).append(names)
    return [
        *note("Repeated pictures; copies stay on one side of a split", same),
        *note("One picture under different subjects; check the labels", different),
    ]
