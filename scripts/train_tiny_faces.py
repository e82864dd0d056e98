"""Train the aligner and the network for tiny faces, or fine-tune the network on your own photos.

    python scripts/train_tiny_faces.py fairface LABELS.csv FOLDER --out DIR
    python scripts/train_tiny_faces.py fine-tune PHOTOS --out mine.npz

It needs the torch extra, and a system that can fork. A command that was interrupted goes on from
its last checkpoint when it is given again. docs/tiny-faces.md describes the training.
"""

import argparse
import math
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# torch's threads spin while they wait, which is eight times as slow once another program runs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from crossres import Array, ConfigError, CrossresError
from crossres.networks.graph import Convolution
from crossres.numerics.batching import core_count
from crossres.storage.arrays import write_arrays
from crossres.storage.atomic import atomic_write
from crossres_matchers import sface, sface_graph
from crossres_tiny import probe_graph, probe_net, tiny_aligner
from tiny_faces import aligner, labelling, network, rounding, scenes, shrinking
from tiny_faces.layers import Network
from tiny_faces.lessons import Lessons

ALIGNER_STEPS, FRONT_STEPS = 10_000, 3000
FROM_FAIRFACE = network.Plan(steps=800, scenes=16, rate=0.003)
FINE_TUNING = network.Plan(steps=300, scenes=16, rate=0.001)
KEPT = 0.8
"""How far the saved network lies from its start towards the trained one. Stopping short does better
on other people's photographs (Wortsman et al., "Robust fine-tuning of zero-shot models", 2022)."""

_ROUNDING_SCENES = 32


def from_fairface(options: argparse.Namespace) -> None:
    """Make both shipped networks. An aligner that is in the folder already is used as it is."""
    aligner_file, out = (options.out / f.name for f in (tiny_aligner.WEIGHTS, probe_net.WEIGHTS))
    aligner_steps, front_steps, steps = (
        max(1, round(options.share * usual))
        for usual in (ALIGNER_STEPS, FRONT_STEPS, FROM_FAIRFACE.steps)
    )
    with _checkpoints(out) as kept:
        labelled, start = kept / "photos.npz", kept / "start.npz"
        if not labelled.exists():
            _save(labelled, labelling.fairface(options.labels, options.folder))
        photos = scenes.Photos(**np.load(labelled))
        if not aligner_file.exists():
            weights = aligner.train(photos, aligner_steps, 0, kept / "aligner.pt")
            _save(aligner_file, {name: array.astype(np.float16) for name, array in weights.items()})
        lessons = _lessons(photos, aligner_file, options.device)
        if not start.exists():
            first = probe_graph.layers_of(_sface(), probe_net.FIRST_WEIGHTS)
            fewer = math.ceil(options.scenes / 4)
            small = shrinking.shrunk(first, lessons, front_steps, fewer, kept / "front.pt")
            _save(start, probe_graph.packed(small))
        plan = FROM_FAIRFACE._replace(steps=steps, scenes=options.scenes)
        _save(out, _trained(start, lessons, plan, kept))


def fine_tune(options: argparse.Namespace) -> None:
    """Start from the shipped network, and learn at a lower rate."""
    with _checkpoints(options.out) as kept:
        photos = scenes.Photos(**labelling.own_photos(options.photos))
        lessons = _lessons(photos, tiny_aligner.WEIGHTS, options.device)
        plan = FINE_TUNING._replace(steps=options.steps, scenes=options.scenes)
        _save(options.out, _trained(probe_net.WEIGHTS, lessons, plan, kept))
    print(f"Use it with: crossres fit GALLERY --set network.weights={options.out} --out model.npz")


def _lessons(photos: scenes.Photos, aligner_file: Path, device: str) -> Lessons:
    if device == "cpu":  # The network is then nearly all the work, and the scenes very little.
        torch.set_num_threads(core_count())
    return Lessons(photos, np.load(aligner_file), device)


def _trained(weights: Path, lessons: Lessons, plan: network.Plan, kept: Path) -> dict[str, Array]:
    """Train on from a file, and return the arrays of the new one."""

    def between(start: Convolution, end: Convolution) -> Convolution:
        filters = start.filters + KEPT * (end.filters - start.filters)
        return start._replace(filters=filters, bias=start.bias + KEPT * (end.bias - start.bias))

    def whole(own: list[Convolution]) -> Network:
        convolutions = [*own, *layers.convolutions[-probe_graph.TAIL :]]
        return Network(layers._replace(convolutions=convolutions), len(own), lessons.device)

    layers, start = _sface(), probe_graph.unpacked(np.load(weights))
    student, teacher = whole(start), Network(layers, 0, lessons.device)
    network.train(student, teacher, lessons, plan, kept / "network.pt")
    saved = whole(list(map(between, start, student.learned())))
    (batch,) = lessons.batches(min(plan.scenes, _ROUNDING_SCENES), [0], seed=2)
    small = batch.small.flatten(0, 1)
    return probe_graph.packed(rounding.rounded(saved, small)) | {
        "ranges": rounding.ranges(saved, small),
        "sface ranges": rounding.ranges(teacher, batch.sharp),
    }


def _sface() -> sface_graph.Layers:
    return sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())


def _save(path: Path, arrays: Mapping[str, Array]) -> None:
    with atomic_write(path) as file:
        write_arrays(file, arrays)


@contextmanager
def _checkpoints(out: Path) -> Iterator[Path]:
    """Give a folder beside a new file. It holds faces, so it is deleted once the file is made."""
    if out.exists():
        raise ConfigError(f"{out} exists, so it stays. Choose another --out.")
    folder = out.with_name(f"{out.name}.checkpoints")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        if out.exists() or not any(folder.iterdir()):
            shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    first, second = commands.add_parser("fairface"), commands.add_parser("fine-tune")
    first.add_argument("labels", type=Path, help="fairface_label_train.csv")
    first.add_argument("folder", type=Path, help="the folder that holds train/")
    first.add_argument("--share", type=float, default=1.0, help="of the usual number of steps")
    second.add_argument("photos", type=Path, help="a folder of sharp photographs, without labels")
    second.add_argument("--steps", type=int, default=FINE_TUNING.steps)
    for command, work, plan in (
        (first, from_fairface, FROM_FAIRFACE),
        (second, fine_tune, FINE_TUNING),
    ):
        command.add_argument("--scenes", type=int, default=plan.scenes, help="in each step")
        command.add_argument("--out", type=Path, required=True)
        command.add_argument("--device", default="cpu", help="where torch trains the network")
        command.set_defaults(work=work)
    options = parser.parse_args()
    # Once it has freed a block this large, glibc reuses its memory for maps, which saves a fifth.
    np.empty(31 * 2**20, np.uint8)
    # The other cores make the batches.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        with threadpool_limits(1, "blas"):
            options.work(options)
    except (CrossresError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
