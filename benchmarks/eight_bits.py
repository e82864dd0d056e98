"""What 8-bit integers save the default model, and what they cost it.

    python benchmarks/eight_bits.py DATA {time,accuracy}

The people and splits are those of examples/watchlist/lfw.toml. Both models have the shipped
thresholds.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs
import numpy as np

import crossres
from crossres import Array, Images
from crossres.methods.resolve import resolve
from crossres_tiny import probe_net
from crossres_tiny.centred_net import CentredNet
from measuring import duration, table, timed


def in_floats(scratch: Path) -> Any:
    """Return the shipped network as a GPU runs it. It needs its ranges to run in 8 bits."""
    with np.load(probe_net.WEIGHTS) as arrays:
        np.savez(scratch / "floats.npz", **{k: v for k, v in arrays.items() if k != "ranges"})
    return resolve({"name": "probe-net", "weights": scratch / "floats.npz"}, "projector")


def times(floats: Any) -> str:
    """Return the table of one face's time in each network, on one thread."""
    small, large = (np.random.default_rng(0).random((16, s, s, 3), np.float32) for s in (16, 112))
    sface = resolve("sface", "matcher")
    works = {
        "`first-probe-net`": partial(
            resolve("first-probe-net", "projector").project_low, {}, small
        ),
        "`probe-net` in floats": partial(floats.project_low, {}, small),
        "`probe-net`": partial(resolve("probe-net", "projector").project_low, {}, small),
        "`sface`": partial(sface.embed, {}, large),
        "`sface` in 8 bits": partial(probe_net.quick_embeddings, sface, large),
    }
    rows = ([name, duration(timed(work)[1] / len(small))] for name, work in works.items())
    return table(("Network", "A face"), rows)


def accuracy(data: Path, floats: Any) -> crossres.Results:
    """Return a study of the default model as it is, and in floats."""

    @attrs.frozen
    class InFloats(CentredNet):
        def _embed_large(self, probes: Images) -> Array:
            return self.matcher.embed({}, probes)

        def _embed_small(self, images: Images) -> Array:
            return np.asarray(floats.project_low({}, images))

    rows = {"8 bits": "centred-net", "floats": InFloats()}
    experiment = {
        "data": str(data / "lfw-photos"),
        "sizes": [16, 24, 96],
        "quality": [],
        "controls": False,
        "projectors": [{"name": rows[label], "label": label, "watchlist": True} for label in rows],
        "protocol": {"subjects": 237, "repeats": 3},
        "audit": {},
        "degradation": {"camera": {}},
    }
    return crossres.run(experiment, jobs=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of test data")
    parser.add_argument("what", choices=("time", "accuracy"))
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        floats = in_floats(Path(folder))
        print(times(floats) if options.what == "time" else accuracy(options.data, floats))
