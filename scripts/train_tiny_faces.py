"""Train the aligner and the network for tiny faces, or fine-tune the network on your own photos.

    python scripts/train_tiny_faces.py fairface LABELS.csv FOLDER --out DIR
    python scripts/train_tiny_faces.py fine-tune PHOTOS --out mine.npz

It needs the torch extra, and a system that can fork. docs/tiny-faces.md describes the training.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from crossres import ConfigError, CrossresError
from crossres.storage.arrays import write_arrays
from crossres.storage.atomic import atomic_write
from crossres_matchers import sface, sface_graph
from crossres_tiny import probe_graph, probe_net, tiny_aligner
from tiny_faces import aligner, labelling, network

ALIGNER_STEPS, NETWORK_STEPS = 10_000, 2200
KEPT = 0.5
"""How far the saved network lies from its start towards the trained one. Stopping short does better
on other people's photographs (Wortsman et al., "Robust fine-tuning of zero-shot models", 2022)."""


def from_fairface(options: argparse.Namespace) -> None:
    """Make both shipped files from nothing."""
    files = [options.out / shipped.name for shipped in (tiny_aligner.WEIGHTS, probe_net.WEIGHTS)]
    _require_free(*files)
    photos = labelling.fairface(options.labels, options.folder)
    landmarks = aligner.train(photos, round(options.share * ALIGNER_STEPS), seed=0)
    with atomic_write(files[0]) as file:
        write_arrays(file, {name: array.astype(np.float16) for name, array in landmarks.items()})
    student = network.Network(_sface(), options.device)
    lessons = network.Lessons(photos, np.load(files[0]))
    _train(student, lessons, round(options.share * NETWORK_STEPS), 1.0, files[1])


def fine_tune(options: argparse.Namespace) -> None:
    """Start from the shipped network, and learn at a third of the rate."""
    _require_free(options.out)
    lessons = network.Lessons(labelling.own_photos(options.photos), np.load(tiny_aligner.WEIGHTS))
    shipped = probe_graph.tuned(_sface().convolutions, probe_net.WEIGHTS)
    student = network.Network(_sface()._replace(convolutions=shipped), options.device)
    _train(student, lessons, options.steps, 1 / 3, options.out)
    print(f"Use it with: crossres fit GALLERY --set network.weights={options.out} --out model.npz")


def _train(
    student: network.Network, lessons: network.Lessons, steps: int, pace: float, out: Path
) -> None:
    layers = _sface()
    start, teacher = student.changes(layers), network.Network(layers, str(student.matrix.device))

    def save(step: int) -> None:
        now = student.changes(layers)
        kept = {name: start[name] + KEPT * (now[name] - start[name]) for name in now}
        with atomic_write(out) as file:
            write_arrays(file, probe_graph.packed(kept))

    network.train(student, teacher, lessons, steps, pace, save)


def _sface() -> sface_graph.Layers:
    return sface_graph.read_layers(sface.WEIGHTS.path().read_bytes())


def _require_free(*files: Path) -> None:
    for file in files:
        if file.exists():
            raise ConfigError(f"{file} exists, so it stays. Choose another --out.")
        file.parent.mkdir(parents=True, exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    first, second = commands.add_parser("fairface"), commands.add_parser("fine-tune")
    first.add_argument("labels", type=Path, help="fairface_label_train.csv")
    first.add_argument("folder", type=Path, help="the folder that holds train/")
    first.add_argument("--share", type=float, default=1.0, help="of the usual number of steps")
    second.add_argument("photos", type=Path, help="a folder of sharp photographs, without labels")
    second.add_argument("--steps", type=int, default=300, help="of 96 faces each")
    for command, work in ((first, from_fairface), (second, fine_tune)):
        command.add_argument("--out", type=Path, required=True)
        command.add_argument("--device", default="cpu", help="where torch trains the network")
        command.set_defaults(work=work)
    options = parser.parse_args()
    # The other core makes the batches.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1):
            options.work(options)
    except (CrossresError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
