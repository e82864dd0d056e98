"""How large and how quick the page of candidates is, with few tracks and with many.

    python benchmarks/page.py DATA

DATA is the folder of test data. It needs Playwright, and Chromium on the path.
"""

import itertools
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
from playwright.sync_api import Page, sync_playwright

import crossres
from crossres import Sighting
from crossres.watchlist.page.record import Record
from crossres.watchlist.page.writer import write_page
from measuring import duration, table

COLUMNS = ("Tracks", "File", "Screens", "Writing", "Opening", "Filtering", "Comparing")
HEIGHT = 900


def distinct(track: Sighting, number: int) -> Sighting:
    """Return a track of another video, whose scene cannot be shared with any other track."""
    assert track.exhibit and track.exhibit.scene
    scene = track.exhibit.scene._replace(picture=track.exhibit.scene.picture + b"%d" % number)
    exhibit = track.exhibit._replace(scene=scene)
    return attrs.evolve(track, probe=Path(f"{number // 200}.mp4"), face=number + 1, exhibit=exhibit)


def row(model: crossres.Model, tracks: list[Sighting], path: Path, page: Page) -> Iterator[str]:
    """Yield the figures of one page. Each time lasts until the browser has drawn the result."""

    def timed(action: Callable[[], object]) -> str:
        start = time.perf_counter()
        action()
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return duration(time.perf_counter() - start)

    writing = timed(lambda: write_page(path, model, tracks, Record.begun("", [])))
    opening = timed(lambda: page.goto(path.as_uri()))
    screens = page.evaluate("document.documentElement.scrollHeight") / HEIGHT
    yield from (f"{len(tracks):,}", f"{path.stat().st_size / 1e6:.0f} MB", f"{screens:.0f}")
    yield from (writing, opening, timed(lambda: page.select_option("[name=decision]", "match")))
    yield timed(lambda: page.evaluate("document.querySelector('.match button').click()"))


if __name__ == "__main__":
    root = Path(sys.argv[1]) / "chokepoint"
    model = crossres.fit_gallery(root / "portraits")
    found = list(model.lookout(5, shows=True).in_files([root / "crowd-400.mp4"], tracks=False))
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, rows = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for count in (100, 2000):
            tracks = list(map(distinct, itertools.cycle(found), range(count)))
            page = browser.new_page(viewport={"width": 1280, "height": HEIGHT})
            rows.append(list(row(model, tracks, Path(folder, f"{count}.html"), page)))
        print(table(COLUMNS, rows))
