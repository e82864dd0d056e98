"""A whole run: check, load, split, search, score, collect."""

from collections.abc import Callable, Sequence
from contextlib import closing

import attrs
import numpy as np

from crossres.data import load_dataset
from crossres.errors import ConfigError, Unavailable
from crossres.experiment.schema import Experiment
from crossres.harness.cells import CellWork
from crossres.harness.cluster import Cluster
from crossres.harness.pictures import Pictures
from crossres.harness.pipeline import Pipeline
from crossres.harness.provenance import provenance
from crossres.harness.samples import draw_sheets
from crossres.harness.scheduler import Progress, Scheduler, Workers
from crossres.harness.scoring import Trials
from crossres.harness.search import Searcher
from crossres.harness.tasks import Setup, Task, list_tasks, training_rows
from crossres.harness.units import Failure
from crossres.harness.workers import InProcess, Processes
from crossres.methods.fingerprint import Fingerprints
from crossres.metrics import brisque
from crossres.protocols.population import Population, assemble
from crossres.protocols.splits import Split, make_splits
from crossres.results.model import MethodRecord, Results, Search, SplitRecord
from crossres.storage.cache import Cache


def load_pictures(experiment: Experiment) -> Pictures:
    """Load an experiment's data."""
    test = load_dataset(experiment.data)
    side, training = test.images.shape[1], None
    if max(experiment.sizes) > side:
        raise ConfigError(
            f"sizes holds {max(experiment.sizes)}, but the gallery is {side} px; "
            "no probe may be larger than that"
        )
    if spec := experiment.training:
        if spec.size not in (None, side):
            raise ConfigError(f"training.size is {spec.size}; it must equal the data's, {side}")
        training = load_dataset(attrs.evolve(spec, size=side))
    population = assemble(test, training, experiment.protocol)
    return Pictures(population, experiment.degradation, experiment.seed)


def run_experiment(
    experiment: Experiment,
    jobs: int,
    address: str | None,
    progress: Progress,
    notify: Callable[[str], None],
    skip_unavailable: bool,
) -> Results:
    """Run an experiment. The arguments are those of `crossres.run`."""
    prints = Fingerprints()
    skipped = _check_methods(experiment, prints, skip_unavailable)
    quality, unscored = _check_quality(experiment)
    notes = _skip_notes(skipped, unscored)
    for note in notes:
        notify(note)
    entries = [e for e in experiment.methods + experiment.matchers if e.settings]
    methods = [entry.settings[0] for entry in entries if id(entry) not in skipped]
    workers: Workers
    if address:
        workers = Cluster(address, methods, prints)
    else:
        workers = Processes(jobs) if jobs else InProcess()
    with closing(workers):
        pictures = load_pictures(experiment)
        population = pictures.population
        splits, audits = _splits(experiment, population)
        for entry in entries:
            training_rows(entry, splits[0], population)
        for note in (data_notes := _data_notes(experiment, population, splits)):
            notify(note)
        drawn = experiment.protocol.name != "fixed"
        pipeline = Pipeline(pictures, prints, drawn)
        scheduler = Scheduler(Cache(), workers, progress)
        tasks = list(list_tasks(experiment, splits, audits, quality))
        setups, searches = _choose(tasks, skipped, pipeline, scheduler)
        records = {
            split: _record(population, split, repeat, audit=group is audits)
            for group in (splits, audits)
            for repeat, split in enumerate(group, 1)
        }
        works = [
            CellWork(task, split, records[split], setup, pipeline, quality)
            for task in tasks
            for split, setup in zip(task.splits, setups[task], strict=True)
        ]
        scheduler.run("Scoring", [unit for work in works for unit in work.plan(unscored)])
        finished = [(work, work.finish(scheduler)) for work in works]
        sheets = draw_sheets(finished, pipeline, scheduler) if experiment.faces else {}
    return Results(
        experiment=experiment.resolved(),
        provenance=provenance(pictures, methods, prints),
        notes=[*notes, *data_notes],
        methods=[MethodRecord(e.label, e.kind, e.control) for e in experiment.methods],
        splits=list(records.values()),
        cells=[cell for _, cell in finished],
        searches=searches,
        sheets=sheets,
        folder=scheduler.cache.folder,
    )


