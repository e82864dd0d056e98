"""Nothing but a download of weights leaves the machine, and no face stays where none should."""

import gc
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import crossres
from support import crossres_command, experiment

MODEL = Path(__file__).parent / "watchlist/format-2/bicubic.npz"

# Python runs this in every process, the workers too. It logs each use of the network.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(event, arguments, file=log)

with open(os.environ["NETWORK_LOG"], "a") as log:
    print("started", file=log)
sys.addaudithook(watch)
"""


def test_no_command_or_worker_reports_to_anyone(face_folder, tmp_path):
    """ONNX Runtime's telemetry is compiled code. It shows by the files that it keeps at home."""
    (home := tmp_path / "home").mkdir()
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    table = experiment(face_folder, matchers=["dlib"], protocol={"repeats": 1, "subjects": 3})
    (tmp_path / "study.toml").write_text(tomli_w.dumps(table))
    # Without the variables of a build machine, on which telemetry may be off anyway.
    kept = {
        key: value for key, value in os.environ.items() if key.startswith(("CROSSRES", "OPENB"))
    }
    kept |= {"HOME": home, "PYTHONPATH": tmp_path, "NETWORK_LOG": tmp_path / "log"}
    kept |= {"MPLCONFIGDIR": tmp_path / "matplotlib"}
    for words in (
        ["run", "study.toml", "--out", "results", "--jobs", 1, "--no-cache"],
        ["identify", MODEL, face_folder / "p0"],
    ):
        subprocess.run(crossres_command(*words), env=kept, cwd=tmp_path, check=True)
    log = (tmp_path / "log").read_text().splitlines()
    assert set(log) == {"started"}
    assert len(log) > 2
    assert not [path for path in home.rglob("*") if path.is_file()]


@pytest.mark.parametrize("faces", [True, False])
def test_a_run_without_faces_keeps_none_in_the_cache_or_its_folder(
    face_folder, tmp_path, empty_cache, faces
):
    table = experiment(face_folder, faces=faces, synthesizers=["sdsr"], protocol={"repeats": 1})
    crossres.run(table, tmp_path / "out", jobs=0)
    gc.collect()  # The results keep their scores in a temporary folder for as long as they live.
    assert any(path.is_file() for path in empty_cache.rglob("*")) == faces
    stored = [array for file in tmp_path.glob("out/**/*.npz") for array in np.load(file).values()]
    assert any(array.ndim > 2 for array in stored) == faces
