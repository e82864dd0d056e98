import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from skimage import data

from crossres import ConfigError
from crossres.frames import Square
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.pixels import to_images
from crossres_matchers import dlib_graph, dlib_resnet

PLAIN = {"size": 8, "order": "rgb", "mean": 0, "std": 1}


def mirror(path, shape, **saving):
    """Write a network whose embedding is its own input."""
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy"]
    ones = numpy_helper.from_array(np.ones(shape[1:], np.float32), "ones")
    node = helper.make_node("Mul", ["x", "ones"], ["y"])
    graph = helper.make_graph([node], "mirror", ends[:1], ends[1:], [ones])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, path, **saving)
    return path


def matcher(path, **parameters):
    return resolve({"name": "onnx", "path": path, **parameters}, "matcher")


@pytest.mark.parametrize("channels", [1, 3])
def test_it_gives_the_scores_of_dlib(channels, tmp_path):
    path = tmp_path / "dlib.onnx"
    path.write_bytes(dlib_graph.build_graph(dlib_resnet.WEIGHTS.path().read_bytes(), 3))
    faces = to_images(data.astronaut()[:288, 180:276, :channels].reshape(3, 96, 96, channels))
    general = matcher(path, size=150, order="rgb", mean=0, std=255, score="euclidean")
    scores = []
    for engine in (general, resolve("dlib", "matcher")):
        values = engine.enrol({}, faces).values
        scores.append(engine.compare({}, values[:1], values[1:]))
    np.testing.assert_allclose(*scores, atol=1e-5)


@pytest.mark.parametrize("batch", ["n", 1, 2])
def test_channels_scaling_and_layout_reach_the_network(tmp_path, batch):
    images = np.random.default_rng(0).random((3, 8, 8, 3), dtype=np.float32)
    settings = {"size": 8, "order": "bgr", "mean": [1, 2, 3], "std": 2, "layout": "nhwc"}
    seen = matcher(mirror(tmp_path / "m.onnx", [batch, 8, 8, 3]), **settings).embed({}, images)
    expected = (images[..., ::-1] * 255 - [1, 2, 3]) / 2
    np.testing.assert_allclose(seen, expected.reshape(3, -1), atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"preset": "arcface"}, [1, -1, -1]),
        ({"preset": "adaface", "order": "bgr"}, [-1, -1, 1]),
        ({"preset": "adaface", "order": "rgb"}, [1, -1, -1]),
        ({"preset": "sface"}, [255, 0, 0]),
    ],
)
def test_presets_give_a_red_picture_in_arcfaces_frame(tmp_path, keys, expected):
    engine = matcher(mirror(tmp_path / "m.onnx", [1, 3, 112, 112]), **keys)
    red = np.tile(np.float32([1, 0, 0]), (1, 112, 112, 1))
    assert engine.embed({}, red).reshape(3, -1).mean(axis=1).tolist() == expected
    eyes = engine.frame.face(Square(56 + 56j, 112)).points[:2]
    np.testing.assert_allclose(eyes, [(38.2946, 51.6963), (73.5318, 51.5014)], atol=1e-6)


def test_external_weights_count_among_its_files(tmp_path):
    outside = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    path = mirror(tmp_path / "m.onnx", ["n", 3, 8, 8], **outside)
    assert prepare(matcher(path, **PLAIN)) == [path, tmp_path / "m.data"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 8}, "order is missing"),
        ({**PLAIN, "size": 9}, "check size, order and layout"),
        ({**PLAIN, "eyes": [0.6, 0.3, 0.4]}, "second must exceed"),
        ({**PLAIN, "order": "grey", "mean": [1, 2, 3]}, "single numbers"),
        ({"preset": "adaface"}, "'rgb' for those from CVLface.*'bgr' for"),
    ],
)
def test_wrong_settings_are_refused_before_any_work(tmp_path, settings, message):
    with pytest.raises(ConfigError, match=message):
        prepare(matcher(mirror(tmp_path / "m.onnx", ["n", 3, 8, 8]), **settings))
