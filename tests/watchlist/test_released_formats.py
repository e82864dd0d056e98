"""Models that a release saved answer as they did. Never regenerate the folders ``format-N``.

The models were fitted to drawn faces, and each ``expected.csv`` holds what that release answered.
In format 2, ``default`` is what ``fit`` built without options, ``sdsr`` learned from its gallery,
and ``bicubic`` learned nothing and was calibrated with strangers.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import crossres
import support
from crossres.cli import app
from crossres.watchlist import format_2
from crossres_tiny import tiny_aligner
from support import read_rows

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format-{number}") for number in (1, 2))


def expected(folder):
    """Return the rows of each model."""
    rows = read_rows(folder / "expected.csv")
    return {row["model"]: [r for r in rows if r["model"] == row["model"]] for row in rows}


def assert_same_answers(folder, name, *options):
    """The default model takes today's weights, so only its first candidates stay the same."""
    if name != "default":
        return assert_same_rows(folder, name, *options)
    mates = [row for row in expected(folder)[name] if row["decision"] == "match"]
    found = crossres.load(f"{name}.npz").identify_files([row["probe"] for row in mates])
    assert [face.candidates[0].subject for face in found] == [row["subject"] for row in mates]
    return None


def assert_same_rows(folder, name, *options):
    wanted = expected(folder)[name]
    probes = dict.fromkeys(row["probe"] for row in wanted)
    result = CliRunner().invoke(app, ["identify", f"{name}.npz", *probes, "--csv", *options])
    assert result.exit_code == 0, result.exception
    for row, old in zip(csv.DictReader(result.stdout.splitlines()), wanted, strict=True):
        exact = old.keys() - {"model", "score"}
        assert {key: row[key] for key in exact} == {key: old[key] for key in exact}
        assert float(row["score"]) == pytest.approx(float(old["score"]), abs=2e-4)


@pytest.fixture(params=expected(FORMAT_2))
def format_2_name(request):
    if request.param == "default":
        request.getfixturevalue("modern")
    return request.param


@pytest.mark.parametrize("name", expected(FORMAT_1))
def test_a_format_1_model_gives_the_same_answers(name, monkeypatch):
    monkeypatch.chdir(FORMAT_1)
    assert_same_answers(FORMAT_1, name)


def test_a_format_2_model_gives_the_same_answers(format_2_name, monkeypatch):
    monkeypatch.chdir(FORMAT_2)
    assert_same_answers(FORMAT_2, format_2_name, "--top", "3")


def test_a_format_2_model_can_be_changed(format_2_name, tmp_path):
    path = shutil.copyfile(FORMAT_2 / f"{format_2_name}.npz", tmp_path / "model.npz")
    arguments = ["enrol", str(path), str(FORMAT_2 / "newcomer"), "--remove", "person A"]
    arguments.append("--trust-labels")  # To SFace, drawn faces are all much the same person.
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.exception
    model = crossres.load(path)
    assert model.subjects == [f"person {letter}" for letter in "BCDEFGHIJK"]
    found = model.identify_files([FORMAT_2 / "mate.png", FORMAT_2 / "stranger.png"])
    assert [face.candidates[0].subject for face in found] == ["person C", "person K"]


@pytest.mark.parametrize("name", expected(FORMAT_1))
def test_a_format_1_model_is_the_same_in_the_new_format(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    crossres.load(f"{name}.npz").save(f"{name}.npz")
    assert crossres.load(f"{name}.npz").contents.version == 3
    assert_same_answers(FORMAT_1, name)


def test_a_format_2_model_is_whole_in_the_new_format(format_2_name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_2, tmp_path / "copy"))
    with np.load(path := f"{format_2_name}.npz") as old:
        portraits = np.split(old["portraits"], old["portrait_edges"][1:-1])
    assert CliRunner().invoke(app, ["enrol", path]).exit_code == 0
    model = crossres.load(path)
    assert (model.contents.version, model.notes) == (3, ())
    kept = support.portraits(model.contents.roll, model.subjects)
    assert list(kept.values()) == [portrait.tobytes() for portrait in portraits if len(portrait)]
    assert_same_answers(FORMAT_2, format_2_name, "--top", "3")


def default_with(folder, change):
    """Copy the folder of format 2, and change the default model's header and arrays there."""
    shutil.copytree(FORMAT_2, folder)
    arrays = dict(np.load(FORMAT_2 / "default.npz"))
    header = json.loads(arrays.pop("header").item())
    change(header["methods"][0]["table"], arrays)
    header["arrays"] = {name: header["arrays"][name] for name in arrays}
    np.savez(folder / "default.npz", header=json.dumps(header), **arrays)
    return folder


def other_settings(table, arrays):
    table["copies"] = 5


def no_pictures(table, arrays):
    for name in [name for name in arrays if name.startswith(("faces/", "portrait"))]:
        del arrays[name]


@pytest.mark.parametrize("change", [other_settings, no_pictures])
def test_any_other_model_keeps_the_first_network(modern, change, tmp_path, monkeypatch):
    monkeypatch.chdir(default_with(tmp_path / "copy", change))
    assert_same_rows(FORMAT_2, "default", "--top", "3")
    crossres.load("default.npz").save("default.npz")
    assert_same_rows(FORMAT_2, "default", "--top", "3")


def test_the_released_default_is_brought_up_to_date(modern):
    model = crossres.load(FORMAT_2 / "default.npz")
    assert "enrolled again" in model.notes[0]
    assert model.header.description.startswith("centred-net")
    assert model.header.methods[0].table["network"]["name"] == "tiny:probe-net"
    assert model.calibration.shipped
    assert model.subjects == [f"person {letter}" for letter in "ABCDEFGHIJ"]


def test_a_released_model_survives_a_new_aligner(modern, tmp_path, monkeypatch):
    crossres.load(FORMAT_2 / "default.npz").save(tmp_path / "model.npz")
    arrays = dict(np.load(tiny_aligner.WEIGHTS))
    arrays["bias"] = 1.01 * arrays["bias"]
    np.savez(tmp_path / "weights.npz", **arrays)
    monkeypatch.setattr(tiny_aligner, "WEIGHTS", tmp_path / "weights.npz")
    model = crossres.load(tmp_path / "model.npz")
    assert "enrolled again" in model.notes[0]
    assert model.identify_files(FORMAT_2 / "mate.png")[0].candidates[0].subject == "person C"


def test_a_model_saved_with_adafaces_old_preset_keeps_its_channels():
    table = {"name": "matchers:onnx", "preset": "adaface", "order": None}
    saved = {"table": {"name": "sdsr:adapted", "matcher": table}, "files": []}
    assert format_2._method(saved)["table"]["matcher"]["order"] == "bgr"
