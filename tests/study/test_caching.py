import sys
from importlib import metadata

import pytest

import crossres
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.resolve import resolve
from crossres.storage.cache import Cache
from support import experiment, made_up_faces

COUNTING = """
from pathlib import Path

@attrs.frozen
class Counting:
    gain: float = 1.0
    weights: Path | None = None

    def prepare(self):
        return []

    def fit(self, train, rng):
        log(f"{__name__} fit")
        return {}

    def synthesize(self, state, low, shape):
        log(f"{__name__} synthesize")
        return enlarge(low * self.gain, shape)
"""


@pytest.fixture
def work(add_plugin, face_folder, empty_cache):
    """Run an experiment, and return what the plugins were called for."""
    for name in ("one", "two"):
        log = add_plugin(name, COUNTING, synthesizers=f"{{'{name}': Counting}}")

    def run(**keys):
        done = len(log())
        methods = {"synthesizers": [{"name": "one"}, {"name": "two"}], "protocol": {"repeats": 1}}
        crossres.run(experiment(face_folder, **methods | keys), jobs=0)
        return sorted(log()[done:])

    assert run() == ["one fit", "one synthesize", "two fit", "two synthesize"]
    return run


def test_nothing_runs_twice(work):
    assert work() == []
    assert work(matchers=[{"name": "pixels"}, {"name": "eigenfaces"}]) == []
    assert work(synthesizers=[{"name": "one", "label": "renamed"}]) == []
    assert len(work(protocol={"repeats": 2})) == 4


def test_a_repeated_run_draws_no_plot_again(face_folder, empty_cache, tmp_path, monkeypatch):
    table = experiment(face_folder, synthesizers=["bicubic"])
    crossres.run(table, out=tmp_path / "first", jobs=0)
    monkeypatch.delattr("crossres.study.report.plots.every_plot")
    crossres.run(table, out=tmp_path / "second", jobs=0)
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / out / "figures").iterdir()}
        for out in ("first", "second")
    )
    assert first
    assert first == second


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"degradation": {"blur": 1}}, {"sizes": [8]}], ids=str
)
def test_other_inputs_run_again(work, change):
    assert len(work(**change)) == 4


def test_a_parameter_or_its_file_invalidates(work, tmp_path):
    assert len(work(synthesizers=[{"name": "one", "gain": 0.5}])) == 2
    for content, calls in (("a", 2), ("a", 0), ("b", 2)):
        (tmp_path / "weights").write_text(content)
        entry = {"name": "one", "weights": str(tmp_path / "weights")}
        assert len(work(synthesizers=[entry])) == calls


def test_editing_a_plugin_invalidates_its_results_alone(work, add_plugin):
    add_plugin("two", COUNTING + "\nEDITED = True", synthesizers="{'two': Counting}")
    assert work() == ["two fit", "two synthesize"]


def test_a_damaged_cache_is_made_again(face_folder, empty_cache):
    table = experiment(face_folder, synthesizers=[{"name": "sdsr"}])
    rows = crossres.run(table, jobs=0).rows()
    for file in Cache().files():
        file.write_bytes(file.read_bytes()[:-30])
    assert crossres.run(table, jobs=0).rows() == rows


READER = """
from pathlib import Path

{imports}

@attrs.frozen
class Reader:
    weights: str = ""
    {prepare}

    def synthesize(self, state, low, shape):
        return enlarge(low * float({gain}), shape)
"""
DECLARES = "def prepare(self): return []"


@pytest.mark.parametrize(
    ("imports", "prepare", "gain", "file"),
    [
        ("", DECLARES, "Path(self.weights).read_text()", "elsewhere/w.txt"),
        ("", "", "Path(__file__).with_name('w.txt').read_text()", "site/w.txt"),
        ("", "", "Path(os.environ['HIDDEN']).read_text()", "elsewhere/hidden"),
        ("import helper", "", "helper.__doc__", "elsewhere/helper.py"),
        (
            "import helper",
            DECLARES.replace("[]", "[helper.__file__]"),
            "helper.__doc__",
            "elsewhere/helper.py",
        ),
    ],
)
def test_changed_weights_never_give_the_old_figure(
    add_plugin, face_folder, tmp_path, monkeypatch, imports, prepare, gain, file
):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    monkeypatch.setenv("HIDDEN", str(tmp_path / file))
    method = {"name": "reader", "weights": str(tmp_path / file) * ("self" in gain)}
    psnr = []
    for value in ("1.0", "0.5"):
        (tmp_path / file).write_text(repr(value) if imports else value)
        monkeypatch.delitem(sys.modules, "helper", raising=False)
        source = READER.format(imports=imports, prepare=prepare, gain=gain)
        add_plugin("reader", source, synthesizers="{'reader': Reader}")
        results = crossres.run(experiment(face_folder, synthesizers=[method]), jobs=0)
        psnr.append(results.mean("reader", "", 6, "psnr"))
    assert psnr[0] > psnr[1] + 3


def test_the_key_holds_the_libraries_that_a_plugin_may_use_and_not_the_report(monkeypatch):
    pytest.importorskip("torch")
    code = Fingerprints().code(resolve("srcnn", "synthesizer"))
    assert code.libraries["torch"] == metadata.version("torch")
    read = []
    monkeypatch.setattr("crossres.methods.fingerprint.file_digest", lambda path: read.append(path))
    Fingerprints().core()
    folders = {path.parent.name for path in read}
    assert "pipeline" in folders
    assert not folders & {"report", "cli"}


def test_without_the_cache_nothing_is_reused_or_kept(work, face_folder, add_plugin, empty_cache):
    log = add_plugin("three", COUNTING, synthesizers="{'three': Counting}")
    before = set(Cache().files())
    done = len(log())
    table = experiment(face_folder, synthesizers=["one", "three"], protocol={"repeats": 1})
    crossres.run(table, jobs=0, cache=False)
    assert len(log()) == done + 4
    assert set(Cache().files()) == before


def test_a_method_that_learns_only_from_a_training_set_is_fitted_once(work):
    others = made_up_faces(6, 1, seed=4)[:, 0]
    keys = {"training": crossres.Faces.from_arrays(others, "uvwxyz"), "protocol": {"repeats": 4}}
    assert (
        work(synthesizers=[{"name": "one", "train_on": "training"}], **keys).count("one fit") == 1
    )


def test_a_sharp_picture_is_enrolled_once_as_probe_and_gallery(
    add_plugin, face_folder, empty_cache
):
    source = """
@attrs.frozen
class Counting:
    def enrol(self, state, images):
        for image in images:
            log(hash(image.tobytes()))
        return crossres.Templates(images.reshape(len(images), -1), images.any(axis=(1, 2, 3)))

    def compare(self, state, probes, gallery):
        return probes @ gallery.T
"""
    log = add_plugin("once", source, matchers="{'once': Counting}")
    methods = {"synthesizers": ["hr"], "matchers": ["once"], "controls": False, "quality": []}
    assert not crossres.run(experiment(face_folder, **methods), jobs=0).failed
    assert len(log()) == len(set(log())) == len(list(face_folder.rglob("*.png")))
