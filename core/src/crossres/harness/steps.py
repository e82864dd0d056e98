"""What workers do. Each function takes plain values and returns a mapping of arrays."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from crossres.contract import Array, State, Templates, Training
from crossres.degradation import Degradation
from crossres.errors import Unsupported
from crossres.harness.scoring import Compare, Trials, objective, outcome
from crossres.harness.units import Arrays
from crossres.methods.checked import (
    CheckedMatcher,
    CheckedProjector,
    CheckedSynthesizer,
    PairedMethod,
)
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Bytes, to_bytes, to_images
from crossres.storage.digest import seeded

Faces = Bytes | Arrays
"""Pictures, or the result of `synthesize`."""


def training_set(
    low: Bytes, high: Bytes, subjects: Array, gallery: Array, degradation: Degradation
) -> Arrays:
    """Gather what a fit may see."""
    pictures = {"low": to_images(low), "high": to_images(high)}
    return {**pictures, "subjects": subjects, "gallery": gallery, **degradation.as_state()}


def fit(method: PairedMethod, train: Arrays, seed: str) -> Arrays:
    """Fit a synthesizer or a projector."""
    return dict(method.fit(_training(train), seeded(seed)))


def fit_matcher(matcher: CheckedMatcher, high: Bytes, subjects: Array, seed: str) -> Arrays:
    """Fit a matcher."""
    return dict(matcher.fit(high, subjects, seeded(seed)))


def synthesize(method: CheckedSynthesizer, state: State, low: Bytes, side: int) -> Arrays:
    """Enlarge small faces, and round them to 8 bits."""
    images = np.empty((len(low), side, side, low.shape[3]), dtype=np.uint8)
    for rows in batches(len(low)):
        images[rows] = to_bytes(method.synthesize(state, low[rows], (side, side)))
    return {"images": images}


def enrol(matcher: CheckedMatcher, state: State, faces: Faces) -> Arrays:
    """Make templates."""
    return matcher.enrol(state, _images(faces))._asdict()


def score(
    matcher: CheckedMatcher, state: State, probes: Arrays, gallery: Arrays, trials: Trials
) -> Arrays:
    """Compare templates."""
    compare = partial(matcher.compare, state)
    return outcome(compare, Templates(**probes), Templates(**gallery), trials)


def project(
    method: CheckedProjector, state: State, low: Bytes, high: Bytes, trials: Trials
) -> Arrays:
    """Project both sides, and compare them."""
    return outcome(*_projected(method, state, low, high), trials)


def search_projector(
    settings: Sequence[CheckedProjector],
    train: Arrays,
    seed: str,
    low: Bytes,
    high: Bytes,
    trials: Trials,
) -> Arrays:
    """Return the objective of every setting, NaN for those that are unsupported."""
    values = np.full((len(settings), 2), np.nan)
    refusal = None
    for index, state in enumerate(_states(settings, _training(train), seed)):
        try:
            if isinstance(state, Unsupported):
                raise state
            values[index] = objective(*_projected(settings[index], state, low, high), trials)
        except Unsupported as error:
            refusal = refusal or error
    if refusal and np.isnan(values).all():
        raise refusal
    return {"objective": values}


def measure(faces: Faces, truth: Bytes | None, metrics: tuple[str, ...]) -> Arrays:
    """Return each picture's quality."""
    from crossres.metrics.brisque import brisque
    from crossres.metrics.fidelity import psnr, ssim

    images = _images(faces)
    values = {name: np.empty(len(images)) for name in metrics}
    for rows in batches(len(images), 64):
        batch = to_images(images[rows])
        if "brisque" in metrics:
            values["brisque"][rows] = brisque(batch)
        for name, metric in (("psnr", psnr), ("ssim", ssim)):
            if name in metrics and truth is not None:
                values[name][rows] = metric(to_images(truth[rows]), batch)
    return values


def search_quality(quality: Arrays) -> Arrays:
    """Return the objective of a synthesizer that no matcher follows."""
    return {"objective": np.array([[quality["psnr"].mean(), 0.0]])}


def _images(faces: Faces) -> Bytes:
    return faces["images"] if isinstance(faces, dict) else faces


def _training(train: Arrays) -> Training:
    arrays = train["low"], train["high"], train["subjects"], train["gallery"]
    return Training(*arrays, Degradation.from_state(train))


def _states(
    settings: Sequence[CheckedProjector], train: Training, seed: str
) -> Iterator[State | Unsupported]:
    if hasattr(settings[0].instance, "fit_grid"):
        yield from CheckedProjector.fit_grid(settings, train, seeded(seed))
        return
    for setting in settings:
        try:
            yield setting.fit(train, seeded(seed))
        except Unsupported as error:
            yield error


def _projected(
    method: CheckedProjector, state: State, low: Bytes, high: Bytes
) -> tuple[Compare, Templates, Templates]:
    probes = Templates(method.project_low(state, low), np.ones(len(low), bool))
    gallery = Templates(method.project_high(state, high), np.ones(len(high), bool))
    return partial(method.compare, state), probes, gallery
