"""Telling from their faces whether some frames show one person."""

import itertools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.faces.detail import as_captured
from crossres.frames import ARCFACE
from crossres.numerics.pixels import Array
from crossres.recognition.footage.glimpses import Glimpse, Shot, chosen
from crossres.recognition.reader import Seen
from crossres.recognition.recognizer import blaming
from crossres.recognition.templater import Templater

ONE_PERSON, TWO_PEOPLE = 1.0, -1.0
"""The agreements from which on two groups of frames plainly show one person, and plainly two."""

_SUSPECT, _NEIGHBOURS = 0.0, 3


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
        if any(shot.spoilt for shot in shots):  # Some were no faces, so others get their turn.
            made = self._made(chosen(shots))
        agreement, part = self._least_agreeing(made)
        if TWO_PEOPLE < agreement < _SUSPECT:
            # One or two frames cannot settle it, so their neighbours are heard too.
            odd = list(itertools.compress(made, part if 2 * part.sum() <= len(part) else ~part))
            more = _neighbours(shots.index(odd[0]), shots)
            made = self._made([shot for shot in shots if shot in made or shot in more])
            agreement = self._least_agreeing(made)[0]
        # Only then is it worth every template, to find just where one person gives way.
        groups = self._groups(self._made(shots)) if agreement <= TWO_PEOPLE else [shots]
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
        agreement, part = self._least_agreeing(shots)
        if agreement > TWO_PEOPLE:
            return [shots]
        halves = (list(itertools.compress(shots, half)) for half in (part, ~part))
        return self._merged([group for half in halves for group in self._groups(half)])

    def _least_agreeing(self, shots: Sequence[Shot]) -> tuple[float, Array]:
        """Return the least agreement between two parts of some shots, and one of those parts."""
        if len(shots) < 2 or not self.referee:
            return math.inf, np.ones(len(shots), bool)
        templates = _templates(shots)
        agreements = (
            (self._between(templates[part], templates[~part]), part)
            for part in self._divisions(templates)
        )
        return min(agreements, key=lambda pair: pair[0])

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


def _neighbours(place: int, shots: Sequence[Shot]) -> list[Shot]:
    """Return the few shots without a template that are nearest in time to one of them."""
    nearest = (shots[row] for row in sorted(range(len(shots)), key=lambda row: abs(row - place)))
    return [shot for shot in nearest if shot.template is None and not shot.spoilt][:_NEIGHBOURS]


def _templates(shots: Sequence[Shot]) -> Array:
    return np.array([shot.template for shot in shots])
