"""Convolutions in 8-bit integers, against SciPy's in floats."""

import numpy as np
import onnxruntime
import pytest
from scipy.signal import correlate

from crossres.networks import eight_bits
from crossres.networks.graph import Convolution, Graph


def run(graph, output, maps):
    session = onnxruntime.InferenceSession(graph.serialised(maps.shape[1:], output))
    return session.run(None, {"pictures": maps.astype(np.float32)})[0]


def convolved(maps, layer, least, most):
    graph = Graph()
    levels = eight_bits.rounded(graph, "pictures", -1, 1)
    levels = eight_bits.convolve(graph, levels, layer, least, most)
    return run(graph, eight_bits.restored(graph, levels), maps[None])[0]


@pytest.mark.parametrize("slopes", [None, [0] * 4, [-0.4, 0, 0.1, 1]])
@pytest.mark.parametrize(("groups", "stride"), [(1, 1), (1, 2), (4, 1), (4, 2)])
def test_a_convolution_is_within_a_few_steps_of_scipys(groups, stride, slopes):
    rng = np.random.default_rng([groups, stride])
    maps, bias = rng.uniform(-1, 1, (4, 9, 9)), rng.normal(size=4)
    filters = rng.normal(size=(4, 4 // groups, 3, 3))
    padded = np.pad(maps, [(0, 0), (1, 1), (1, 1)])
    seen = [padded if groups == 1 else padded[[number]] for number in range(4)]
    sums = np.concatenate([correlate(*pair, "valid") for pair in zip(seen, filters, strict=True)])
    wanted = sums[:, ::stride, ::stride] + bias[:, None, None]
    least, most = wanted.min(), wanted.max()
    if slopes is not None:
        slopes = np.array(slopes, float)
        wanted = np.where(wanted > 0, wanted, slopes[:, None, None] * wanted)
    found = convolved(maps, Convolution(filters, bias, stride, 1, groups, slopes), least, most)
    np.testing.assert_allclose(found, wanted, atol=3 * (most - least) / 255)


def test_the_largest_inputs_and_weights_do_not_overflow():
    """With weights of 8 bits they would, on an x86 processor without VNNI."""
    layer = Convolution(np.ones((16, 64, 1, 1)), np.zeros(16), 1, 0)
    np.testing.assert_allclose(convolved(np.ones((64, 4, 4)), layer, 0, 70), 64, atol=0.6)


def test_a_slope_above_one_is_refused():
    layer = Convolution(np.ones((1, 1, 1, 1)), np.zeros(1), 1, 0, slopes=np.array([1.5]))
    with pytest.raises(ValueError, match="at most 1"):
        convolved(np.ones((1, 2, 2)), layer, -1, 1)


def test_a_product_is_near_numpys():
    rng, graph = np.random.default_rng(0), Graph()
    rows, matrix, bias = rng.uniform(-1, 3, (5, 200)), rng.normal(size=(7, 200)), np.arange(7.0)
    output = eight_bits.multiply(graph, eight_bits.rounded(graph, "pictures", -1, 3), matrix, bias)
    wanted = rows @ matrix.T + bias
    np.testing.assert_allclose(run(graph, output, rows), wanted, atol=0.05 * wanted.std())
