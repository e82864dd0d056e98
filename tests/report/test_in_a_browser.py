"""The report of a study with several sizes, groups, matchers and a failed row, in Chromium."""

import shutil

import attrs
import numpy as np
import pytest

import crossres
from browsing import DESKTOP, PHONE, assert_fits, chromium, opened, printed, words_of
from support import made_up_faces


@attrs.frozen
class Broken:
    def synthesize(self, state, low, shape):
        raise RuntimeError("it fell over")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    subjects, folder = np.repeat(np.arange(52), 4), tmp_path_factory.mktemp("browser") / "out"
    pictures = made_up_faces(52, 4).reshape(-1, 24, 24)
    table = {
        "data": crossres.Faces.from_arrays(pictures, subjects, site=subjects % 3),
        "sizes": [4, 6, 8],
        "quality": ["psnr"],
        "protocol": {"repeats": 1},
        "metrics": {"by": ["site"]},
        "audit": {},
        "synthesizers": ["sdsr", Broken()],
        "projectors": [{"name": "cca", "dimensions": 8}],
        "matchers": ["pixels", "lbp"],
    }
    crossres.run(table, folder, jobs=0)
    return folder


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_it_fits_and_its_verdict_can_be_read(browser, out, width):
    with opened(browser, out / "report.html", width, scripts=False) as page:
        assert_fits(page)
        assert page.locator(".verdict li").first.bounding_box()["width"] > 300
        verdicts = page.locator(".verdict").all_inner_texts()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("[...document.querySelectorAll('.plot')].every(p => p.width > 400)")
        assert "SDSR" in page.inner_text(".sheet thead")
        assert "Only 26 of the 52 people are enrolled" in page.inner_text("#errors ~ .warning")
    assert len(verdicts) == 6
    assert all("failed" in text and "it fell over" in text for text in verdicts)
    assert all("That lead is" in text or "are level" in text for text in verdicts)


def test_its_files_can_be_had_from_the_page_alone(browser, out, tmp_path):
    with opened(browser, shutil.copyfile(out / "report.html", tmp_path / "alone.html")) as page:
        for name in ("results.csv", "groups.csv", "tables.tex", "references.bib"):
            with page.expect_download() as saving:
                page.click(f"a[download='{name}']")
            assert saving.value.path().read_bytes() == (out / name).read_bytes()


def test_it_prints_whole(browser, out):
    with opened(browser, out / "report.html", 700) as page:
        text = " ".join(map(words_of, printed(page)))
        page.emulate_media(media="print")
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
    for words in ("never evidence", "Against the best row", "data digest"):
        assert words in text


def test_each_plot_names_its_matcher_and_each_curve_its_gallery(out):
    plots = crossres.load_results(out).plots()
    for name, gallery in (("cmc-2", 52), ("det-2", 26), ("search-det-2", 26), ("tippett-2", 52)):
        assert plots[name].axes[0].get_title() == f"4 px, matcher lbp\na gallery of {gallery}"


def test_one_size_is_drawn_as_named_intervals(out):
    results = crossres.load_results(out)
    single = attrs.evolve(results, cells=[cell for cell in results.cells if cell.size == 6])
    axes = single.plot().axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    intervals = {
        y: (low, high) for c in axes.collections for (low, y), (high, _) in c.get_segments()
    }
    low, high = intervals[names.index("SDSR")]
    assert low < 100 * results.mean("sdsr", "pixels", 6) <= high
    assert names.index("Broken") not in intervals
