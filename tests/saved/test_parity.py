"""A saved model gives the scores that a benchmark of the same row gives."""

import numpy as np
import pytest
from PIL import Image

import crossres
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
    for found in (model.search(arrays, top=11), model.identify_files(probes, top=11)):
        scores = [[candidate.score for candidate in one.candidates] for one in found]
        wanted = np.sort(expected)[:, ::-1]
        # In a batch of another size, a synthesized pixel can round to the next grey level.
        assert np.isclose(scores, wanted, rtol=1e-5, atol=1e-6).all(axis=1).sum() >= 7
        np.testing.assert_allclose(scores, wanted, rtol=5e-3, atol=1e-3)
