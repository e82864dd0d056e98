"""How often the default method takes one person's frames for two people's, and two for one.

    python benchmarks/agreement.py DATA

Each of ChokePoint's walks is shrunk and recorded in H.264. Its first four frames are held against
its next four, and against those of everyone else in the same sequence.
"""

import argparse
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from crossres import Array
from crossres.camera import through_h264
from crossres.frames import Square
from crossres.numerics.batching import in_threads
from crossres.recognition.footage.judge import ONE_PERSON, TWO_PEOPLE
from crossres.watchlist.defaults import default_templater
from measuring import table

SIZES, FRAMES, MARGIN, QUANTISER = (10, 14, 20, 28, 44), 8, 6, 26
COLUMNS = ("Size, px", "One person split, %", "Two people split, %", "Two plainly agree, %")


def rows(walks: list[Path]) -> Iterator[list[object]]:
    """Yield the rates at each size."""
    templater = default_templater()
    scorer = templater.fitted.scorer

    def templates(walk: Path, size: int) -> Array:
        small = (Image.open(file).resize((size, size)) for file in sorted(walk.iterdir())[:FRAMES])
        clip = through_h264(
            [np.pad(np.asarray(s), MARGIN, "edge")[..., None] for s in small], QUANTISER
        )
        square = Square((MARGIN + size / 2) * (1 + 1j), size)
        faces = [templater.reader.roughly_at(frame, square) for frame in clip]
        return templater.templates(faces, of_video=True).values

    for size in SIZES:
        made = dict(zip(walks, in_threads(partial(templates, size=size), walks), strict=True))
        found: dict[bool, list[float]] = {True: [], False: []}
        for one, other in itertools.product(walks, repeat=2):
            if one.parent == other.parent:
                halves = made[one][: FRAMES // 2], made[other][FRAMES // 2 :]
                found[one == other].append(scorer.comparer.agreement(scorer.state, *halves))
        same, different = np.array(found[True]), np.array(found[False])
        shares = same <= TWO_PEOPLE, different <= TWO_PEOPLE, different >= ONE_PERSON
        yield [size, *(f"{100 * share.mean():.1f}" for share in shares)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folders = sorted((parser.parse_args().data / "chokepoint" / "walks").glob("*/*"))
    print(table(COLUMNS, rows([walk for walk in folders if len([*walk.iterdir()]) >= FRAMES])))
