"""Second opinions on what YuNet is unsure of: faint hints, and faces that may be turned.

Enlarging a hint helps YuNet, and the aligner for tiny faces judges it independently. YuNet also
finds many turned faces, and gives them the landmarks of upright ones. Close up, it is always surest
of a face that is the right way up.
"""

import cmath
from collections.abc import Iterator

import numpy as np

from crossres.frames import ARCFACE, Square, cut
from crossres.numerics.pixels import Bytes
from crossres_tiny import tiny_aligner
from crossres_tiny.yunet_network import PIXEL, Detection
from crossres_tiny.yunet_views import close_up, close_ups

FAINT, HINT = 0.04, 0.2
"""The least score that gets a second look, and the least that gets one however many there are."""

PLAIN = 0.88
"""A face has to score this much to count as turned. Few do, the wrong way up."""

_PIXELS_A_FAINT_HINT = 25_000
_LIKELY = 4.0  # The log of the aligner's odds that makes up for half of YuNet's score.
_RIGHT_WAY_UP, _LEAD = 0.92, 0.02
_SMALL = 14
_EIGHTH = cmath.rect(1, cmath.pi / 4)


def worth_a_look(hints: list[Detection], picture: Bytes) -> list[Detection]:
    """Return the first of some hints, surest first, so that foliage takes a bounded time."""
    faint = picture.shape[0] * picture.shape[1] // _PIXELS_A_FAINT_HINT
    return hints[: sum(hint.score > HINT for hint in hints) + faint]


def confirmed(picture: Bytes, hint: Detection, lowest_score: float) -> Detection | None:
    """Return the face that a small hint turns out to be when it is enlarged, if any."""
    around = Square(hint.centre + PIXEL, 3 * hint.width * hint.direction).snapped()
    face = close_up(picture, hint, around, 96, lowest_score / 2)
    if face is None or face.score > lowest_score:
        return face
    loose = Square(face.centre + PIXEL, tiny_aligner.SECOND_LOOK * face.length * face.direction)
    return face if tiny_aligner.odds_in([picture], [loose])[0] > _LIKELY else None


def turned(picture: Bytes, face: Detection) -> Detection | None:
    """Return a face with new landmarks, if it is plainly not upright."""

    def quarter_turns(start: complex) -> Iterator[Detection | None]:
        # A small face that is turned is taken for a smaller one.
        around = Square(face.centre + PIXEL, 2.5 * max(face.length, _SMALL) * start)
        return close_ups(cut(picture, around, 96, roughly=True), face, around, HINT)

    looks = quarter_turns(face.direction)
    best = own = next(looks)
    if not own or own.score < _RIGHT_WAY_UP:
        others = list(filter(None, looks))
        if own or others:  # What shows no face at any quarter turn shows none in between.
            others += filter(None, quarter_turns(face.direction * _EIGHTH))
        other = max(others, key=lambda other: other.score, default=None)
        if other and other.score > max(PLAIN, own.score + _LEAD if own else 0):
            best = other
    if not best or not best.has_eyes or best.direction == face.direction == 1:
        return None
    # Its size and its tilt are known only now.
    square = ARCFACE.square(best.as_face())
    side = int(np.clip(3 * square.side, 96, 224))
    return close_up(picture, best, Square(square.centre, 2.3 * square.across), side, PLAIN)
