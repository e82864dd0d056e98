"""Face engines, and a detector with landmarks."""

from crossres import Offers, hookimpl


@hookimpl
def crossres_matchers() -> Offers:
    return {
        "command": "crossres_matchers.command:Command",
        "dlib": "crossres_matchers.dlib_resnet:DlibResNet",
        "eigenfaces": "crossres_matchers.eigenfaces:Eigenfaces",
        "fisherfaces": "crossres_matchers.fisherfaces:Fisherfaces",
        "lbp": "crossres_matchers.lbp:LBP",
        "lgbp": "crossres_matchers.lgbp:LGBP",
        "onnx": "crossres_matchers.onnx_embedding:OnnxEmbedding",
        "pixels": "crossres_matchers.pixels:Pixels",
    }


@hookimpl
def crossres_aligners() -> Offers:
    return {
        "dlib-hog": "crossres_matchers.landmarks:DlibHog",
    }
