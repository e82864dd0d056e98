"""From probes to decisions. `identify` and a study's watchlists both decide here."""

import itertools
import statistics
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.numerics.pixels import Array
from crossres.recognition.calibration.strength import Strength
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
_UNUSABLE = "the picture is flat, or the matcher could not use it"
_TIED = "two people tie for the best score, so one face may be enrolled under two names"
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
    log10_lr
        How much likelier the score is for the same person than for two people, as a power of ten.
        It was measured on public sets, is not validated for casework, and never proves identity.
        It is None unless the method ships a calibration that covers this probe.
    chance
        The share of strangers whose best score in this gallery is as high, or None as above. It
        stays between 0.001 and 0.5, which stand for all that is beyond them.
    """

    subject: str
    score: float
    threshold: float | None
    number: int
    log10_lr: float | None = None
    chance: float | None = None


class Verdict(NamedTuple):
    """The decision on one probe, the reason if that is ``undecided``, and its closest people.

    `used` tells which of its frames made that answer, and `size` is their median side.
    """

    decision: Decision
    reason: str
    candidates: list[Candidate]
    used: list[bool]
    size: int


class _Usable(NamedTuple):
    """Some probes; the size of each frame, and whether it is used; and which have a threshold."""

    probes: Probes
    sizes: Array
    used: Array
    covered: Array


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

    @cached_property
    def strength(self) -> Strength | None:
        """What weighs the evidence of its scores, if its method ships that."""
        named = sum(map(bool, self.subjects))
        return Strength.of(self.fitted, self.scorer, self.gallery, named, self.calibration)

    @property
    def templater(self) -> Templater:
        """What makes its probes' templates."""
        return Templater(self.fitted, self.reader)

    def templates(self, tracks: Sequence[Track]) -> Templates:
        """Return the template of every frame. A flat one fails."""
        return self.templater.templates([seen for track in tracks for seen in track])

    def scores(self, tracks: Sequence[Track], templates: Templates) -> Array:
        """Return the score of each probe with each person."""
        return self.gallery.scores(self.scorer, self._usable(tracks, templates).probes)

    def ratios(self, tracks: Sequence[Track], templates: Templates, scores: Array) -> Array | None:
        """Return the log10 likelihood ratios of those scores, with 0 where `decide` gives none."""
        if not self.strength:
            return None
        usable = self._usable(tracks, templates)
        ratios = self.strength.ratios(usable.probes.merged(self.scorer), scores)
        return np.where(usable.covered[:, None], ratios, 0)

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
        probes, sizes, used, covered = self._usable(tracks, templates)
        with blaming(self.scorer.comparer):
            # The second person shows whether the first one ties.
            searched = probes.merged(self.scorer, others)
            found = self.gallery.search(self.scorer, searched, min(max(top, 2), self.gallery.count))
            by_frame = self.calibration.at(
                sizes[used], found.people[probes.owners], blend=self.reader.setup.low is None
            )
            thresholds = np.zeros(found.scores.shape)
            thresholds[probes.present] = probes.pooled(self.scorer, by_frame)
        ratios = self.strength.ratios(searched, found.scores) if self.strength else None

        def candidate(row: int, place: int, size: int) -> Candidate:
            person, score = int(found.people[row, place]), float(found.scores[row, place])
            subject, needed = self.subjects[person], float(thresholds[row, place])
            plain = Candidate(subject, score, needed if subject and covered[row] else None, person)
            if not (self.strength and ratios is not None and covered[row]):
                return plain
            chance = self.strength.chance(size, score - needed)
            return plain._replace(log10_lr=round(float(ratios[row, place]), 3), chance=chance)

        verdicts, frames_used = [], iter(used.tolist())
        for row, track in enumerate(tracks):
            own = list(itertools.islice(frames_used, len(track)))
            size = _median_size(list(itertools.compress(track, own)) or track)
            places = np.flatnonzero(np.isfinite(found.scores[row])).tolist()
            candidates = [candidate(row, place, size) for place in places]
            decision, reason = self._decision(
                candidates, "" if covered[row] else self._doubt(track)
            )
            verdicts.append(Verdict(decision, reason, candidates[:top], own, size))
        return verdicts

    def _usable(self, tracks: Sequence[Track], templates: Templates) -> _Usable:
        """Set aside the frames that no threshold covers, unless a probe has no others."""
        owners = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
        sizes = np.array([seen.size for track in tracks for seen in track], np.int64)
        boxed = np.array([seen.boxed for track in tracks for seen in track], bool)
        sound = templates.ok & (sizes >= self.calibration.sizes[0]) & ~boxed
        covered = np.bincount(owners, sound, len(tracks)) > 0
        used = np.where(covered[owners], sound, templates.ok)
        probes = Probes.of(Templates(templates.values, used), owners, len(tracks))
        return _Usable(probes, sizes, used, covered)

    def _doubt(self, track: Track) -> str:
        too_small = _TOO_SMALL.format(self.calibration.sizes[0])
        return _NO_LANDMARKS if any(seen.boxed for seen in track) else too_small

    def _decision(self, candidates: Sequence[Candidate], doubt: str) -> tuple[Decision, str]:
        if doubt or not candidates:
            return "undecided", doubt if candidates else _UNUSABLE
        best = candidates[0].score
        leaders = [c for c in candidates if best - c.score <= TIE * abs(best)]
        if not any(map(_reaches, leaders)):
            return "no-match", ""
        if len(leaders) > 1:
            return "undecided", _TIED
        return ("match", "") if self.calibration.holds else ("undecided", _FEW_STRANGERS)


def _reaches(candidate: Candidate) -> bool:
    needed = candidate.threshold
    return needed is not None and bool(accepted(np.array(candidate.score), needed))


def _median_size(frames: Track) -> int:
    return round(statistics.median(seen.size for seen in frames)) if frames else 0
