"""Whole commands, start-up included: against peers, and at ten times the usual input."""

import csv
import io
import shutil
from collections.abc import Iterator
from pathlib import Path

import tomli_w
from numpy.random import default_rng
from PIL import Image

import crossres
from crossres.frames import Square
from crossres.networks import rewriting
from crossres.numerics.pixels import to_pillow
from crossres_matchers import sface
from crossres_tiny import yunet_network
from for_peers import PEERS, sface_for_opencv
from measuring import AGAINST, Cost, against, duration, measure, quickest, table

_LFW_FACE = Square(125 + 118j, 132)  # Its makers put each face in about this place.
_FLOOR = """
import sys, numpy, onnxruntime
onnxruntime.set_default_logger_severity(3)
for file in sys.argv[1:]:
    onnxruntime.InferenceSession(file)
"""
_ACCURACY = """
import sys, crossres
print(crossres.run(sys.argv[1], cache=False).cells[0].values["accuracy"])
"""


def identify(data: Path, scratch: Path) -> str:
    """Return the table of `identify` against a peer."""
    return table(AGAINST, _identify(data, scratch, _opencv(scratch)))


def pairs(data: Path, scratch: Path, deepface_python: str) -> str:
    """Return the table of verification against peers."""
    return table(AGAINST, _pairs(data / "lfw-fold1", scratch, _opencv(scratch), deepface_python))


def growth(data: Path, scratch: Path) -> str:
    """Return the table of each command's cost on some input, and on ten times as much."""
    small, large = (dict(_costs(data, scratch / str(times), times)) for times in (1, 10))

    def row(work: str) -> list[str]:
        costs = small[work], large[work]
        cells = (f"{duration(cost.seconds)}, {cost.memory:.2f} GB" for cost in costs)
        return [work, *cells, f"{costs[1].seconds / costs[0].seconds:.1f}"]

    return table(("Command and input", "Once", "Ten times the input", "Ratio"), map(row, small))


def demo(scratch: Path) -> str:
    """Return the table of the demo, from an empty cache and again."""
    out = scratch / "demo"
    runs = {
        "`demo`, from an empty cache": ("demo", "--out", out),
        "`demo` again": ("demo", "--out", out),
        "`report` on its folder": ("report", out),
        "`check sdsr`": ("check", "sdsr"),
    }
    costs = (
        (work, measure("crossres", *words, cache=scratch / "cache")) for work, words in runs.items()
    )
    rows = ([work, duration(cost.seconds), f"{cost.memory:.2f} GB"] for work, cost in costs)
    return table(("Command", "Time", "Peak memory"), rows)


def study(path: Path, **keys: object) -> Path:
    """Write an experiment file."""
    path.write_text(tomli_w.dumps({"quality": [], **keys}), "utf-8")
    return path


def _opencv(scratch: Path) -> tuple[object, ...]:
    networks = yunet_network.WEIGHTS.path(), sface_for_opencv(scratch)
    return "python", PEERS / "opencv_script.py", *networks


def _portraits(data: Path, folder: Path, people: slice) -> Path:
    folder.mkdir(parents=True)
    for person in sorted((data / "lfw-photos").iterdir())[people]:
        shutil.copy(person / "1.jpg", folder / f"{person.name}.jpg")
    return folder


def _small_faces(photos: list[Path], folder: Path) -> list[Path]:
    """Save the middle of each of LFW's photographs as the camera sees it."""
    files, rng = [folder / photo.parent.name / "small.png" for photo in photos], default_rng(0)
    for photo, file in zip(photos, files, strict=True):
        (seen,) = crossres.Camera().capture(crossres.read_picture(photo), _LFW_FACE, 20, rng)
        file.parent.mkdir(parents=True)
        to_pillow(seen.pixels).save(file)
    return files


def _identify(data: Path, scratch: Path, peer: tuple[object, ...]) -> Iterator[list[str]]:
    gallery, model = _portraits(data, scratch / "gallery", slice(700)), scratch / "plain.npz"
    portraits = sorted(gallery.iterdir())
    probes = [data / "lfw-photos" / file.stem / "2.jpg" for file in portraits]
    default, small = scratch / "default.npz", _small_faces(probes, scratch / "small")
    measure("crossres", "fit", gallery, "--method", "bicubic", "--fpir", 0.1, "--out", model)
    measure("crossres", "fit", gallery, "--out", default)
    measure(*peer, "enrol", scratch / "gallery.npy", *portraits)

    def row(work: str, saved: Path, files: list[Path]) -> list[str]:
        ours = quickest("crossres", "identify", saved, *files, "--csv", "--top", 1)
        theirs = quickest(*peer, "identify", scratch / "gallery.npy", *files)
        rows = [row for row in csv.DictReader(io.StringIO(ours.output)) if row["face"] == "1"]
        right = (
            sum(row["candidate"] == Path(row["probe"]).parent.name for row in rows),
            sum(int(line.split()[1]) == n for n, line in enumerate(theirs.output.splitlines())),
        )
        return against(
            f"`identify` on 700 {work}",
            "An OpenCV script",
            (ours.seconds, theirs.seconds),
            f"{right[0]} right, against {right[1]}",
            accurate=right[0] >= right[1] - 3,  # Photographs of several people can go either way.
        )

    yield row("photographs, with the default model", default, probes)
    yield row("faces of 20 px, with the default model", default, small)
    yield row("photographs, with `bicubic`", model, probes)
    one = quickest("crossres", "identify", model, probes[0], "--top", 1, tries=7)
    files = (weights.path() for weights in (sface.WEIGHTS, yunet_network.WEIGHTS))
    floor = quickest("python", "-c", _FLOOR, *files, tries=7)
    yield against(
        "`identify` on one photograph",
        "Only loading the two networks",
        (one.seconds, floor.seconds),
        "The right person",
        accurate=f"1. {portraits[0].stem}" in one.output,
    )


