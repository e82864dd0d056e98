"""ONNX files as exporters really write them."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import crossres
from crossres import ConfigError, Unavailable, Unsupported
from crossres.methods.resolve import prepare, resolve
from crossres.networks import open_network, rewriting
from crossres.numerics.resize import resize
from support import experiment

FLOAT, node = TensorProto.FLOAT, helper.make_node
FACE = {"x": (FLOAT, ["n", 3, 112, 112])}
PICTURES = np.random.default_rng(0).integers(256, size=(3, 112, 112, 3)) / np.float32(255)
PICTURES = PICTURES.astype(np.float32)


@pytest.fixture
def write(tmp_path):
    def save(nodes, inputs=FACE, **constants):
        graph = helper.make_graph(
            nodes,
            "test",
            [helper.make_tensor_value_info(name, *spec) for name, spec in inputs.items()],
            [helper.make_tensor_value_info("y", FLOAT, None)],
            [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()],
        )
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
        return path

    return save


def pooled(source):
    return node("AveragePool", [source], ["p"], kernel_shape=[8, 8], strides=[8, 8])


def embedding(source):
    return [pooled(source), node("Flatten", ["p"], ["y"])]


def cast(kind):
    return [node("Cast", ["x"], ["f"], to=FLOAT), *embedding("f")], {"x": (kind, FACE["x"][1])}


def embed(path, **keys):
    method = resolve({"name": "onnx", "path": path, "preset": "arcface", **keys}, "matcher")
    prepare(method)
    return method.embed({}, PICTURES)


def scaled(first, second):
    return [node(first, ["x", "a"], ["c"]), node(second, ["c", "b"], ["s"]), *embedding("s")], FACE


HALF = np.float32(127.5)
LIKE_THE_PLAIN_ONE = {
    "half": (cast(TensorProto.FLOAT16), {}),
    "double": (cast(TensorProto.DOUBLE), {}),
    "unused input": ((embedding("x"), FACE | {"old": (FLOAT, [3])}), {}),
    "batch of one": (([pooled("x"), node("Reshape", ["p", "to"], ["y"])], FACE), {"to": [1, 588]}),
    "batch of two": ((embedding("x"), {"x": (FLOAT, [2, 3, 112, 112])}), {}),
    "subtracts and multiplies": (scaled("Sub", "Mul"), {"a": HALF, "b": 1 / HALF}),
    "adds and divides": (scaled("Add", "Div"), {"a": -HALF, "b": HALF}),
    "divides first": (scaled("Div", "Sub"), {"a": HALF, "b": np.float32(1)}),
    "scales from 0..1": (scaled("Sub", "Div"), {"a": np.float32(0.5), "b": np.float32(0.5)}),
}


@pytest.mark.parametrize("kind", LIKE_THE_PLAIN_ONE)
def test_an_awkward_export_gives_the_plain_embeddings(write, kind):
    graph, constants = LIKE_THE_PLAIN_ONE[kind]
    expected = (2 * PICTURES - 1).reshape(3, 14, 8, 14, 8, 3).mean(axis=(2, 4))
    expected = expected.transpose(0, 3, 1, 2).reshape(3, -1)
    np.testing.assert_allclose(embed(write(*graph, **constants)), expected, atol=1e-3)


def test_a_second_input_is_named_and_can_be_fed(write):
    nodes = [node("Mul", ["x", "gain"], ["m"]), *embedding("m")]
    path = write(nodes, FACE | {"gain": (FLOAT, ["n", 1, 1, 1])})
    with pytest.raises(ConfigError, match="second input, 'gain'"):
        embed(path)
    with pytest.raises(ConfigError, match="Did you mean 'gain'"):
        embed(path, inputs={"gian": 2})
    np.testing.assert_allclose(embed(path, inputs={"gain": 2}), 2 * embed(write(embedding("x"))))


def test_zeros_are_a_failure_to_enrol(write, face_folder):
    path = write([node("Mul", ["x", "zero"], ["z"]), *embedding("z")], zero=np.float32(0))
    matcher = {"name": "onnx", "path": path, "preset": "arcface"}
    results = crossres.run(experiment(face_folder, matchers=[matcher]), jobs=0)
    assert results.mean("hr", "onnx", 6, "probes_failed") == 1


def test_crops_in_arcfaces_frame_reach_the_network_unchanged(write):
    faces = crossres.Faces.from_arrays(PICTURES, "abc", frame="arcface")
    method = resolve(
        {"name": "onnx", "path": write(embedding("x")), "preset": "arcface"}, "matcher"
    )
    assert np.array_equal(faces.crops(method.frame) / np.float32(255), PICTURES)


def test_a_restorer_gets_its_own_size_and_its_setting(write):
    nodes = [node("Cast", ["w"], ["f"], to=FLOAT), node("Mul", ["x", "f"], ["y"])]
    path = write(nodes, {"x": (FLOAT, [1, 3, 128, 128]), "w": (TensorProto.DOUBLE, [1])})
    method = resolve({"name": "onnx-sr", "path": path, "inputs": {"w": 0.5}}, "synthesizer")
    low = resize(PICTURES, (8, 8))
    expected = resize(low, (24, 24)) / 2
    np.testing.assert_allclose(method.synthesize({}, low, (24, 24)), expected, atol=2e-3)


def test_a_size_that_is_fixed_inside_is_unsupported(write):
    nodes = [node("Reshape", ["x", "to"], ["y"])]
    path = write(nodes, {"x": (FLOAT, ["n", 3, "h", "w"])}, to=[1, 3, 8, 8])
    method = resolve({"name": "onnx-sr", "path": path}, "synthesizer")
    assert method.synthesize({}, resize(PICTURES, (8, 8)), (8, 8)).shape == (3, 8, 8, 3)
    with pytest.raises(Unsupported, match=r"fails on an input of shape \[1, ., 9, 9\]"):
        method.synthesize({}, resize(PICTURES, (9, 9)), (9, 9))


def test_rewritten_prelus_give_what_onnx_runtimes_own_give(write):
    rng = np.random.default_rng(0)
    nodes = [node("Conv", ["x", "w"], ["c"]), node("PRelu", ["c", "s"], ["r"]), *embedding("r")]
    w, s = (rng.standard_normal(shape, np.float32) for shape in [(16, 3, 1, 1), (16, 1, 1)])
    path = write(nodes, w=w, s=s)
    operators = {
        n.op_type for n in onnx.load_from_string(rewriting.rewritten(path, for_cpu=True)).graph.node
    }
    assert "PRelu" not in operators
    feed = {"x": (2 * PICTURES - 1).transpose(0, 3, 1, 2)}
    expected = onnxruntime.InferenceSession(path).run(None, feed)[0]
    np.testing.assert_allclose(embed(path), expected, atol=1e-5)


def test_threads_and_the_device_reach_onnx_runtime(write, monkeypatch):
    path = write(embedding("x"))
    assert open_network(path, threads=2).get_session_options().intra_op_num_threads == 2
    asked, real = [], onnxruntime.InferenceSession

    def without_drivers(path, options, providers):
        asked.extend(providers)
        return real(path, options, providers=["CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "InferenceSession", without_drivers)
    for available in ([], ["CUDAExecutionProvider"]):
        monkeypatch.setattr(onnxruntime, "get_available_providers", available.copy)
        with pytest.raises(Unavailable, match=r"start CUDAExecutionProvider.*pip uninstall"):
            embed(path, device="cuda:1")
    assert asked == [("CUDAExecutionProvider", {"device_id": "1"})]


@pytest.mark.parametrize("model_is_a_link", [True, False])
def test_weights_may_be_links_as_in_hugging_faces_cache(write, tmp_path, model_is_a_link):
    gains = np.random.default_rng(0).random((2, 3, 112, 112), np.float32)
    nodes = [node("Mul", ["x", "a"], ["m"]), node("Add", ["m", "b"], ["s"]), *embedding("s")]
    plain = write(nodes, FACE | {"old": (FLOAT, [3])}, a=gains[0], b=gains[1])
    (snapshot := tmp_path / "snapshots/main").mkdir(parents=True)
    (tmp_path / "blobs").mkdir()
    path = snapshot / "model.onnx"
    onnx.save(onnx.load(plain), path, save_as_external_data=True, location="model.onnx_data")
    for number, name in enumerate(["model.onnx_data", "model.onnx"][: 1 + model_is_a_link]):
        (snapshot / name).rename(tmp_path / f"blobs/{number}")
        (snapshot / name).symlink_to(f"../../blobs/{number}")
    assert np.array_equal(embed(path), embed(plain))


@pytest.mark.parametrize("location", ["../secret", "/secret", "..\\secret"])
def test_weights_outside_the_networks_folder_are_not_read(write, location):
    path = write([node("Mul", ["x", "a"], ["m"]), *embedding("m")], a=np.float32(1))
    model = onnx.load(path)
    model.graph.initializer[0].external_data.add(key="location", value=location)
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ConfigError, match="outside its own folder"):
        embed(path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (node("RandomUniformLike", ["x"], ["c"]), "another answer each time"),
        (node("ReduceMean", ["x"], ["c"], axes=[0]), "depend on the other pictures"),
    ],
)
def test_a_network_whose_answers_do_not_repeat_is_refused(write, change, words):
    with pytest.raises(ConfigError, match=rf"{words}.*\.eval\(\)"):
        embed(write([change, node("Mul", ["x", "c"], ["m"]), *embedding("m")]))
    enlarger = write([change, node("Mul", ["x", "c"], ["y"])], {"x": (FLOAT, ["n", 3, "h", "w"])})
    with pytest.raises(ConfigError, match=words):
        prepare(resolve({"name": "onnx-sr", "path": enlarger}, "synthesizer"))


def test_directml_gets_one_run_at_a_time(write, monkeypatch):
    running, most = [], []

    class Session:
        def __init__(self, path, options, providers):
            self.get_providers, self.disable_fallback = lambda: [providers[0][0]], lambda: None

        def run(self, *_):
            running.append(self)
            time.sleep(0.02)
            most.append(len(running))
            running.pop()

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    providers = ["DmlExecutionProvider", "CUDAExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", providers.copy)
    for device, overlaps in (("dml:0", False), ("cuda", True)):
        session = open_network(write(embedding("x")), device)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(session.run, range(8)))
        assert (max(most) > 1) == overlaps
