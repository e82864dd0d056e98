"""Result folders open in every later release. Never regenerate the folders ``format-N``."""

import json
import shutil
from pathlib import Path

import pytest

import crossres
from crossres.study.report.writer import Extras, redraw
from support import read_rows

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "results")


def assert_same_figures(folder):
    old = [row | {"condition": ""} for row in read_rows(folder / "expected.csv")]
    assert read_rows(folder / "results.csv") == old


def test_a_format_1_folder_opens_whole(folder):
    redraw(crossres.load_results(folder), folder, Extras(scores=True))
    assert_same_figures(folder)
    for name in ("faces.png", "strangers.png", "dimensions.png", "selection.csv", "report.html"):
        assert (folder / name).stat().st_size
    assert len(list((folder / "scores").iterdir())) == 3


def test_a_format_1_folder_of_pairs_opens_whole(tmp_path):
    folder = shutil.copytree(FORMAT_1.with_name("format-1-pairs"), tmp_path / "results")
    redraw(crossres.load_results(folder), folder, Extras(scores=True))
    assert_same_figures(folder)
    assert len(list((folder / "scores").iterdir())) == 5


def test_a_format_2_folder_opens_whole(tmp_path):
    folder = shutil.copytree(FORMAT_1.with_name("format-2"), tmp_path / "results")
    redraw(crossres.load_results(folder), folder, Extras(scores=True))
    assert read_rows(folder / "results.csv") == read_rows(folder / "expected.csv")
    assert read_rows(folder / "groups.csv") == read_rows(folder / "expected-groups.csv")
    for name in ("faces.png", "strangers.png", "dimensions.png", "selection.csv", "report.html"):
        assert (folder / name).stat().st_size
    assert len(list((folder / "scores").iterdir())) == 13


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(format=3), "upgrade crossres"),
        (lambda record: record.pop("splits"), "damaged"),
        (lambda record: record["cells"][0].update(outcome="../../x"), "outside the folder"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(folder, change, message):
    record = json.loads((folder / "stored/run.json").read_text())
    change(record)
    (folder / "stored/run.json").write_text(json.dumps(record))
    with pytest.raises(crossres.InputError, match=message):
        crossres.load_results(folder)


def test_a_truncated_file_is_named(folder):
    results = crossres.load_results(folder)
    (folder / "stored" / f"{results.cells[0].outcome}.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(crossres.InputError, match="missing or damaged"):
        redraw(results, folder, Extras())
