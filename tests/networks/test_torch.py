import hashlib

import numpy as np
import pytest

import crossres
from crossres import ConfigError, Unavailable
from crossres.methods.resolve import prepare, resolve
from support import experiment

torch = pytest.importorskip("torch")
SETTINGS = {"name": "torch", "size": 8, "order": "rgb", "mean": 0, "std": 255}
PICTURES = np.random.default_rng(0).random((5, 8, 8, 3), np.float32)


@pytest.fixture
def module():
    torch.manual_seed(0)
    nn = torch.nn
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("form", ["module", "traced", "exported"])
def test_each_form_gives_the_modules_own_embeddings(module, tmp_path, form):
    batch = torch.tensor(PICTURES).permute(0, 3, 1, 2).contiguous()
    expected = module.eval()(batch).detach().numpy()
    if form == "traced":
        torch.jit.trace(module, batch).save(tmp_path / "net.pt2")
    if form == "exported":
        torch.export.save(torch.export.export(module, (batch[:2],)), tmp_path / "net.pt2")
    source = {"module": module.train()} if form == "module" else {"path": tmp_path / "net.pt2"}
    found = resolve(SETTINGS | source, "matcher").embed({}, PICTURES)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert module.training == (form == "module")


def test_a_file_of_weights_alone_is_explained(module, tmp_path):
    torch.save(module.state_dict(), tmp_path / "weights.pt")
    with pytest.raises(ConfigError, match="holds only weights"):
        prepare(resolve(SETTINGS | {"path": tmp_path / "weights.pt"}, "matcher"))


def test_threads_and_the_device_reach_torch(module):
    seen, before = [], torch.get_num_threads()
    module.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    resolve(SETTINGS | {"module": module, "threads": 3}, "matcher").embed({}, PICTURES)
    assert (seen, torch.get_num_threads()) == ([3], before)
    with pytest.raises(Unavailable, match="cuda:99"):
        prepare(resolve(SETTINGS | {"module": module, "device": "cuda:99"}, "matcher"))


def test_a_module_that_has_trained_on_gives_new_figures(face_folder):
    enlarger = torch.nn.Sequential(torch.nn.Upsample(24), torch.nn.Conv2d(1, 1, 1, bias=False))
    table = experiment(
        face_folder, synthesizers=[{"name": "torch-sr", "module": enlarger}, "nearest"]
    )
    psnr = []
    for gain in (1.0, 0.5):
        torch.nn.init.constant_(enlarger[1].weight, gain)
        results = crossres.run(table, jobs=0)
        psnr.append(
            results.mean("torch-sr", "", 6, "psnr") - results.mean("nearest", "", 6, "psnr")
        )
    assert psnr[0] == 0
    assert psnr[1] < -3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["traced", "exported"])
@pytest.mark.parametrize(
    ("left_out", "batch", "words"),
    [
        (1, 2, "another answer"),
        (2, 2, "depend on the other|own statistics"),
        (2, 1, "its own stat|depend"),
    ],
    ids=["dropout", "batch norm", "batch norm on one picture"],
)
def test_a_module_saved_in_training_mode_is_refused(module, tmp_path, form, left_out, batch, words):
    del module[left_out]
    example = torch.tensor(PICTURES[:batch]).permute(0, 3, 1, 2).contiguous()
    for name, mode in (("training.pt2", True), ("ready.pt2", False)):
        if form == "traced":
            torch.jit.trace(module.train(mode), example).save(tmp_path / name)
        else:
            torch.export.save(torch.export.export(module.train(mode), (example,)), tmp_path / name)
    with pytest.raises(ConfigError, match=rf"({words}).*\.eval\(\)"):
        prepare(resolve(SETTINGS | {"path": tmp_path / "training.pt2"}, "matcher"))
    prepare(resolve(SETTINGS | {"path": tmp_path / "ready.pt2"}, "matcher"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_run_records_the_hashes_of_a_module_and_of_a_file(module, face_folder, tmp_path):
    torch.jit.trace(module.eval(), torch.zeros(2, 3, 8, 8)).save(path := tmp_path / "net.pt")

    def hashes():
        matchers = [SETTINGS | {"module": module}, SETTINGS | {"path": path, "label": "file"}]
        results = crossres.run(experiment(face_folder, matchers=matchers), tmp_path / "out", jobs=0)
        found = [value for key, value in results.provenance.items() if key.startswith("weights")]
        for name in ("resolved.toml", "report.html"):
            assert all(own in (tmp_path / "out" / name).read_text("utf-8") for own in found)
        return found

    before = hashes()
    module[0].bias.data[0] += 1e-3
    after = hashes()
    assert before[0] != after[0]
    assert before[1] == after[1] == hashlib.sha256(path.read_bytes()).hexdigest()
