import errno
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossres import ConfigError, CrossresError
from crossres.storage.atomic import atomic_write, settle
from crossres.storage.cache import Cache, Key
from crossres.storage.outdir import claim, output_folder
from crossres.storage.scratch import Scratch
from crossres.storage.text import plain_text, spreadsheet_text

KEY = Key("0" * 32)


def write(folder, sweep=(), **files):
    with output_folder(folder, sweep) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_our_files_are_replaced_and_swept_and_others_stay(tmp_path):
    write(tmp_path, a="1", b="1", c="1")
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "c").write_text("edited")
    write(tmp_path, ["*"], a="2")
    assert contents(tmp_path) == {"a": "2", "c": "edited", "notes": "mine"}


@pytest.mark.parametrize("ours_first", [False, True])
def test_a_users_file_stops_the_whole_write(tmp_path, ours_first):
    if ours_first:
        write(tmp_path, b="ours")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(ConfigError, match="so it stays"):
        write(tmp_path, a="1", b="1")
    assert contents(tmp_path) == {"b": "mine"}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ConfigError, match="is a file"):
        write(tmp_path / "file", a="1")


def test_a_full_disk_keeps_the_earlier_results(tmp_path):
    write(tmp_path, a="1")
    with pytest.raises(CrossresError, match="No space"), output_folder(tmp_path) as staging:
        (staging / "a").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"a": "1"}
    assert len(list(tmp_path.iterdir())) == 2


def test_the_cache_is_private_and_keeps_any_names(empty_cache):
    cache = Cache()
    cache.put(KEY, {"file": np.arange(3), "text": np.array("é")})
    assert cache.get(KEY)["file"].tolist() == [0, 1, 2]
    for path in (empty_cache, cache.folder, cache.path(KEY)):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_damaged_entry_is_a_miss(empty_cache):
    cache = Cache()
    cache.put(KEY, {"a": np.arange(300)})
    cache.path(KEY).write_bytes(cache.path(KEY).read_bytes()[:200])
    assert cache.get(KEY) is None
    assert KEY not in cache


@given(st.text("'=+-@ \ta1"))
def test_spreadsheet_text_is_never_a_formula_and_can_be_undone(text):
    assert not spreadsheet_text(text).lstrip(" ").startswith(tuple("=+-@\t"))
    assert plain_text(spreadsheet_text(text)) == text


def test_the_least_recently_used_entries_go_first(empty_cache, monkeypatch):
    monkeypatch.setenv("CROSSRES_CACHE_GB", "0.000025")
    cache, keys = Cache(), [Key(digit * 32) for digit in "123"]
    for age, key in enumerate(keys):
        cache.put(key, {"a": np.zeros(10_000, np.uint8)})
        os.utime(cache.path(key), (age, age))
    cache.get(keys[0])
    cache.close()
    assert [key in cache for key in keys] == [True, False, True]


def test_an_entry_that_cannot_be_read_now_stays(empty_cache, monkeypatch):
    Cache().put(KEY, {"a": np.arange(3)})

    def refuse(path):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", refuse)
        assert Cache().get(KEY) is None
    assert Cache().get(KEY)["a"].tolist() == [0, 1, 2]


def test_what_a_killed_writer_left_goes_with_the_next_and_a_living_ones_stays(tmp_path):
    script = """
import pathlib, sys
from crossres.storage.outdir import output_folder
with output_folder(pathlib.Path(sys.argv[1])) as staging:
    (staging / "face.png").touch()
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        write(tmp_path, a="1")
        assert len(list(tmp_path.glob(".*/face.png"))) == 1
        writer.kill()
    write(tmp_path, a="2")
    assert {path.name for path in tmp_path.iterdir()} == {"a", ".crossres-files.json"}


def test_a_file_that_windows_will_not_replace_counts_as_made(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError("in use by another process")

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError):
        settle(tmp_path / "new", tmp_path / "open")
    (tmp_path / "open").write_text("theirs")
    settle(tmp_path / "new", tmp_path / "open")
    assert contents(tmp_path) == {"open": "theirs"}


def test_threads_share_one_folder_for_what_does_not_last(empty_cache, monkeypatch):
    from crossres.storage import cache

    make = cache.scratch_folder
    monkeypatch.setattr(cache, "scratch_folder", lambda: time.sleep(0.05) or make())
    store = cache.Cache(lasting=False)
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(store.path, [cache.Key("0" * 32)] * 4))
    store.close()
    assert len(paths) == 1


def test_a_folder_that_refuses_files_is_tried_once(tmp_path, monkeypatch):
    """On Windows, tempfile and filelock each take this error for a reason to try again."""
    tried = []

    def refuse(path, *_, **__):
        tried.append(path)
        raise PermissionError(13, "Permission denied")

    def write():
        with atomic_write(tmp_path / "file"):
            pass

    monkeypatch.setattr("os.open", refuse)
    for work in (lambda: claim(tmp_path, ()), write, lambda: Scratch(tmp_path)):
        with pytest.raises((CrossresError, PermissionError), match="Permission denied"):
            work()
    assert len(tried) == 3
