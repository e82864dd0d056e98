"""From probes to decisions. `identify` and a study's watchlists both decide here."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.numerics.pixels import Array
from crossres.recognition.calibration.thresholds import TIE, Calibration
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.metrics.verification import accepted
from crossres.recognition.reader import Reader, Seen
from crossres.recognition.recognizer import Fitted, Scorer, blaming
from crossres.recognition.templater import Templater

Decision = Literal["match", "no-match", "undecided"]

Track = Sequence[Seen]
"""The frames of one probe. A still has one."""

_NO_LANDMARKS = "no landmarks were found, so this may not be a face"
_TOO_SMALL = "the face is smaller than {} px, the least that this model has a threshold for"
_FEW_STRANGERS = "the model has seen too few strangers; give it --strangers or a looser --fpir"


class Candidate(NamedTuple):
    """An enrolled person who is close to a probe. A candidate is a lead, and not a match.

    Attributes
    ----------
    subject
        The person's name. A distractor has none.
    threshold
        The score that a match with them needs, or None if no score would do.
    number
        Their place in the gallery.
    """

    subject: str
    score: float
    threshold: float | None
    number: int


class Verdict(NamedTuple):
    """The decision on one probe, the reason if that is ``undecided``, and its closest people."""

    decision: Decision
    reason: str
    candidates: list[Candidate]


@attrs.frozen(eq=False, slots=False)
class Searcher:
    """A fitted recognizer with its gallery and its thresholds. Several threads may share one.

    `subjects` names each person of the gallery.
    """

    fitted: Fitted
    reader: Reader
    gallery: Gallery
    subjects: Sequence[str]
    calibration: Calibration

    @cached_property
    def scorer(self) -> Scorer:
        """The comparer, ready for this gallery."""
        # Pooled features score higher, strangers' too, and only shipped thresholds allow for that.
        scorer = attrs.evolve(self.fitted.scorer, may_pool=self.calibration.shipped)
        return self.gallery.adapted(scorer)

    @property
    def templater(self) -> Templater:
        """What makes its probes' templates."""
        return Templater(self.fitted, self.reader)

    def templates(self, tracks: Sequence[Track]) -> Templates:
        """Return the template of every frame. A flat one fails."""
        return self.templater.templates([seen for track in tracks for seen in track])

    def scores(self, tracks: Sequence[Track], templates: Templates) -> Array:
        """Return the score of each probe with each person."""
        return self.gallery.scores(self.scorer, self._usable(tracks, templates)[0])

    def decide(
        self,
        tracks: Sequence[Track],
        templates: Templates,
        top: int,
        others: Sequence[Array | None] = (),
    ) -> list[Verdict]:
        """Search for some probes, and hold each one's best score against its threshold.

        `others` has, for each probe, the templates of other people in its footage, or None.
        """
        probes, sizes, covered = self._usable(tracks, templates)
        with blaming(self.scorer.comparer):
            # The second person shows whether the first one ties.
            searched = probes.merged(self.scorer, others)
            found = self.gallery.search(self.scorer, searched, min(max(top, 2), self.gallery.count))
            by_frame = self.calibration.at(
                sizes, found.people[probes.owners], blend=self.reader.setup.low is None
            )
            thresholds = np.zeros(found.scores.shape)
            thresholds[probes.present] = probes.pooled(self.scorer, by_frame)

        verdicts = []
        for row, track in enumerate(tracks):
            doubt = "" if covered[row] else self._doubt(track)
            candidates = []
            for place in np.flatnonzero(np.isfinite(found.scores[row])):
                person, score = int(found.people[row, place]), float(found.scores[row, place])
                subject = self.subjects[person]
                threshold = float(thresholds[row, place]) if subject and not doubt else None
                candidates.append(Candidate(subject, score, threshold, person))
            verdicts.append(Verdict(*self._decision(candidates, doubt), candidates[:top]))
        return verdicts

    def _usable(self, tracks: Sequence[Track], templates: Templates) -> tuple[Probes, Array, Array]:
        """Return the probes, the size of each of their frames, and which have a threshold.

        Frames that no threshold covers are set aside, unless a probe has no others.
        """
        owners = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
        sizes = np.array([seen.size for track in tracks for seen in track], np.int64)
        boxed = np.array([seen.boxed for track in tracks for seen in track], bool)
        sound = templates.ok & (sizes >= self.calibration.sizes[0]) & ~boxed
        covered = np.bincount(owners, sound, len(tracks)) > 0
        used = np.where(covered[owners], sound, templates.ok)
        probes = Probes.of(Templates(templates.values, used), owners, len(tracks))
        return probes, sizes[used], covered

    def _doubt(self, track: Track) -> str:
        too_small = _TOO_SMALL.format(self.calibration.sizes[0])
        return _NO_LANDMARKS if any(seen.boxed for seen in track) else too_small

    def _decision(self, candidates: Sequence[Candidate], doubt: str) -> tuple[Decision, str]:
        if not candidates:
            return "no-match", ""
        if doubt:
            return "undecided", doubt
        best, *others = candidates
        tied = bool(others) and best.score - others[0].score <= TIE * abs(best.score)
        if tied or best.threshold is None or not accepted(np.array(best.score), best.threshold):
            return "no-match", ""
        return ("match", "") if self.calibration.holds else ("undecided", _FEW_STRANGERS)
