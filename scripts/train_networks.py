"""Train the shipped SRCNN and FSRCNN weights on the 91 pictures of Yang et al. (2010).

    python scripts/train_networks.py DATA/t91 --out plugins/baselines/src/crossres_baselines/weights

Needs the torch extra. Every fifteenth picture is held out, and scored after each network.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from crossres import Degradation, Images, State
from crossres.numerics.pixels import shape_of, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres_baselines._luminance import Planes
from crossres_baselines._network import Network
from crossres_baselines.fsrcnn import FSRCNN
from crossres_baselines.srcnn import SRCNN

# Each magnification starts from the weights of the one before it.
PLAN: list[dict[int, Network]] = [
    {
        3: SRCNN(steps=15_000, rate=4e-3),
        2: SRCNN(steps=9_000, rate=3e-3),
        4: SRCNN(steps=9_000, rate=3e-3),
    },
    {
        3: FSRCNN(steps=30_000, rate=3e-3),
        2: FSRCNN(steps=20_000, rate=2e-3),
        4: FSRCNN(steps=15_000, rate=2e-3),
    },
]
ZOOMS = (1.0, 0.9, 0.8, 0.7, 0.6)


def read(folder: Path) -> tuple[list[Images], list[Images]]:
    """Return the training pictures at each zoom, and the held-out ones, as batches of one."""
    files = sorted(folder.glob("*.png"))
    pictures = [to_images(np.asarray(Image.open(f).convert("L"))[None, ..., None]) for f in files]
    zoomed = [
        resize(picture, (round(picture.shape[1] * zoom), round(picture.shape[2] * zoom)))
        for number, picture in enumerate(pictures)
        for zoom in ZOOMS
        if number % 15
    ]
    return zoomed, pictures[::15]


def crops(
    pictures: Sequence[Images], network: Network, scale: int, rng: np.random.Generator
) -> Iterator[tuple[Planes, Planes]]:
    """Yield batches of random crops, turned, mirrored and shrunk as probes are."""
    count, small = network.batch(scale)
    side = small * scale
    planes = [picture[0, ..., 0] for picture in pictures if min(shape_of(picture)) >= side]
    areas = np.array([plane.size for plane in planes])
    while True:
        batch = []
        for number in rng.choice(len(planes), count, p=areas / areas.sum()):
            plane = np.rot90(planes[number], int(rng.integers(4)))[:: rng.choice([1, -1])]
            top, left = rng.integers(np.array(plane.shape) - side + 1)
            batch.append(plane[top : top + side, left : left + side])
        high = np.stack(batch)
        yield Degradation().apply(high[..., None], (small, small), rng)[..., 0], high


def gain(network: Network, state: State, pictures: Sequence[Images]) -> float:
    """Return the mean PSNR over bicubic interpolation's, in dB."""
    scale, gains = int(state["scale"]), []
    for picture in pictures:
        height, width = (side // scale for side in shape_of(picture))
        high = picture[:, : height * scale, : width * scale]
        low = to_images(to_bytes(resize(high, (height, width))))
        ours = network.synthesize(state, low, shape_of(high))
        errors = [np.mean((guess - high) ** 2) for guess in (resize(low, shape_of(high)), ours)]
        gains.append(10 * np.log10(errors[0] / errors[1]))
    return float(np.mean(gains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("t91", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--fraction", type=float, default=1, help="of the planned steps")
    arguments = parser.parse_args()
    training, held_out = read(arguments.t91)
    if not training:
        parser.error(f"{arguments.t91} holds too few PNG pictures")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for stages in PLAN:
        rng = np.random.default_rng(0)
        first: State | None = None
        for scale, planned in stages.items():
            began = time.process_time()
            network = attrs.evolve(planned, steps=round(planned.steps * arguments.fraction))
            start = network.initial(scale, rng, first)
            state = network.train(start, crops(training, network, scale, rng), scale)
            first = first or state
            name = network.file(scale).name
            np.savez(arguments.out / name, allow_pickle=False, **state)
            print(
                f"{name}: {network.steps} steps, {time.process_time() - began:.0f} s, "
                f"{gain(network, state, held_out):+.2f} dB over bicubic on held-out pictures",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
