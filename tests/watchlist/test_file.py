"""Model files that are damaged, foreign, newer or too large; and writes that meet other writes."""

import io
import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import attrs
import numpy as np
import pytest
from PIL import Image

import crossres
from crossres import ConfigError, CrossresError, InputError
from crossres.methods.checked import CheckedProjector
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import to_bytes
from crossres.watchlist import archive, database
from crossres.watchlist.header import refuse_programs
from crossres.watchlist.roll import key_of
from support import crossres_command, portraits

RELEASED = Path(__file__).with_name("format-2")


@pytest.fixture
def path(watchlist, tmp_path):
    watchlist.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def old_path(tmp_path):
    return shutil.copyfile(RELEASED / "bicubic.npz", tmp_path / "old.npz")


def execute(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as opened:
        return opened.execute(statement, values).fetchall()


def edit_header(path, edit):
    table = json.loads(execute(path, "SELECT header FROM model")[0][0])
    edit(table)
    text = json.dumps(table)
    execute(path, "UPDATE model SET header = ?, key = ?", text, key_of(text.encode()))


def edit_archive(path, edit):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays.pop("header").item())
    edit(header, arrays)
    np.savez_compressed(path, header=json.dumps(header).encode(), **arrays)


def test_every_truncation_and_stray_byte_is_caught_or_harmless(watchlist, path, faces):
    content, probes = path.read_bytes(), faces([3])[0]
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    caught = 0
    for place in np.random.default_rng(0).choice(used, 120):
        path.write_bytes(content[:place])
        with pytest.raises(InputError, match="damaged"):
            crossres.load(path)
        flipped = bytearray(content)
        flipped[place] ^= 0x10
        path.write_bytes(flipped)
        try:
            assert crossres.load(path).identify(probes) == watchlist.identify(probes)
        except InputError:
            caught += 1
    assert caught > 60


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 4", "newer.*Upgrade"),
        ("PRAGMA application_id = 1", "not a crossres model"),
        ("CREATE TRIGGER t AFTER DELETE ON cards BEGIN SELECT 1; END", "not those of a model"),
        ("UPDATE cards SET subject = 'p2' WHERE subject = 'p1'", "checksum"),
        ("DELETE FROM cards WHERE subject = 'p1'", "checksum"),
        ("DELETE FROM blobs", "checksum"),
        ("DELETE FROM templates WHERE rowid = 2", "checksum"),
    ],
)
def test_an_altered_database_is_refused(path, statement, message):
    execute(path, statement)
    with pytest.raises(InputError, match=message):
        crossres.load(path)


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        (lambda t: t["model"].update(high=[10**6, 10**6]), InputError, "at most 1024"),
        (lambda t: t["kinds"]["template"].update(shape=[3]), InputError, "not of the shape"),
        (lambda t: t["kinds"]["template"].update(dtype="O"), InputError, "type of numbers"),
        (lambda t: t["model"]["methods"].pop(), InputError, "present together"),
        (
            lambda t: t["model"]["methods"][0].update(table={"name": "pathlib:Path"}),
            ConfigError,
            "no synthesizer 'pathlib:Path'",
        ),
        (
            lambda t: t["model"]["methods"][0].update(table={"name": "nearest-gallery"}),
            CrossresError,
            "fitted again",
        ),
    ],
)
def test_an_inconsistent_header_is_explained(path, faces, edit, error, message):
    edit_header(path, edit)
    with pytest.raises(error, match=message):
        crossres.load(path).identify(faces([0])[0])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda h, a: h.update(version="1"), "damaged"),
        (lambda h, a: h.update(format="other"), "another program"),
        (lambda h, a: h.update(subjects=["a"]), "does not agree"),
        (lambda h, a: h.update(calibration=None), "present together"),
        (lambda h, a: h["calibration"].update(fpir=float("nan")), "finite"),
        (lambda h, a: a.pop("owners"), "not those that its header lists"),
        (lambda h, a: a.update(gallery=a["gallery"][:3]), "not those that its header lists"),
        (lambda h, a: a.update(thresholds=a["thresholds"] * np.nan), "NaN"),
        (lambda h, a: a.update(owners=a["owners"].astype(object)), "holds objects"),
    ],
)
def test_an_inconsistent_archive_is_refused(old_path, edit, message):
    edit_archive(old_path, edit)
    with pytest.raises(InputError, match=message):
        crossres.load(old_path)


