"""The pictures that a model keeps: to show its people by, and to enrol them again from."""

import io
import json
from collections.abc import Collection

import attrs
import numpy as np

from crossres.faces.catalogue import Catalogue
from crossres.faces.faces import Faces, objects
from crossres.faces.names import note
from crossres.faces.pictures import decoded
from crossres.faces.spec import DataSpec
from crossres.frames import ARCFACE, Square, cut, outline, square_of
from crossres.methods.structure import structure
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Bytes, to_grey, to_images, to_pillow
from crossres.numerics.resize import resize
from crossres.recognition.builder import Tools
from crossres.recognition.exhibits import Cutout
from crossres.recognition.reader import Setup
from crossres.records import Entry, Face
from crossres.watchlist.roll import Card, Roll, key_of

CUT = "cut"
"""The place of a face in a picture that is cut in the model's own frame already."""

SMALL_BELOW = 48
"""A portrait whose face is smaller serves badly, and its label cannot be judged."""

_SIDE, _MARGIN = 256, 1.8
_PIXEL = 0.5 + 0.5j
_LEAST_DETAIL = 0.14  # Of LFW's photographs, 1 in 100 has less; of faces of 24 px, 19 in 20.


def roll_of(faces: Faces, setup: Setup) -> tuple[Roll, list[str]]:
    """Return a card with a kept picture for each face, and notes on the poor portraits."""

    def keep(row: int) -> tuple[bytes, str, str]:
        picture, place = faces.picture(row), faces.places[row]
        kept = _with_landmarks if place and place.points else _as_a_crop
        poor = _fault(picture, faces.square(row, ARCFACE)) if faces.roles[row] != "train" else ""
        return *kept(picture, place, min(setup.high)), poor

    cards, pictures, faults = [], {}, dict[str, list[str]]()
    for row, (content, place, fault) in enumerate(in_threads(keep, range(len(faces)))):
        role = str(faces.roles[row]) or "gallery"
        pictures[key := key_of(content)] = content
        cards.append(Card(faces.subjects[row], role, key, place).sealed())
        if fault and role == "gallery" and min(setup.high) >= SMALL_BELOW:
            faults.setdefault(fault, []).append(faces.names[row])
    what = "Portraits that are too {} to serve well; replace them if you can"
    notes = [line for fault, names in faults.items() for line in note(what.format(fault), names)]
    return Roll(cards, pictures), notes


def faces_of(roll: Roll, setup: Setup, tools: Tools) -> Faces:
    """Return the faces in the kept pictures of a roll's `Roll.face_rows`."""
    cards = [roll.cards[row] for row in roll.face_rows]
    entries = []
    for card in cards:
        entries.append(Entry(card.subject, card.subject, card.role, _face_of(card), cropped=True))  # type: ignore[arg-type]
    spec = DataSpec("the model", frame=setup.frame)
    faces = tools.read(Catalogue(entries, [roll.pictures[card.picture] for card in cards], spec))
    frames = (None if c.place == CUT else f for c, f in zip(cards, faces.frames, strict=True))
    usable = np.ones(len(faces), bool)
    return attrs.evolve(faces, frames=objects(frames), usable=usable, notes=())


def cutouts(roll: Roll, subjects: Collection[str]) -> dict[str, Cutout]:
    """Return the face of each of some people, unless their picture has left the file since."""
    found = {}
    for subject, card in roll.portraits(subjects).items():
        if content := roll.pictures.get(card.picture):
            picture, face = decoded(content, f"the portrait of {subject}"), _face_of(card)
            square = ARCFACE.square(face) if face else Square.central(picture)
            found[subject] = Cutout.of(picture, outline(square, picture.shape))
    return found


def place_of(face: Face) -> str:
    """Return a face's landmarks as a card holds them."""
    return json.dumps({"points": np.round(face.points, 3).tolist(), "scheme": face.scheme})


def encoded(picture: Bytes, kind: str = "PNG") -> bytes:
    """Return the content of a PNG or JPEG file."""
    to_pillow(picture).save(file := io.BytesIO(), kind, quality=92, compress_level=3)
    return file.getvalue()


def _face_of(card: Card) -> Face | None:
    return None if card.place in ("", CUT) else structure(Face, json.loads(card.place))


def _with_landmarks(picture: Bytes, face: Face, least: int) -> tuple[bytes, str]:
    """Return the upright face with its surroundings, and its landmarks there."""
    own = ARCFACE.square(face)
    square = Square(own.centre, _MARGIN * own.across)
    side = min(square.side, max(_SIDE, round(_MARGIN * least)))
    points = np.array([complex(*point) for point in face.points]) + _PIXEL
    moved = ((points - square.centre) / square.across + _PIXEL) * side - _PIXEL
    kept = Face(tuple(zip(moved.real, moved.imag, strict=True)), scheme=face.scheme)
    return encoded(cut(picture, square, side), "JPEG"), place_of(kept)


def _as_a_crop(picture: Bytes, box: Face | None, least: int) -> tuple[bytes, str]:
    """Return a ready crop without loss, so that it is enrolled again as it was."""
    square = square_of(box, picture.shape, None, ARCFACE)
    return encoded(cut(picture, square, min(square.side, max(_SIDE, least)))), ""


def _fault(picture: Bytes, square: Square) -> str:
    """Say whether a face is small, or has next to no detail that one of 28 px would lack."""
    if square.side < SMALL_BELOW:
        return f"small (under {SMALL_BELOW} px)"
    face = to_grey(to_images(cut(picture, square, 112)[None]))
    detail = face - resize(resize(face, (28, 28)), (112, 112))
    inner = np.s_[0, 30:100, 24:88]
    return "blurred" if detail[inner].std() < _LEAST_DETAIL * face[inner].std() else ""
