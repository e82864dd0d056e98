import subprocess
import sys

import pytest
import tomli_w
from click.testing import CliRunner

from crossres.cli import app
from support import experiment, read_rows, run_command


@pytest.mark.parametrize("arguments", [["--help"], ["plugins"], ["plugins", "dlib"]], ids=" ".join)
def test_light_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "crossres", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"sklearn", "onnxruntime", "onnx", "torch", "matplotlib", "dlib"}


def test_plugins_shows_parameters_and_broken_plugins(add_plugin):
    add_plugin("faulty", "raise OSError('no library')")
    listing = run_command("plugins")
    assert listing.returncode == 0
    assert all(word in listing.stdout for word in ("sdsr", "lgbp", "faulty", "no library"))
    assert "lambda_ = 0.85" in run_command("plugins", "sdsr").stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"synthesizers": [{"name": "sdrs"}]}, "Did you mean 'sdsr'?"),
        ({"matchers": [{"name": "dlib"}]}, "dlib_face_recognition_resnet_model_v1.dat"),
        ({"quality": ["brisque"]}, "allmodel"),
        ({}, "results.csv is not crossres's"),
    ],
)
def test_a_mistake_exits_with_2_before_any_work(
    keys, message, face_folder, tmp_path, empty_cache, monkeypatch
):
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    (tmp_path / "study.toml").write_text(tomli_w.dumps(experiment(face_folder, **keys)))
    (tmp_path / "results.csv").write_text("mine")
    out = tmp_path / "out" if keys else tmp_path
    done = run_command("run", tmp_path / "study.toml", "--out", out)
    assert done.returncode == 2
    assert message in done.stderr
    assert (tmp_path / "results.csv").read_text() == "mine"
    assert not (tmp_path / "out").exists()
    assert not list(empty_cache.rglob("*.npz"))


def test_run_report_and_cache(face_folder, tmp_path, empty_cache, monkeypatch):
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    table = experiment(face_folder)
    del table["quality"]
    (tmp_path / "study.toml").write_text(tomli_w.dumps(table))
    out = tmp_path / "out"
    done = run_command("run", tmp_path / "study.toml", "--out", out, "--no-faces", "--jobs", 0)
    assert done.returncode == 0
    assert "Skipped brisque" in done.stderr
    statuses = {row["metric"]: row["status"] for row in read_rows(out / "results.csv")}
    assert (statuses["ssim"], statuses["brisque"]) == ("ok", "skipped")
    assert not list(out.rglob("faces*"))
    assert not list(empty_cache.rglob("*.npz"))

    assert run_command("report", out).stdout == done.stdout
    assert list(empty_cache.rglob("*.npz"))
    (empty_cache / "units" / "notes.txt").write_text("mine")
    assert ": removed " in run_command("cache", "--clear").stdout
    assert [path.name for path in (empty_cache / "units").iterdir()] == ["notes.txt"]
    assert "not a result folder" in run_command("report", tmp_path).stderr


def test_ctrl_c_ends_with_the_status_that_shells_expect(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr("crossres.cli.plugins.discover", interrupt)
    assert CliRunner().invoke(app, ["plugins"]).exit_code == 130
