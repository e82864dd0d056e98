"""Embeddings and scores from elsewhere give the figures of the same matcher run here."""

import numpy as np
import pandas
import pytest
from PIL import Image

import crossres
from crossres.faces.survey import quietly
from crossres.frames import DLIB
from crossres.numerics.distance import cosine
from crossres.study.experiment.reader import parse_experiment
from crossres.study.export import export_probes
from support import experiment

MATCHER = {"name": "pixels", "side": 24}


def embeddings(folder):
    files = sorted(folder.rglob("*.png"))
    rows = np.array([np.ravel(Image.open(file)) for file in files], float)
    return [file.relative_to(folder).as_posix() for file in files], rows - rows.mean(axis=1)[
        :, None
    ]


def beside(path, names, rows):
    np.save(path, rows)
    path.with_suffix(".txt").write_text("\n".join(f"D:\\sets\\{n.upper()}" for n in names))


def triples(path, names, rows):
    table = pandas.DataFrame(cosine(rows, rows), names, names).stack()
    table.rename_axis(["probe", "gallery"]).rename("score").to_csv(path)


WAYS = {
    "embeddings a.npy": beside,
    "embeddings b.npz": lambda path, names, rows: np.savez(path, features=rows, paths=names),
    "embeddings c.npz": lambda path, names, rows: np.savez(
        path, **dict(zip(names, rows, strict=True))
    ),
    "embeddings d.csv": lambda path, names, rows: pandas.DataFrame(rows, names).to_csv(path),
    "embeddings e.csv": lambda path, names, rows: pandas.DataFrame(rows, names).to_csv(
        path, sep=";", decimal=",", header=False
    ),
    "scores f.csv": triples,
    "scores g.csv": lambda path, names, rows: pandas.DataFrame(
        cosine(rows, rows), names, names
    ).to_csv(path),
    "scores h.npz": lambda path, n, rows: np.savez(
        path, gallery=n, probes=n[::-1], scores=cosine(rows[::-1], rows)
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_kind_of_file_gives_the_same_scores(face_folder, tmp_path, way):
    key, name = way.split()
    WAYS[way](tmp_path / name, *embeddings(face_folder))
    imported = {key: tmp_path / name, "label": "theirs"}
    results = crossres.run(experiment(face_folder, matchers=[MATCHER], imported=[imported]), jobs=0)
    theirs, ours = (results.series(m, "pixels", 6, "rank1")[0] for m in ("theirs", "hr"))
    np.testing.assert_allclose(
        *(results.arrays(c, scores=True)["scores"] for c in (theirs, ours)), atol=1e-5
    )
    assert [m.ceiling for m in results.methods if m.label == "theirs"] == [True]


def test_exported_probes_come_back_by_their_paths(face_folder, tmp_path):
    table = experiment(face_folder, sizes=[24], degradation={"noise": 0.9}, matchers=[MATCHER])
    export_probes(parse_experiment(table), tmp_path / "out", quietly, by_path=DLIB)
    names, rows = embeddings(tmp_path / "out")
    np.savez(tmp_path / "theirs.npz", paths=names, features=rows)
    table["imported"] = [{"embeddings": tmp_path / "theirs.npz", "exported": True}]
    mean = crossres.run(table, jobs=0).mean
    assert mean("theirs", "", 24) == mean("bicubic", "pixels", 24) != mean("hr", "pixels", 24)


def test_a_missing_picture_is_a_counted_miss_and_a_missing_score_an_error(face_folder, tmp_path):
    names, rows = embeddings(face_folder)
    np.savez(tmp_path / "few.npz", paths=names[4:], features=rows[4:])
    triples(tmp_path / "gaps.csv", names, rows)
    lines = (tmp_path / "gaps.csv").read_text().splitlines()
    (tmp_path / "gaps.csv").write_text(
        "\n".join(x for x in lines if not ("p1/" in x and "p2/" in x))
    )
    imported = [{"embeddings": tmp_path / "few.npz"}, {"scores": tmp_path / "gaps.csv"}]
    results = crossres.run(experiment(face_folder, imported=imported), jobs=0)
    assert results.mean("few", "", 6, "probes_failed") == 1 / 8
    with pytest.raises(KeyError, match=r"has no score for p1/.*against p2/"):
        results.mean("gaps", "", 6)
