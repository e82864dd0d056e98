import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from crossres import ConfigError, Unsupported
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import to_grey
from crossres.numerics.resize import resize

COLOUR = np.random.default_rng(0).uniform(0.4, 0.6, (2, 4, 6, 3)).astype(np.float32)
GREY = to_grey(COLOUR)


@pytest.fixture
def network(tmp_path):
    """Build a method whose network repeats pixels by `scales`, and multiplies them by `gain`."""

    def build(sides=("n", 1, "h", "w"), scales=(1, 1, 2, 2), gain=1, apart=False, **parameters):
        constants = {"scales": np.float32(scales), "gain": np.full((1, 1, 1, 1), gain, np.float32)}
        graph = helper.make_graph(
            [
                helper.make_node("Resize", ["low", "", "scales"], ["large"], mode="nearest"),
                helper.make_node("Mul", ["large", "gain"], ["high"]),
            ],
            "enlarge",
            [helper.make_tensor_value_info("low", TensorProto.FLOAT, sides)],
            [helper.make_tensor_value_info("high", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
        if apart:
            onnx.external_data_helper.set_external_data(model.graph.initializer[1], "net.data")
        onnx.save(model, tmp_path / "net.onnx")
        table = {"name": "onnx-sr", "path": str(tmp_path / "net.onnx"), **parameters}
        return resolve(table, "synthesizer")

    return build


@pytest.mark.parametrize("low", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    "options",
    [
        {"sides": (1, 3, 4, 6)},
        {"sides": ("n", "c", "h", "w")},
        {"sides": (8, 3, 4, 6)},
        {"sides": (None, None, None, 3), "scales": (1, 2, 2, 1), "layout": "nhwc"},
    ],
)
def test_the_networks_pictures_come_back(network, options, low):
    found = network(**options).synthesize({}, low, (8, 12))
    assert np.allclose(found, resize(low, (8, 12), "nearest"), atol=1e-6)


def test_a_luminance_network_gets_bicubic_chroma(network):
    expected = resize(GREY, (8, 12), "nearest") + resize(COLOUR - GREY, (8, 12))
    assert np.allclose(network().synthesize({}, COLOUR, (8, 12)), expected, atol=1e-6)


def test_a_refining_network_gets_the_enlargement_in_its_own_range(network):
    method = network(scales=(1, 1, 1, 1), gain=-1, input="enlarged", black=-1.0)
    assert np.allclose(method.synthesize({}, GREY, (9, 9)), 1 - resize(GREY, (9, 9)), atol=1e-6)


def test_weights_in_another_file_are_among_the_dependencies(network, tmp_path):
    assert prepare(network(apart=True)) == [tmp_path / "net.onnx", tmp_path / "net.data"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scales": (1, 1, 3, 3)}, Unsupported, "turns 4x6 into 12x18, not 8x12; resize = true"),
        ({"scales": (1, 1, 1, 1)}, Unsupported, "set input = 'enlarged'"),
        ({"sides": (1, 1, 16, 16)}, Unsupported, "takes 16x16 pictures, not 4x6"),
        ({"sides": (1, 4, 6, 3)}, ConfigError, "4 channels; .* check layout"),
        ({"sides": (4, 6), "scales": (2, 2)}, ConfigError, "a tensor with four axes"),
        ({"scales": (1, 2, 2, 2)}, ConfigError, r"gives shape \(2, 2, 32, 32\)"),
        ({"gain": 255}, ConfigError, "black is 0 and white is 1"),
        ({"gain": np.nan}, ConfigError, "values from nan"),
        ({"white": 0.0}, ConfigError, "white is 0.0; it must be above black"),
    ],
)
def test_a_mismatch_is_explained(network, options, error, message):
    with pytest.raises(error, match=message):
        prepare(method := network(**options))
        method.synthesize({}, GREY, (8, 12))


def test_a_file_that_is_no_network_is_refused_before_any_work(network, tmp_path):
    method = network()
    (tmp_path / "net.onnx").write_text("weights")
    with pytest.raises(ConfigError, match="not a usable ONNX network"):
        prepare(method)
