"""A saved model gives the scores and the names that a study of the same row gives."""

import attrs
import numpy as np
import pytest
from PIL import Image

import crossres
from crossres.recognition.pipeline.crops import captures
from support import experiment, write_faces

ROWS = [
    ("synthesizers", {"name": "bicubic"}, "pixels"),
    ("synthesizers", {"name": "sdsr"}, "lbp"),
    ("synthesizers", {"name": "sdsr-plus"}, "pixels"),
    ("synthesizers", {"name": "bicubic"}, "eigenfaces"),
    ("synthesizers", {"name": "bicubic-matched"}, "pixels"),
    ("synthesizers", {"name": "sdsr", "gallery": "matched"}, "pixels"),
    ("synthesizers", {"name": "original"}, "lbp"),
    ("synthesizers", {"name": "sdsr", "train_on": "training"}, "lbp"),
    ("projectors", {"name": "lowres-nn"}, None),
    ("projectors", {"name": "cca", "dimensions": 4}, None),
    ("projectors", {"name": "cca", "grid": {"dimensions": [1, 4]}}, None),
    ("projectors", {"name": "adapted", "matcher": "pixels"}, None),
    ("projectors", {"name": "centred", "matcher": "pixels"}, None),
]


@pytest.mark.parametrize(("kind", "method", "matcher"), ROWS, ids=str)
def test_run_and_identify_give_the_same_scores(tmp_path, kind, method, matcher):
    folder = write_faces(tmp_path / "faces", people=16, each=2)
    lines, probes = ["path,subject,role"], [folder / f"p{person}/1.png" for person in range(8)]
    for person, probe in enumerate(probes):
        Image.open(probe).resize((6, 6)).save(probe)
        lines += [f"p{person}/0.png,p{person},gallery", f"p{person}/1.png,p{person},probe"]
    lines += [f"p{person}/{n}.png,p{person},train" for person in range(8, 13) for n in (0, 1)]
    lines += [f"p{person}/0.png,,distractor" for person in range(13, 16)]
    (folder / "set.csv").write_text("\n".join(lines))
    table = experiment(folder / "set.csv", protocol={"name": "fixed"}, controls=False, quality=[])
    table |= {kind: [method], "matchers": [{"name": matcher or "pixels"}]}
    results = crossres.run(table, jobs=0)
    expected = results.arrays(results.cells[0], scores=True)["scores"]

    faces = crossres.Faces.read(folder / "set.csv", size=24, align=False)
    crossres.fit_gallery(faces, method, 6, matcher=matcher).save(tmp_path / "model.npz")
    model = crossres.load(tmp_path / "model.npz")
    arrays = np.array([np.asarray(Image.open(probe)) for probe in probes])
    names = [name.split()[0].replace("distractor", "") for name in results.splits[0].references]
    for found in (model.search(arrays, top=11), model.identify_files(probes, top=11)):
        for one, wanted in zip(found, expected, strict=True):
            order = np.argsort(-wanted, kind="stable")
            assert [candidate.subject for candidate in one.candidates] == [names[n] for n in order]
            scores = [candidate.score for candidate in one.candidates]
            np.testing.assert_allclose(scores, wanted[order], rtol=1e-5, atol=1e-6)


def assert_a_study_decides_as_identify_does(faces, method, sizes, fit_with):
    """The gallery is each person's first picture, and every fourth person is a stranger."""
    rows = np.arange(len(faces))
    enrolled = (rows % 2 == 0) & (rows // 2 % 4 != 3)
    faces = attrs.evolve(faces, roles=np.where(enrolled, "gallery", "probe").astype("U10"))
    degradation = crossres.Degradation(camera=crossres.Camera())
    table = {"data": faces, "sizes": sizes, "degradation": degradation, "quality": []}
    table |= {"protocol": {"name": "fixed", "probes": "degraded"}, "controls": False}
    results = crossres.run(table | {"projectors": [method | {"watchlist": True}]}, jobs=0)
    model, split = crossres.fit_gallery(faces, **fit_with), results.splits[0]
    decisions = set()
    for cell in results.cells:
        outcome = results.arrays(cell, scores=True)
        how = model.recognizer.frame, cell.size, degradation, 0
        pictures = [captures(faces, row, *how)[0].pixels for row in rows[~enrolled]]
        found = [face for face in model.identify(pictures, top=len(faces)) if face.face == 1]
        assert len(found) == len(pictures)
        for face, scores, column in zip(found, outcome["scores"], outcome["matched"], strict=True):
            assert face.subject == (split.references[column] if column >= 0 else None)
            own = {candidate.subject: candidate.score for candidate in face.candidates}
            np.testing.assert_allclose([own[name] for name in split.references], scores, atol=1e-5)
        mates = [(f.subject, s) for f, s in zip(found, split.subjects, strict=True) if s in own]
        assert cell.values["mates_matched"] == np.mean([one == other for one, other in mates])
        pairs = zip(found, split.subjects, strict=True)
        ratios = [c.log10_lr for face, who in pairs for c in face.candidates if c.subject == who]
        if model.calibration.shipped:
            np.testing.assert_allclose(outcome["mated_ratios"], sorted(ratios), atol=1e-3)
        decisions |= {face.decision for face in found}
    return decisions


def test_a_study_measures_the_default_model_itself(real_data, modern):
    faces = crossres.Faces.read(real_data / "london").take(np.arange(32))
    decisions = assert_a_study_decides_as_identify_does(
        faces, {"name": "centred-net"}, [13, 24, 72], {}
    )
    assert {"match", "no-match"} <= decisions


def test_a_study_measures_a_watchlist_without_any_test_data():
    faces = crossres.Faces.read("orl")
    faces = faces.take(np.flatnonzero(np.arange(400) % 10 < 2)[:24])
    method = {"name": "centred", "matcher": "lbp"}
    assert assert_a_study_decides_as_identify_does(faces, method, [14, 30], {"matcher": "lbp"})
