import shutil
import tomllib
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import crossres
from crossres.study.report.analysis import Analysis
from crossres.study.report.verdicts import verdicts
from crossres.study.report.writer import Extras, redraw
from support import experiment, read_rows, write_faces

LABELS = ["<b>", "a_b&c", "=1+1", "_$x^$|[y]\\"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    faces = write_faces(folder / "faces", people=50)
    (faces / "p0").rename(faces / "=cmd")
    methods = zip(("nearest", "bilinear", "nearest-gallery", "lanczos"), LABELS, strict=True)
    grid = {"alpha_x": [0.25, 4.0], "alpha_y": [0.25, 4.0], "dimensions": [4, 8]}
    table = experiment(
        faces,
        audit={},
        synthesizers=[{"name": name, "label": label} for name, label in methods],
        projectors=[{"name": "srcca", "select": "oracle", "grid": grid}],
        matchers=[{"name": "pixels", "label": "<script>"}],
    )
    crossres.run(table, folder / "out", jobs=0)
    return folder / "out"


def test_the_page_stands_alone_and_labels_stay_text(out):
    page = Page(out / "report.html")
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert sum(source.startswith("data:image/svg") for source in sources) == 7
    assert all(source.startswith("data:image/") for source in sources)
    assert {"<b>", "a_b&c", "=1+1 †", LABELS[3], "srcca (oracle) †"} <= set(page.text)
    assert "data digest" in page.text


def test_labels_stay_text_in_the_other_formats(out):
    methods = {row["method"] for row in read_rows(out / "results.csv")}
    assert {"<b>", "a_b&c", "'=1+1"} <= methods
    latex, markdown = ((out / name).read_text("utf-8") for name in ("tables.tex", "tables.md"))
    assert r"\textless{}b\textgreater{} &" in latex
    assert r"a\_b\&c &" in latex
    assert r"\_\$x\textasciicircum{}\$\textbar{}{[}y]\textbackslash{} &" in latex
    assert "| &lt;b&gt; |" in markdown
    assert r"| \_\$x^\$\|\[y\]\\ |" in markdown
    roots = [ElementTree.parse(figure).getroot() for figure in out.glob("figures/*.svg")]
    assert len(roots) >= 3
    assert all(root.tag.endswith("svg") for root in roots)


def test_every_table_marks_the_oracle(out):
    for name in ("tables.md", "tables.tex", "comparisons.csv"):
        text = (out / name).read_text("utf-8").lower()
        lines = [line for line in text.splitlines() if "srcca" in line]
        assert lines
        assert all("srcca (oracle)" in line for line in lines)
    assert {row["selection"] for row in read_rows(out / "selection.csv")} == {"oracle"}


def test_results_have_the_published_columns(out):
    header = (out / "results.csv").read_text("utf-8").partition("\n")[0]
    assert header == "method,matcher,size,repeat,metric,value,status,trained_on,selection,condition"


def test_the_resolved_experiment_gives_the_same_results(out):
    table = tomllib.loads((out / "resolved.toml").read_text("utf-8"))
    assert crossres.run(table, jobs=0).rows() == crossres.load_results(out).rows()


def test_redrawing_needs_no_cache_and_can_leave_out_faces(out, tmp_path, empty_cache):
    copy = shutil.copytree(out, tmp_path / "moved")
    (copy / "results.csv").unlink()
    results = crossres.load_results(copy)
    redraw(results, copy, Extras(faces=False, scores=True))
    for name in ("results.csv", "tables.md", "comparisons.csv"):
        assert (copy / name).read_bytes() == (out / name).read_bytes()
    assert "image/png" not in (copy / "report.html").read_text("utf-8")
    assert not (copy / "faces.png").exists()
    assert not (copy / "strangers.png").exists()

    first = read_rows(copy / "scores" / "index.csv")[0]
    scores = read_rows(copy / "scores" / first["file"])
    assert "'=cmd" in {row["probe_subject_id"] for row in scores}
    best = {r["probe_template_id"]: r for r in sorted(scores, key=lambda r: float(r["score"]))}
    rank1 = np.mean([r["probe_subject_id"] == r["bio_ref_subject_id"] for r in best.values()])
    assert rank1 == results.series(first["method"], first["matcher"], 6, "rank1")[0].values["rank1"]


def test_the_verdict_follows_the_paired_test(add_plugin, tmp_path):
    source = """
    @attrs.frozen
    class Unlit:
        flips: bool = False

        def project_low(self, state, low):
            return self.project_high(state, low[:, ::-1] if self.flips else low)

        def project_high(self, state, high):
            return (high - high.mean(axis=2, keepdims=True)).reshape(len(high), -1)
    """
    add_plugin("unlit", source, projectors="{'unlit': Unlit}")
    folder, rng = write_faces(tmp_path / "faces", people=40), np.random.default_rng(0)
    for file in sorted(folder.rglob("*.png")):
        lit = np.asarray(Image.open(file)) / 2 + rng.uniform(0, 70, (24, 1))
        Image.fromarray(lit.astype(np.uint8)).save(file)

    def verdict(**entry):
        table = experiment(folder, sizes=[24], matchers=[], projectors=[entry])
        return verdicts(Analysis(crossres.run(table, jobs=0)))[""]["", 24]

    ahead = verdict(name="unlit")
    assert ahead.standings[0].finding.startswith("It beats the best control")
    assert ahead.lead.startswith("unlit at ")
    assert "That lead is significant" in ahead.lead
    assert verdict(name="unlit", flips=True).standings[0].finding.startswith("It loses to")
    level = verdict(name="lowres-nn", label="same")
    assert level.standings[0].finding.startswith("It does not differ significantly")
    assert level.lead.endswith("are level.")
