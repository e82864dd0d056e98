"""Opening a page in Chromium, which may load nothing besides it."""

import io
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

DESKTOP, PHONE = 1280, 390

_SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("body *")]
    .filter(e => e.checkVisibility())
    .filter(e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()))
    .map(e => parseFloat(getComputedStyle(e).fontSize)))"""


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, path, width=DESKTOP, *, scripts=True):
    """Yield the page. Any error in it, and any request for something else, fails the test."""
    faults = []
    with browser.new_context(
        viewport={"width": width, "height": 800}, java_script_enabled=scripts, offline=True
    ) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r))
        page.goto(path.as_uri())
        yield page
    assert not faults


def assert_fits(page):
    """The page does not scroll sideways, and none of its text is tiny."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.evaluate(_SMALLEST_TEXT) >= 11


def printed(page):
    """Return its sheets of A4."""
    return PdfReader(io.BytesIO(page.pdf(format="A4"))).pages


def words_of(sheet):
    return " ".join(sheet.extract_text().split())
