import sys

import numpy as np
import pytest
from scipy import signal

from crossres import Training, Unsupported
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import to_images
from crossres.numerics.resize import resize
from crossres.recognition.metrics.fidelity import psnr
from crossres_baselines._network import NumpyLayers
from crossres_baselines.fsrcnn import FSRCNN
from crossres_baselines.srcnn import SRCNN
from support import made_up_faces

HIGH = to_images(made_up_faces(12, 1)[:, 0, ..., None])
NAMES = pytest.mark.parametrize("name", ["srcnn", "fsrcnn"])


def fitted(name, scale, **parameters):
    method = resolve({"name": name, **parameters}, "synthesizer")
    low = resize(HIGH, (24 // scale,) * 2)
    train = Training(low[:9], HIGH[:9], np.arange(9), np.zeros(9, bool))
    return method, method.fit(train, np.random.default_rng(0)), low[9:]


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="training needs the torch extra")


def test_convolution_is_scipys():
    rng = np.random.default_rng(0)
    maps, weight, bias = rng.random((3, 6, 7)), rng.random((2, 3, 3, 3)), rng.random(2)
    padded = np.pad(maps, [(0, 0), (1, 1), (1, 1)])
    expected = [
        signal.correlate(padded, w, "valid")[0] + b for w, b in zip(weight, bias, strict=True)
    ]
    assert np.allclose(NumpyLayers().convolve(maps, weight, bias, 1), expected)


@pytest.mark.parametrize(("network", "kernel"), [(SRCNN(), "bicubic"), (FSRCNN(), "bilinear")])
@pytest.mark.parametrize("scale", [2, 3, 4, 6, 12])
def test_an_untrained_network_is_interpolation(network, kernel, scale):
    low, shape = HIGH[:1, :4, :5], (4 * scale, 5 * scale)
    state = {**network.initial(scale, np.random.default_rng(0)), "scale": np.array(scale)}
    assert np.allclose(network.synthesize(state, low, shape), resize(low, shape, kernel), atol=1e-5)


@pytest.mark.usefixtures("without_torch")
@pytest.mark.parametrize(("name", "count"), [("srcnn", 8129), ("fsrcnn", 12_809)])
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_shipped_weights_are_the_papers_network_and_need_no_torch(name, count, scale):
    method, state, low = fitted(name, scale)
    assert sum(array.size for key, array in state.items() if key != "scale") == count
    assert method.instance.file(scale) in prepare(method)
    bicubic = psnr(HIGH[9:], resize(low, (24, 24))).mean()
    assert psnr(HIGH[9:], method.synthesize(state, low, (24, 24))).mean() > bicubic


@NAMES
@pytest.mark.usefixtures("without_torch")
def test_training_without_torch_is_unsupported(name):
    with pytest.raises(Unsupported, match=r"x2, x3 and x4, not x6, and .*\[torch\]"):
        fitted(name, 6)
    with pytest.raises(Unsupported, match=r"^training on faces needs torch"):
        fitted(name, 2, weights="faces")


@NAMES
def test_asking_for_shipped_weights_never_trains(name):
    with pytest.raises(Unsupported, match="not x6; set weights = 'auto'"):
        fitted(name, 6, weights="shipped")


@NAMES
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_numpy_agrees_with_torch(torch, name, scale):
    from crossres_baselines._backprop import TorchLayers

    method, state, low = fitted(name, scale)
    network = method.instance
    maps = network.inputs(low[:1, :, 1:, 0], scale) - np.float32(0.5)
    tensors = {key: torch.from_numpy(array) for key, array in state.items()}
    expected = network.forward(TorchLayers(), tensors, torch.from_numpy(maps[None]), scale)
    assert np.allclose(network.forward(NumpyLayers(), state, maps, scale), expected[0], atol=1e-4)


@NAMES
def test_training_on_faces_is_repeatable_and_helps(torch, name):
    threads = torch.get_num_threads()
    method, start, low = fitted(name, 6, steps=1, rate=1e-9)
    state, again = (fitted(name, 6, steps=30)[1] for _ in range(2))
    assert all(np.array_equal(state[key], again[key]) for key in state)
    before, after = (psnr(HIGH[9:], method.synthesize(s, low, (24, 24))) for s in (start, state))
    assert after.mean() > before.mean()
    assert torch.get_num_threads() == threads
