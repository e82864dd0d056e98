"""A whole run: check the methods, read the faces, split, search the grids, score, and collect."""

from collections.abc import Callable, Sequence
from contextlib import closing

import attrs

from crossres.errors import ConfigError, Unavailable, suggest
from crossres.faces.survey import Progress
from crossres.methods.fingerprint import Fingerprints
from crossres.recognition.contender import Listed
from crossres.recognition.metrics import brisque
from crossres.recognition.pipeline.pictures import Pictures
from crossres.recognition.pipeline.pipeline import Pipeline, Situation
from crossres.recognition.pipeline.tuning import tune
from crossres.recognition.protocols.population import Population
from crossres.recognition.protocols.splits import Split, make_splits
from crossres.recognition.recognizer import View
from crossres.recognition.work.cluster import Cluster
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Failure, Units
from crossres.recognition.work.workers import Processes, Workers
from crossres.storage.cache import Cache, scratch_folder
from crossres.study.cells import CellWork
from crossres.study.experiment.schema import Experiment
from crossres.study.population import load_population
from crossres.study.provenance import provenance, references, weights
from crossres.study.results.model import MethodRecord, Run
from crossres.study.samples import draw_sheets
from crossres.study.splits import split_record
from crossres.study.tasks import CellTask, list_tasks, search_record


@attrs.frozen(kw_only=True)
class Settings:
    """How a run is carried out. None of it changes a figure. See `crossres.run`."""

    jobs: int
    scheduler: str | None
    cache: bool
    skip_unavailable: bool
    progress: Progress
    notify: Callable[[str], None]


def run_experiment(experiment: Experiment, settings: Settings) -> Run:
    """Run an experiment."""
    prints, notes = Fingerprints(), list[str]()

    def tell(sentences: Sequence[str]) -> None:
        notes.extend(sentences)
        for sentence in sentences:
            settings.notify(sentence)

    skipped = _check_methods(experiment, prints, skip=settings.skip_unavailable)
    quality, unscored = _check_quality(experiment)
    tell(_skip_notes({**{listed.label: why for listed, why in skipped.items()}, **unscored}))
    ready = [one for one in experiment.methods + experiment.matchers if one not in skipped]
    methods = [method for listed in ready for method in listed.settings[0].methods]
    workers: Workers
    if settings.scheduler:
        workers = Cluster(settings.scheduler, methods, prints)
    else:
        workers = Processes(settings.jobs) if settings.jobs else Workers()
    with closing(Cache(lasting=settings.cache)) as cache, closing(workers):
        population = load_population(experiment, cache, prints, settings.progress)
        splits, audits = _splits(experiment, population)
        pictures = Pictures(population, Units(prints), experiment.seed)
        real = population.real_probes and population.faces.spec.aligns
        pipeline = Pipeline(
            pictures, splits + audits, experiment.protocol, experiment.max_scores, real
        )
        records = {
            split: split_record(
                population,
                split,
                pipeline.lineup(split),
                repeat,
                experiment.metrics.by,
                audit=group is audits,
            )
            for group in (splits, audits)
            for repeat, split in enumerate(group, 1)
        }
        if audits and records[splits[0]].strangers:
            raise ConfigError("remove [audit]: the probes already hold people who are not enrolled")
        for method in methods:  # So that a lack of training pictures stops the run before any work.
            for size in experiment.sizes:
                pipeline.training_rows(method, Situation(splits[0], size, experiment.degradation))
        tell(_data_notes(experiment, population, splits))

        scheduler = Scheduler(cache, workers, settings.progress, experiment.time_limit)
        tasks = list(list_tasks(experiment, splits, audits, quality))
        lacking = {task: why for task in tasks if (why := _lacks(task, experiment, skipped))}
        choices, objectives = tune(
            [task for task in tasks if task not in lacking], pipeline, scheduler
        )
        works = [
            CellWork(task, at, records[at.split], choice, pipeline, experiment.metrics, quality)
            for task in tasks
            for at, choice in zip(
                task.situations, choices.get(task) or [lacking[task]] * len(splits), strict=True
            )
        ]
        scheduler.run("Scoring", [unit for work in works for unit in work.plan(unscored)])
        outcomes = scratch_folder()
        finished = [(work, work.finish(scheduler, outcomes.path)) for work in works]
        sheets = draw_sheets(finished, pipeline, scheduler) if experiment.faces else {}
    return Run(
        experiment=experiment.resolved(),
        provenance=provenance(pictures, methods, prints) | weights(ready),
        notes=notes,
        methods=[_method_record(listed, population) for listed in experiment.methods],
        splits=list(records.values()),
        cells=[cell for _, cell in finished],
        searches=[
            search_record(task, objectives[task])
            for task in tasks
            if task in objectives and task.purpose == "recognition"
        ],
        sheets=sheets,
        files={path.stem: path for path in outcomes.path.iterdir()},
        references=references(methods, population.faces),
        keeper=outcomes,
    )