def _check_methods(
    experiment: Experiment, prints: Fingerprints, skip: bool
) -> dict[int, tuple[str, str]]:
    """Return the label of each entry that lacks something, and why, by the entry's id."""
    skipped = {}
    for entry in experiment.matchers + experiment.methods:
        try:
            for setting in entry.settings:
                prints.of(setting)
        except Unavailable as error:
            if not skip:
                raise
            skipped[id(entry)] = entry.label, str(error)
    return skipped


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


def _skip_notes(skipped: dict[int, tuple[str, str]], unscored: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for label, reason in [*skipped.values(), *unscored.items()]:
        by_reason.setdefault(" ".join(reason.split()), []).append(label)
    return [f"Skipped {' and '.join(labels)}: {reason}" for reason, labels in by_reason.items()]


def _splits(experiment: Experiment, population: Population) -> tuple[list[Split], list[Split]]:
    protocol, audit, seed = experiment.protocol, experiment.audit, experiment.seed
    splits = make_splits(population, protocol, seed)
    if not audit:
        return splits, []
    if _record(population, splits[0], 1, audit=False).strangers:
        raise ConfigError("remove [audit]: the probes already hold people who are not enrolled")
    opened = attrs.evolve(protocol, unenrolled=audit.unenrolled, repeats=len(splits))
    return splits, make_splits(population, opened, seed)


def _data_notes(experiment: Experiment, population: Population, splits: list[Split]) -> list[str]:
    notes = list(population.notes)
    if repeated := max(split.repeated for split in splits):
        notes.append(
            f"Up to {repeated} probes a repeat were left out, because the same picture is in the "
            "gallery or the training set."
        )
    if not experiment.matchers and any(not entry.control for entry in experiment.synthesizers):
        notes.append("There are no [[matchers]], so synthesizers are scored on quality alone.")
    return notes


def _choose(
    tasks: list[Task], skipped: dict[int, tuple[str, str]], pipeline: Pipeline, scheduler: Scheduler
) -> tuple[dict[Task, list[Setup | Failure]], list[Search]]:
    setups: dict[Task, list[Setup | Failure]] = {}
    searchers = {}
    for task in tasks:
        if lacking := skipped.get(id(task.entry)) or skipped.get(id(task.matcher)):
            setups[task] = [Failure("skipped", lacking[1])] * len(task.splits)
        else:
            searchers[task] = Searcher(task, pipeline)
    scheduler.run("Searching", [unit for one in searchers.values() for unit in one.units()])
    searches = []
    for task, searcher in searchers.items():
        setups[task], search = searcher.choose(scheduler)
        searches += [search] if search else []
    return setups, searches


def _record(population: Population, split: Split, repeat: int, audit: bool) -> SplitRecord:
    trials = Trials.of(population, split)
    probes, mates = split.probes, trials.mates
    references = split.gallery[np.unique(trials.owners, return_index=True)[1]]
    if split.pairs:
        first, second = split.pairs.rows.T
        probes, references = probes[second], split.gallery[first]
        mates = np.where(trials.owners[first] == mates[second], np.arange(len(first)), -1)
    distractor = population.roles[references] == "distractor"
    labels = np.char.add("distractor ", population.names[references])
    return SplitRecord(
        repeat=repeat,
        audit=audit,
        pairs=bool(split.pairs),
        probes=population.names[probes].tolist(),
        subjects=population.subjects[probes].tolist(),
        mates=mates.tolist(),
        references=np.where(distractor, labels, population.subjects[references]).tolist(),
        gallery=population.names[split.gallery].tolist(),
        training=len(split.training),
    )
