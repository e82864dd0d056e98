"""SFace, run by ONNX Runtime."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, Images, State
from crossres.frames import ARCFACE, Frame
from crossres.networks import Running, open_built, rewriting
from crossres.numerics.distance import unit_rows
from crossres.weights import ModelFile
from crossres_matchers import citations, sface_graph
from crossres_matchers.embedding import EmbeddingMatcher, in_chunks

_FILE = "face_recognition_sface_2021dec_int8bq.onnx"
WEIGHTS = ModelFile(
    name=_FILE,
    sha256="fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    url=f"https://huggingface.co/opencv/face_recognition_sface/resolve/main/{_FILE}",
    # This Git LFS store has a quota, which has run out before.
    mirrors=(
        "https://media.githubusercontent.com/media/opencv/opencv_zoo/"
        f"966be4cb6eefc2a4f586ed0581bf4bbaa2533070/models/face_recognition_sface/{_FILE}",
    ),
)
GRAPH_CODE = tuple(Path(str(module.__file__)) for module in (sface_graph, rewriting))

_CHUNK = 32


@attrs.frozen
class SFace(Running, EmbeddingMatcher):
    """SFace from the OpenCV Zoo: 128 numbers a face, compared by cosine.

    Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: sigmoid-constrained hypersphere
    loss for robust face recognition", IEEE TIP 30, 2021. Pictures are in ArcFace's frame, and are
    resized to 112 x 112 by bicubic interpolation. A blurred or noisy face has a shorter embedding,
    so in a track a frame counts by the fourth power of that length.
    """

    citation: ClassVar[str] = citations.SFACE
    frame: ClassVar[Frame] = ARCFACE
    two_people_below: ClassVar[float] = 0.28
    one_person_above: ClassVar[float] = 0.6

    def prepare(self) -> list[Path]:
        return [WEIGHTS.path()]

    def embed(self, state: State, images: Images) -> Array:
        return self.variant("sface")(images)

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        # In single precision, which is twice as fast and all that the network has.
        return np.asarray(unit_rows(probes) @ unit_rows(gallery).T)

    def weigh(self, state: State, probes: Array) -> Array:
        return np.asarray(np.maximum(np.vecdot(probes, probes), 1e-6) ** 2)

    def variant(
        self,
        name: str,
        change: Callable[[sface_graph.Layers], sface_graph.Layers] = lambda layers: layers,
        head: sface_graph.Head | None = None,
        sources: Sequence[Path] = (),
    ) -> Callable[[Images], Array]:
        """Return a function that runs SFace with other layers, or with another output.

        `sources` are the files that `change` and `head` depend on.
        """

        def build() -> bytes:
            layers = change(sface_graph.read_layers(path.read_bytes()))
            return sface_graph.build_graph(layers, self.device, head)

        def run(chunk: Images) -> Array:
            pictures = sface_graph.inputs(chunk, network.get_inputs()[0].shape[-1])
            return np.asarray(network.run(None, {"pictures": pictures})[0])

        path = WEIGHTS.path()
        files = path, *GRAPH_CODE, *sources
        network = open_built(name, build, *files, device=self.device, threads=self.threads)
        return lambda images: in_chunks(run, images, _CHUNK)
