"""The small pictures of an experiment as files, for a tool outside crossres."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath

from crossres.errors import ConfigError
from crossres.faces.names import without_suffix
from crossres.faces.survey import Progress
from crossres.frames import DLIB, Frame
from crossres.methods.fingerprint import Fingerprints
from crossres.numerics.batching import batches, core_count
from crossres.numerics.pixels import picture_id, to_pillow
from crossres.recognition.pipeline.pictures import Pictures, Use
from crossres.recognition.pipeline.pipeline import Situation
from crossres.recognition.protocols.splits import Split, joined
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Unit, Units
from crossres.recognition.work.workers import Threads
from crossres.storage.cache import Cache
from crossres.storage.outdir import claim, output_folder
from crossres.study.experiment.schema import Experiment
from crossres.study.population import load_population

_Batch = tuple[Unit, str, list[str]]
"""Some pictures, their folder, and their names. Without names, each is named by its pixels."""


def export_probes(
    experiment: Experiment, folder: Path, progress: Progress, *, by_path: Frame | None = None
) -> int:
    """Write an experiment's small pictures, and return how many there are.

    By default these are all the pictures that a synthesizer without a ``fit`` can be given, each as
    ``SIZE/ID.png``. The id is a hash of its pixels, and so holds no label. With `by_path`, they are
    cut in that frame and keep their paths, and the sharp crops are written too.
    """
    claim(folder, ())
    prints, written = Fingerprints(), set[Path]()
    with (
        closing(Cache(lasting=experiment.faces)) as cache,
        closing(Threads(core_count())) as workers,
    ):
        population = load_population(experiment, cache, prints, progress)
        pictures = Pictures(population, Units(prints), experiment.seed)
        scheduler = Scheduler(cache, workers, progress, experiment.time_limit)
        parts = list(
            _by_path(experiment, pictures, by_path) if by_path else _by_id(experiment, pictures)
        )
        scheduler.run("Degrading", [unit for unit, _, _ in parts])
        with output_folder(folder, ["*/**/*.png"]) as staging:
            for unit, below, names in parts:
                for row, picture in enumerate(scheduler.arrays(unit)["values"]):
                    path = staging / f"{below}{names[row] if names else picture_id(picture)}.png"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    to_pillow(picture).save(path)
                    written.add(path)
    return len(written)


def _by_id(experiment: Experiment, pictures: Pictures) -> Iterator[_Batch]:
    """Include the gallery, for ``gallery = "matched"``, and the noise of the stranger audit."""
    population = pictures.population
    rows = population.usable(population.with_role("", "gallery", "probe", "distractor"))
    frames = {
        DLIB,
        *(method.frame for matcher in experiment.matchers for method in matcher.methods),
    }
    for size in experiment.sizes:
        yield pictures.noise(size), f"{size}/", []
        for condition in experiment.swept_conditions:
            for frame, use in (
                (frame, use) for frame in frames for use in (Use.PROBE, Use.GALLERY)
            ):
                for block in batches(len(rows), pictures.block):
                    yield (
                        pictures.small(rows[block], frame, size, condition.degradation, use),
                        f"{size}/",
                        [],
                    )


def _by_path(experiment: Experiment, pictures: Pictures, frame: Frame) -> Iterator[_Batch]:
    population = pictures.population
    rows = population.usable(population.with_role("", "gallery", "probe", "distractor"))
    names = [without_suffix(name) for name in population.faces.names[rows]]
    if len(set(names)) < len(names) or any(
        n[0] == "/" or ".." in PurePosixPath(n).parts or ":" in n for n in names
    ):
        raise ConfigError(
            "--by-path needs a path of its own for each face, inside the set's folder"
        )
    nowhere = Split("", joined([]), joined([]), joined([]))
    for block in batches(len(rows), pictures.block):
        yield (
            pictures.sharp(rows[block], frame, population.faces.spec.size or frame.side),
            "gallery/",
            names[block],
        )
        for condition in experiment.swept_conditions:
            if condition.degradation.frames > 1:
                raise ConfigError("--by-path writes one picture a face, so camera.frames must be 1")
            for size in experiment.sizes:
                at = Situation(nowhere, size, condition.degradation, condition.label)
                small = pictures.small(rows[block], frame, size, at.degradation, Use.PROBE)
                yield small, at.export_folder(Use.PROBE), names[block]
