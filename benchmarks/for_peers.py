"""Where the peers' scripts are, and the files that they need."""

from pathlib import Path

import onnx

from crossres_matchers import sface

PEERS = Path(__file__).with_name("peers")


def sface_for_opencv(scratch: Path) -> Path:
    """Return SFace's file without the inputs that nothing feeds, which OpenCV 5 refuses."""
    model = onnx.load(sface.WEIGHTS.path())
    del model.graph.input[1:]
    onnx.save(model, scratch / "sface.onnx")
    return scratch / "sface.onnx"
