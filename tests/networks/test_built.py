"""Networks that crossres builds itself, and keeps in the cache in optimised form."""

import numpy as np
import onnxruntime

from crossres.networks import open_built
from crossres.networks.graph import Convolution, Graph

RNG = np.random.default_rng(0)
LAYER = Convolution(RNG.normal(size=(32, 3, 5, 5)), RNG.normal(size=32), 1, 2, 1, RNG.random(32))
FEED = {"pictures": RNG.random((3, 3, 8, 8), np.float32)}


def build():
    graph = Graph()
    return graph.serialised((3, 8, 8), graph.convolve("pictures", LAYER))


def test_the_optimised_graph_gives_what_the_plain_one_does(empty_cache):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (expected,) = onnxruntime.InferenceSession(build(), options).run(None, FEED)
    np.testing.assert_allclose(open_built("net", build).run(None, FEED)[0], expected, atol=1e-4)


def test_another_processor_or_runtime_gets_a_graph_of_its_own(empty_cache, monkeypatch):
    built = []

    def builds_after_opening():
        open_built("net", lambda: built.append(1) or build())
        return len(built)

    assert [builds_after_opening(), builds_after_opening()] == [1, 1]
    monkeypatch.setattr(np, "show_config", lambda _: {"SIMD Extensions": {"found": ["other"]}})
    assert builds_after_opening() == 2
    monkeypatch.setattr(onnxruntime, "__version__", "0.1")
    assert builds_after_opening() == 3


def test_weights_that_were_cleared_from_the_cache_are_made_again(empty_cache):
    open_built("net", build)
    (weights,) = empty_cache.rglob("weights")
    weights.unlink()
    open_built("net", build)
    assert weights.is_file()
