"""The manual shows code that exists."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```$", page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("page", "example"), [("python.md", "notebook.py"), ("researchers.md", "paper.py")]
)
def test_a_tutorial_holds_the_code_of_its_example(page, example):
    """The code is written out, because a page that is read in the repository includes nothing."""
    after_docstring = (ROOT / "examples" / example).read_text("utf-8").split('"""\n\n', 1)[1]
    assert after_docstring in python_blocks(ROOT / "docs" / page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_in_a_page_parses_and_no_include_is_left(page):
    for block in python_blocks(page):
        ast.parse(block)
    assert not re.search(r"--\s*8\s*<\s*--", page.read_text("utf-8"))
