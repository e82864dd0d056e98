import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from crossres.conformance import HIGH_SIZE, SIZE
from crossres.conformance.checks import cases, run_checks
from crossres.methods.registry import METHOD_KINDS, discover
from crossres.numerics.pixels import picture_id, to_bytes

BUNDLED = [
    offer
    for offer in discover().offers
    if offer.plugin in ("baselines", "matchers", "sdsr", "srcca", "tiny")
    and offer.kind in METHOD_KINDS
    and offer.is_listed
]

# The same code with less training, to keep the suite quick.
LIGHTER = {
    "adapted": {"copies": 2},
    "adapted-net": {"copies": 2, "synthesis": False},
    "centred": {"copies": 1},
    "centred-net": {"copies": 1},
    "csc": {"filters": 8, "steps": 10, "rounds": 5},
    "krr": {"basis": 20, "steps": 10},
    "peleg": {"steps": 10},
    "scsr": {"atoms": 16, "patches": 500, "iterations": 2},
}

ENGINE = """
import os, sys
step, first, second, *scores = sys.argv[1:]
def files(folder):
    return {n.split(".")[0]: open(f"{folder}/{n}", "rb").read() for n in os.listdir(folder)}
if step == "enrol":
    for number, png in files(first).items():
        open(f"{second}/{number}.template", "w").write(str(sum(png)))
else:
    with open(scores[0], "w") as out:
        for n, probe in files(first).items():
            for m, enrolled in files(second).items():
                print(n, m, -abs(int(probe) - int(enrolled)), sep=",", file=out)
"""


def network(path, node, output, constants=()):
    pictures = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, "h", "w"])
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, output)
    graph = helper.make_graph([node], "test", [pictures], [result], constants)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return str(path)


def embedding(folder):
    path = network(folder / "a.onnx", helper.make_node("Flatten", ["x"], ["y"]), ["n", "d"])
    return {"path": path, "preset": "arcface", "size": 16}


def enlarger(folder):
    scales = numpy_helper.from_array(np.float32([1, 1, *[HIGH_SIZE / SIZE] * 2]), "scales")
    node = helper.make_node("Resize", ["x", "", "scales"], ["y"], mode="linear")
    return {"path": network(folder / "a.onnx", node, ["n", 3, "H", "W"], [scales])}


def engine(folder):
    (folder / "engine.py").write_text(ENGINE)
    return {"program": str(folder / "engine.py"), "launcher": [sys.executable, "-IS"]}


def outputs(folder):
    for case in cases().values():
        for probes in (case, case.flat()):
            for low, high in zip(probes.low, to_bytes(probes.high), strict=True):
                Image.fromarray(high.squeeze()).save(folder / f"{picture_id(low)}.png")
    return {"folder": str(folder)}


def torch_embedding(folder):
    return {"module": pytest.importorskip("torch").nn.Flatten(), "preset": "arcface", "size": 16}


def torch_enlarger(folder):
    torch = pytest.importorskip("torch")
    return {"module": torch.nn.Upsample(size=HIGH_SIZE, mode="bilinear")}


FILES = {"onnx": embedding, "onnx-sr": enlarger, "command": engine, "precomputed": outputs}
FILES |= {"torch": torch_embedding, "torch-sr": torch_enlarger}


def test_every_bundled_plugin_is_covered():
    assert len({offer.plugin for offer in BUNDLED}) == 5
    assert {offer.name for offer in BUNDLED} >= {*FILES, *LIGHTER}


@pytest.mark.parametrize("offer", BUNDLED, ids=lambda offer: offer.name)
def test_conforms_on_grey_and_colour(offer, tmp_path, request):
    if offer.name == "sface" or offer.plugin == "tiny":
        request.getfixturevalue("modern")
    parameters = FILES[offer.name](tmp_path) if offer.name in FILES else LIGHTER.get(offer.name, {})
    outcomes = list(run_checks({"name": offer.full_name, **parameters}))
    assert [str(outcome) for outcome in outcomes if outcome.status == "failed"] == []
    saved = {outcome.pictures for outcome in outcomes if outcome.check == "saving"}
    assert saved == {"grey", "colour"}