def _check_methods(
    experiment: Experiment, prints: Fingerprints, *, skip: bool
) -> dict[Listed, str]:
    """Return what each of the methods that cannot run lacks."""
    skipped = {}
    for listed in experiment.matchers + experiment.methods:
        try:
            for method in listed.methods:
                prints.of(method)
        except Unavailable as error:
            if not skip:
                raise
            skipped[listed] = str(error)
    return skipped


def _lacks(task: CellTask, experiment: Experiment, skipped: dict[Listed, str]) -> Failure | None:
    listed, label = task.contender.listed, task.contender.matcher
    parts = [
        listed,
        *(m for m in experiment.matchers if m.label == label and not listed.settings[0].compares),
    ]
    return next((Failure("skipped", skipped[part]) for part in parts if part in skipped), None)


def _check_quality(experiment: Experiment) -> tuple[Sequence[str], dict[str, str]]:
    """Return the quality metrics, and why any that nobody asked for by name are skipped."""
    wanted = ("psnr", "ssim", "brisque") if experiment.quality is None else experiment.quality
    try:
        if "brisque" in wanted and experiment.synthesizers:
            brisque.prepare()
    except Unavailable as error:
        if experiment.quality:
            raise
        return wanted, {"brisque": str(error)}
    return tuple(dict.fromkeys(wanted)), {}


def _skip_notes(reasons: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for label, reason in reasons.items():
        by_reason.setdefault(" ".join(reason.split()), []).append(label)
    return [f"Skipped {' and '.join(labels)}: {reason}" for reason, labels in by_reason.items()]


def _splits(experiment: Experiment, population: Population) -> tuple[list[Split], list[Split]]:
    for title in experiment.metrics.by:
        if title not in population.faces.columns:
            hint = suggest(title, population.faces.columns)
            raise ConfigError(
                f"metrics.by holds {title!r}, which is not a column of the data. {hint}"
            )
    protocol, audit, seed = experiment.protocol, experiment.audit, experiment.seed
    splits = make_splits(population, protocol, seed)
    if not audit:
        return splits, []
    opened = attrs.evolve(protocol, unenrolled=audit.unenrolled, repeats=len(splits))
    return splits, make_splits(population, opened, seed)


def _data_notes(experiment: Experiment, population: Population, splits: list[Split]) -> list[str]:
    notes = list(population.notes)
    if repeated := max(split.repeated for split in splits):
        notes.append(
            f"Up to {repeated} probes a repeat were left out, because the same picture is in the "
            "gallery or the training set."
        )
    if not experiment.matchers and any(not listed.control for listed in experiment.synthesizers):
        notes.append("There are no [[matchers]], so synthesizers are scored on quality alone.")
    if any(condition.degradation.camera for condition in experiment.swept_conditions):
        notes.append(
            "The camera is a simulation. The frames of a track share one pose and one light."
        )
    return notes


def _method_record(listed: Listed, population: Population) -> MethodRecord:
    view = listed.settings[0].probe.view
    ceiling = view is View.SHARP or (view is View.NAME and not population.real_probes)
    return MethodRecord(listed.label, listed.control, ceiling, listed.title)
