"""What a watchlist costs as it grows, and whether killing a change can damage it.

    python benchmarks/watchlist.py DATA [--large-set FOLDER]

The gallery is the first photograph of 100 people of lfw-photos. For 100,000 people, their templates
and pictures are repeated with noise under other names. FOLDER holds one picture for each person,
such as 5,000 of FairFace's training set, and is fitted for real.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import attrs
import numpy as np

import crossres
from crossres.methods.resolve import resolve
from crossres.watchlist.roll import Card, Roll, key_of
from measuring import duration, measure, table, timed

PEOPLE, MANY, KILLS = 100, 100_000, 60


def embedding_seconds(batch: int) -> float:
    """Return the least time of an SFace embedding on one thread, in a batch of some size."""
    sface, pictures = resolve("sface", "matcher"), np.zeros((batch, 112, 112, 3), np.float32)
    return min(timed(lambda: sface.embed({}, pictures))[1] for _ in range(32 // batch)) / batch


def fitting(gallery: Path, model: Path, *options: str) -> Iterator[list[str]]:
    """Count the processor time of the whole command, from its start-up on."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = measure("crossres", "fit", gallery, "--out", model, *options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    people = len(crossres.load(model).subjects)
    single, batched = (seconds / people / embedding_seconds(batch) for batch in (1, 32))
    yield [f"`fit` of {people:,} people", f"{duration(cost.seconds)}, {cost.memory:.2f} GB"]
    yield ["Processor time a person", f"{single:.1f} embeddings, or {batched:.1f} in a batch"]
    yield ["Their file", f"{model.stat().st_size / people / 1000:.1f} kB a person"]


class _Pictures(dict[str, bytes]):
    """Makes each generated person's picture when it is written, to spare memory."""

    def __init__(self, real: Mapping[str, bytes]) -> None:
        super().__init__(real)
        self.recipes: dict[str, tuple[str, bytes]] = {}

    def __missing__(self, key: str) -> bytes:
        original, ending = self.recipes[key]
        return self[original] + ending


def generate(small: Path, large: Path) -> None:
    """Write a model of `MANY` people, most of whom are made up."""
    model, rng = crossres.load(small), np.random.default_rng(0)
    roll = model.contents.roll
    templates, pictures, cards = roll.gallery().templates, _Pictures(roll.pictures), [*roll.cards]
    made = dict(roll.templates)
    spread = templates.std(axis=0, dtype=np.float32)
    for number in range(MANY - len(cards)):
        like, ending = roll.cards[number % len(roll.cards)], b"%d" % number
        pictures.recipes[key := key_of(pictures[like.picture] + ending)] = like.picture, ending
        template = (spread * rng.standard_normal(len(spread), np.float32)).astype(templates.dtype)
        signature = rng.standard_normal(len(like.signature) // 4, np.float32)
        made[template_key := key_of(template.tobytes())] = template.tobytes()
        arrays = template_key, signature.tobytes()
        cards.append(Card(f"made up {number}", "gallery", key, like.place, *arrays).sealed())
    contents = attrs.evolve(model.contents, roll=Roll(cards, pictures, made, roll.kinds))
    attrs.evolve(model, contents=contents).save(large)


def changing(model: Path, people: int, newcomer: Path, still: Path) -> Iterator[list[str]]:
    """Time whole commands, each from a cold process. The figure is the median of five."""
    commands = {
        "Add one person": ("enrol", model, newcomer, "--name", "Newcomer"),
        "Remove one person": ("enrol", model, "--remove", "Newcomer"),
        "`identify` of one still": ("identify", model, still, "--top", 1),
    }
    rounds = [
        [measure("crossres", *words, memory=not turn) for words in commands.values()]
        for turn in range(6)
    ]
    for label, (watched, *costs) in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds = float(np.median([cost.seconds for cost in costs]))
        yield [f"{label}, among {people:,}", f"{duration(seconds)}, {watched.memory:.2f} GB"]
    # The threshold for so many made-up people is too high for this photograph to match.
    wanted = "1. p0001" if people == MANY else "match p0001"
    if wanted not in rounds[-1][-1].output:
        raise SystemExit(f"the still was answered wrongly: {rounds[-1][-1].output}")


def killing(model: Path, newcomer: Path, still: Path) -> list[str]:
    """Kill changes at random moments, half of them inside their transaction."""
    rng, journal, inside = np.random.default_rng(0), Path(f"{model}-journal"), 0
    everyone = crossres.load(model).subjects
    for kill in range(KILLS):
        present = "Newcomer" in crossres.load(model).subjects
        change = ["--remove", "Newcomer"] if present else [str(newcomer), "--name", "Newcomer"]
        words = [sys.executable, "-m", "crossres", "enrol", str(model), *change]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while kill % 2 and not journal.exists() and process.poll() is None:
            pass
        time.sleep(rng.uniform(0, 0.003 if kill % 2 else 0.8))
        process.kill()
        process.wait()
        inside += journal.exists()
        loaded = crossres.load(model)
        whole = loaded.subjects in (everyone, [*everyone, "Newcomer"])
        if not whole or loaded.identify_files(still)[0].subject != everyone[0]:
            raise SystemExit(f"the model is not whole after kill {kill + 1}")
    return [f"`enrol` killed {KILLS} times, {inside} of them mid-write", "whole every time"]


def rows(data: Path, large_set: Path | None, scratch: Path) -> Iterator[list[str]]:
    people = sorted(path for path in (data / "lfw-photos").iterdir() if path.is_dir())
    (gallery := scratch / "gallery").mkdir()
    for person in people[:PEOPLE]:
        shutil.copyfile(person / "1.jpg", gallery / f"{person.name}.jpg")
    small, large = scratch / "small", scratch / "large"
    newcomer, still = people[PEOPLE] / "1.jpg", people[0] / "2.jpg"
    crossres.fit_gallery(people[0], trust_labels=True)  # The first use prepares the networks.
    yield from fitting(gallery, small)
    yield ["A template", f"{crossres.load(small).contents.roll.kinds['template'].size:,} bytes"]
    yield from changing(small, PEOPLE, newcomer, still)
    generate(small, large)
    yield from changing(large, MANY, newcomer, still)
    large.unlink()
    yield killing(small, newcomer, still)
    if large_set:
        yield from fitting(large_set, large, "--layout", "names", "--trust-labels")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--large-set", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(table(("Job", "Cost"), rows(options.data, options.large_set, Path(folder))))
