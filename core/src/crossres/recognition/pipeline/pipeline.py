"""A recognizer's work on a split, as units: fit, make templates, and score."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import attrs
import numpy as np

from crossres.camera import Camera
from crossres.degradation import Degradation
from crossres.errors import Unsupported
from crossres.frames import Frame
from crossres.methods.checked import CheckedMatcher, CheckedProjector
from crossres.methods.method import Method
from crossres.numerics.pixels import Rows, State
from crossres.recognition.pipeline import steps
from crossres.recognition.pipeline.crops import NOISE_PICTURES
from crossres.recognition.pipeline.lineup import Axis, Lineup
from crossres.recognition.pipeline.pictures import Pictures, Use
from crossres.recognition.protocols.spec import ProtocolSpec
from crossres.recognition.protocols.splits import Split, joined, training_rows
from crossres.recognition.recognizer import Recognizer, Route, View
from crossres.recognition.scoring import Tile, Truth
from crossres.recognition.work.blocks import Blocks
from crossres.recognition.work.units import Unit
from crossres.storage.digest import digest

NO_ORIGINALS = "the probes have no high-resolution originals"
TILE = 4096
"""The most probes, and the most gallery pictures, in one unit of a search."""

_TIMED_AS = {"project_low": "project", "look_up": "import"}


@attrs.frozen(eq=False)
class Situation:
    """All that a cell depends on besides its recognizer.

    Attributes
    ----------
    sizes
        The sizes that a method with ``any_size`` is fitted for, if they are more than `size`.
    """

    split: Split
    size: int
    degradation: Degradation
    condition: str = ""
    sizes: tuple[int, ...] = ()

    def export_folder(self, use: Use) -> str:
        """Return where ``export-probes --by-path`` writes the pictures of one side."""
        words = "".join(c if c.isalnum() or c == "." else "-" for c in self.condition).strip(".")
        return f"{words}{'/' * bool(words)}{self.size}/" if use is Use.PROBE else "gallery/"


@attrs.define(eq=False)
class Pipeline:
    """Builds units, and runs none.

    Work that no split affects, such as enrolling bicubic enlargements, is done once for the
    pictures of all of `splits`, and each takes its own rows.

    Attributes
    ----------
    most_scores
        The raw scores of a split are kept if there are at most so many.
    real_probes
        Whether the probes come from a real camera, and are aligned. Unless the user describes
        that camera, a method with ``any_size`` is told the default one.
    states
        What each kind of method has learned already, if nothing is to be fitted.
    """

    pictures: Pictures
    splits: Sequence[Split]
    protocol: ProtocolSpec
    most_scores: int = 0
    real_probes: bool = False
    states: Mapping[str, State] | None = None
    _lineups: dict[Split, Lineup] = attrs.field(init=False, factory=dict)
    _pools: dict[Hashable, Blocks] = attrs.field(init=False, factory=dict)

    def lineup(self, split: Split) -> Lineup:
        """The rows and columns of a split's scores."""
        if split not in self._lineups:
            self._lineups[split] = Lineup(self.pictures.population, split, self.protocol)
        return self._lineups[split]

    def training_rows(self, method: Method, at: Situation) -> tuple[Rows, str]:
        """The rows that a method learns from, and the word for them."""
        if self.states is not None:
            return joined([]), ""
        shapes = self.pictures.small_shape(at.size), self.pictures.large
        return training_rows(method, shapes, at.split, self.pictures.population)

    def state(self, method: Method, recognizer: Recognizer, at: Situation) -> Unit | State:
        """What a method has learned."""
        if self.states is not None:
            return self.states[method.kind]
        if not method.has_fit:
            return {}
        name = "fit_matcher" if isinstance(method, CheckedMatcher) else "fit"
        learning = self._training_set(method, recognizer, at)
        return self.pictures.units(steps.fit, method, *learning, name=name)

    def along(self, route: Route, recognizer: Recognizer, at: Situation) -> Callable[..., Unit]:
        """Return a function that makes the units which take some pictures along a route."""
        states = [self.state(step.method, recognizer, at) for step in route.steps]

        def through(pictures: Unit, count: int, *, keep_all: bool = False) -> Unit:
            for step, state in zip(route.steps, states, strict=True):
                pictures = self.pictures.units(
                    steps.apply,
                    *(step, state, pictures, self.pictures.large),
                    name=_TIMED_AS.get(step.name, step.name),
                    stored=keep_all or step is route.steps[-1],
                    pictures=count,
                )
            return pictures

        return through

    def results(self, route: Route, recognizer: Recognizer, at: Situation, use: Use) -> Blocks:
        """What comes out of a route, for the split's probes or its gallery."""
        population, through = self.pictures.population, self.along(route, recognizer, at)

        def make(block: Rows) -> Unit:
            made = route.view is View.SMALL and use is Use.PROBE
            count = len(block) * (self.pictures.frames(block, at.degradation) if made else 1)
            return through(
                self.view(block, route, recognizer, at, use),
                count,
                keep_all=self.pictures.keeps(block),
            )

        def rows_of(splits: Sequence[Split], use: Use) -> Rows:
            rows = np.unique(joined(s.probes if use is Use.PROBE else s.gallery for s in splits))
            return rows if _by_name(route) else population.usable(rows)

        def pool() -> Blocks:
            if route.view is not View.SHARP or not route.steps:
                return self.pictures.blocks(rows_of(self.splits, use), make)
            # A sharp probe that is also a gallery picture somewhere shares that picture's unit.
            gallery, probes = (rows_of(self.splits, side) for side in (Use.GALLERY, Use.PROBE))
            return self.pictures.blocks(np.union1d(gallery, probes), make, apart=gallery)

        own = rows_of([at.split], use)
        if route.view is View.SHARP and use is Use.PROBE:
            self.require_originals(own)
        if not any(self._follows_split(step.method, at) for step in route.steps):
            methods = tuple((step.name, id(step.method)) for step in route.steps)
            what = route.view, methods, use, recognizer.frame, at.size, at.degradation, at.condition
            if what not in self._pools:
                self._pools[what] = pool()
            if self._pools[what].holds(own):
                return self._pools[what]
        return self.pictures.blocks(own, make)

    def view(
        self, rows: Rows, route: Route, recognizer: Recognizer, at: Situation, use: Use
    ) -> Unit:
        """What goes into a route."""
        if _by_name(route):
            return self.pictures.names(
                rows, at.export_folder(use) if route.view is View.EXPORTED else ""
            )
        if route.view is View.SMALL:
            return self.pictures.small(rows, recognizer.frame, at.size, at.degradation, use)
        first = route.steps[0].method if route.steps else None
        return self.pictures.sharp(rows, recognizer.frame, self._side(first, recognizer))

    def outcome(self, recognizer: Recognizer, at: Situation) -> Unit:
        """The scores of a split's probes against its gallery, and what they come to."""
        lineup = self.lineup(at.split)
        probes = self.results(recognizer.probe, recognizer, at, Use.PROBE)
        rows = self._seen(lineup.probes, recognizer.probe)
        if not at.split.pairs:
            return self._search(
                recognizer, at, lambda axis: probes.take(axis.rows), rows, lineup.truth
            )
        gallery = self.results(recognizer.gallery, recognizer, at, Use.GALLERY)
        columns = self._seen(lineup.columns, recognizer.gallery)
        scorer = self._scorer(recognizer, at)
        sides = probes.take(rows.rows), _bare(rows), gallery.take(columns.rows), _bare(columns)
        return self.pictures.units(steps.score_pairs, *scorer, *sides, at.split.pairs, name="score")

    def noise_outcome(self, recognizer: Recognizer, at: Situation) -> Unit:
        """The same for pictures of noise."""
        small = recognizer.probe.view is View.SMALL
        noise = self.pictures.noise(at.size if small else self.pictures.large[0])
        probes = self.along(recognizer.probe, recognizer, at)(noise, NOISE_PICTURES)
        rows = Axis(np.arange(NOISE_PICTURES), np.arange(NOISE_PICTURES), NOISE_PICTURES)
        truth = Truth(
            NOISE_PICTURES, self.lineup(at.split).truth.columns, np.empty((0, 2), np.int64)
        )
        return self._search(recognizer, at, lambda _: probes, rows, truth)

    def full_resolution_outcome(self, recognizer: Recognizer, at: Situation) -> Unit:
        """The outcome whose strangers set the audit's threshold."""
        if isinstance(recognizer.comparer, CheckedProjector):
            plain = Degradation() if at.degradation.camera else at.degradation
            at = attrs.evolve(at, size=self.pictures.large[0], degradation=plain)
        return self.outcome(recognizer.at_full_resolution(), at)

    def synthesized(self, recognizer: Recognizer, at: Situation) -> Blocks:
        """The probes as a matcher sees them, with one frame each."""
        route = Route(recognizer.probe.view, recognizer.probe.steps[: recognizer.synthesizes])
        if at.degradation.frames > 1:
            at = attrs.evolve(at, degradation=at.degradation.single())
        return self.results(route, recognizer, at, Use.PROBE)

    def quality(self, recognizer: Recognizer, at: Situation, metrics: tuple[str, ...]) -> Unit:
        """The quality of each of a split's probes."""
        faces = self.synthesized(recognizer, at)
        rows = self.pictures.population.usable(at.split.probes)
        if compared := bool(set(metrics) - {"brisque"}):
            self.require_originals(rows)

        def make(block: Rows) -> Unit:
            truth = self.pictures.sharp(block[: None if compared else 0], recognizer.frame)
            return self.pictures.units(steps.measure, faces.take(block), truth, metrics)

        return self.pictures.blocks(faces.rows, make).take(rows)

    def grid_search(self, settings: Sequence[Recognizer], at: Situation) -> list[Unit]:
        """The objective of each setting. A projector's settings share their work where they can."""
        first, lineup = settings[0], self.lineup(at.split)
        if not first.compares:
            return [
                self.pictures.units(steps.mean_psnr, self.quality(s, at, ("psnr",)))
                for s in settings
            ]
        rows = self._seen(lineup.probes, first.probe)
        columns = self._seen(lineup.columns, first.gallery)
        small = max(len(rows.rows), len(columns.rows)) <= TILE and not at.split.pairs
        if not (
            small
            and isinstance(first.comparer, CheckedProjector)
            and len({s.frame for s in settings}) == 1
        ):
            return [self.outcome(setting, at) for setting in settings]
        low = self.view(rows.rows, first.probe, first, at, Use.PROBE)
        high = self.view(columns.rows, first.gallery, first, at, Use.GALLERY)
        learning = (
            tuple(s.comparer for s in settings),
            *self._training_set(first.comparer, first, at),
        )
        sides = low, _bare(rows), high, _bare(columns)
        return [self.pictures.units(steps.search_grid, *learning, *sides, lineup.truth)]

    def require_originals(self, rows: Rows) -> None:
        """Raise `Unsupported` if some of these probes were captured small."""
        population = self.pictures.population
        if population.real[rows[rows < len(population)]].any():
            raise Unsupported(NO_ORIGINALS)

    def _search(
        self,
        recognizer: Recognizer,
        at: Situation,
        probes: Callable[[Axis], Unit],
        rows: Axis,
        truth: Truth,
    ) -> Unit:
        units, scorer = self.pictures.units, self._scorer(recognizer, at)
        gallery = self.results(recognizer.gallery, recognizer, at, Use.GALLERY)
        columns = self._seen(self.lineup(at.split).columns, recognizer.gallery)
        down = [(span, (probes(part), _bare(part))) for span, part in rows.parts(TILE)]
        across = [
            (span, (gallery.take(part.rows), _bare(part))) for span, part in columns.parts(TILE)
        ]
        if "adapt" in recognizer.comparer.can.calls:
            sums = [units(steps.add_up, *enrolled) for _, enrolled in across]
            scorer = recognizer.comparer, units(steps.adapt, *scorer, sums)
        whole, mated = len(down) == len(across) == 1, []
        for (start, stop), searched in [] if whole else down:
            pairs = truth.mated[(truth.mated[:, 0] >= start) & (truth.mated[:, 0] < stop)]
            mates, places = np.unique(pairs[:, 1], return_inverse=True)
            part, pairs = columns.only(mates), np.column_stack([pairs[:, 0] - start, places])
            mated.append(
                units(
                    steps.mated_scores,
                    *scorer,
                    *searched,
                    gallery.take(part.rows),
                    _bare(part),
                    pairs,
                    name="score",
                )
            )
        most = self.most_scores if at.split in self.splits else 0
        tiles, tallies = [], []
        for column_span, enrolled in across:
            for row_span, searched in down:
                tiles.append(Tile(row_span, column_span))
                arguments = *scorer, *searched, *enrolled, tiles[-1], truth, mated, most
                tallies.append(units(steps.score_tile, *arguments, name="score", stored=not whole))
        places = np.searchsorted(at.split.gallery, columns.rows)
        return units(steps.add_tiles, tuple(tiles), tallies, truth, places, len(at.split.gallery))

    def _scorer(self, recognizer: Recognizer, at: Situation) -> tuple[Method, Unit | State]:
        return recognizer.comparer, self.state(recognizer.comparer, recognizer, at)

    def _seen(self, axis: Axis, route: Route) -> Axis:
        """Leave out the pictures that show no face. Their probes and columns get no scores."""
        population = self.pictures.population
        return axis.where(population.faces.usable[population.source(axis.rows)] | _by_name(route))

    def _side(self, method: Method | None, recognizer: Recognizer) -> int | None:
        """A matcher gets sharp pictures at its frame's own side, unless the user set another."""
        own = isinstance(method, CheckedMatcher) and not self.pictures.population.faces.spec.size
        return recognizer.frame.side if own else None

    def _follows_split(self, method: Method, at: Situation) -> bool:
        """Tell whether what a method learns changes from one split to the next."""
        rows, word = self.training_rows(method, at)
        same = len(self.splits) > 1 and all(np.array_equal(rows, s.training) for s in self.splits)
        return bool(word) and not same

    def _training_set(
        self, method: Method, recognizer: Recognizer, at: Situation
    ) -> tuple[Unit, Frame, str]:
        """Return what a method's ``fit`` is given, their frame, and its seed."""
        pictures, population, frame = self.pictures, self.pictures.population, recognizer.frame
        rows, word = self.training_rows(method, at)
        if self.real_probes and method.any_size and at.degradation == Degradation():
            at = attrs.evolve(at, degradation=Degradation(camera=Camera()))
        low = pictures.small(rows, frame, at.size, at.degradation, Use.TRAINING)
        high = pictures.sharp(population.sharpest(rows), frame)
        told = at.degradation, np.array(at.sizes or [at.size])
        subjects = np.unique(population.people[rows], return_inverse=True)[1]
        facts = subjects, np.isin(rows, at.split.gallery), population.real[rows]
        train = pictures.units(steps.training_set, low, high, *facts, *told, stored=False)
        where = at.split if self._follows_split(method, at) else self.splits[0]
        return train, frame, digest(pictures.seed, where.name if word else "", method.full_name)


def _by_name(route: Route) -> bool:
    return route.view in (View.NAME, View.EXPORTED)


def _bare(axis: Axis) -> Axis:
    """Return an axis without its rows, which a worker does not need and a key must not hold."""
    return axis._replace(rows=axis.rows[:0])
