"""Running an experiment from Python."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from crossres.errors import ConfigError
from crossres.faces.survey import Progress, quietly
from crossres.numerics.batching import core_count
from crossres.storage.outdir import claim
from crossres.study.experiment.reader import parse_experiment, read_experiment
from crossres.study.experiment.schema import Experiment
from crossres.study.report.folder import DRAWN
from crossres.study.report.results import Results
from crossres.study.report.writer import write_run_folder
from crossres.study.results.store import RECORD, STORED
from crossres.study.runner import Settings, run_experiment


def run(
    experiment: str | Path | Mapping[str, Any] | Experiment,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    skip_unavailable: bool = False,
    progress: Progress = quietly,
    notify: Callable[[str], None] = lambda note: None,
) -> Results:
    """Run an experiment, taking from the cache whatever has been done before.

    Parameters
    ----------
    experiment
        The path of an experiment file, or its tables as a mapping. In a mapping, ``data`` and
        ``training`` may be `Faces`, and a method may be a name, a table or an instance.
    out
        A folder for the tables, figures and report. Without one, nothing is drawn.
    jobs
        Worker processes of one thread each: by default one a core, up to 8. With 0 the work is done
        in this process, where a debugger reaches it and a plugin's crash ends the run.
    scheduler
        The address of a Dask scheduler whose workers do the work instead.
    cache
        False reuses nothing from earlier runs, and keeps nothing for later ones. So does an
        experiment with ``faces = false``, as the cache holds crops and what is learned from them.
    skip_unavailable
        Mark methods that lack a model file as skipped, rather than raise `Unavailable`.
    progress
        Called with what is being done, how much of it is done, and how much there is.
    notify
        Called with each note on the data, or on what is skipped.

    Returns
    -------
    Results
        A cell that fails raises nothing: see `Results.failed`.
    """
    if isinstance(experiment, Mapping):
        experiment = parse_experiment(experiment)
    elif not isinstance(experiment, Experiment):
        experiment = read_experiment(experiment)
    if jobs is not None and jobs < 0:
        raise ConfigError(f"jobs is {jobs}; it must be at least 0")
    if out is not None:
        claim(Path(out), [*DRAWN, RECORD])
    settings = Settings(
        jobs=core_count() if jobs is None else jobs,
        scheduler=scheduler,
        cache=cache and experiment.faces,
        skip_unavailable=skip_unavailable,
        progress=progress,
        notify=notify,
    )
    results = Results(**attrs.asdict(run_experiment(experiment, settings), recurse=False))
    if out is None:
        return results
    write_run_folder(results, Path(out), cache=settings.cache)
    files = {name: Path(out, STORED, path.name).absolute() for name, path in results.files.items()}
    return attrs.evolve(results, files=files, keeper=None)
