"""CMU Multi-PIE (Gross et al. 2010). Never run on the real files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import attrs

from crossres.layouts import matching
from crossres.params import number
from crossres.records import Entry

Expression: TypeAlias = Literal["neutral", "smile", "surprise", "squint", "disgust", "scream"]
_OneSide: TypeAlias = Literal["11_0", "12_0", "09_0", "08_0", "13_0", "14_0"]
_OtherSide: TypeAlias = Literal["05_0", "04_1", "19_0", "20_0", "01_0", "24_0"]
Camera: TypeAlias = Literal[_OneSide, "05_1", _OtherSide, "08_1", "19_1"]

_RECORDINGS: dict[int, tuple[Expression, ...]] = {
    1: ("neutral", "smile"),
    2: ("neutral", "surprise", "squint"),
    3: ("neutral", "smile", "disgust"),
    4: ("neutral", "neutral", "scream"),
}
_EXPRESSIONS = {
    (session, recording): expression
    for session, expressions in _RECORDINGS.items()
    for recording, expression in enumerate(expressions, 1)
}


@attrs.frozen
class MultiPie:
    """Multi-PIE: by default frontal and neutral, lit from the front, in every session.

    Parameters
    ----------
    cameras
        ``05_1`` is frontal.
    lights
        Shots 0 and 19 have no flash.
    per_subject
        Keep only this many of each person's pictures, from their earliest session on.
    """

    cameras: tuple[Camera, ...] = ("05_1",)
    sessions: tuple[int, ...] = number((1, 2, 3, 4), at_least=1, at_most=4)
    expressions: tuple[Expression, ...] = ("neutral",)
    lights: tuple[int, ...] = number((7,), at_least=0, at_most=19)
    per_subject: int | None = number(None, at_least=1)

    def entries(self, root: Path, pictures: Sequence[str]) -> Iterator[Entry]:
        """Label ``001_01_01_051_07``: person, session, recording, camera and light."""
        shots = matching(pictures, r"(\d{3})_(\d\d)_(\d\d)_(\d\d)(\d)_(\d\d)")
        taken: Counter[str] = Counter()
        for name, found in sorted(shots, key=lambda shot: shot[1][0]):
            subject, session, recording, arm, camera, light = found.groups()
            if (
                int(session) in self.sessions
                and _EXPRESSIONS.get((int(session), int(recording))) in self.expressions
                and f"{arm}_{camera}" in self.cameras
                and int(light) in self.lights
                and taken[subject] != self.per_subject
            ):
                taken[subject] += 1
                yield Entry(name, subject)
