import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from crossres import ConfigError, CrossresError
from crossres.cli.conformance import new_plugin
from crossres.conformance.scaffold import write_plugin

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_new_plugins_and_the_tutorials_install_and_pass_their_own_tests(tmp_path, monkeypatch):
    if not (find_spec("pip") and find_spec("setuptools")):
        pytest.skip("installing without a network needs pip and setuptools")
    monkeypatch.chdir(tmp_path)
    for arguments in ("my-method", "class_2 --kind projector", "crossres-x --kind matcher"):
        assert CliRunner().invoke(new_plugin, arguments).exit_code == 0
    shutil.copytree(ROOT / "examples/plugin", "tutorial")
    folders = sorted(tmp_path.iterdir())

    offline = "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"
    python("pip", "install", *offline, "--target", "site", *folders)
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    assert "5 passed" in python("pytest", *folders, env=os.environ | {"PYTHONPATH": path})


def test_the_package_asks_no_index_for_crossres(tmp_path):
    write_plugin("mine", "matcher", tmp_path)
    project = tomllib.loads((tmp_path / "mine/pyproject.toml").read_text())["project"]
    assert project["dependencies"] == ["attrs", "numpy"]


def test_the_tutorial_shows_the_example():
    source = ROOT / "examples/plugin/src/crossres_ridge/__init__.py"
    assert source.read_text() in (ROOT / "docs/plugins.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["", "..", "../up", "a/b", "My", "2x", "a--b", "a-", "a b", 'a"', "é", "a\n", "a" * 41]
)
def test_a_bad_name_writes_nothing(tmp_path, name):
    with pytest.raises(ConfigError, match="lower-case letters"):
        write_plugin(name, "synthesizer", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["bicubic", "baselines", "crossres-sdsr", "hr"])
def test_a_name_in_use_is_refused(tmp_path, name):
    with pytest.raises(ConfigError, match="choose another"):
        write_plugin(name, "synthesizer", tmp_path)


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("nowhere")])
def test_nothing_is_overwritten(tmp_path, make):
    make(tmp_path / "mine")
    with pytest.raises(ConfigError, match="exists already"):
        write_plugin("mine", "synthesizer", tmp_path)
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_a_full_disk_leaves_no_half_package(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(CrossresError, match="No space left"):
        write_plugin("mine", "synthesizer", tmp_path)
    assert not list(tmp_path.iterdir())
