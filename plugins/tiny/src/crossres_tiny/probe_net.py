"""A network for the probe's side: it puts a tiny face where SFace puts the sharp one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from crossres import Array, ConfigError, Embedder, Images, State, params
from crossres.numerics.distance import unit_rows
from crossres_tiny import probe_graph
from crossres_tiny.probe_graph import WIDTH

WEIGHTS = Path(__file__).with_name("weights") / "probe-net.npz"
FIRST_WEIGHTS = WEIGHTS.with_name("first-probe-net.npz")
_LARGEST = 48
"""From this side on, SFace itself embeds the probe: the network saw no faces so large."""
_LOOKS_LENGTH = 1.6  # As a multiple of the embedding's.


@attrs.frozen
class ProbeNet:
    """Embed a tiny probe with a network of our own, and the gallery with SFace.

    It is the deep successor of SRCCA's coupled projections: one map for each resolution, into one
    space. It learns nothing from the gallery, and on a CPU it works in 8-bit integers.
    ``scripts/train_tiny_faces.py`` trained it on FairFace, with SFace as its teacher;
    ``weights/NOTICE`` has the credit and the licences.

    A probe's embedding is followed by its *looks*: the means of some of the last maps, which keep
    what SFace has learned to ignore. They take no part in this method's scores. `adapted-net`
    compares them with those of its small copies of the gallery.

    Attributes
    ----------
    matcher
        It must be ``sface``. Give a table to set its ``device`` and ``threads``, which apply to
        both networks.
    weights
        A file that the training script fine-tuned, in place of the shipped one.
    """

    title: ClassVar[str] = "Probe network"
    thread_safe: ClassVar[bool] = True

    matcher: Embedder = params.matcher("sface")
    weights: Path | None = None

    def prepare(self) -> list[Path]:
        """Check the matcher and the weights."""
        if not hasattr(self.matcher.instance, "variant"):
            raise ConfigError(
                "probe-net's matcher must be sface, which it was trained to agree with"
            )
        self._network()
        return [] if self.weights else [self._shipped()]

    def project_low(self, state: State, low: Images) -> Array:
        if min(low.shape[1:3]) >= _LARGEST:
            return self.project_high(state, low)
        embeddings, looks = np.hsplit(self._network()(low), [WIDTH])
        lengths = _LOOKS_LENGTH * np.linalg.norm(embeddings, axis=1, keepdims=True)
        return np.hstack([embeddings, lengths * unit_rows(looks)])

    def project_high(self, state: State, high: Images) -> Array:
        return np.pad(self.matcher.embed({}, high), [(0, 0), (0, probe_graph.LOOKS)])

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        return np.asarray(self.matcher.instance.compare({}, probes[:, :WIDTH], gallery[:, :WIDTH]))

    def weigh(self, state: State, probes: Array) -> Array:
        return self.matcher.weigh({}, probes[:, :WIDTH])

    def features(self, state: State, templates: Array) -> Array:
        return templates[:, :WIDTH]

    def _shipped(self) -> Path:
        return WEIGHTS

    def _network(self) -> Callable[[Images], Array]:
        weights = self.weights or self._shipped()
        return _variant(self.matcher, probe_graph.layers_of, weights, probe_graph.with_looks)


@attrs.frozen
class FirstProbeNet(ProbeNet):
    """The network from which `probe-net` was trained on. Models in format 2 hold its templates.

    It is SFace with other weights in its convolutions. It is several times as slow as `probe-net`,
    and saw no faces that were dark, smeared or compressed as video.
    """

    title: ClassVar[str] = "First probe network"

    def _shipped(self) -> Path:
        return FIRST_WEIGHTS


def quick_embeddings(sface: Embedder, images: Images) -> Array:
    """Return nearly SFace's embeddings, sooner: a CPU works them out in 8 bits."""
    return _variant(sface, probe_graph.sface_in_eight_bits, WEIGHTS)(images)


def _variant(
    sface: Embedder, change: Callable[..., object], weights: Path, head: object = None
) -> Callable[[Images], Array]:
    sources = weights, Path(probe_graph.__file__)
    network: Callable[[Images], Array] = sface.instance.variant(
        change.__name__, partial(change, path=weights), head, sources
    )
    return network
