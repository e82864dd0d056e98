import attrs
import numpy as np
import pytest

import crossres
from support import experiment, write_faces


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("crowd"), people=50, each=4)


def test_the_audit_equals_a_direct_calculation(crowd):
    table = experiment(crowd, protocol={"unenrolled": 0.5, "repeats": 1})
    results = crossres.run(table | {"synthesizers": [{"name": "nearest-gallery"}]}, jobs=0)
    mates = np.array(results.splits[0].mates)
    (ceiling,), (cell,) = (results.series(m, "pixels", 6, "eer") for m in ("hr", "bicubic"))
    strangers = results.arrays(ceiling, scores=True)["scores"][mates < 0].max(axis=1)
    second_highest = np.sort(strangers)[-2]
    scores = results.arrays(cell, scores=True)["scores"]
    passed, right = scores.max(axis=1) > second_highest, scores.argmax(axis=1) == mates
    assert ceiling.values["stranger_fpir"] == 0.01
    assert cell.values["stranger_fpir"] == passed[mates < 0].mean()
    assert cell.values["mates_found"] == (passed & right)[mates >= 0].mean()
    assert ceiling.values["fnir_at_fpir_0.01"] == pytest.approx(1 - ceiling.values["mates_found"])
    for metric in ("stranger_fpir", "noise_fpir"):
        assert results.mean("nearest-gallery", "pixels", 6, metric) == 1
    assert "there are 100" in cell.missing["fnir_at_fpir_0.001"].reason
    assert results.sheets["strangers"].captions[-1][1] == "accepted"


def test_few_strangers_give_no_one_percent_rates(face_folder):
    results = crossres.run(experiment(face_folder, protocol={"unenrolled": 0.5}), jobs=0)
    found = {row.metric: row.status for row in results.rows() if row.method == "bicubic"}
    assert found["eer"] == found["fnir_at_fpir_0.1"] == "ok"
    assert found["stranger_fpir"] == found["fnir_at_fpir_0.01"] == "unsupported"
    assert found["fnmr_at_fmr_0.001"] == "unsupported"


def test_an_audit_leaves_the_closed_set_figures_alone(crowd):
    closed = crossres.run(experiment(crowd), jobs=0).rows()
    audited = crossres.run(experiment(crowd, audit={}), jobs=0).rows()
    assert set(closed) < set(audited)
    assert len({row[:5] for row in audited}) == len(audited)
    assert any(row.metric == "stranger_fpir" and row.status == "ok" for row in audited)


def test_pairs_learn_only_from_a_second_set(tmp_path, crowd):
    for folder in write_faces(tmp_path / "set", 20, 2, seed=5).iterdir():
        for number, file in enumerate(sorted(folder.iterdir()), 1):
            file.rename(folder / f"{folder.name}_{number:04}.png")
    same = [f"p{person}\t1\t2" for person in range(20)]
    different = [f"p{person}\t1\tp{(person + 1) % 20}\t2" for person in range(20)]
    (tmp_path / "set" / "pairs.txt").write_text("\n".join(["20", *same, *different]))
    table = experiment(
        tmp_path / "set", protocol={"name": "pairs"}, synthesizers=[{"name": "sdsr"}]
    )
    with pytest.raises(crossres.ConfigError, match="second data set"):
        crossres.run(table, jobs=0)
    table["training"] = crossres.Faces.read(crowd, size=24, align=False)
    table["training"] = attrs.evolve(
        table["training"], subjects="other " + table["training"].subjects
    )
    table["projectors"] = [{"name": "cca", "grid": {"dimensions": [4, 8]}}]
    results = crossres.run(table, tmp_path / "out", jobs=0)
    assert results.mean("hr", "pixels", 6, "accuracy") > 0.85
    assert {row.trained_on for row in results.rows() if row.method in ("sdsr", "cca")} == {
        "training"
    }
    assert not results.failed
