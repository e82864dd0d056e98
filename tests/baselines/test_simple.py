import numpy as np
import pytest
from PIL import Image

import crossres
from crossres.faces.survey import quietly
from crossres.methods.resolve import resolve
from crossres.study.experiment.reader import parse_experiment
from crossres.study.export import export_probes
from support import experiment, made_up_faces

HIGH = made_up_faces(5, 1)[:, 0, ..., None] / np.float32(255)


@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic", "lanczos"])
def test_interpolation_is_pillows(name):
    expected = Image.fromarray(HIGH[0, ..., 0]).resize((50, 40), Image.Resampling[name.upper()])
    found = resolve(name, "synthesizer").synthesize({}, HIGH[:1], (40, 50))
    assert np.allclose(found[0, ..., 0], np.clip(expected, 0, 1), atol=1e-5)


def test_nearest_gallery_returns_the_gallery_picture_whatever_the_light():
    rng = np.random.default_rng(0)
    low = crossres.Degradation().apply(HIGH, (6, 6), rng)
    method = resolve("nearest-gallery", "synthesizer")
    state = method.fit(crossres.Training(low, HIGH, np.arange(5), np.ones(5, bool)), rng)
    assert np.array_equal(method.synthesize(state, low[::-1] / 2 + 0.1, (24, 24)), HIGH[::-1])


def test_exported_probes_come_back_through_precomputed(face_folder, tmp_path):
    table = experiment(face_folder, sizes=[6, 8], degradation={"noise": 0.02, "jitter": 1})
    export_probes(parse_experiment(table), tmp_path / "small", quietly)
    enlarged = tmp_path / "large"
    enlarged.mkdir()
    for file in (tmp_path / "small" / "6").iterdir():
        picture = Image.open(file).resize((24, 24), Image.Resampling.NEAREST).convert("RGB")
        picture.save(enlarged / f"{file.stem}_out.BMP")
    table["synthesizers"] = [
        {"name": "precomputed", "folder": str(enlarged), "gallery": "matched"},
        {"name": "nearest", "gallery": "matched"},
    ]
    results = crossres.run(table, jobs=0)
    for matcher, metric in (("pixels", "rank1"), ("", "psnr")):
        theirs, ours = (results.mean(m, matcher, 6, metric) for m in ("precomputed", "nearest"))
        assert theirs == ours
    assert {r.status for r in results.rows() if (r.method, r.size) == ("precomputed", 8)} == {
        "unsupported"
    }

    for file in enlarged.iterdir():
        Image.open(file).resize((48, 24)).save(file)
    with pytest.raises(KeyError, match=r"48 ?x ?24"):
        crossres.run(table, jobs=0).mean("precomputed", "pixels", 6)

    for file in enlarged.iterdir():
        Image.open(file).resize((24, 24)).save(file)
    for file in sorted(enlarged.iterdir())[::2]:
        file.unlink()
    (cell, _) = crossres.run(table, jobs=0).series("precomputed", "pixels", 6, "rank1")
    assert cell.missing["rank1"].status == "failed"
    assert "has no picture named" in cell.missing["rank1"].reason
