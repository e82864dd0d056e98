"""The page of candidates, in a browser."""

import base64
import csv
import hashlib
import io
import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import crossres
from browsing import DESKTOP, PHONE, assert_fits, chromium, opened, printed, words_of
from crossres.cli import app
from filming import film, room

NAME = "=<b>O'Neil"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def folder(model, portraits, photos, tmp_path_factory):
    """Six answers: two tracks, two enrolled people and a stranger in a still, and a blank crop."""
    folder, stranger = tmp_path_factory.mktemp("page"), list(photos)[-1]
    crossres.enrol(model, portraits / "002.jpg", name=NAME, remove="002").save(folder / "model.npz")
    (files := folder / "files").mkdir()
    people = zip(("002", "003", stranger), (60, 160, 260), strict=True)
    room([(photos[name], x, 90, 30) for name, x in people]).save(files / "still.png")
    steps = [
        [(photos["001"], 50 + 3 * n, 90, 30), (photos["002"], 250, 60 + 2 * n, 28)]
        for n in range(30)
    ]
    film(files / "clip.mp4", list(map(room, steps)), 10)
    room([], (24, 24)).save(files / "wall.png")
    room([]).save(files / "nobody.png")
    (files / "bad.jpg").write_text("no picture")
    words = ["identify", folder / "model.npz", files, "--html", folder / "page.html"]
    assert "bad.jpg" in str(CliRunner().invoke(app, list(map(str, words))).exception)
    return folder


def card_of(page, words):
    return page.locator(".card", has=page.locator("summary", has_text=words))


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_it_can_be_read_without_scripts(browser, folder, width):
    with opened(browser, folder / "page.html", width, scripts=False) as page:
        assert_fits(page)
        text = page.inner_text("body")
        assert page.locator(".timeline a").count() == 2
        assert not page.is_visible("#filters")
    assert "searched 5 files for 12 enrolled people" in text
    assert "match for 4, no match for 1, and undecided for 1" in text
    assert text.index("bad.jpg: it is damaged") < text.index("Who matched")
    assert f"Match: {NAME}" in text
    assert "8 of its 30 frames made the answer" in text
    assert f"crossres identify {folder / 'model.npz'}" in text
    for file in (folder / "model.npz", *(folder / "files").iterdir()):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in text


def test_trust_follows_the_decision_and_not_the_size(browser, folder):
    with opened(browser, folder / "page.html") as page:
        match, stranger, wall = (
            card_of(page, words).locator(".trust").text_content()
            for words in ("Match: 003", "No match", "Undecided")
        )
    assert "times likelier for 003" in match
    assert "may still be enrolled" in stranger
    assert "the picture is flat" in wall
    assert "likel" not in wall


def test_filters_and_links_find_the_answers(browser, folder):
    with opened(browser, folder / "page.html") as page:
        shown = page.locator(".card:not([hidden])")
        page.select_option("[name=decision]", "match")
        assert shown.count() == 4
        page.select_option("[name=person]", NAME)
        assert shown.count() == 2
        page.select_option("[name=file]", str(folder / "files" / "clip.mp4"))
        assert (shown.count(), page.inner_text("#filtered")) == (1, "A filter shows 1 of the 6.")
        page.locator(".timeline a").first.click()
        assert shown.count() == 6
        assert "clip.mp4" in page.inner_text(".card:target summary")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_face_is_boxed_and_compared_in_its_own_pixels(browser, folder, width):
    with opened(browser, folder / "page.html", width) as page:
        card = card_of(page, "Match: 003")
        card.locator("button").nth(1).click()
        scene, box = (page.locator(f"dialog {x}").bounding_box() for x in (".scene", ".scene span"))
        face, portrait = (page.locator(x).bounding_box() for x in ("#face .frame", "#portrait"))
        style = page.get_attribute("#face .frame", "style")
        assert page.inner_text("#whose").startswith("Candidate 2 of 5")
        assert_fits(page)
    assert (box["x"] + box["width"] / 2 - scene["x"]) / scene["width"] == pytest.approx(
        0.5, abs=0.02
    )
    assert face["y"] == portrait["y"]
    assert face["width"] == pytest.approx(portrait["width"], abs=1)
    assert face["width"] > min(300, 0.38 * width)
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search(r",(.*)\)", style)[1]))))
    still = np.asarray(Image.open(folder / "files" / "still.png"))[50:130, 120:200]
    windows = np.lib.stride_tricks.sliding_window_view(still, shown.shape)
    assert (windows == shown).all(axis=(2, 3, 4, 5)).any()


def test_verdicts_survive_a_reload_and_are_saved_as_text(browser, folder):
    note = '=1+1, "the ear"\n<i>differs</i>'
    with opened(browser, folder / "page.html") as page:
        card_of(page, f"Match: {NAME}").first.locator("button").first.click()
        page.check("[value=supports]")
        page.fill("[name=examiner]", "@Zoë")
        page.click("#later")
        assert page.is_checked("[name=verdict][value='']")
        page.check("[value='does not support']")
        page.fill("[name=note]", note)
        page.reload()
        assert page.locator(".verdict").count() == 2
        assert not page.locator(".verdict i").count()
        assert "does not support" in " ".join(map(words_of, printed(page)))
        with page.expect_download() as saving:
            page.click("#save")
        rows = list(csv.DictReader(io.StringIO(saving.value.path().read_text("utf-8-sig"))))
    assert [[row[key] for key in ("rank", "verdict", "note", "examiner")] for row in rows] == [
        ["1", "supports", "", "'@Zoë"],
        ["2", "does not support", f"'{note}", "'@Zoë"],
    ]
    assert rows[0]["candidate"] == f"'{NAME}"
    assert (
        rows[0]["model_sha256"] == hashlib.sha256((folder / "model.npz").read_bytes()).hexdigest()
    )


@pytest.mark.parametrize("scripts", [True, False])
def test_six_faces_print_on_two_sheets_which_both_warn(browser, folder, scripts):
    with opened(browser, folder / "page.html", scripts=scripts) as page:
        if scripts:
            card_of(page, "No match").locator("summary").click()
        sheets = printed(page)
    assert len(sheets) == 2
    assert all("A candidate is a lead" in words_of(sheet) for sheet in sheets)
    assert "may still be enrolled" in " ".join(map(words_of, sheets))
    assert sum(len(sheet.images) for sheet in sheets) >= 2 * 8 + 4


def test_compare_writes_the_same_page(browser, folder, portraits):
    words = (
        "compare",
        folder / "files" / "clip.mp4",
        portraits / "001.jpg",
        "--html",
        folder / "c.html",
    )
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    with opened(browser, folder / "c.html") as page:
        card_of(page, "Match: 001").locator("button").click()
        assert "times likelier for 001" in page.inner_text("#support")
        assert hashlib.sha256((portraits / "001.jpg").read_bytes()).hexdigest() in page.content()
