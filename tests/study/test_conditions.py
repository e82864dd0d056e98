"""Conditions, the camera and tracks in a run."""

import numpy as np
import pytest

import crossres
from crossres.frames import ARCFACE, Square
from crossres.numerics.pixels import picture_id
from crossres.numerics.resize import resize
from support import experiment, made_up_faces, read_rows

CONDITIONS = [{"label": "plain"}, {"label": "noisy", "noise": 0.2}]


class Blind:
    """An aligner that finds nothing, and keeps what it was shown."""

    def __init__(self):
        self._shown = []

    def detect(self, picture):
        return []

    def locate(self, crops):
        self._shown += crops
        return [None] * len(crops)


class Recorder:
    def __init__(self):
        self._trained, self._probes = [], []

    def fit(self, train, rng):
        self._trained.append(train)
        return {}

    def synthesize(self, state, low, shape):
        self._probes += list(low)
        return np.clip(resize(low, shape), 0, 1)


def under_camera(folder, aligner, method, **camera):
    table = experiment(
        folder, sizes=[12], controls=False, quality=[], faces=False, synthesizers=[method]
    )
    table["data"]["aligner"] = aligner
    return crossres.run(
        table | {"degradation": {"camera": camera}, "protocol": {"repeats": 1}}, jobs=0
    )


def test_each_condition_gives_the_figures_of_a_run_of_its_own(face_folder, tmp_path):
    both = crossres.run(experiment(face_folder, conditions=CONDITIONS), tmp_path, jobs=0)
    alone = crossres.run(experiment(face_folder, degradation={"noise": 0.2}), jobs=0)
    assert [row[:-1] for row in both.rows() if row.condition == "noisy"] == [
        r[:-1] for r in alone.rows()
    ]
    assert both.mean("bicubic", "pixels", 6, condition="plain") > alone.mean("bicubic", "pixels", 6)
    assert {row["condition"] for row in read_rows(tmp_path / "results.csv")} == {"plain", "noisy"}
    assert "| plain 6 px | noisy 6 px |" in (tmp_path / "tables.md").read_text("utf-8")


def test_a_probe_is_aligned_from_its_own_pixels_alone(face_folder):
    """With an aligner that finds nothing, a method gets the loose box and not the true frame."""
    aligner, method = Blind(), Recorder()
    results = under_camera(face_folder, aligner, method, box=[1.5, 2.0])
    assert results.mean("Recorder", "pixels", 12, "probes_unaligned") == 1
    assert {len(crop) for crop in aligner._shown} <= set(range(18, 25))
    boxes = crossres.Faces.from_arrays(aligner._shown, range(len(aligner._shown))).crops(side=12)
    assert len(method._probes) == 24
    assert set(map(picture_id, method._probes)) <= set(map(picture_id, boxes))


def test_a_method_is_told_the_cameras_range_and_no_probes_draw(face_folder):
    method = Recorder()
    under_camera(face_folder, Blind(), method, noise=[0.01, 0.05])
    (train,) = method._trained
    assert train.degradation == crossres.Degradation(camera=crossres.Camera(noise=(0.01, 0.05)))
    assert len(train.low) == 8
    assert not set(map(picture_id, train.low)) & set(map(picture_id, method._probes))


def test_the_aligners_landmarks_decide_the_crop(face_folder):
    class Off(Blind):
        def locate(self, crops):
            return [ARCFACE.face(Square(len(crop) * (0.8 + 0.8j), 6)) for crop in crops]

    found = [under_camera(face_folder, a, "bicubic", box=0.95, shift=0) for a in (Blind(), Off())]
    assert found[1].mean("bicubic", "pixels", 12, "probes_unaligned") == 0
    assert found[1].rows() != found[0].rows()


@pytest.mark.parametrize("method", [{"synthesizers": ["sdsr"]}, {"projectors": ["lowres-nn"]}])
def test_a_track_is_one_probe_with_the_mean_score_of_its_frames(method):
    pictures, people = made_up_faces(6, 4).reshape(-1, 24, 24), np.arange(6).repeat(4)
    roles = ["gallery", "probe", "probe", "probe"] * 6

    def scores(**columns):
        faces = crossres.Faces.from_arrays(pictures, people, roles, **columns)
        table = experiment("", data=faces, protocol={"name": "fixed"}, controls=False, quality=[])
        results = crossres.run(table | method, jobs=0)
        return results.arrays(results.cells[0], scores=True)["scores"]

    expected = scores().reshape(6, 3, 6).mean(axis=1)
    np.testing.assert_allclose(scores(track=["", "t", "t", "t"] * 6), expected, atol=1e-6)


def test_the_cameras_frames_are_one_probe(face_folder):
    method = Recorder()
    results = under_camera(face_folder, Blind(), method, frames=3)
    assert len(set(map(picture_id, method._probes))) == 3 * 24
    assert results.arrays(results.cells[0])["ranks"].shape == (24,)


def test_a_track_with_two_roles_is_refused():
    with pytest.raises(crossres.InputError, match="track 't' of 'a' has the roles"):
        crossres.Faces.from_arrays(
            made_up_faces(1, 2)[0], "aa", ["gallery", "probe"], track=["t", "t"]
        )


def test_one_small_probe_never_changes_what_happens_to_the_others():
    pictures = list(made_up_faces(20, 2).reshape(-1, 24, 24))
    pictures[1] = pictures[1][::4, ::4]
    faces = crossres.Faces.from_arrays(pictures, np.arange(20).repeat(2), ["gallery", "probe"] * 20)
    table = experiment("", data=faces, degradation={"noise": 0.5})

    def rank1(**keys):
        protocol = {"name": "fixed", **keys}
        return crossres.run(table | {"protocol": protocol}, jobs=0).mean("bicubic", "pixels", 6)

    with pytest.raises(crossres.ConfigError, match=r"1 of the 20 probes.*protocol\.probes"):
        rank1()
    assert rank1(probes="degraded") <= 0.2 < 0.4 <= rank1(probes="real")


def test_the_camera_costs_what_the_documents_say(real_data, modern):
    table = {"data": {"source": real_data / "lfw-photos"}, "sizes": [24], "quality": []}
    table |= {"protocol": {"subjects": 60, "repeats": 1}, "controls": False, "faces": False}
    table |= {"conditions": [{"label": "aligned"}, {"label": "camera", "camera": {}}]}
    results = crossres.run(table | {"synthesizers": ["bicubic"], "matchers": ["sface"]}, jobs=0)
    aligned, camera = (
        results.mean("bicubic", "sface", 24, condition=c) for c in results.conditions
    )
    assert aligned > 0.93
    assert aligned > camera > 0.75
