import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import crossres
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import to_images
from crossres_matchers import sface, sface_graph
from crossres_tiny import probe_graph, probe_net
from support import made_up_faces

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="module")
def layers(modern):
    return sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())


def test_the_shipped_weights_are_within_8_mb():
    assert sum(file.stat().st_size for file in probe_net.WEIGHTS.parent.iterdir()) < 8e6


def test_it_ranks_tiny_faces_above_sface(real_data, modern):
    """On people who chose its settings, so that the reported ones stay out of every choice."""
    folders = sorted((real_data / "lfw-photos").iterdir())[300:400]
    photos = [crossres.read_picture(f / name) for f in folders for name in ("1.jpg", "2.jpg")]
    table = {
        "data": crossres.Faces.from_arrays(photos, np.arange(200) // 2, align=True),
        "sizes": [10],
        "quality": [],
        "controls": False,
        "synthesizers": ["bicubic"],
        "projectors": [probe_net.ProbeNet()],
        "matchers": ["sface"],
        "protocol": {"repeats": 2},
    }
    ranks = crossres.run(table, jobs=0).to_frame().query("metric == 'rank1'")
    means = ranks.groupby("method")["value"].mean()
    assert means.drop("bicubic").item() > means["bicubic"] + 0.05


def test_another_matcher_is_refused():
    with pytest.raises(crossres.ConfigError, match="must be sface"):
        prepare(resolve({"name": "probe-net", "matcher": "lgbp"}, "projector"))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_what_torch_trains_is_what_runs(layers, monkeypatch, tmp_path, precision, tolerance):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(SCRIPTS)
    from tiny_faces import network

    monkeypatch.setattr(network, "_fastest_precision", lambda _: getattr(torch, precision))
    student = network.Network(
        layers._replace(convolutions=probe_graph.tuned(layers.convolutions, probe_net.WEIGHTS)),
        "cpu",
    )
    np.savez(tmp_path / "own.npz", **probe_graph.packed(student.changes(layers)))
    low = to_images(made_up_faces(3, 1, 16)[:, 0, ..., None])
    ours = resolve({"name": "probe-net", "weights": tmp_path / "own.npz"}, "projector")
    embeddings = student(torch.tensor(sface_graph.inputs(low)))[1].detach().numpy()
    found = unit_rows(ours.project_low({}, low)[:, : sface_graph.WIDTH])
    np.testing.assert_allclose(found, embeddings, atol=tolerance)


def test_the_quick_prelu_has_the_gradient_of_torchs_own(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(SCRIPTS)
    from tiny_faces.network import _FixedPRelu

    rng = np.random.default_rng(0)
    maps, slopes = torch.tensor(rng.normal(size=(2, 5, 3, 3))), torch.tensor(rng.normal(size=5))
    quick, usual = (
        torch.autograd.grad(prelu(maps.requires_grad_(), its).sin().sum(), maps)[0]
        for prelu, its in ((_FixedPRelu.apply, slopes[:, None, None]), (torch.prelu, slopes))
    )
    np.testing.assert_allclose(quick, usual)


def test_fine_tuning_needs_enough_faces(tmp_path, face_folder, modern):
    pytest.importorskip("torch")
    words = [SCRIPTS / "train_tiny_faces.py", "fine-tune", face_folder, "--out", tmp_path / "w.npz"]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    assert "training needs at least 200" in done.stderr
    assert not (tmp_path / "w.npz").exists()


def test_the_graph_for_a_gpu_gives_what_the_one_for_the_cpu_does(real_data):
    layers = sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())
    feed = {"pictures": np.random.default_rng(0).random((3, *sface_graph.SHAPE), np.float32)}
    graphs = (
        sface_graph.build_graph(layers, device, probe_graph.with_looks)
        for device in ("cpu", "cuda")
    )
    outputs = [onnxruntime.InferenceSession(graph).run(None, feed)[0] for graph in graphs]
    assert outputs[0].shape == (3, sface_graph.WIDTH + probe_graph.LOOKS)
    np.testing.assert_allclose(*outputs, atol=1e-4)
