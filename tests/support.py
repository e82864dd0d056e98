"""Made-up faces and throwaway plugins for tests of the harness."""

import csv
import subprocess
import sys
import textwrap
from contextlib import closing

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from crossres.faces.originals import describe_copies, find_originals
from crossres.storage.cache import Cache

HEADER = """
import os
from typing import ClassVar

import attrs
import numpy as np

import crossres
from crossres.numerics.resize import resize


def enlarge(low, shape):
    return np.clip(resize(low, shape), 0, 1)


def log(line):
    with open(os.environ["PLUGIN_LOG"], "a") as file:
        print(line, file=file)
"""


def made_up_faces(people, each, side=24, seed=0):
    """Return uint8 (people, each, side, side): a pattern for each person, varied by picture."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(people, 1, side, side)) + rng.normal(size=(people, each, side, side))
    smooth = gaussian_filter(noise, (0, 0, 1.5, 1.5))
    return np.clip(128 + 40 * smooth / smooth.std(), 0, 255).astype(np.uint8)


def write_faces(folder, people=8, each=4, side=24, seed=0):
    for person, pictures in enumerate(made_up_faces(people, each, side, seed)):
        (folder / f"p{person}").mkdir(parents=True)
        for index, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / f"p{person}" / f"{index}.png")
    return folder


def experiment(folder, **keys):
    """Return the tables of a small experiment on a folder from `write_faces`."""
    return {
        "sizes": [6],
        "quality": ["psnr"],
        "data": {"source": str(folder), "size": 24, "align": False},
        "protocol": {"repeats": 2},
        "matchers": [{"name": "pixels"}],
        **keys,
    }


def write_plugin(site, name, source, **hooks):
    """Lay out an installed distribution. `hooks` maps a kind to the text of its offers."""
    text = HEADER + textwrap.dedent(source)
    for kind, offers in hooks.items():
        text += f"\n\n@crossres.hookimpl\ndef crossres_{kind}():\n    return {offers}\n"
    (site / f"{name}.py").write_text(text)
    info = site / f"{name}-1.0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[crossres]\n{name} = {name}\n")


def crossres_command(*arguments):
    return [sys.executable, "-m", "crossres", *map(str, arguments)]


def run_command(*arguments):
    done = subprocess.run(crossres_command(*arguments), capture_output=True, text=True, timeout=240)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def originals(faces):
    """Return the number that copies share, and the notes on them."""
    with closing(Cache(lasting=False)) as cache:
        numbers = find_originals(faces, cache, "")
    return numbers, describe_copies(faces, numbers)


def portraits(roll, subjects):
    """Return the kept picture of each of some people."""
    return {name: roll.pictures[card.picture] for name, card in roll.portraits(subjects).items()}
