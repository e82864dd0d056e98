"""One method put to work on drawn faces, with its answers in a form that can be compared."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from crossres.contract import Array, State, Templates, Training
from crossres.errors import ContractError, Unsupported
from crossres.kit.faces import sample_faces
from crossres.methods.checked import CheckedMatcher, CheckedProjector, CheckedSynthesizer, Method
from crossres.numerics.pixels import Images, Shape, shape_of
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


class Answer(NamedTuple):
    """What one step returned. `axes` has a p for a probe axis and a g for a gallery axis."""

    step: str
    axes: str
    values: Array

    def part(self, probes: Array, gallery: Array) -> "Answer":
        """Return what the step should give for `Case.part`."""
        rows = np.ix_(*(probes if axis == "p" else gallery for axis in self.axes))
        return self._replace(values=self.values[rows])


def fit(method: Any, train: Training) -> State:
    """Fit a method of any kind, always with the same seed."""
    if method.train_on == "nothing":  # As in an experiment, which shows it only the shapes.
        train = Training(train.low[:0], train.high[:0], train.subjects[:0], train.gallery[:0])
    rng = np.random.default_rng(0)
    matcher = isinstance(method, CheckedMatcher)
    state: State = method.fit(*((train.high, train.subjects) if matcher else (train,)), rng)
    return state


def answers(method: Method, state: State, case: Case) -> list[Answer]:
    """Call every step of a fitted method."""
    if isinstance(method, CheckedSynthesizer):
        high = method.synthesize(state, case.low, shape_of(case.high))
        return [Answer("synthesize", "p", high)]
    if isinstance(method, CheckedProjector):
        low, high = method.project_low(state, case.low), method.project_high(state, case.gallery)
        return [
            Answer("project_low", "p", low),
            Answer("project_high", "g", high),
            Answer("compare", "pg", method.compare(state, low, high)),
        ]
    assert isinstance(method, CheckedMatcher)
    probes, gallery = method.enrol(state, case.high), method.enrol(state, case.gallery)
    scores = np.zeros((len(probes.ok), len(gallery.ok)))
    if probes.ok.any() and gallery.ok.any():
        enrolled = probes.values[probes.ok], gallery.values[gallery.ok]
        scores[np.ix_(probes.ok, gallery.ok)] = method.compare(state, *enrolled)
    found = [
        Answer("enrol's mask", "p", probes.ok),
        Answer("enrol's mask", "g", gallery.ok),
        Answer("enrol", "p", _enrolled_values(probes)),
        Answer("compare", "pg", scores),
    ]
    if hasattr(method.instance, "embed"):
        found.append(Answer("embed", "p", method.embed(state, case.high)))
    return found


def require_enrolment(found: list[Answer]) -> None:
    """Refuse answers in which a matcher compared nothing, since they would pass any check."""
    if any(answer.step == "enrol's mask" and not answer.values.any() for answer in found):
        raise Unsupported("it enrolled no probe, or no gallery picture")


def require_same(found: list[Answer], wanted: list[Answer], tolerance: float, when: str) -> None:
    """Raise `ContractError` if an answer is off by more than a share of its largest value."""
    for (step, _, got), (_, _, expected) in zip(found, wanted, strict=True):
        if got.shape != expected.shape:
            raise ContractError(f"{step} gave shape {got.shape}, not {expected.shape}, {when}")
        reference = expected.astype(np.float64)
        gap, largest = np.abs(got - reference).max(initial=0), np.abs(reference).max(initial=0)
        if gap > tolerance * largest:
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


def _enrolled_values(templates: Templates) -> Array:
    values = templates.values.copy()
    values[~templates.ok] = 0
    return values
