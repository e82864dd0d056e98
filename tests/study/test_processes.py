"""Runs in real processes: workers, crashes, kills, a full disk and a cluster."""

import os
import resource
import subprocess
import sys
import time

import pytest
import tomli_w

import crossres
from support import crossres_command, experiment, run_command

RISKY = """
import time

@attrs.frozen
class Crashing:
    def synthesize(self, state, low, shape):
        os._exit(7)

@attrs.frozen
class Once:
    # Stalls or dies in its second fit, and never again.
    def prepare(self):
        return []

    def fit(self, train, rng):
        log(f"fit {os.getpid()}")
        with open(os.environ["PLUGIN_LOG"]) as file:
            second = len(file.readlines()) == 2
        if second and os.environ.get("SECOND_FIT") == "stall":
            time.sleep(60)
        if second and os.environ.get("SECOND_FIT") == "die":
            os._exit(1)
        return {"gain": rng.uniform(0.5, 1, 1)}

    def synthesize(self, state, low, shape):
        return enlarge(low * state["gain"], shape)
"""


@pytest.fixture
def log(add_plugin):
    return add_plugin("risky", RISKY, synthesizers="{'crashing': Crashing, 'once': Once}")


@pytest.fixture
def table(face_folder, log):
    return experiment(face_folder, synthesizers=[{"name": "once"}, {"name": "sdsr"}])


@pytest.fixture
def study(tmp_path, table):
    (tmp_path / "study.toml").write_text(tomli_w.dumps(table))
    return tmp_path / "study.toml"


@pytest.fixture
def expected(table, tmp_path, monkeypatch):
    """The rows of an undisturbed run. The cache and the log are empty afterwards."""
    monkeypatch.setenv("CROSSRES_CACHE", str(tmp_path / "other cache"))
    rows = crossres.run(table, jobs=0).rows()
    monkeypatch.setenv("CROSSRES_CACHE", str(tmp_path / "cache"))
    (tmp_path / "plugin.log").write_text("")
    return rows


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_crash_fails_its_own_cells_and_two_jobs_equal_none(table, expected):
    table["synthesizers"].append({"name": "crashing"})
    results = crossres.run(table, jobs=2)
    assert [row for row in results.rows() if row.method != "crashing"] == expected
    reason = results.series("crashing", "pixels", 6, "rank1")[0].missing["rank1"].reason
    assert "risky:crashing crashed its process" in reason


def test_a_killed_run_resumes(study, table, expected, log, tmp_path):
    command = crossres_command("run", study, "--out", tmp_path / "out", "--jobs", 1)
    with subprocess.Popen(command, env=os.environ | {"SECOND_FIT": "stall"}) as process:
        wait_until(lambda: len(log()) == 2)
        process.kill()
    assert crossres.run(table, jobs=0).rows() == expected
    assert len(log()) == 3


def test_two_runs_share_a_cache(study, expected, tmp_path):
    outs = [tmp_path / "a", tmp_path / "b"]
    runs = [subprocess.Popen(crossres_command("run", study, "--out", o, "--jobs", 0)) for o in outs]
    assert [process.wait(240) for process in runs] == [0, 0]
    assert [crossres.load_results(out).rows() for out in outs] == [expected, expected]


