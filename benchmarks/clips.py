"""Writing clips, and staging one from ChokePoint's walks, whose people are known in every frame."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from crossres.numerics.pixels import Bytes

RATE = 30


def write_clip(path: Path, frames: Iterable[Bytes], rate: int = RATE, quality: int = 23) -> None:
    """Write RGB frames in H.264, with a key frame every two seconds as recorders do."""
    with av.open(str(path), "w") as container:
        options = {"crf": str(quality), "preset": "veryfast", "g": str(2 * rate)}
        stream = container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        for number, frame in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def stage_walks(sequence: Path, clip: Path, width: int, seed: int = 0) -> None:
    """Write a crowd that walks towards the camera, and beside it a table as ``crowd.csv`` is.

    Each person is the makers' crops of one walk, on a plain body. They start 0.9 s apart, cross and
    hide each other, and grow from 1/28 to 1/8 of the width.
    """
    rng, rows = np.random.default_rng(seed), list[list[object]]()
    people = sorted(sequence.iterdir())
    crops = [[Image.open(file).copy() for file in sorted(p.iterdir())] for p in people]
    sides, clothes = (
        rng.uniform(100, 700, (len(people), 3)),
        rng.integers(20, 140, (len(people), 3)),
    )
    room = Image.fromarray(rng.integers(70, 130, (6, 8, 3), np.uint8)).resize((800, 600))
    oval = Image.new("L", (96, 96))
    ImageDraw.Draw(oval).rounded_rectangle((2, 0, 94, 96), 36, fill=255)
    oval = oval.filter(ImageFilter.GaussianBlur(2))

    def frames() -> Iterator[Bytes]:
        for frame in range(round(RATE * (0.9 * len(people) + 5))):
            picture, owners = room.copy(), Image.new("L", room.size)
            boxes = {}
            for person in reversed(range(len(people))):
                if not 0 <= (way := (frame / RATE - 0.9 * person) / 4.5) < 1:
                    continue
                side = round(28 / (1 - 0.72 * way))
                x = round(
                    float(np.polyval(np.polyfit([0, 0.5, 1], sides[person], 2), way)) - side / 2
                )
                y = round(150 + 130 * way**2 + side / 12 * np.sin(frame / 2.5 + person))
                body = x - side // 2, y + side, x + 3 * side // 2, y + 8 * side
                head = x - side // 12, y - side // 4, x + 13 * side // 12, y + side
                for canvas, hair, shirt in (
                    (picture, (30, 25, 25), tuple(clothes[person].tolist())),
                    (owners, person + 1, person + 1),
                ):
                    ImageDraw.Draw(canvas).rounded_rectangle(body, side // 2, fill=shirt)
                    ImageDraw.Draw(canvas).ellipse(head, fill=hair)
                face = crops[person][int(way * len(crops[person]))].resize((side, side))
                picture.paste(face, (x, y), oval.resize((side, side)))
                boxes[person] = x, y, side, side
            for person, (x, y, side, _) in boxes.items():
                if np.mean(np.asarray(owners.crop((x, y, x + side, y + side))) == person + 1) > 0.6:
                    rows.append([frame, people[person].name, *boxes[person], 0])
            small = np.asarray(picture.resize((width, 3 * width // 4)), np.float32)
            yield (small + rng.normal(0, 2, small.shape)).clip(0, 255).astype(np.uint8)

    write_clip(clip, frames())
    with clip.with_suffix(".csv").open("w", newline="") as file:
        header = "frame", "subject", "x", "y", "width", "height", "reflection"
        csv.writer(file).writerows([header, *rows])
