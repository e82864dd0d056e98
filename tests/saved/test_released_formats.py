"""Models that a release saved answer as they did. Never regenerate the folders ``format-N``.

The models were fitted to drawn faces, and each ``expected.csv`` holds what that release answered.
In format 2, ``default`` is what ``fit`` built without options, ``sdsr`` learned from its gallery,
and ``bicubic`` learned nothing and was calibrated with strangers.
"""

import csv
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import crossres
from crossres.cli import app
from crossres.saved.archive import read_model, write_model
from support import read_rows

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format-{number}") for number in (1, 2))


def expected(folder):
    """Return the rows of each model."""
    rows = read_rows(folder / "expected.csv")
    return {row["model"]: [r for r in rows if r["model"] == row["model"]] for row in rows}


def assert_same_answers(folder, name, *options):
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
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.exception
    model = crossres.load(path)
    assert model.subjects == [f"person {letter}" for letter in "BCDEFGHIJK"]
    found = model.identify_files([FORMAT_2 / "mate.png", FORMAT_2 / "stranger.png"])
    assert [face.candidates[0].subject for face in found] == ["person C", "person K"]


def test_a_model_saved_with_adafaces_old_preset_keeps_its_channels(faces, tmp_path):
    matcher = {"name": "onnx", "path": FORMAT_1 / "pool.onnx", "preset": "adaface", "order": "bgr"}
    low, high = faces(range(4), channels=3)
    (model := crossres.fit("bicubic", low, high, "abcd", matcher=matcher)).save(tmp_path / "m.npz")
    _, header, arrays = read_model(tmp_path / "m.npz")
    header["methods"][1]["table"]["order"] = None
    write_model(tmp_path / "m.npz", header, arrays, version=2)
    assert crossres.load(tmp_path / "m.npz").search(low) == model.search(low)
