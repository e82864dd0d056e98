"""One method put to work on drawn faces, with its outputs in a form that can be compared."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from crossres.conformance.samples import sample_faces
from crossres.contract import Templates, Training
from crossres.errors import ContractError, Unsupported
from crossres.methods.checked import CheckedMatcher
from crossres.methods.method import Method
from crossres.numerics.pixels import Array, Images, Shape, State, flatten, shape_of
from crossres.recognition.recognizer import Recognizer
from crossres.storage.digest import digest

PEOPLE = 6


class Case(NamedTuple):
    """Training pairs, probes at both resolutions, and a gallery of another length."""

    train: Training
    low: Images
    high: Images
    gallery: Images

    @classmethod
    def drawn(cls, low: Shape, high: Shape, colour: bool = False) -> "Case":
        """Return a case whose last probe shows someone who is not in the training set."""
        train = sample_faces(PEOPLE, 2, low=low, high=high, colour=colour)
        probes = sample_faces(PEOPLE + 1, 1, low=low, high=high, colour=colour, seed=1)
        return cls(train, probes.low[::2], probes.high[::2], train.high[::4])

    def flat(self) -> "Case":
        """Return the case with a black and a mid-grey probe in place of its faces."""
        levels = np.array([0, 128 / 255], dtype=np.float32).reshape(2, 1, 1, 1)
        low, high = (levels * np.ones_like(side[:2]) for side in (self.low, self.high))
        return self._replace(low=low, high=high)

    def part(self, probes: Array, gallery: Array) -> "Case":
        """Return the case with only these rows, in this order."""
        return Case(self.train, self.low[probes], self.high[probes], self.gallery[gallery])


class Output(NamedTuple):
    """What one step returned. `axes` has a p for a probe axis and a g for a gallery axis."""

    step: str
    axes: str
    values: Array

    def part(self, probes: Array, gallery: Array) -> "Output":
        """Return what the step should give for `Case.part`."""
        rows = np.ix_(*(probes if axis == "p" else gallery for axis in self.axes))
        return self._replace(values=self.values[rows])


def fit(method: Method, train: Training) -> State:
    """Fit a method of any kind, always with the same seed."""
    if method.train_on(shape_of(train.low), shape_of(train.high)) == "nothing":
        # As in an experiment, which shows it only the shapes.
        nothing = train.low[:0], train.high[:0], train.subjects[:0], train.gallery[:0]
        train = Training(*nothing, sizes=train.sizes)
    return method.fit(train, np.random.default_rng(0))


def outputs_of(method: Method, state: State, case: Case) -> list[Output]:
    """Take a case along the method's routes, as a benchmark or a saved model would."""
    recognizer, shape = Recognizer.of(method), shape_of(case.high)
    (first,), matcher = recognizer.probe.steps, isinstance(method, CheckedMatcher)
    probes = first(state, case.high if matcher else case.low, shape)
    found = [Output(first.name, "p", _enrolled_values(probes))]
    for step in recognizer.gallery.steps:
        gallery, comparer = step(state, case.gallery, shape), recognizer.comparer
        scores = np.zeros((len(probes.ok), len(gallery.ok)))
        if probes.ok.any() and gallery.ok.any():
            enrolled = probes.values[probes.ok], gallery.values[gallery.ok]
            scores[np.ix_(probes.ok, gallery.ok)] = comparer.compare(state, *enrolled)
        masks = [Output("enrol's mask", "p", probes.ok), Output("enrol's mask", "g", gallery.ok)]
        found = [
            *masks,
            *found,
            Output(step.name, "g", _enrolled_values(gallery)),
            Output("compare", "pg", scores),
            _each("weigh", "p", partial(comparer.weigh, state), probes),
            _each("features", "p", partial(comparer.features, state), probes),
            _each("features", "g", partial(comparer.features, state), gallery),
        ]
        searching = state
        if "adapt" in method.can.calls and probes.ok.any():
            # Any fixed mean will do, so that the answers of a part can be set beside the whole's.
            mean = step(state, case.train.high[:2], shape).values.mean(axis=0, dtype=np.float32)
            searching = comparer.adapt(state, mean, 2)
            adapted = comparer.compare(searching, probes.values, gallery.values)
            found.append(Output("compare, after adapt,", "pg", adapted))
        if "evidence" in method.can.calls and probes.ok.all():
            found.append(
                Output("evidence", "pg", comparer.evidence(searching, probes.values, scores))
            )
        comparer.thresholds(state, len(gallery.ok), 0.01, gallery.values)
    if isinstance(method, CheckedMatcher) and "embed" in method.can.calls:
        embeddings = method.embed(state, case.high)
        found.append(Output("embed", "p", embeddings))
        found.append(Output("weigh", "p", method.weigh(state, embeddings)))
    return found


def require_enrolment(found: list[Output]) -> None:
    """Refuse outputs in which a matcher compared nothing, since they would pass any check."""
    if any(output.step == "enrol's mask" and not output.values.any() for output in found):
        raise Unsupported("it enrolled no probe, or no gallery picture")


def require_same(found: list[Output], wanted: list[Output], tolerance: float, when: str) -> None:
    """Raise `ContractError` if an output is off by more than a share of its largest value."""
    for (step, _, got), (_, _, expected) in zip(found, wanted, strict=True):
        if got.shape != expected.shape:
            raise ContractError(f"{step} gave shape {got.shape}, not {expected.shape}, {when}")
        reference = expected.astype(np.float64)
        gap, largest = np.abs(got - reference).max(initial=0), np.abs(reference).max(initial=0)
        rounding = step == "synthesize"  # Its pictures are 8-bit, and one may round the other way.
        if gap > tolerance * largest + rounding:
            raise ContractError(
                f"{step} changed by {gap:.2g}, in values up to {largest:.2g}, {when}"
            )


class Spy:
    """Stands in for a plugin's instance, and lists the steps that write to their arguments."""

    def __init__(self, instance: object, touched: list[str]) -> None:
        self._instance, self._touched = instance, touched

    def __getattr__(self, name: str) -> Any:
        step = getattr(self._instance, name)
        if not callable(step):
            return step

        def watched(*arguments: Any) -> Any:
            arrays = list(_arrays(arguments))
            before = digest(arrays)
            try:
                return step(*arguments)
            except ValueError as error:
                if "read-only" in str(error):
                    self._touched.append(name)
                raise
            finally:
                # Compiled code can write through the read-only flag.
                if digest(arrays) != before:
                    self._touched.append(name)

        return watched


def _arrays(values: Any) -> Iterator[Array]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, Mapping):
            yield from _arrays(value.values())
        elif isinstance(value, Training):
            yield from _arrays(attrs.astuple(value, recurse=False))


def _each(step: str, axis: str, call: Callable[[Array], Array], templates: Templates) -> Output:
    """Return what a step gives for the templates that did not fail, summed to one number each."""
    values = np.zeros(len(templates.ok))
    if templates.ok.any():
        values[templates.ok] = flatten(np.abs(call(templates.values[templates.ok]))).sum(axis=1)
    return Output(step, axis, values)


def _enrolled_values(templates: Templates) -> Array:
    values = templates.values.copy()
    values[~templates.ok] = 0
    return values
