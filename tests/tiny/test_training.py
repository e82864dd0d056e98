"""The script that trains the networks for tiny faces."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from crossres import ConfigError
from crossres.methods.resolve import resolve
from crossres.networks.eight_bits import LARGEST_WEIGHT
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import to_images
from crossres_matchers import sface, sface_graph
from crossres_tiny import probe_graph, probe_net
from support import made_up_faces

torch = pytest.importorskip("torch")
SCRIPTS = Path(__file__).parents[2] / "scripts"
LOW = to_images(made_up_faces(3, 1, 16)[:, 0, ..., None])


def train(*words):
    command = [sys.executable, SCRIPTS / "train_tiny_faces.py", *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_what_torch_trains_is_what_runs(modern, part, monkeypatch, precision, tolerance):
    monkeypatch.setattr(part("layers"), "_fastest_precision", lambda _: getattr(torch, precision))
    layers = sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())
    own = probe_graph.layers_of(layers, probe_net.WEIGHTS)._replace(ranges=None)
    student, pictures = part("layers").Network(own, 0, "cpu"), sface_graph.inputs(LOW, own.side)
    embeddings = unit_rows(
        student(part("lessons").inputs(255 * torch.tensor(pictures)))[1].detach().numpy()
    )
    session = onnxruntime.InferenceSession(sface_graph.build_graph(own, "cpu"))
    (found,) = session.run(None, {"pictures": pictures})
    np.testing.assert_allclose(unit_rows(found), embeddings, atol=tolerance)


def test_the_quick_prelu_has_the_gradient_of_torchs_own(part):
    rng, ours = np.random.default_rng(0), part("layers")._FixedPRelu.apply
    maps, slopes = torch.tensor(rng.normal(size=(2, 5, 3, 3))), torch.tensor(rng.normal(size=5))
    quick, usual = (
        torch.autograd.grad(prelu(maps.requires_grad_(), its).sin().sum(), maps)[0]
        for prelu, its in ((ours, slopes[:, None, None]), (torch.prelu, slopes))
    )
    np.testing.assert_allclose(quick, usual)


def test_an_interrupted_training_ends_as_a_whole_one_does(part, tmp_path, monkeypatch):
    monkeypatch.setattr(part("descent"), "_SECONDS_A_CHECKPOINT", 0)

    def trained(checkpoint, stop=None, steps=150):
        torch.manual_seed(0)
        model, taken = torch.nn.Linear(4, 3), []

        def losses(remaining):
            for step in remaining:
                if step == stop:
                    raise KeyboardInterrupt
                given = torch.tensor(np.random.default_rng(step).random((8, 4), np.float32))
                (model(given) - given[:, :3]).square().mean().backward()
                taken.append(step)
                yield {"step": torch.tensor(float(step))}

        part("descent").descend(model, [(model, 0.05)], losses, steps, tmp_path / checkpoint)
        return model.weight.detach().numpy(), taken[0]

    with pytest.raises(KeyboardInterrupt):
        trained("stopped", stop=120)
    with pytest.raises(ConfigError, match="of 150 steps, and not 200"):
        trained("stopped", steps=200)
    (resumed, first_step), (whole, _) = trained("stopped"), trained("whole")
    assert first_step == 120
    np.testing.assert_allclose(resumed, whole, atol=1e-6)
    np.testing.assert_allclose(whole, np.eye(3, 4), atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_compensated_rounding_keeps_the_steps_and_halves_the_error(part, seed):
    rng = np.random.default_rng(seed)
    given = rng.normal(size=(500, 8)) @ rng.normal(size=(8, 60)) + rng.normal(0, 0.2, (500, 60))
    matrix = rng.normal(size=(10, 60))
    steps = np.abs(matrix).max(axis=1, keepdims=True) / LARGEST_WEIGHT
    found = part("rounding").compensated(matrix, given.T @ given)
    np.testing.assert_allclose(found / steps, np.rint(found / steps), atol=1e-9)
    np.testing.assert_allclose(np.abs(found / steps).max(axis=1), LARGEST_WEIGHT)
    nearest = steps * np.rint(matrix / steps)
    ours, plain = (np.square(given @ (each - matrix).T).mean() for each in (found, nearest))
    assert ours < plain / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_reshaped_face_keeps_its_landmarks(part, seed):
    points = np.array([44 + 48j, 84 + 48j, 64 + 70j, 48 + 92j, 80 + 92j])
    places = np.arange(128) + 0.5 + 1j * (np.arange(128)[:, None] + 0.5)
    dots = 255 * np.exp(-(np.abs(places[..., None] - points) ** 2) / 8).sum(axis=2)
    photo = part("scenes").Photo(np.dstack([dots.astype(np.uint8)] * 3), points)
    pixels, moved = part("composites").reshaped(photo, np.random.default_rng(seed))
    assert np.abs(moved - points).max() > 1
    for point in moved:
        centre = np.average(places, weights=pixels[..., 0] * (np.abs(places - point) < 8))
        assert abs(centre - point) < 0.6


def test_the_whole_script_makes_weights_that_run(real_data, modern, tmp_path):
    files = sorted(file.name for file in (real_data / "fairface").glob("*.jpg"))[:240]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "age"), *((name, "20-29") for name in files)])
    out = tmp_path / "out"
    words = "fairface", tmp_path / "labels.csv", real_data / "fairface", "--out", out
    done = train(*words, "--share", "0.0002", "--scenes", "4")
    assert done.returncode == 0, done.stderr
    assert sorted(file.name for file in out.iterdir()) == ["probe-net.npz", "tiny-aligner.npz"]
    own = resolve({"name": "probe-net", "weights": out / "probe-net.npz"}, "projector")
    assert own.project_low({}, LOW).std(axis=0).max() > 0


def test_fine_tuning_needs_enough_faces(tmp_path, face_folder, modern):
    done = train("fine-tune", face_folder, "--out", tmp_path / "w.npz")
    assert "training needs at least 200" in done.stderr
    assert not list(tmp_path.glob("w.npz*"))
