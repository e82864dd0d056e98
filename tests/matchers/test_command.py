import os
import select
import sys
from pathlib import Path

import numpy as np
import pytest

from crossres import CrossresError, Unavailable
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import to_images

EXAMPLE = Path(__file__).parents[2] / "examples" / "engine" / "correlation.py"
PICTURES = to_images(np.random.default_rng(0).integers(256, size=(12, 16, 16, 1), dtype=np.uint8))


def engine(program, **parameters):
    table = {"name": "command", "launcher": [sys.executable], "program": program, **parameters}
    return resolve(table, "matcher")


@pytest.fixture
def script(tmp_path):
    def write(code, **parameters):
        program = tmp_path / "an engine.py"
        program.write_text(f"import sys, time\nlast = sys.argv[-1]\n{code}")
        return engine(program, launcher=[sys.executable, "-S"], **parameters)

    return write


def test_the_example_engine_scores_and_fails_to_enrol():
    matcher = engine(EXAMPLE)
    values, ok = matcher.enrol({}, np.concatenate([PICTURES, 0 * PICTURES[:1]]))
    assert ok.tolist() == [True] * 12 + [False]
    expected = np.corrcoef(PICTURES.reshape(12, -1))[:, 1:]
    np.testing.assert_allclose(matcher.compare({}, values[ok], values[1:12]), expected, atol=1e-5)


def test_arguments_reach_the_program_as_typed(script):
    words = "$HOME; echo * > 'x'"
    matcher = script("open(last + '/1.template', 'w').write(sys.argv[1])", arguments=[words])
    values, ok = matcher.enrol({}, PICTURES[:2])
    assert ok.tolist() == [False, True]
    assert words.encode() in values[1].tobytes()


def test_its_files_join_the_cache_key(script, tmp_path):
    (tmp_path / "engine.cfg").touch()
    (tmp_path / "data").mkdir()
    matcher = script("", arguments=["-c", "engine.cfg", "k" * 999], files=[tmp_path / "data"])
    ours = {tmp_path / name for name in ("an engine.py", "engine.cfg", "data")}
    assert set(prepare(matcher)) == {Path(sys.executable), *ours}


def test_a_missing_program_is_reported_before_any_work(tmp_path):
    (tmp_path / "plain").touch()
    with pytest.raises(Unavailable, match="set launcher"):
        prepare(engine(tmp_path / "plain", launcher=[]))
    with pytest.raises(Unavailable, match="Install it"):
        prepare(engine(EXAMPLE, launcher=[str(tmp_path / "absent")]))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sys.exit('no licence')", "status 1: no licence"),
        ("open(last + '/0.png.template', 'w')", "wrote 0.png.template"),
        ("open(last + '/0.template', 'w').write('x' * 20000)", "20000 bytes; template_bytes"),
    ],
)
def test_faults_in_enrolment_are_named(script, code, message):
    with pytest.raises(CrossresError, match=message):
        script(code).enrol({}, PICTURES[:1])


@pytest.mark.parametrize(
    "lines", ["", "0,0,1", "0,0,1\n0,0,2", "0,0,1\n0,1,nan", "0,0,1\n0,2,1", "0,0,0,5\n0,1,0,7"]
)
def test_scores_must_cover_each_pair_once(script, lines):
    templates = np.zeros((2, 8), dtype=np.uint8)
    with pytest.raises(CrossresError, match="compare wrote"):
        script(f"open(last, 'w').write({lines!r})").compare({}, templates[:1], templates)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_the_time_limit_stops_children_too(script, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    code = "import os\nif not os.fork(): os.write(os.open('pipe', os.O_WRONLY), b'up')\n"
    with pytest.raises(CrossresError, match="took over 1 seconds"):
        script(code + "time.sleep(30)", timeout=1).enrol({}, PICTURES[:1])
    assert os.read(pipe, 9) == b"up"
    assert select.select([pipe], [], [], 10)[0], "the child still holds the pipe open"
    os.close(pipe)