def _pairs(
    folder: Path, scratch: Path, peer: tuple[object, ...], python: str
) -> Iterator[list[str]]:
    files = []
    for words in map(str.split, (folder / "pairs.txt").read_text().splitlines()[1:]):
        both = (words[:2], words[2:]) if len(words) == 4 else (words[:2], words[::2])
        files += [folder / name / f"{name}_{int(number):04}.jpg" for name, number in both]
    experiment = study(
        scratch / "pairs.toml",
        sizes=[16],
        controls=False,
        synthesizers=["hr"],
        matchers=["sface"],
        data={"source": str(folder.resolve())},
        protocol={"name": "pairs"},
    )
    # DeepFace runs SFace in ONNX Runtime, so it gets our faster form of the graph.
    fast = scratch / "fast.onnx"
    fast.write_bytes(rewriting.rewritten(sface.WEIGHTS.path(), for_cpu=True))
    deepface = python, PEERS / "deepface_script.py", yunet_network.WEIGHTS.path(), fast
    peers = {
        "An OpenCV script": quickest(*peer, "pairs", "-", *files),
        "DeepFace": quickest(*deepface, *files),
    }
    in_python = quickest("python", "-c", _ACCURACY, experiment)
    command = quickest("crossres", "run", experiment, "--out", scratch / "pairs", "--no-cache")
    reported = crossres.load_results(scratch / "pairs").cells[0].values["accuracy"]
    for work, ours, found in (
        ("to accuracy, in Python", in_python, float(in_python.output)),
        ("to a report with plots", command, reported),
    ):
        for name, theirs in peers.items():
            yield against(
                f"LFW's first fold, from photographs {work}",
                name,
                (ours.seconds, theirs.seconds),
                f"{found:.1%}, against {float(theirs.output):.1%}",
                accurate=found >= float(theirs.output) - 0.005,
            )


def _costs(data: Path, scratch: Path, times: int) -> Iterator[tuple[str, Cost]]:
    def command(*words: object) -> Cost:
        return measure("crossres", *words, cache=scratch / "cache")

    people, faces, probes = 10 * times, scratch / "faces", scratch / "probes"
    gallery, model = _portraits(data, scratch / "gallery", slice(people)), scratch / "model.npz"
    probes.mkdir()
    still = Image.new("RGB", (1280, 720), "grey")
    for place, person in enumerate(sorted((data / "lfw-photos").iterdir())[: 4 * people]):
        shutil.copytree(person, faces / person.name)
        photo = Image.open(person / "2.jpg").resize((70, 70))
        photo.crop((18, 18, 52, 52)).save(probes / f"{person.name}.png")
        if place < 12 * times:
            still.paste(photo, (80 * (place % 16), 90 * (place // 16)))
    still.save(scratch / "still.jpg", quality=90)
    experiment = study(
        scratch / "study.toml",
        sizes=[16],
        synthesizers=["sdsr"],
        matchers=["sface"],
        data={"source": "faces"},
        protocol={"repeats": 1},
    )
    yield "`data`, 40 people", command("data", faces, "--out", scratch / "crops")
    yield "`run`, 40 people", command("run", experiment, "--out", scratch / "results")
    yield "`run` again", command("run", experiment, "--out", scratch / "results")
    yield "`report`", command("report", scratch / "results")
    yield "`fit`, 10 people", command("fit", gallery, "--out", model)
    yield "`identify`, 40 small faces", command("identify", model, probes)
    yield "`identify`, a still with 12 faces", command("identify", model, scratch / "still.jpg")
    only = "--method", "sdsr", "--size", 16, "--only-synthesize"
    command("fit", gallery, *only, "--out", scratch / "sdsr.npz")
    yield (
        "`synthesize`, 40 faces",
        command("synthesize", scratch / "sdsr.npz", probes, "--out", scratch / "guesses"),
    )
    newcomer = _portraits(data, scratch / "newcomer", slice(people, people + 1))
    yield "`enrol`, one person into 10", command("enrol", model, newcomer)