def test_a_full_disk_gives_a_message_and_corrupts_nothing(study, table, expected, tmp_path):
    done = subprocess.run(
        crossres_command("run", study, "--out", tmp_path / "out", "--jobs", 0),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "error: cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list((tmp_path / "cache").rglob("*.part"))
    assert crossres.run(table, jobs=0).rows() == expected


def test_a_cluster_gives_the_same_results_though_a_worker_dies(table, expected, log, tmp_path):
    distributed = pytest.importorskip("distributed")
    workers = []

    def start(**environment):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command += [f"--local-directory={tmp_path}"]
        workers.append(subprocess.Popen(command, env=os.environ | environment))

    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        try:
            start(SECOND_FIT="die")
            start(SECOND_FIT="die")
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            results = crossres.run(table, scheduler=cluster.scheduler_address)
            assert results.rows() == expected
            assert len({line.split()[1] for line in log()}) == 2
            assert len(cluster.scheduler.workers) == 1

            known, fits = set(cluster.scheduler.workers), len(log())
            start(PYTHONPATH="")
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            (lacking,) = set(cluster.scheduler.workers) - known
            with pytest.raises(crossres.ConfigError, match=f"worker {lacking}: .*'risky:once'"):
                crossres.run(table | {"seed": 1}, scheduler=cluster.scheduler_address)
            assert len(log()) == fits
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_failed_cell_sets_the_exit_status(face_folder, log, add_plugin, tmp_path):
    add_plugin("faulty", "raise ImportError('no such library')")
    table = experiment(face_folder, synthesizers=[{"name": "crashing"}])
    (tmp_path / "study.toml").write_text(tomli_w.dumps(table))
    done = run_command("run", tmp_path / "study.toml", "--out", tmp_path / "out", "--jobs", 1)
    assert done.returncode == 1
    assert "Plugin 'faulty' is broken" in done.stderr
    assert "crashing crashed its process" in done.stdout
    assert "bicubic-matched" in done.stdout


def test_a_worker_keeps_to_one_thread(face_folder, add_plugin, empty_cache, monkeypatch):
    source = """
    @attrs.frozen
    class Counting:
        def synthesize(self, state, low, shape):
            import sklearn.cluster, threadpoolctl
            for pool in threadpoolctl.threadpool_info():
                log(f"{pool['user_api']} {pool['num_threads']}")
            return enlarge(low, shape)
    """
    log = add_plugin("threads", source, synthesizers="{'counting': Counting}")
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "4")
    crossres.run(experiment(face_folder, synthesizers=[{"name": "counting"}]), jobs=2)
    assert "openmp 1" in log()
    assert {line.split()[1] for line in log()} == {"1"}


def test_a_plugin_that_hangs_is_named_and_stopped(face_folder, monkeypatch):
    class Hanging:
        def synthesize(self, state, low, shape):
            time.sleep(600)

    monkeypatch.setattr("crossres.recognition.work.scheduler._SLOW_SECONDS", 1)
    table, stages = experiment(face_folder, synthesizers=[Hanging(), "nearest"], time_limit=10), []
    results = crossres.run(table, jobs=2, progress=lambda stage, *_: stages.append(stage))
    assert any("python:Hanging synthesize" in stage for stage in stages)
    reason = results.series("Hanging", "pixels", 6, "rank1")[0].missing["rank1"].reason
    assert "Hanging was stopped in synthesize by time_limit = 10" in reason
    assert results.mean("nearest", "pixels", 6) > 0.3


def test_work_on_a_gpu_stays_in_one_process(face_folder, add_plugin):
    source = """
    @attrs.frozen
    class Holder:
        device: str = "cuda"
        def synthesize(self, state, low, shape):
            log(os.getpid())
            return enlarge(low, shape)
    """
    log = add_plugin("gpu", source, synthesizers="{'holder': Holder}")
    crossres.run(experiment(face_folder, sizes=[4, 5, 6, 7], synthesizers=["holder"]), jobs=2)
    assert len(log()) >= 4
    assert len(set(log())) == 1


def test_a_console_that_lacks_a_character_gets_a_stand_in(face_folder, tmp_path, monkeypatch):
    (tmp_path / "s.toml").write_text(tomli_w.dumps(experiment(face_folder, synthesizers=["sdsr"])))
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    command = crossres_command("run", tmp_path / "s.toml", "--out", tmp_path / "out", "--jobs", 0)
    done = subprocess.run([*command, "--no-cache"], capture_output=True, encoding="cp437")
    assert (done.returncode, "sdsr +" in done.stdout) == (0, True)
    assert "Scoring: " in done.stderr


def test_a_folder_that_cannot_be_written_is_found_before_any_work(
    table, log, tmp_path, monkeypatch
):
    def refuse(*_, **__):  # Permissions would not stop a test that runs as root.
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", refuse)
    with pytest.raises(crossres.ConfigError, match="cannot write in"):
        crossres.run(table, tmp_path / "out", jobs=0)
    assert log() == []
