"""From portraits and a still to a list of candidates, on real faces."""

import csv
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import crossres
from crossres.cli import app
from crossres.frames import ARCFACE


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(result.stdout.splitlines()))


@pytest.fixture(scope="module")
def london(real_data, modern):
    return sorted(path for path in (real_data / "london").iterdir() if path.is_dir())[:14]


@pytest.fixture(scope="module")
def portraits(london, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portraits")
    for person in london[:12]:
        shutil.copy(person / "neutral.jpg", folder / f"<i>{person.name}.jpg")
    return folder


@pytest.fixture(scope="module")
def model(portraits):
    command("fit", portraits, "--fpir", 0.1, "--out", portraits.parent / "london.npz")
    return portraits.parent / "london.npz"


@pytest.fixture(scope="module")
def probes(london):
    photos = [crossres.read_picture(person / "smiling.jpg") for person in london]
    faces = crossres.Faces.from_arrays(photos, [person.name for person in london], align=True)
    return [(photo, faces.square(row, ARCFACE)) for row, photo in enumerate(photos)]


@pytest.mark.parametrize(("size", "least_right"), [(32, 12), (14, 11)])
def test_every_face_of_a_still_is_answered_with_its_box(
    model, london, probes, tmp_path, size, least_right
):
    still, centres = Image.new("RGB", (1280, 720), "grey"), []
    for place, (photo, square) in enumerate(probes[:12]):
        zoom, corner = size / square.side, (80 + 290 * (place % 4), 60 + 210 * (place // 4))
        still.paste(
            Image.fromarray(photo).resize([round(zoom * side) for side in photo.shape[1::-1]]),
            corner,
        )
        centres.append(complex(*corner) + zoom * square.centre)
    still.save(tmp_path / "still.jpg", quality=90)
    rows = command(
        "identify", model, tmp_path, "--csv", "--top", 3, "--html", tmp_path / "page.html"
    )
    assert [row["rank"] for row in rows] == ["1", "2", "3"] * 12
    assert {row["decision"] for row in rows if row["rank"] != "1"} <= {"no-match", "undecided"}
    found, right = set(), 0
    for row in rows[::3]:
        x, y, width, height = (int(row[key]) for key in ("x", "y", "width", "height"))
        place = np.abs(np.array(centres) - complex(x + width / 2, y + height / 2)).argmin()
        assert abs(centres[place] - complex(x + width / 2, y + height / 2)) < size / 4
        found.add(place)
        right += row["candidate"] == f"<i>{london[place].name}"
    assert len(found) == 12
    assert right >= least_right
    page = (tmp_path / "page.html").read_text("utf-8")
    assert ("<i>0" in page, "&lt;i&gt;0" in page, "://" in page, "a lead" in page) == (
        False,
        True,
        False,
        True,
    )
    assert not (tmp_path / "page.html").stat().st_mode & 0o077


def test_a_folder_of_frames_is_one_probe(model, london, probes, tmp_path):
    for person, (photo, square) in zip(london[:3], probes, strict=False):
        (tmp_path / person.name).mkdir()
        frames = crossres.Camera(frames=4).capture(photo, square, 24, np.random.default_rng(0))
        for number, (pixels, _) in enumerate(frames):
            Image.fromarray(pixels).save(tmp_path / person.name / f"{number}.png")
    rows = command("identify", model, tmp_path, "--csv", "--tracks", "--top", 1)
    assert [(row["probe"], row["candidate"]) for row in rows] == [
        (str(tmp_path / p.name), f"<i>{p.name}") for p in london[:3]
    ]


def test_walls_are_never_a_match(model, tmp_path):
    rng = np.random.default_rng(0)
    for number, side in enumerate([8, 12, 16, 24, 32, 48] * 10):
        wall = rng.uniform(40, 210) + rng.normal(0, rng.uniform(1, 25), (side, side, 3))
        Image.fromarray(wall.clip(0, 255).astype(np.uint8)).save(tmp_path / f"{number}.png")
    assert "match" not in {row["decision"] for row in command("identify", model, tmp_path, "--csv")}


def test_a_picture_with_nobody_in_it_gives_no_row_and_no_error(model, london, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(90, 90), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    somebody = shutil.copy(london[0] / "smiling.jpg", tmp_path / "somebody.jpg")
    assert [face.probe for face in crossres.load(model).identify_files(tmp_path)] == [somebody]
    assert command("identify", model, tmp_path / "noise.png", "--csv") == []
    command("identify", model, tmp_path, "--html", tmp_path / "page.html")
    assert "no face was found</h2>\n<ul><li>" in (tmp_path / "page.html").read_text("utf-8")


def test_a_search_that_fails_leaves_the_earlier_page(model, london, tmp_path):
    command("identify", model, london[0], "--html", page := tmp_path / "page.html")
    before = page.read_bytes()
    for name in ("page.html", "new.html"):
        with pytest.raises(crossres.InputError, match=r"typo\.jpg"):
            command("identify", model, tmp_path / "typo.jpg", "--html", tmp_path / name)
    assert page.read_bytes() == before
    assert not (tmp_path / "new.html").exists()


def test_the_box_in_a_halved_picture_is_in_its_own_pixels(model, london, tmp_path, monkeypatch):
    Image.open(london[0] / "smiling.jpg").resize((800, 800)).save(tmp_path / "huge.jpg")
    whole = crossres.load(model).identify_files(tmp_path)[0]
    monkeypatch.setattr("crossres.faces.decoding.HALVED_ABOVE_PIXELS", 1000)
    halved = crossres.load(model).identify_files(tmp_path)[0]
    assert halved.subject == whole.subject == f"<i>{london[0].name}"
    assert halved.box == pytest.approx(whole.box, abs=12)


def test_enrol_changes_the_file_in_place(portraits, london, tmp_path):
    copy = tmp_path / "model.npz"
    command("fit", portraits, "--method", "bicubic", "--fpir", 0.1, "--out", copy)
    (tmp_path / "new").mkdir()
    shutil.copy(london[13] / "neutral.jpg", tmp_path / "new" / "Newcomer.jpg")
    command("enrol", copy, tmp_path / "new", "--remove", f"<i>{london[0].name}")
    rows = command("identify", copy, london[13] / "smiling.jpg", london[0] / "smiling.jpg", "--csv")
    assert [(row["decision"], row["subject"]) for row in rows] == [
        ("match", "Newcomer"),
        ("no-match", ""),
    ]


def test_a_page_replaces_no_other_file(model, london, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(crossres.ConfigError, match="so it stays"):
        command("identify", model, london[0], "--html", tmp_path / "mine.html")


def test_a_frame_in_memory_is_searched_as_its_file_is(model, london):
    loaded, path = crossres.load(model), london[2] / "smiling.jpg"
    (wanted,) = loaded.identify_files(path)
    assert wanted.subject == f"<i>{london[2].name}"
    for found in loaded.identify([crossres.read_picture(path), Image.open(path)]):
        assert (found.subject, found.box) == (wanted.subject, wanted.box)
        assert found.score == pytest.approx(wanted.score, abs=1e-5)
