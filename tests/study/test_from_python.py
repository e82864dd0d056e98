"""A notebook's way of working: arrays, and classes that are defined on the spot."""

import subprocess
import sys

import numpy as np
import pandas
import pytest

import crossres
from crossres.numerics.resize import resize
from support import experiment, made_up_faces

SCRIPT = """
import numpy as np, crossres

class Mine:
    def __init__(self, gain):
        self.gain = gain
    def synthesize(self, state, low, shape):
        return self.gain * low.repeat(4, axis=1).repeat(4, axis=2)

images = np.random.default_rng(0).random((12, 24, 24))
table = {"data": crossres.Faces.from_arrays(images, "abcd" * 3), "sizes": [6], "quality": ["psnr"]}
table |= {"synthesizers": [Mine(1), "nearest"], "matchers": ["pixels"]}
results = crossres.run(table, jobs=2)
assert results.mean("Mine", "", 6, "psnr") == results.mean("nearest", "", 6, "psnr")
"""


@pytest.fixture(scope="module")
def faces():
    return crossres.Faces.from_arrays(
        made_up_faces(8, 4).reshape(-1, 24, 24), np.arange(8).repeat(4)
    )


class Dimmer:
    def __init__(self, gain):
        self.gain = gain

    def synthesize(self, state, low, shape):
        return np.clip(self.gain * resize(low, shape), 0, 1)


def test_arrays_give_the_figures_of_the_same_files(faces, face_folder):
    from_files = crossres.run(experiment(face_folder), jobs=0)
    assert crossres.run(experiment("", data=faces), jobs=0).rows() == from_files.rows()


def test_a_class_from_a_script_reaches_the_workers(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, cwd=tmp_path
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_an_edited_class_or_instance_is_never_served_from_the_cache(faces, monkeypatch):
    method = Dimmer(1.0)

    def psnr():
        table = experiment("", data=faces, synthesizers=[method])
        return crossres.run(table, jobs=0).mean("Dimmer", "", 6, "psnr")

    first, method.gain = psnr(), 0.8
    second = psnr()
    monkeypatch.setattr(Dimmer, "synthesize", lambda _, __, low, shape: 0 * resize(low, shape))
    assert first > second > psnr()


def test_results_show_themselves(faces, tmp_path):
    results = crossres.run(
        experiment("", data=faces, synthesizers=[Dimmer(1)]), str(tmp_path), jobs=0
    )
    assert len(repr(results)) < 600
    assert f"{100 * results.mean('lowres-nn', 'pixels', 6):.1f}" in repr(results)
    assert "<table" in results._repr_html_()
    assert results.plot()._repr_png_().startswith(b"\x89PNG")
    assert set(results.plots()) == {"accuracy", "cmc-1", "tippett-1"}
    written = pandas.read_csv(tmp_path / "results.csv", keep_default_na=False)
    pandas.testing.assert_frame_equal(crossres.load_results(str(tmp_path)).to_frame(), written)


def test_check_and_fit_take_instances(faces, tmp_path):
    assert not crossres.check(Dimmer(1)).failed
    assert crossres.check(type("Broken", (), {"synthesize": lambda *_: None})()).failed == [
        "outputs"
    ]
    path = str(tmp_path / "model.npz")
    crossres.fit_gallery(faces, Dimmer(0.5), 6, matcher="pixels").save(path)
    with pytest.raises(crossres.ConfigError, match=r"methods=\[instance\]"):
        crossres.load(path, methods=[Dimmer(1)])
    model = crossres.load(path, methods=[Dimmer(0.5)])
    assert model.synthesize(np.ones((1, 6, 6))).max() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("images", "subjects", "message"),
    [
        (np.zeros((2, 3, 8, 8)), "ab", r"images\[0\] has shape \(3, 8, 8\)"),
        (np.full((2, 8, 8), 255.0), "ab", "within 0..1"),
        (np.zeros((2, 8, 8)), ["a"], "one value for each of the 2"),
        (np.zeros((2, 8, 8)), ["a", None], r"subjects\[1\] is empty"),
    ],
)
def test_wrong_arrays_are_explained(images, subjects, message):
    with pytest.raises(crossres.InputError, match=message):
        crossres.Faces.from_arrays(images, subjects)
