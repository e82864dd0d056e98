import numpy as np
import onnxruntime
import pytest

import crossres
from crossres.frames import ARCFACE
from crossres.methods.resolve import prepare, resolve
from crossres.numerics.distance import unit_rows
from crossres.numerics.pixels import to_images
from crossres_matchers import sface, sface_graph
from crossres_tiny import probe_graph, probe_net


@pytest.fixture(scope="module")
def layers(modern):
    return sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())


@pytest.fixture(scope="module")
def sharp(real_data, modern):
    """Two faces each of people who chose its settings, so that the reported ones stay out."""
    folders = sorted((real_data / "lfw-photos").iterdir())[300:400]
    photos = [crossres.read_picture(f / name) for f in folders for name in ("1.jpg", "2.jpg")]
    return crossres.Faces.from_arrays(photos, np.arange(200) // 2, align=True)


@pytest.fixture(scope="module")
def high(sharp):
    return to_images(sharp.take(np.flatnonzero(sharp.usable)[:24]).crops(ARCFACE, 112))


def cosines(one, other):
    return np.vecdot(*(unit_rows(rows[:, : sface_graph.WIDTH]) for rows in (one, other)))


def test_the_shipped_weights_are_within_8_mb():
    assert sum(file.stat().st_size for file in probe_net.WEIGHTS.parent.iterdir()) < 8e6


def test_it_ranks_tiny_faces_above_sface(sharp):
    table = {
        "data": sharp,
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


def test_eight_bits_stay_near_the_floats_of_a_gpu(layers, high):
    low = crossres.Degradation().shrink(high, (16, 16))
    own = probe_graph.layers_of(layers, probe_net.WEIGHTS)
    session = onnxruntime.InferenceSession(sface_graph.build_graph(own, "cuda"))
    (floats,) = session.run(None, {"pictures": sface_graph.inputs(low, own.side)})
    assert cosines(resolve("probe-net", "projector").project_low({}, low), floats).min() > 0.99


def test_quick_embeddings_are_near_those_of_sface(high):
    matcher = resolve("sface", "matcher")
    found = cosines(probe_net.quick_embeddings(matcher, high), matcher.embed({}, high))
    assert 0.98 < found.min() <= found.max() < 0.9999


def test_a_face_has_the_same_embedding_in_any_batch(high):
    low, method = crossres.Degradation().shrink(high, (16, 16)), resolve("probe-net", "projector")
    alone = method.project_low({}, low[3:4])
    np.testing.assert_allclose(method.project_low({}, low)[3:4], alone, atol=1e-6)


def test_a_file_that_was_fine_tuned_from_the_first_network_is_read(high, tmp_path):
    """Saved models name such files. With no changes in it, it is SFace."""
    with np.load(probe_net.FIRST_WEIGHTS) as arrays:
        np.savez(tmp_path / "own.npz", **{name: 0 * array for name, array in arrays.items()})
    low = crossres.Degradation().shrink(high[:3], (16, 16))
    own = resolve({"name": "probe-net", "weights": tmp_path / "own.npz"}, "projector")
    plain = resolve("sface", "matcher").embed({}, low)
    np.testing.assert_allclose(own.project_low({}, low)[:, : plain.shape[1]], plain, atol=1e-4)


@pytest.mark.parametrize("source", ["tiny-aligner.npz", "NOTICE"])
def test_another_file_is_refused_as_weights(modern, source):
    table = {"name": "probe-net", "weights": probe_net.WEIGHTS.with_name(source)}
    with pytest.raises(crossres.CrossresError, match="no file of weights"):
        prepare(resolve(table, "projector"))


def test_the_graph_for_a_gpu_gives_what_the_one_for_the_cpu_does(layers):
    feed = {"pictures": np.random.default_rng(0).random((3, 3, 112, 112), np.float32)}
    graphs = (
        sface_graph.build_graph(layers, device, probe_graph.with_looks)
        for device in ("cpu", "cuda")
    )
    outputs = [onnxruntime.InferenceSession(graph).run(None, feed)[0] for graph in graphs]
    assert outputs[0].shape == (3, sface_graph.WIDTH + probe_graph.LOOKS)
    np.testing.assert_allclose(*outputs, atol=1e-4)
