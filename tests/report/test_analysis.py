"""Groups, sweeps, joined folders and LaTeX."""

import re
import shutil
import stat
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

import crossres
from crossres.cli import app
from support import experiment, made_up_faces, read_rows


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def faces():
    pictures = made_up_faces(60, 3)
    pictures[::2] = pictures[::2] // 8 + made_up_faces(1, 1, seed=3)[0] // 2  # These look alike.
    groups = np.tile(["alike", "$varied"], 30).repeat(3)
    return crossres.Faces.from_arrays(
        pictures.reshape(-1, 24, 24), np.arange(60).repeat(3), kind=groups
    )


@pytest.fixture(scope="module")
def study(faces, tmp_path_factory):
    out = tmp_path_factory.mktemp("study") / "out"
    methods = [
        {"name": "sdsr"},
        {"name": "nearest", "label": "50% & <b>_#1", "title": "N_1 {100%}"},
    ]
    conditions = [{"label": "clean"}, {"label": "noisy", "noise": 0.05}]
    table = experiment("", data=faces, sizes=[6, 8], synthesizers=methods, conditions=conditions)
    crossres.run(table | {"audit": {}, "metrics": {"by": ["kind"]}}, out, jobs=0)
    return out


def test_groups_add_up_and_show_who_bears_the_false_matches(study):
    results = crossres.load_results(study)
    rows = [
        r
        for r in read_rows(study / "groups.csv")
        if (r["method"], r["size"], r["condition"]) == ("hr", "6", "clean")
    ]
    found = {(row["metric"], row["group"]): row for row in rows}
    ranks = [found["rank1", group] for group in ("alike", "$varied")]
    assert [(row["people"], row["trials"]) for row in ranks] == [("30", "120")] * 2
    mean = np.mean([float(row["value"]) for row in ranks])
    assert mean == pytest.approx(results.mean("hr", "pixels", 6, condition="clean"))
    assert all(float(row["low"]) <= float(row["value"]) <= float(row["high"]) for row in rows)
    alike, varied = (float(found["false_matches_at_0.1", g]["value"]) for g in ("alike", "$varied"))
    assert alike > 0.1 > varied == 0


def test_an_unknown_column_is_named_before_any_work(faces):
    with pytest.raises(crossres.ConfigError, match="Did you mean 'kind'"):
        crossres.run(experiment("", data=faces, metrics={"by": ["kinds"]}), jobs=0)


def test_chosen_ranks_and_operating_points_equal_a_direct_calculation(faces):
    metrics = {"ranks": [3], "fpir": [0.2], "tpir_ranks": [3]}
    table = experiment("", data=faces, metrics=metrics, protocol={"unenrolled": 0.5, "repeats": 1})
    results = crossres.run(table, jobs=0)
    (cell,) = results.series("bicubic", "pixels", 6, "rank3")
    mates = np.array(results.splits[0].mates)
    scores = results.arrays(cell, scores=True)["scores"]
    own = scores[mates >= 0, mates[mates >= 0]]
    within = (scores[mates >= 0] > own[:, None]).sum(axis=1) < 3
    threshold = np.sort(scores[mates < 0].max(axis=1))[-19]  # 18 of the 90 strangers are above.
    assert cell.values["rank3"] == within.mean()
    assert 0 < cell.values["tpir_rank3_at_fpir_0.2"] == (within & (own > threshold)).mean()


def test_a_sweep_is_a_curve_of_conditions(face_folder, tmp_path):
    sweep = {"key": "noise", "values": [0, 0.1, 0.5]}
    results = crossres.run(experiment(face_folder, sweep=sweep), tmp_path, jobs=0)
    means = [100 * results.mean("bicubic", "pixels", 6, condition=c) for c in results.conditions]
    assert means[0] > means[1] > means[2]
    assert results.plot("sweep").axes[0].lines[1].get_xydata().tolist() == pytest.approx(
        np.c_[sweep["values"], means]
    )
    assert (tmp_path / "sweep.png").exists()


def test_joined_folders_give_the_tests_of_one_run(face_folder, tmp_path):
    for name, methods in {"a": ["sdsr"], "b": ["nearest"], "both": ["sdsr", "nearest"]}.items():
        crossres.run(experiment(face_folder, synthesizers=methods), tmp_path / name, jobs=0)
    command("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "c")
    shutil.rmtree(tmp_path / "a")
    command("report", tmp_path / "c")
    for name in ("results.csv", "comparisons.csv"):
        assert read_rows(tmp_path / "c" / name) == read_rows(tmp_path / "both" / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "splits differ"),
        ({"protocol": {"repeats": 2, "subjects": 6}}, "different pictures"),
        ({"degradation": {"blur": 1}}, r"\[degradation\] differs"),
        (
            {"synthesizers": [{"name": "lanczos", "label": "nearest"}]},
            "'nearest' stands for different",
        ),
    ],
)
def test_folders_that_are_not_paired_are_refused(face_folder, tmp_path, change, message):
    table = experiment(face_folder, synthesizers=["nearest"])
    for name, keys in {"a": {}, "b": change}.items():
        crossres.run(table | keys, tmp_path / name, jobs=0)
    with pytest.raises(crossres.ConfigError, match=message):
        command("report", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "c")
    assert not (tmp_path / "c").exists()


def test_latex_has_the_chosen_rows_and_columns(study):
    text = command("latex", study, "--row", "sdsr,bicubic", "--size", 8, "--title", "bicubic=Cubic")
    rows = [
        line.split(" & ") for line in text.splitlines() if "pm$" in line and "caption" not in line
    ]
    assert [(row[0], len(row)) for row in rows] == [(r"SDSR \dag{}", 3), ("Cubic", 3)]
    assert text.count(r"\textbf") == 2
    assert r"\multicolumn{1}{c}{noisy}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_every_table_and_reference_compiles(study, tmp_path):
    for name in ("tables.tex", "references.bib"):
        shutil.copy(study / name, tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{tables}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    for step in (["pdflatex", "-halt-on-error"], ["bibtex"], ["pdflatex", "-halt-on-error"]):
        done = subprocess.run(
            [*step, "paper"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, done.stdout
    assert "Overfull" not in (tmp_path / "paper.log").read_text("latin-1")
    assert "Singh" in (tmp_path / "paper.bbl").read_text()


def test_a_result_folder_is_private_and_keeps_its_owners_choice(study, tmp_path):
    assert not any(path.stat().st_mode & 0o077 for path in [study, *study.rglob("*")])
    copy = shutil.copytree(study, tmp_path / "copy")
    (copy / "report.html").chmod(0o644)
    command("report", copy)
    modes = [stat.S_IMODE((copy / name).stat().st_mode) for name in ("report.html", "faces.png")]
    assert modes == [0o644, 0o600]


def test_the_verdict_names_every_method_and_one_repeat_has_no_deviation(face_folder, tmp_path):
    table = experiment(
        face_folder, synthesizers=["sdsr", "nearest"], projectors=[{"name": "cca", "grid": {}}]
    )
    results = crossres.run(table | {"protocol": {"repeats": 1}, "max_scores": 10}, tmp_path, jobs=0)
    page = (tmp_path / "report.html").read_text("utf-8")
    standings = page.split('<h2 id="verdict">')[1].split("<h2")[0].split("<li>")[1:]
    assert {re.match(r"<b>(\w+)", line)[1]: "uses no matcher" in line for line in standings} == {
        "SDSR": False,
        "Nearest": False,
        "CCA": True,
    }
    assert "±" not in page + repr(results)
    with pytest.raises(crossres.InputError, match="max_scores = 192"):
        command("report", tmp_path, "--scores")
