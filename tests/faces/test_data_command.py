import numpy as np
import pytest
from PIL import Image

from crossres import ConfigError, Faces
from crossres.cli import app
from crossres.faces.orl import read_orl


def data(source, out, *options):
    app(["data", source, "--out", str(out), *options], standalone_mode=False)


def test_exported_landmarks_repeat_the_crops_without_a_detector(tmp_path, put, capsys, request):
    request.getfixturevalue("modern")
    put("set/=a/1.png", read_orl("s1/1.pgm")[..., 0])
    put("set/=a/2.png", shape=(30, 21))
    put("set/007/1.png", read_orl("s2/1.pgm")[..., 0])
    put("set/007/2.png", shape=(80, 80))
    (tmp_path / "set/pairs.txt").write_text("1\n007 1 2\n007 1 =a 1")
    data(str(tmp_path / "set"), tmp_path / "out")
    assert "Pictures: 4, 3 usable.\nSubjects: 2, with 2 pictures each" in capsys.readouterr().out
    first = Faces.read(tmp_path / "set")
    request.getfixturevalue("no_detector")
    again = Faces.read(tmp_path / "out/landmarks.csv")
    assert again.subjects.tolist() == first.subjects.tolist()
    assert np.array_equal(again.crops(), first.crops())
    assert np.array_equal(again.usable, first.usable)
    assert np.array_equal(again.pairs.rows, first.pairs.rows)
    assert np.array_equal(again.sides(), first.sides())
    with Image.open(tmp_path / "out/crops-01.png") as sheet:
        red = (np.asarray(sheet) == (220, 30, 30)).all(axis=2).any(axis=0)
    assert 0 < np.flatnonzero(red).max() < len(red) / 3


def test_an_experiment_shows_both_its_sets(tmp_path, put, capsys):
    put("test/a/1.png")
    put("other/b/1.png")
    (tmp_path / "e.toml").write_text(
        'data.source = "test"\ntraining.source = "other"\nmatchers = [{name = "pixels"}]'
    )
    data(str(tmp_path / "e.toml"), tmp_path / "out", "--size", "20")
    assert "20 x 20, grey" in capsys.readouterr().out
    assert "../../other/b/1.png" in (tmp_path / "out/training/landmarks.csv").read_text("utf-8")


def test_a_users_manifest_is_never_replaced(tmp_path, put):
    put("a/1.png")
    (tmp_path / "landmarks.csv").write_text("mine")
    with pytest.raises(ConfigError, match=r"landmarks\.csv"):
        data(str(tmp_path), tmp_path)
    assert (tmp_path / "landmarks.csv").read_text() == "mine"
