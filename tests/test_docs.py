"""The manual shows code that exists."""

import ast
import inspect
import pydoc
import re
import tomllib
from pathlib import Path

import pytest

from crossres.study.experiment.reader import parse_experiment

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


def test_the_api_reference_reads_each_docstring_as_it_is_meant():
    """Its parser takes each unindented line of a section for one name."""
    for path in re.findall(r"(?m)^::: (\S+)", (ROOT / "docs" / "api.md").read_text("utf-8")):
        owner = pydoc.locate(path)
        public = [member for name, member in vars(owner).items() if name[0] != "_"]
        for member in [owner, *filter(inspect.isfunction, public)]:
            sections = re.findall(
                r"(?s)(?:Parameters|Attributes)\n-+\n(.*?)(?=\n\w+\n---|$)",
                inspect.getdoc(member) or "",
            )
            for line in (line for section in sections for line in section.splitlines()):
                assert re.fullmatch(r"|\s.*|\w+( : .*)?", line), (path, line)


def test_the_api_reference_has_all_that_a_new_plugin_imports():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    files = [*ROOT.glob("examples/plugin/*/**/*.py"), *ROOT.glob("core/**/templates/*.py.in")]
    lines = re.findall(
        r"from crossres(?:\.\S+)? import (.*)", "".join(f.read_text("utf-8") for f in files)
    )
    names = {name for line in lines for name in line.split(", ")}
    assert len(names) > 10
    assert not {name for name in names if not re.search(rf"[.\[ ]{name}[,\]\n]", reference)}


@pytest.mark.parametrize("folder", ["camera", "footage", "watchlist"])
def test_the_studies_behind_the_figures_can_be_read(folder, tmp_path):
    """The repository holds no faces, so empty files and folders stand in for them."""
    home = tmp_path / "examples" / folder
    home.mkdir(parents=True)
    studies = [path.read_text("utf-8") for path in (ROOT / "examples" / folder).glob("*.toml")]
    assert studies
    for text in studies:
        for name in re.findall(r'"(\.\./\.\./data/.*?)"', text):
            path = (home / name).resolve()
            (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
            path.touch()
        assert parse_experiment(tomllib.loads(text), home).sizes
