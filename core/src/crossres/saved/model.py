"""A fitted model: a recognizer, its gallery and its thresholds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossres.contract import Templates
from crossres.errors import ConfigError, InputError
from crossres.methods.structure import unstructure
from crossres.numerics.batching import batches, core_count, in_threads
from crossres.numerics.pixels import (
    Array,
    Images,
    Rows,
    is_flat,
    to_bytes,
    to_images,
    with_channels,
)
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Fitted, Route, blaming
from crossres.saved.archive import write_model
from crossres.saved.calibration import TIE, Calibration
from crossres.saved.header import Header
from crossres.saved.reading import Reader

Decision = Literal["match", "no-match", "undecided"]


class Answer(NamedTuple):
    """The outcome of one search. A match is a lead to check, never proof.

    Attributes
    ----------
    decision
        ``undecided`` where the model cannot show that a match would hold its false-positive rate.
    subject
        Who matched. It is None unless the decision is ``match``.
    score
        The best score in the gallery, or None if the probe is flat or failed to enrol.
    """

    decision: Decision
    subject: str | None
    score: float | None


class Candidate(NamedTuple):
    """An enrolled person who is close to a probe, and the score that a match with them needs."""

    subject: str
    score: float
    threshold: float | None
    number: int


class Search(NamedTuple):
    """An answer, with the closest people first to last, and the reason if it is undecided."""

    answer: Answer
    candidates: list[Candidate]
    reason: str = ""


class Frames(NamedTuple):
    """Some probes' pictures after the probe's route, with what else a decision needs of each.

    `owners` numbers the probe that each is a frame of, in rising order.
    """

    templates: Templates
    owners: Rows
    sizes: Rows
    boxed: Array


@attrs.frozen(eq=False, repr=False, slots=False)
class Model:
    """A method fitted to a gallery. `fit`, `fit_gallery` and `load` return one.

    Attributes
    ----------
    header
        Its methods, shapes, subjects and calibration.
    thresholds : (sizes, people)
        The score that a match with each person must exceed, at each of the calibration's sizes.
    extras
        Further arrays: a portrait of each person, and what `enrol` needs.
    notes
        What `fit` left out or could not do. They are not saved.
    """

    header: Header
    fitted: Fitted
    reader: Reader
    gallery: Gallery
    thresholds: Array
    extras: Mapping[str, Array]
    notes: tuple[str, ...] = ()

    def synthesize(self, low: ArrayLike) -> Images:
        """Guess large faces. A guess is never evidence.

        Parameters
        ----------
        low : (n, height, width[, channels])
            Aligned crops, as floats in 0..1 or as uint8. They have the fitted size, if there is
            one.

        Returns
        -------
        float32 (n, height, width, channels) in 0..1, rounded to 8 bits.
        """
        self.check_synthesizes()
        probe = self.fitted.recognizer.probe
        return to_images(
            self.fitted.run(Route(probe.view, probe.steps[:1]), self._crops(low)).values
        )

    def identify(self, low: ArrayLike) -> list[Answer]:
        """Search the gallery for each probe, given as for `synthesize`."""
        return [search.answer for search in self.search(low)]

    def search(self, low: ArrayLike, top: int = 5) -> list[Search]:
        """Do the work of `identify`, and also return the `top` closest people of each probe."""
        _, crops = self.calibration, self._crops(low)
        step = int(np.clip(len(crops) // (2 * core_count()), 16, 256))
        parts = list(
            in_threads(lambda rows: self.templates(list(crops[rows])), batches(len(crops), step))
        )
        sizes, boxed = np.full(len(crops), min(crops.shape[1:3])), np.zeros(len(crops), bool)
        return self.decide(Frames(joined(parts), np.arange(len(crops)), sizes, boxed), top)

    def templates(self, crops: Sequence[Array]) -> Templates:
        """Take crops of any sizes along the probe's route. A flat one fails."""
        by_shape: dict[tuple[int, ...], list[int]] = {}
        flat: list[int] = []
        for row, crop in enumerate(crops):
            (flat if is_flat(crop[None])[0] else by_shape.setdefault(crop.shape, [])).append(row)
        route = self.fitted.recognizer.probe
        first, rest = Route(route.view, route.steps[:1]), Route(route.view, route.steps[1:])
        stacks = (np.stack([crops[row] for row in rows]) for rows in by_shape.values())
        made = joined([self.fitted.run(first, stack) for stack in stacks])
        if by_shape and rest.steps:  # Synthesized faces are of one size, so they go on together.
            made = self.fitted.run(rest, made.values)
        failed = Templates(np.empty((len(flat), 0)), np.zeros(len(flat), bool))
        order = np.argsort([*(row for rows in by_shape.values() for row in rows), *flat])
        return Templates(*(column[order] for column in joined([made, failed])))

    def decide(self, frames: Frames, top: int) -> list[Search]:
        """Search for some probes, and hold each one's best score against its threshold."""
        calibration, scorer = self.calibration, self.fitted.scorer
        count = int(frames.owners.max(initial=-1)) + 1
        sizes = [band.size for band in calibration.bands]
        # Frames that no threshold covers are set aside, unless a probe has no others.
        sound = frames.templates.ok & (frames.sizes >= sizes[0]) & ~frames.boxed
        covered = np.bincount(frames.owners, sound, count) > 0
        used = Templates(
            frames.templates.values, np.where(covered[frames.owners], sound, frames.templates.ok)
        )
        probes, own_sizes = Probes.of(used, frames.owners, count), frames.sizes[used.ok]
        with blaming(scorer.comparer):
            found = self.gallery.search(scorer, probes, min(max(top, 2), self.gallery.count + 1))
            needed = self._thresholds_at(own_sizes, found.people[probes.owners])
            thresholds = np.zeros(found.scores.shape)
            thresholds[probes.present] = probes.pooled(scorer, needed)
        boxed = np.bincount(frames.owners, frames.boxed, count) > 0
        searches = []
        for row, scores in enumerate(found.scores.tolist()):
            limits = thresholds[row].tolist() if covered[row] else [None] * len(scores)
            ranked = zip(found.people[row].tolist(), scores, limits, strict=True)
            candidates = [
                Candidate(self.header.subjects[n], s, t, n) for n, s, t in ranked if s > -np.inf
            ]
            doubt = (
                "" if covered[row] else _NO_LANDMARKS if boxed[row] else _TOO_SMALL.format(sizes[0])
            )
            answer, reason = _answer(candidates, doubt, calibration)
            searches.append(Search(answer, candidates[:top], reason))
        return searches

    def identify_files(
        self, paths: Iterable[str | Path], *, top: int = 5, tracks: bool = False
    ) -> list[Any]:
        """Find every face in some pictures or folders, and search for each.

        With `tracks`, each folder's pictures are the frames of one face. A picture with nobody in
        it gives nothing, and is no error.

        Returns
        -------
        list of crossres.saved.identifying.Sighting

        Raises
        ------
        InputError
            Naming every file that cannot be used.
        """
        from crossres.data.names import refuse
        from crossres.saved.identifying import Unanswered, identify_files

        unanswered = Unanswered()
        given = [paths] if isinstance(paths, str | Path) else paths
        sightings = list(identify_files(self, given, unanswered, top=top, tracks=tracks))
        refuse("pictures that cannot be used", list(map(str, unanswered.errors)))
        return sightings

    def save(self, path: str | Path) -> None:
        """Write the model atomically, readable by its owner only.

        Raises
        ------
        ConfigError
            If `path` exists and is not a crossres model.
        """
        states = self.fitted.states
        arrays = {f"{kind}/{key}": array for kind in states for key, array in states[kind].items()}
        arrays |= {"gallery": self.gallery.templates, "owners": self.gallery.owners}
        write_model(
            Path(path),
            unstructure(self.header),
            {**arrays, "thresholds": self.thresholds, **self.extras},
        )

    @cached_property
    def calibration(self) -> Calibration:
        """What the thresholds rest on. Raises `ConfigError` if the model cannot identify."""
        if self.header.calibration is None:
            raise ConfigError(
                "this model has no gallery, so it only synthesizes. Fit it again with a matcher."
            )
        # Checked this late so that a machine without the matcher's files can still synthesize.
        self.header.methods[-1].verify(self.fitted.recognizer.comparer)
        return self.header.calibration

    @property
    def subjects(self) -> list[str]:
        """The enrolled people. Distractors have no names, and are not among them."""
        return list(filter(None, self.header.subjects))

    @property
    def description(self) -> str:
        """Its methods and the size of its probes, in words."""
        names = " with ".join(method.name for method in self.fitted.recognizer.methods)
        low = self.header.low
        return f"{names} for {f'{low[0]} px probes' if low else 'probes of any size'}"

    def check_synthesizes(self) -> None:
        """Raise `ConfigError` if the model draws no faces."""
        if not self.fitted.recognizer.synthesizes:
            method = self.fitted.recognizer.comparer
            raise ConfigError(
                f"{method.name} is a {method.kind}, which draws no faces; use identify, or fit a "
                "synthesizer such as sdsr-plus"
            )

    def __repr__(self) -> str:
        return f"<Model: {self.description}, {len(self.subjects)} people enrolled>"

    def _thresholds_at(self, sizes: Rows, people: Rows) -> Array:
        """Return the thresholds of some (frames, k) people, at each frame's size."""
        measured = np.log([band.size for band in self.calibration.bands])
        place = np.interp(np.log(sizes), measured, np.arange(len(measured)))[:, None]
        below, above = (
            self.thresholds[way(place).astype(int), people] for way in (np.floor, np.ceil)
        )
        # A model for any size blends the scores of two sizes, so it blends their thresholds too.
        blended = below + place % 1 * (above - below)
        return np.asarray(np.maximum(below, above) if self.header.low else blended)

    def _crops(self, low: ArrayLike) -> Array:
        probes, wanted = as_images(low, "low"), self.header.low
        if wanted is None:
            return with_channels(to_bytes(probes), self.header.channels)
        if probes.shape[1:] != (shape := (*wanted, self.header.channels)):
            raise InputError(f"each probe has shape {probes.shape[1:]}; this model takes {shape}")
        return probes