def test_a_program_inside_a_method_needs_consent():
    built_on = attrs.make_class("BuiltOn", ["matcher"])
    inner = resolve({"name": "command", "program": "engine.exe"}, "matcher")
    with pytest.raises(ConfigError, match=r"would run a program.*engine\.exe"):
        refuse_programs(CheckedProjector("plugin", "outer", built_on(inner)))


def test_an_array_is_not_allocated_on_its_own_word(old_path):
    member = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(member, claim)
    with zipfile.ZipFile(old_path, "a") as file:
        file.writestr("huge.npy", member.getvalue())
    with pytest.raises(InputError, match="size does not fit"):
        crossres.load(old_path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ARRAYS"])
def test_limits_hold_for_reading_and_for_writing(watchlist, path, old_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 2)
    for file in (path, old_path):
        with pytest.raises(InputError, match="limit is 2"):
            crossres.load(file)
    with pytest.raises(InputError, match="limit is 2"):
        watchlist.save(path.with_name("other.npz"))


def test_large_states_and_pictures_on_the_disk_come_back_whole(model, tmp_path, faces, monkeypatch):
    monkeypatch.setattr(database, "_CHUNK", 20_000)
    monkeypatch.setattr(database, "_READ_WHOLE_UP_TO", 0)
    model.save(tmp_path / "a")
    crossres.load(tmp_path / "a").save(tmp_path / "b")
    copy, probes = crossres.load(tmp_path / "b"), faces([3])[0]
    assert copy.search(probes) == model.search(probes)
    assert portraits(copy.contents.roll, ["p3"]) == portraits(model.contents.roll, ["p3"])


def test_a_large_model_is_changed_without_its_templates_and_still_searches(
    path, faces, monkeypatch
):
    monkeypatch.setattr(database, "_READ_WHOLE_UP_TO", 0)
    monkeypatch.setattr(database, "_FIRST_TEMPLATES", 3)
    loaded, probes = crossres.load(path), faces([1, 2, 50], seed=1)[0]
    changed = crossres.enrol(path, faces([50])[1][0], name="New", remove="p1")
    assert [face.subject for face in changed.search(probes)] == [None, "p2", "New"]
    assert [face.subject for face in loaded.search(probes)] == ["p1", "p2", None]
    with pytest.raises(InputError, match="load it again"):
        loaded.save(path.with_name("copy"))


def test_saving_replaces_only_models(watchlist, model, path, old_path):
    for ours in (path, old_path):
        model.save(ours)
        assert crossres.load(ours).header == model.header
        assert not ours.stat().st_mode & 0o077
    np.savez(path, results=np.arange(3))
    execute(other := path.with_name("other.db"), "CREATE TABLE model (header)")
    for theirs in (path, path.parent, other):
        with pytest.raises(ConfigError, match="so it stays"):
            watchlist.save(theirs)
    assert np.load(path).files == ["results"]


def test_an_interrupted_save_leaves_the_old_model(model, path, monkeypatch):
    before = path.read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    # The header is written last.
    monkeypatch.setattr(database, "unstructure", interrupt)
    for target in (path, path.with_name("new.npz")):
        with pytest.raises(KeyboardInterrupt):
            model.save(target)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_a_save_that_would_undo_another_change_is_refused(path):
    stale = crossres.load(path)
    crossres.enrol(path, remove="p1")
    with pytest.raises(CrossresError, match="has changed since"):
        crossres.enrol(stale, remove="p2").save(path)
    own = crossres.load(path)
    for name in ("p2", "p3"):
        (own := crossres.enrol(own, remove=name)).save(path)
    assert crossres.load(path).subjects[:2] == ["p0", "p4"]


@pytest.mark.parametrize("released", [False, True])
def test_commands_at_once_lose_no_change(path, old_path, faces, tmp_path, released):
    path = old_path if released else path
    before = crossres.load(path).subjects
    Image.fromarray(to_bytes(faces([50])[1])[0, ..., 0]).save(tmp_path / "New.png")
    new = RELEASED / "stranger.png" if released else tmp_path / "New.png"
    changes = [["--remove", before[0]], ["--remove", before[1]], [new, "--name", "New"]]
    running = [subprocess.Popen(crossres_command("enrol", path, *words)) for words in changes]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert crossres.load(path).subjects == [*before[2:], "New"]
