"""Finding a gallery's thresholds: the method's own if it ships any, or else from strangers."""

from collections.abc import Collection, Sequence
from functools import cached_property

import attrs
import numpy as np

from crossres.errors import Unsupported
from crossres.faces.faces import Faces
from crossres.faces.survey import Progress
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Array, Bytes, Rows, to_bytes, with_channels
from crossres.recognition.builder import Builder
from crossres.recognition.calibration.imitation import (
    Imitation,
    imitate,
    imitations,
    sizes_for,
    walls,
)
from crossres.recognition.calibration.strangers import (
    FOLDS,
    Shown,
    Strangers,
    measured,
    most_strangers,
    templates_of,
)
from crossres.recognition.calibration.thresholds import Calibration, Encounter, Sample
from crossres.recognition.gallery import Gallery
from crossres.recognition.reader import Reader
from crossres.recognition.recognizer import Fitted
from crossres.storage.digest import seeded


@attrs.frozen(eq=False, slots=False)
class Calibrator:
    """Calibrates one fitted recognizer for a gallery with some named people.

    Attributes
    ----------
    subjects
        The named people, in the order of their numbers.
    sample
        The first template of each of the first `SAMPLE` of them.
    doubles
        Those who are enrolled under another name too. They would pass for strangers who match.
    """

    fitted: Fitted
    reader: Reader
    subjects: Sequence[str]
    sample: Array
    doubles: Collection[str]
    fpir: float
    progress: Progress

    @cached_property
    def shipped(self) -> Calibration | None:
        """The thresholds that the method ships, if it has any for this model."""
        scorer = self.fitted.scorer
        if self.reader.setup.low or self.fitted.recognizer.synthesizes:
            return None
        found = scorer.comparer.thresholds(scorer.state, len(self.subjects), self.fpir, self.sample)
        return Calibration.from_shipped(found, self.fpir) if found else None

    def first(
        self, builder: Builder, gallery: Gallery, others: Faces | None
    ) -> tuple[Calibration, Strangers]:
        """Return the calibration of a new model, and the probes with which to repeat it later."""
        if self.shipped:
            return self.refined(gallery, others) if others else self.shipped, Strangers()
        outsiders = self.outsiders(others)
        if not builder.learns_gallery(self.fitted.recognizer):
            strangers = outsiders.plus(self.insiders(builder, most_strangers(self.fpir)))
            return self.measure(gallery, strangers), strangers
        samples = outsiders.samples(self.fitted.scorer, self._named(gallery))
        for kind, encounters in self._held_out(builder).items():
            samples[kind] = Sample(encounters, samples[kind].others if kind in samples else [])
        # The next fit gives other templates, so none of these would be of use.
        return measured(samples, self._kinds, len(self.subjects), self.fpir), Strangers()

    def refined(self, gallery: Gallery, others: Faces) -> Calibration:
        """Return the shipped thresholds, raised wherever some other people's faces need that."""
        assert self.shipped
        margins = self.outsiders(others).margins(
            self.fitted.scorer, self._named(gallery), self.shipped
        )
        return self.shipped.raised(margins, len(others))

    def measure(self, gallery: Gallery, strangers: Strangers) -> Calibration:
        """Return the thresholds that hold for some strangers."""
        samples = strangers.samples(self.fitted.scorer, self._named(gallery))
        return measured(samples, self._kinds, len(self.subjects), self.fpir)

    def outsiders(self, others: Faces | None) -> Strangers:
        """Return probes of other people's faces, and of walls where no aligner would stop them."""
        setup, probes = self.reader.setup, {}
        crops = self._crops(others) if others else None
        for done, kind in enumerate(self._kinds):
            if kind.state == "wall":
                pictures = walls(kind, setup.channels, setup.seed)
            elif crops is None:
                continue
            else:
                pictures = self._imitated(crops, kind)
            self.progress("Searching for strangers", done, len(self._kinds))
            probes[kind.key] = templates_of(
                self.fitted, Shown(pictures, np.full(len(pictures), -1))
            )
        return Strangers(probes)

    def insiders(self, builder: Builder, most: int, known: Collection[str] = ()) -> Strangers:
        """Return probes of at most so many of a builder's people, other than the `known` ones."""
        probes = self._inside_probes(builder, most, known)
        return Strangers({kind: templates_of(self.fitted, shown) for kind, shown in probes.items()})

    @cached_property
    def _kinds(self) -> list[Imitation]:
        setup = self.reader.setup
        sizes = self.shipped.sizes if self.shipped else sizes_for(setup.low, setup.high)
        return imitations(sizes, setup.low, aligned=bool(self.reader.aligner))

    def _named(self, gallery: Gallery) -> Gallery:
        return gallery.only(np.arange(len(self.subjects)))

    def _owners(self, faces: Faces) -> Rows:
        """Return the number of each row's person, or -1 if that is none of the named ones."""
        numbers = {subject: number for number, subject in enumerate(self.subjects)}
        owners = np.array([numbers.get(subject, -1) for subject in faces.subjects], np.int64)
        return np.where(np.isin(faces.roles, ("train", "distractor")), -1, owners)

    def _crops(self, faces: Faces) -> Bytes:
        crops = faces.crops(self.reader.frame, min(self.reader.setup.high))
        return with_channels(crops, self.reader.setup.channels)

    def _imitated(self, crops: Bytes, kind: Imitation) -> Bytes:
        return np.stack(list(in_threads(lambda crop: imitate(crop, kind, self.reader), crops)))

    def _inside_probes(
        self, builder: Builder, most: int, known: Collection[str] = ()
    ) -> dict[tuple[int, str], Shown]:
        """Imitate probes from the first picture of each of some people."""
        owners = self._owners(builder.faces)
        people, rows = np.unique(owners, return_index=True)
        left_out = {*self.doubles, *known}
        rows = rows[[p >= 0 and self.subjects[p] not in left_out for p in people]]
        rows = np.sort(seeded(self.reader.setup.seed, "strangers").permutation(rows)[:most])
        if not len(rows):
            return {}
        pairs, probes = builder.pairs, {}
        crops = to_bytes(pairs.high[rows]) if pairs else self._crops(builder.faces.take(rows))
        for done, kind in enumerate(self._kinds):
            self.progress("Searching for strangers", done, len(self._kinds))
            if pairs and kind.state == "told" and kind.size == min(kind.shape):
                probes[kind.key] = Shown(pairs.low[rows], owners[rows])
            elif kind.state != "wall":
                probes[kind.key] = Shown(self._imitated(crops, kind), owners[rows])
        return probes

    def _held_out(self, builder: Builder) -> dict[tuple[int, str], list[Encounter]]:
        """Search for enrolled people as strangers, in folds that were fitted without them."""
        people, owners = len(self.subjects), self._owners(builder.faces)
        probes = self._inside_probes(builder, most_strangers(self.fpir))
        fold_of = seeded(self.reader.setup.seed, "folds").permutation(people) % FOLDS
        splits = [
            builder.without(
                np.flatnonzero((owners >= 0) & (fold_of[owners] == fold)), f"fold {fold}"
            )
            for fold in range(min(FOLDS, people) if people > 1 else 0)
        ]
        encounters: dict[tuple[int, str], list[Encounter]] = {kind: [] for kind in probes}
        folds = builder.run("Fitting again without each fold", self.fitted.recognizer, splits)
        try:
            for fold, (fitted, (rows, templates)) in enumerate(folds):
                gallery = Gallery.of(templates, owners[rows], people)
                scorer = gallery.adapted(fitted.scorer)
                for kind, shown in probes.items():
                    held = templates_of(fitted, shown.where(fold_of[shown.own] == fold))
                    encounters[kind].append(Encounter(scorer, gallery, *held))
        except Unsupported as error:
            why = f"with some of the {people} people held out as strangers, {error}"
            raise Unsupported(f"cannot calibrate a threshold: {why}") from error
        return encounters
