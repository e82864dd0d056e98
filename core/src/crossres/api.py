"""Running an experiment from Python."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from crossres.errors import ConfigError
from crossres.experiment.reader import parse_experiment, read_experiment
from crossres.experiment.schema import Experiment
from crossres.harness.runner import run_experiment
from crossres.harness.scheduler import Progress
from crossres.report.folder import DRAWN
from crossres.results.model import Results
from crossres.results.store import RECORD, STORED
from crossres.storage.outdir import claim

_MAX_DEFAULT_JOBS = 8


def run(
    experiment: str | Path | Mapping[str, Any] | Experiment,
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_unavailable: bool = False,
    progress: Progress = lambda stage, done, total: None,
    notify: Callable[[str], None] = lambda note: None,
) -> Results:
    """Run an experiment, taking from the cache whatever has been done before.

    Parameters
    ----------
    experiment
        The path of an experiment file, or its tables as a mapping.
    out
        A folder for the tables, figures and report. Without one, nothing is drawn.
    jobs
        Worker processes of one thread each: by default one a core, up to 8. With 0 the work is done
        in this process, where a debugger reaches it and a plugin's crash ends the run.
    scheduler
        The address of a Dask scheduler whose workers do the work instead.
    skip_unavailable
        Mark methods that lack a model file as skipped, rather than raise `Unavailable`.
    progress, notify
        Called as units finish, and with each note on the data or on what is skipped.

    Returns
    -------
    Results
        A cell that fails raises nothing: see `Results.failed`.
    """
    if isinstance(experiment, Mapping):
        experiment = parse_experiment(experiment)
    elif not isinstance(experiment, Experiment):
        experiment = read_experiment(Path(experiment))
    if jobs is None:
        from joblib import cpu_count

        jobs = min(cpu_count(), _MAX_DEFAULT_JOBS)
    if jobs < 0:
        raise ConfigError(f"jobs is {jobs}; it must be at least 0")
    if out is not None:
        claim(Path(out), [*DRAWN, RECORD])
    results = run_experiment(experiment, jobs, scheduler, progress, notify, skip_unavailable)
    if out is None:
        return results
    from crossres.report.writer import write_folder

    write_folder(results, Path(out), store=True)
    return attrs.evolve(results, folder=Path(out, STORED))
