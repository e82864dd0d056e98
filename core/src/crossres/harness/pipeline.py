"""The path of a probe, as units: degrade, fit, synthesize or project, enrol, score."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crossres.errors import Unsupported
from crossres.experiment.schema import Entry
from crossres.harness import steps
from crossres.harness.pictures import NOISE_PICTURES, Pictures
from crossres.harness.scoring import Trials
from crossres.harness.tasks import Setup, training_rows
from crossres.harness.units import Arrays, Lazy, Part, Unit
from crossres.methods.checked import Method
from crossres.methods.fingerprint import Fingerprints
from crossres.protocols.population import Rows
from crossres.protocols.splits import Split
from crossres.storage.digest import digest

HR = Entry("hr", "hr", {"name": "hr"})
NO_ORIGINALS = "the probes have no high-resolution originals"


class Pipeline:
    """Builds units, and runs none.

    Work that no split affects, such as enrolling bicubic enlargements, is done once for a pool of
    pictures, from which each repeat takes its rows.
    """

    def __init__(self, pictures: Pictures, prints: Fingerprints, drawn: bool) -> None:
        """`drawn` tells whether the protocol draws gallery and probes from the same pictures."""
        self.pictures, self.population = pictures, pictures.population
        self._prints, self._core = prints, prints.core()
        either = ("", "gallery", "probe") if drawn else ()
        probes = self.usable(self.population.with_role("probe", *either))
        gallery = self.usable(self.population.with_role("gallery", "distractor", *either))
        self._pools = {True: probes, False: gallery}

    def outcome(self, setup: Setup, size: int, split: Split) -> Unit:
        """The scores of a split's probes against its gallery."""
        trials, probes = Trials.of(self.population, split), self.usable(split.probes)
        if not setup.matcher:
            low = self.pictures.low(probes, size, probes=True)
            return self._project(setup, size, split, low, trials)
        return self._score(setup, size, split, self._templates(setup, size, split, True), trials)

    def noise_outcome(self, setup: Setup, size: int, split: Split) -> Unit:
        """The same for pictures of noise."""
        trials = Trials.of(self.population, split).for_strangers(NOISE_PICTURES)
        faces: Lazy | Unit = self.pictures.noise(self.population.side if _is_hr(setup) else size)
        if not setup.matcher:
            return self._project(setup, size, split, faces, trials)
        if setup.method:
            faces = self._synthesize(setup, size, split, faces, NOISE_PICTURES, stored=False)
        probes = self._enrol(setup, split, faces, NOISE_PICTURES, stored=False)
        return self._score(setup, size, split, probes, trials)

    def full_resolution_outcome(self, setup: Setup, split: Split) -> Unit:
        """The outcome whose strangers set the audit's threshold."""
        if setup.matcher:
            setup = Setup(HR, None, setup.matcher_entry, setup.matcher, {})
            return self.outcome(setup, self.population.side, split)
        side, high = self.population.side, self._originals(self.usable(split.probes))
        return self._project(setup, side, split, high, Trials.of(self.population, split))

    def quality(
        self, setup: Setup, size: int, split: Split, metrics: tuple[str, ...]
    ) -> tuple[Unit, Rows]:
        """The quality of some pictures, and the places of the split's probes among them."""
        rows, places = self._pooled(split, True, setup.entry.train_on == "nothing")
        compared = set(metrics) - {"brisque"}
        truth = self._originals(rows) if compared else None
        faces = self._faces(setup, size, split, rows, probes=True)
        return self._unit(steps.measure, faces, truth, metrics, pictures=len(rows)), places

    def synthesized(self, setup: Setup, size: int, split: Split) -> tuple[Unit, Rows]:
        """Some synthesized pictures, and the places of the split's usable probes among them."""
        rows, places = self._pooled(split, True, setup.entry.train_on == "nothing")
        low = self.pictures.low(rows, size, probes=True)
        return self._synthesize(setup, size, split, low, len(rows)), places

    def quality_search(self, setup: Setup, size: int, split: Split) -> Unit:
        """The mean PSNR of a setting."""
        return self._unit(steps.search_quality, Part(*self.quality(setup, size, split, ("psnr",))))

    def projector_search(self, entry: Entry, size: int, split: Split) -> Unit:
        """The objective of every setting of a projector."""
        return self._unit(
            steps.search_projector,
            entry.settings,
            self._training_set(entry, size, split),
            self._seed(entry, split),
            self.pictures.low(self.usable(split.probes), size, probes=True),
            self.pictures.high(self.usable(split.gallery)),
            Trials.of(self.population, split),
        )

    def usable(self, rows: Rows) -> Rows:
        """Return the rows that methods see."""
        return rows[self.population.usable[self.population.source(rows)]]

    def _project(
        self, setup: Setup, size: int, split: Split, low: Lazy | Unit, trials: Trials
    ) -> Unit:
        state, high = (
            self._state(setup, size, split),
            self.pictures.high(self.usable(split.gallery)),
        )
        count = len(trials.mates)
        return self._unit(steps.project, setup.method, state, low, high, trials, pictures=count)

    def _score(
        self, setup: Setup, size: int, split: Split, probes: Unit | Part, trials: Trials
    ) -> Unit:
        state, gallery = (
            self._matcher_state(setup, split),
            self._templates(setup, size, split, False),
        )
        count = len(trials.mates)
        return self._unit(
            steps.score, setup.matcher, state, probes, gallery, trials, pictures=count
        )

    def _templates(self, setup: Setup, size: int, split: Split, probes: bool) -> Unit | Part:
        assert setup.matcher_entry
        plain = not probes and setup.entry.options.gallery == "high"
        shared = setup.matcher_entry.train_on == "nothing" and (
            plain or setup.entry.train_on == "nothing"
        )
        rows, places = self._pooled(split, probes, shared)
        faces = self.pictures.high(rows) if plain else self._faces(setup, size, split, rows, probes)
        templates = self._enrol(setup, split, faces, len(rows), stored=shared or plain)
        return Part(templates, places) if shared else templates

    def _faces(
        self, setup: Setup, size: int, split: Split, rows: Rows, probes: bool
    ) -> Lazy | Unit:
        """What a row of the tables shows the matcher."""
        if _is_hr(setup):
            return self._originals(rows)
        low = self.pictures.low(rows, size, probes=probes)
        return self._synthesize(setup, size, split, low, len(rows)) if setup.method else low

    def _originals(self, rows: Rows) -> Lazy:
        if any(row in self.population.real for row in rows.tolist()):
            raise Unsupported(NO_ORIGINALS)
        return self.pictures.high(rows)

    def _pooled(self, split: Split, probes: bool, shareable: bool) -> tuple[Rows, Rows]:
        """Return the rows to work on, and the places of the split's own among them."""
        own, pool = self.usable(split.probes if probes else split.gallery), self._pools[probes]
        rows = pool if shareable and np.isin(own, pool).all() else own
        return rows, np.searchsorted(rows, own)

    def _synthesize(
        self,
        setup: Setup,
        size: int,
        split: Split,
        low: Lazy | Unit,
        count: int,
        stored: bool = True,
    ) -> Unit:
        arguments = setup.method, self._state(setup, size, split), low, self.population.side
        return self._unit(steps.synthesize, *arguments, stored=stored, pictures=count)

    def _enrol(
        self, setup: Setup, split: Split, faces: Lazy | Unit, count: int, stored: bool = True
    ) -> Unit:
        arguments = setup.matcher, self._matcher_state(setup, split), faces
        return self._unit(steps.enrol, *arguments, stored=stored, pictures=count)

    def _state(self, setup: Setup, size: int, split: Split) -> Unit | Arrays:
        if not (setup.method and setup.method.learns):
            return {}
        train = self._training_set(setup.entry, size, split)
        return self._unit(steps.fit, setup.method, train, self._seed(setup.entry, split))

    def _matcher_state(self, setup: Setup, split: Split) -> Unit | Arrays:
        if not (setup.matcher_entry and setup.matcher and setup.matcher.learns):
            return {}
        rows, _ = training_rows(setup.matcher_entry, split, self.population)
        high, seed = self.pictures.high(rows), self._seed(setup.matcher_entry, split)
        return self._unit(steps.fit_matcher, setup.matcher, high, self._subjects(rows), seed)

    def _training_set(self, entry: Entry, size: int, split: Split) -> Unit:
        rows, _ = training_rows(entry, split, self.population)
        return self._unit(
            steps.training_set,
            self.pictures.low(rows, size, probes=False),
            self.pictures.high(rows),
            self._subjects(rows),
            np.isin(rows, split.gallery),
            self.pictures.degradation,
            stored=False,
        )

    def _subjects(self, rows: Rows) -> Rows:
        return np.unique(self.population.people[rows], return_inverse=True)[1]

    def _seed(self, entry: Entry, split: Split) -> str:
        where = "" if entry.train_on == "nothing" else split.name
        return digest(self.pictures.seed, where, entry.settings[0].full_name)

    def _unit(
        self,
        function: Callable[..., Arrays],
        *arguments: Any,
        stored: bool = True,
        pictures: int = 1,
    ) -> Unit:
        key = digest(self._core, function.__name__, self._keys(arguments))
        return Unit(key, function, arguments, stored, pictures)

    def _keys(self, arguments: Sequence[Any]) -> list[Any]:
        def key(argument: Any) -> Any:
            if isinstance(argument, Unit | Lazy):
                return argument.key
            if isinstance(argument, Part):
                return argument.unit.key, argument.rows
            if isinstance(argument, Method):
                return self._prints.of(argument)
            return self._keys(argument) if isinstance(argument, tuple) else argument

        return [key(argument) for argument in arguments]


def _is_hr(setup: Setup) -> bool:
    return setup.entry.kind == "hr"
