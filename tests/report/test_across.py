"""Rows of several matchers in one table, and one story in the verdict and the tests."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import crossres
from crossres.cli import app
from crossres.study.report import tables
from crossres.study.report.across import across_matchers
from crossres.study.report.analysis import Analysis
from crossres.study.report.verdicts import verdicts
from support import experiment, write_faces


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("across")
    table = experiment(
        write_faces(folder / "faces", people=30),
        matchers=["pixels", "lbp"],
        projectors=[{"name": "cca", "dimensions": 4}],
        protocol={"repeats": 1},
    )
    crossres.run(table, folder / "out", jobs=0)
    return folder / "out"


def test_two_matchers_are_tested_against_each_other_as_scipy_would(out):
    results = crossres.load_results(out)
    subjects = np.unique(results.splits[0].subjects, return_inverse=True)[1]
    hits = []
    for matcher in ("lbp", "pixels"):
        (cell,) = results.series("bicubic", matcher, 6, "rank1")
        hits.append(np.bincount(subjects, results.arrays(cell)["ranks"] == 1))
    (test,) = (
        test
        for test in Analysis(across_matchers(results)).comparisons
        if (test.first, test.second) == ("bicubic with lbp", "bicubic with pixels")
    )
    floor = 2.0 ** (1 - np.count_nonzero(hits[0] - hits[1]))
    assert test.p_people == pytest.approx(max(stats.ttest_rel(*hits).pvalue, floor))
    assert "Across matchers</h2>" in (out / "report.html").read_text("utf-8")


def test_latex_puts_chosen_rows_of_two_matchers_in_one_table(out):
    rows = ["--row", "bicubic with lbp,bicubic with pixels"]
    printed = CliRunner().invoke(app, ["latex", str(out), "--together", *rows]).stdout
    figures, tests = printed.split(r"\begin{table}")[1:]
    assert (figures.count("Bicubic with"), figures.count("textbf")) == (2, 1)
    assert "Against the best row" in tests
    with pytest.raises(crossres.ConfigError, match="name their matcher"):
        crossres.load_results(out).to_latex(together=True, matcher=["lbp"])


@pytest.mark.parametrize("matcher", ["pixels", "lbp"])
def test_a_row_without_a_matcher_has_one_story(out, matcher):
    analysis = Analysis(crossres.load_results(out))
    (standing,) = verdicts(analysis)[matcher]["", 6].standings
    (line,) = tables.against_controls(analysis, matcher).lines
    _, control, points, p_holm, _ = (value.text for value in line.values)
    assert f"the best control, {control} at" in standing.finding
    significant = float(p_holm.strip("< ")) < 0.05
    assert ("It loses" in standing.finding) == (significant and float(points) < 0)
    assert ("It beats" in standing.finding) == (significant and float(points) > 0)
