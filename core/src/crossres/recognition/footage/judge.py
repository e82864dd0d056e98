"""Telling from their faces whether some frames show one person."""

import itertools
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.faces.detail import as_captured
from crossres.frames import ARCFACE
from crossres.numerics.pixels import Array
from crossres.recognition.footage.glimpses import FRAMES_A_TRACK, Glimpse, Shot, chosen
from crossres.recognition.reader import Seen
from crossres.recognition.recognizer import blaming
from crossres.recognition.templater import Templater

TWO_PEOPLE = -1.0
"""The agreement at and below which two groups of frames plainly show two people."""


@attrs.frozen
class Judge:
    """Aligns the chosen shots of a track, and compares them by a method's ``agreement``.

    Attributes
    ----------
    own
        The model's own templater.
    referee
        The one whose method has ``agreement``, which may be `own`. Without any, no track is split
        or joined.
    doubts
        Whether a face in which the aligner finds no landmarks is taken for a false one.
    thorough
        Whether every shot gets a template, and not only the chosen ones.
    """

    own: Templater
    referee: Templater | None
    doubts: bool = True
    thorough: bool = False

    def people_in(self, glimpses: Sequence[Glimpse]) -> list[list[Glimpse]]:
        """Make the templates of a piece's best shots, and return the glimpses of each person."""
        shots = list(dict.fromkeys(glimpse.shot for glimpse in glimpses))
        made = self._made(shots if self.thorough else chosen(shots))
        if len(made) <= FRAMES_A_TRACK / 2:  # Some may be no faces, so others get their turn.
            made = self._made(chosen(shots))
        groups = self._groups(made)
        if len(groups) > 1 and not self.thorough:
            # Only now is it worth every template, to find just where one person gives way.
            groups = self._groups(self._made(shots))
        if len(groups) == 1:
            return [list(glimpses)]
        return [[glimpse for glimpse in glimpses if glimpse.shot in group] for group in groups]

    def agreement(self, one: Sequence[Shot], other: Sequence[Shot]) -> float | None:
        """Return how plainly two groups of shots show one person, if that can be told."""
        if not (self.referee and one and other):
            return None
        return self._between(_templates(one), _templates(other))

    def as_probe(self, shots: Sequence[Shot]) -> tuple[list[Seen], Templates]:
        """Return some shots that have been judged as the model takes them, with its templates."""
        faces = [self._seen(shot, self.own) for shot in shots]
        if self._templater is self.own:
            return faces, Templates(_templates(shots), np.ones(len(shots), bool))
        return faces, self.own.templates(faces, of_video=not self.thorough)

    @property
    def _templater(self) -> Templater:
        return self.referee or self.own

    def _seen(self, shot: Shot, templater: Templater) -> Seen:
        if templater is not self.own:
            return templater.reader.seen(shot.patch, shot.face)
        shot.seen = shot.seen or templater.reader.seen(shot.patch, shot.face, boxed=shot.boxed)
        return shot.seen

    def _made(self, shots: Sequence[Shot]) -> list[Shot]:
        """Give each shot a template if it can have one, and return those that have."""
        new = [shot for shot in shots if shot.template is None and not shot.spoilt]
        for shot in new:
            if not shot.seen and (aligner := self._templater.reader.aligner):
                shot.patch, square = as_captured(shot.patch, ARCFACE.square(shot.face))
                face = aligner.refine(shot.patch, square)
                shot.face, shot.boxed = face or ARCFACE.face(square), face is None
        sound = [shot for shot in new if not (self.doubts and shot.boxed)]
        faces = [self._seen(shot, self._templater) for shot in sound]
        made = self._templater.templates(faces, of_video=not self.thorough)
        for shot, template, ok in zip(sound, *made, strict=True):
            shot.template = template if ok else None
        for shot in new:
            shot.spoilt = shot.template is None
        return [shot for shot in shots if not shot.spoilt]

    def _between(self, one: Array, other: Array) -> float:
        scorer = self._templater.fitted.scorer
        with blaming(scorer.comparer):
            return scorer.comparer.agreement(scorer.state, one, other)

    def _groups(self, shots: list[Shot]) -> list[list[Shot]]:
        """Divide shots, which are in the order of time, for as long as two parts plainly differ."""
        if len(shots) < 2 or not self.referee:
            return [shots]
        templates = _templates(shots)
        divisions = list(self._divisions(templates))
        agreements = [self._between(templates[part], templates[~part]) for part in divisions]
        if min(agreements) > TWO_PEOPLE:
            return [shots]
        part = divisions[int(np.argmin(agreements))]
        halves = (list(itertools.compress(shots, half)) for half in (part, ~part))
        return self._merged([group for half in halves for group in self._groups(half)])

    def _divisions(self, templates: Array) -> Iterator[Array]:
        """Yield ways to part frames in two: at each moment, and by two frames that differ most."""
        rows = np.arange(len(templates))
        yield from (rows < moment for moment in rows[1:])

        def likeness(group: Array) -> Array:
            return np.array([self._between(group, templates[[row]]) for row in rows])

        one = likeness(templates).argmin()
        yield rows == one
        like_one = likeness(templates[[one]])
        part = like_one > likeness(templates[[like_one.argmin()]])
        if 0 < part.sum() < len(rows):
            yield part

    def _merged(self, groups: list[list[Shot]]) -> list[list[Shot]]:
        """Put together again the groups that some division parted, and that do not differ."""
        merged: list[list[Shot]] = []
        for group in sorted(groups, key=len, reverse=True):
            agreements = [self.agreement(earlier, group) or 0 for earlier in merged]
            if max(agreements, default=TWO_PEOPLE) > 0:
                merged[int(np.argmax(agreements))] += group
            else:
                merged.append(group)
        return merged


def _templates(shots: Sequence[Shot]) -> Array:
    return np.array([shot.template for shot in shots])
