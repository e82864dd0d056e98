"""Searching videos from the command line, with plugins, and on a cluster."""

import csv
import re
import signal
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from click.testing import CliRunner

import crossres
from crossres.cli import app
from filming import film, room
from support import crossres_command, run_command

ROOT = Path(__file__).parents[2]


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="module")
def frames(photos):
    return [room([(photos["001"], 60 + 8 * step, 90, 30)]) for step in range(10)]


def test_the_guide_prints_what_it_shows(real_data, saved, tmp_path, monkeypatch):
    script = ROOT / "examples" / "london_clip.py"
    subprocess.run([sys.executable, script, real_data / "london", tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    printed = command("identify", saved, "clip.mp4", "--html", "page.html").stdout
    summary = printed[printed.index("Who appeared when") :]
    guide = (ROOT / "docs" / "video.md").read_text("utf-8")
    shown = re.search(r"Who appeared when.*?nobody\.\n", guide, re.DOTALL)[0]
    seconds = re.compile(r"0:(\d\d\.\d)")
    assert seconds.sub("", summary) == seconds.sub("", shown)
    found, wanted = (np.array(seconds.findall(text), float) for text in (summary, shown))
    assert found == pytest.approx(wanted, abs=0.25)
    assert "clip.mp4, track 1, 0:01." in Path("page.html").read_text("utf-8")


def test_a_folder_gives_rows_for_its_stills_and_its_videos(saved, frames, tmp_path):
    frames[0].save(tmp_path / "a.png")
    film(tmp_path / "b.dat", frames, 10, kind="h264")
    film(tmp_path / "nobody.mp4", [room([])] * 5)
    done = command("identify", saved, tmp_path, "--csv", "--top", 2)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [
        [row[key] for key in ("subject", "rank", "start", "end", "frames")] for row in rows
    ] == [
        ["001", "1", "", "", "1"],
        ["", "2", "", "", "1"],
        ["001", "1", "0.0", "0.9", "10"],
        ["", "2", "0.0", "0.9", "10"],
    ]
    assert 0 <= float(rows[2]["time"]) <= 0.9
    assert "b.dat holds no times, so they are assumed from a rate of 10" in done.stderr
    assert "nobody.mp4: no faces" in done.stderr


def test_a_video_that_is_cut_short_is_answered_and_fails(saved, frames, tmp_path):
    path = film(tmp_path / "a.mp4", frames + frames[::-1], 10, options={"g": "2"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = run_command("identify", saved, path)
    assert (done.returncode, "match 001" in done.stdout) == (1, True)
    assert re.search(r"a\.mp4: it is cut short, and stops at 0:0[01]\.\d", done.stderr)


def test_a_stopped_search_keeps_its_rows(saved, frames, tmp_path):
    path = film(tmp_path / "a.mp4", frames, 10)
    words = crossres_command("identify", saved, *[path] * 500, "--csv")
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as search:
        lines = [search.stdout.readline() for _ in range(3)]
        search.send_signal(signal.SIGINT)
        rest, errors = search.communicate(timeout=60)
    assert next(csv.DictReader(lines))["subject"] == "001"
    assert (search.returncode, rest.count("\n") < 100, "Traceback" in errors) == (130, True, False)
    assert "Who appeared when" in errors


def test_an_interrupt_in_a_finalizer_still_stops_the_command():
    source = """if True:
        import signal, time, weakref
        from crossres.cli import app, main

        @app.command()
        def wait():
            weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
            for _ in range(1000):
                time.sleep(0.01)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        main()
    """
    ended = subprocess.run(
        [sys.executable, "-c", source, "wait"], capture_output=True, text=True, check=False
    )
    assert (ended.returncode, ended.stderr) == (130, "")


def test_plugins_find_and_follow_the_faces(saved, frames, tmp_path, add_plugin):
    source = """
        from crossres.records import Face

        @attrs.frozen
        class Bright:
            level: int = 0

            def find(self, picture):
                rows, columns = np.nonzero(np.abs(picture.mean(axis=2) - 128) > self.level)
                if len(rows) < 1500:
                    return []
                return [Face(box=(columns.mean() - 15, rows.mean() - 15, 30, 30))]

        @attrs.frozen
        class Late:
            since: float = 0

            def start(self):
                return lambda time, _, faces: [7 if time >= self.since else None] * len(faces)
    """
    add_plugin("mine", source, detectors="{'bright': Bright}", trackers="{'late': Late}")
    clip = film(tmp_path / "a.mp4", frames, 10)
    options = "--detector bright --detector-set level=20 --tracker late --tracker-set since=0.45"
    assert (
        "001\n  " + f"{clip}: 0:00.5 to 0:00.9"
        in command("identify", saved, clip, *options.split()).stdout
    )
    assert re.search(r"Detectors\n.*bright.*Trackers\n.*late", command("plugins").stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("answer", "why"), [([], "for 1 faces"), (["a"], "for 1 faces"), (None, "tracker .* failed")]
)
def test_a_faulty_tracker_is_named(model, frames, tmp_path, answer, why):
    @attrs.frozen
    class Faulty:
        def start(self):
            return lambda *_: answer

    with pytest.raises(crossres.ContractError, match=why):
        model.identify_files(film(tmp_path / "a.mp4", frames, 10), tracker=Faulty())


def test_any_number_of_cores_and_a_cluster_give_the_same_answers(
    model, frames, tmp_path, monkeypatch
):
    from distributed import LocalCluster

    frames[0].save(tmp_path / "a.png")
    files = [tmp_path / "a.png", film(tmp_path / "b.mp4", frames, 10), tmp_path / "missing.mp4"]

    def answers(**options):
        found = model.identify_files(files, **options)
        return [(s.probe, s.subject, s.box, s.start, s.end, round(s.score or 0, 4)) for s in found]

    wanted = answers()
    assert [subject for _, subject, *_ in wanted] == ["001", "001", None]
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert answers(scheduler=cluster.scheduler_address) == wanted
    for cores in "15":
        monkeypatch.setenv("CROSSRES_CORES", cores)
        assert answers() == wanted
