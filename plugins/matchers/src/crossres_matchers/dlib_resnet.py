"""dlib's face network, run by ONNX Runtime."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Images, State
from crossres.networks import Running, open_built
from crossres.numerics.distance import negative_distance
from crossres.numerics.resize import resize
from crossres.weights import ModelFile
from crossres_matchers import citations, dlib_graph
from crossres_matchers.embedding import EmbeddingMatcher, in_chunks

WEIGHTS = ModelFile(
    name="dlib_face_recognition_resnet_model_v1.dat",
    sha256="55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    url="https://raw.githubusercontent.com/davisking/dlib-models/"
    "fd81b6308a6a73d4ce08859eb2f4b628a21e27a2/dlib_face_recognition_resnet_model_v1.dat.bz2",
    bz2_sha256="abb1f61041e434465855ce81c2bd546e830d28bcbed8d27ffbe5bb408b11553a",
)

_CHUNK = 16


@attrs.frozen
class DlibResNet(Running, EmbeddingMatcher):
    """dlib's 29-layer ResNet: 128 numbers a face, compared by Euclidean distance.

    Pictures are resized to 150 x 150 by bicubic interpolation. The network expects dlib's face
    chip with padding 0.25, which is the default frame.

    D. King, "Dlib-ml: a machine learning toolkit", JMLR 10, 2009.
    """

    citation: ClassVar[str] = citations.DLIB
    two_people_below: ClassVar[float] = -0.7

    def prepare(self) -> list[Path]:
        return [WEIGHTS.path()]

    def embed(self, state: State, images: Images) -> Array:
        path, channels = WEIGHTS.path(), images.shape[3]
        network = open_built(
            f"dlib-{channels}",
            lambda: dlib_graph.build_graph(path.read_bytes(), channels),
            *(path, Path(dlib_graph.__file__)),
            device=self.device,
            threads=self.threads,
        )

        def run(chunk: Images) -> Array:
            chips = np.clip(resize(chunk, (dlib_graph.SIDE, dlib_graph.SIDE)), 0, 1)
            return np.asarray(network.run(None, {"pictures": chips.transpose(0, 3, 1, 2)})[0])

        return in_chunks(run, images, _CHUNK)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return negative_distance(probes, gallery)
