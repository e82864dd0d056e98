import csv
import shlex
from importlib import metadata
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

import crossres
from crossres.cli import app
from crossres.numerics.pixels import to_bytes

FIT = "fit gallery --size 8 --high-size 24 --no-align --fpir 0.2 --out model.npz"
NAMES = ["=1+1", "007", "Zoë, K", "d", "e", "f"]


def run(command):
    """Return the exit status, the output, and the messages."""
    result = CliRunner().invoke(app, shlex.split(command))
    if isinstance(error := result.exception, crossres.CrossresError):
        return error.exit_status, result.stdout, f"{result.stderr}{error}"
    assert error is None, result.stderr
    return 0, result.stdout, result.stderr


def write(name, picture):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(to_bytes(picture)[..., 0]).save(name)


@pytest.fixture(autouse=True)
def workspace(faces, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, picture in zip(NAMES, faces(range(6))[1], strict=True):
        write(f"gallery/{name}/1.png", picture)
    low, high = faces([0, 1, 2, 40], seed=1)
    for name, picture in zip(
        ["a", "b", "big", "stranger"], [*low[:2], high[2], low[3]], strict=True
    ):
        write(f"{name}.png", picture)
    write("flat.png", 0 * low[0])
    Path("bad.png").write_bytes(Path("a.png").read_bytes()[:60])
    model.save("model.npz")


def test_fit_then_identify():
    status, _, notes = run(f"{FIT} --method sdsr --set levels=1 --matcher lbp --matcher-set rows=3")
    header = crossres.load("model.npz").header
    assert (status, header.methods[0].table["levels"], header.methods[1].table["rows"]) == (0, 1, 3)
    assert "Enrolling" in notes
    status, table, notes = run(
        "identify model.npz a.png bad.png b.png big.png stranger.png flat.png --csv"
    )
    heading, *rows = csv.reader(table.splitlines())
    assert ",".join(heading) == (
        "probe,decision,subject,score,face,x,y,width,height,"
        "threshold,reason,log10_lr,start,end,frames,time"
    )
    assert [row[:3] for row in rows] == [
        ["a.png", "match", "'=1+1"],
        ["b.png", "match", "007"],
        ["big.png", "match", "Zoë, K"],
        ["stranger.png", "no-match", ""],
        ["flat.png", "undecided", ""],
    ]
    assert rows[2][4:9] == ["1", "0", "0", "24", "24"]
    assert (status, rows[4][3]) == (1, "")
    assert "bad.png" in notes


def test_a_projector_identifies_and_draws_nothing():
    assert run(f"{FIT} --method lowres-nn --degrade jitter=0.5")[0] == 0
    assert run("identify model.npz b.png")[1].startswith("b.png: match 007 (score")
    assert run("synthesize model.npz b.png --out faces")[0] == 2
    assert not Path("faces").exists()


def test_a_manifests_probes_reach_no_fit():
    rows = [f"gallery/{name}/1.png,{name},gallery" for name in "def"] + ["big.png,x,probe"]
    Path("list.csv").write_text("\n".join(["path,subject,role", *rows]))
    notes = run(f"{FIT.replace('gallery', 'list.csv')} --method nearest-gallery --matcher pixels")[
        2
    ]
    assert "Left out 1" in notes
    assert len(crossres.load("model.npz").fitted.states["synthesizer"]["high"]) == 3


@pytest.mark.parametrize(
    "mistake", ["--out a.png", "--out a.png/m.npz", "--size 0", "--size 25", "--set level=1"]
)
def test_a_wrong_fit_changes_no_file(mistake):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert run(f"{FIT} --method sdsr --matcher pixels {mistake}")[0] == 2
    assert before == {path: path.read_bytes() for path in Path().glob("*.*")}


def test_synthesized_files_are_marked_and_are_no_evidence():
    status, _, notes = run("synthesize model.npz a.png flat.png bad.png --out faces")
    assert status == 1
    assert "2 of 3" in notes
    assert [path.name for path in Path("faces").glob("*.png")] == ["a.png"]
    with Image.open("faces/a.png") as face:
        assert face.size == (24, 24)
        assert face.info["crossres:synthetic"] == "sdsr:sdsr"
        assert "not evidence" in face.info["Description"]
    status, answers, notes = run("identify model.npz faces/a.png")
    assert (status, answers) == (1, "")
    assert "synthesized by 'sdsr:sdsr'" in notes


def test_probes_with_one_name_each_get_a_file(faces):
    for name, picture in zip(["x/A.png", "a-2.png"], faces([5, 6])[0], strict=True):
        write(name, picture)
    assert (
        "x/A.png -> faces/A-3.png"
        in run("synthesize model.npz a.png x/A.png a-2.png --out faces")[1]
    )
    assert len({path.read_bytes() for path in Path("faces").glob("*.png")}) == 3


def test_synthesize_replaces_only_its_own_output():
    write("mine/a.png", crossres.load("model.npz").synthesize([[[0.5] * 8] * 8])[0])
    assert run("synthesize model.npz a.png --out faces")[0] == 0
    assert run("synthesize model.npz a.png --out faces")[0] == 0
    before = {path: path.read_bytes() for path in Path().rglob("a.png")}
    for rest in ["a.png --out .", "a.png --out mine", "faces/a.png --out faces"]:
        assert run(f"synthesize model.npz {rest}")[0] == 2
    assert before == {path: path.read_bytes() for path in Path().rglob("a.png")}


def test_fit_enrol_info_and_identify_with_the_default_for_another_matcher(faces):
    assert (
        run("fit gallery --high-size 24 --no-align --matcher pixels --fpir 0.2 --out list")[0] == 0
    )
    write("photo.png", faces([40])[1][0])
    assert "7 people are enrolled" in run("enrol list photo.png --name 'Ann Lee'")[1]
    assert run("identify list stranger.png")[1].startswith("stranger.png: match Ann Lee")
    assert run("enrol list --remove 007")[0] == 0
    status, text, _ = run("info list")
    assert (status, "007" in text) == (0, False)
    for words in (
        "centred for probes of any size",
        "Format: 3",
        "  8 px: 0.",
        "Ann Lee (1 picture)",
    ):
        assert words in text


def test_the_version():
    assert run("--version")[1] == f"crossres {metadata.version('crossres')}\n"