_NO_LANDMARKS = "no landmarks were found, so this may not be a face"
_TOO_SMALL = "the face is smaller than {} px, the least that this model has a threshold for"
_FEW_STRANGERS = "the model has seen too few strangers; fit it with --strangers or a looser --fpir"


def _answer(
    candidates: Sequence[Candidate], doubt: str, calibration: Calibration
) -> tuple[Answer, str]:
    if not candidates:
        return Answer("no-match", None, None), ""
    best, *others = candidates
    if doubt:
        return Answer("undecided", None, best.score), doubt
    tied = bool(others) and best.score - others[0].score <= TIE * abs(best.score)
    if tied or not best.subject or best.threshold is None or best.score <= best.threshold:
        return Answer("no-match", None, best.score), ""
    if not calibration.holds:
        return Answer("undecided", None, best.score), _FEW_STRANGERS
    return Answer("match", best.subject, best.score), ""


def joined(parts: Sequence[Templates]) -> Templates:
    """Return the templates of several batches. One in which all failed may have any shape."""
    like = next((part.values for part in parts if part.ok.any()), np.empty((0, 0)))
    values = [
        p.values if p.ok.any() else np.zeros((len(p.ok), *like.shape[1:]), like.dtype)
        for p in parts
    ]
    return Templates(
        np.concatenate([like[:0], *values]),
        np.concatenate([np.empty(0, bool), *(p.ok for p in parts)]),
    )


def as_images(pictures: ArrayLike, name: str) -> Images:
    """Return a user's batch of pictures as `Images`, or raise `InputError`."""
    array: Any = np.asarray(pictures)
    if array.ndim == 3:
        array = array[..., None]
    if array.ndim != 4 or array.shape[3] not in (1, 3) or 0 in array.shape[1:]:
        wanted = "(n, height, width) or (n, height, width, 1 or 3)"
        raise InputError(f"{name} has shape {np.shape(pictures)}; it must be {wanted}")
    if array.dtype == np.uint8:
        return to_images(array)
    if array.dtype.kind != "f" or not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"{name} must be uint8, or floats within 0..1; scale or clip it")
    return np.asarray(array, dtype=np.float32)
