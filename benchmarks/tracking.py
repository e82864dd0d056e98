"""How well videos are searched: tracks, identities and decisions, against labelled boxes.

    python benchmarks/tracking.py DATA staged   # clips staged from ChokePoint's walks, for tuning
    python benchmarks/tracking.py DATA crowd    # its real crowd, for reporting

DATA is the folder of test data. The model is the default one, fitted on ChokePoint's portraits.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import motmetrics
import numpy as np
import pandas as pd

import crossres
from clips import stage_walks
from crossres import Array, Sighting
from measuring import table

LABELLED_WIDTH = 800
NEAR = 0.5
"""A box is on a labelled face if their centres are within this share of the larger one's side."""
MIXED = 3
"""A track mixes two people if at least so many of its boxes are on the second."""

COLUMNS = (
    *("Clip", "People", "Tracks", "Mixed", "Reflections and others", "IDF1", "MOTA"),
    *("Enrolled", "First in the clearest track", "First in the longest", "Matched", "Wrong names"),
)


def distances(truth: Array, found: Array) -> Array:
    """Return the distances between the centres of two lists of boxes, or NaN beyond `NEAR`."""
    one, other = (b[:, :2] + b[:, 2:] / 2 for b in (truth.reshape(-1, 4), found.reshape(-1, 4)))
    sides = np.maximum.outer(*(b.reshape(-1, 4)[:, 2:].max(axis=1) for b in (truth, found)))
    apart = np.linalg.norm(one[:, None] - other, axis=2) / sides
    return np.where(apart < NEAR, apart, np.nan)


def scored(
    tracks: Sequence[Sighting], labels: pd.DataFrame, scale: float, enrolled: Sequence[str]
) -> list[object]:
    """Return a row of figures. A track is of the person on whom most of its boxes are.

    A person's clearest track is the one with the largest face.
    """
    boxes: dict[int, dict[int, Array]] = {}
    for number, track in enumerate(tracks):
        for place in track.path:
            boxes.setdefault(place.frame, {})[number] = scale * np.array(place.box)
    by_frame = dict(list(labels.groupby("frame")))
    on, accumulator = [Counter[str]() for _ in tracks], motmetrics.MOTAccumulator()
    people = sorted(set(labels.subject[labels.reflection == 0]))
    step = int(np.diff(sorted(boxes)).min())
    for frame in range(min(boxes) % step, max(*boxes, *by_frame) + 1, step):
        truth, found = by_frame.get(frame, labels[:0]), boxes.get(frame, {})
        apart = distances(
            truth[["x", "y", "width", "height"]].to_numpy(float), np.array([*found.values()])
        )
        names, real = truth.subject.to_numpy(), (truth.reflection == 0).to_numpy()
        kept = []
        for column, number in enumerate(found):
            near = None if np.isnan(apart[:, column]).all() else np.nanargmin(apart[:, column])
            if near is not None:
                on[number][names[near] if real[near] else ""] += 1
            kept += [column] * bool(near is None or real[near])
        accumulator.update(
            [people.index(name) for name in names[real]],
            [list(found)[column] for column in kept],
            apart[real][:, kept],
            frameid=frame,
        )
    summary = motmetrics.metrics.create().compute(accumulator, metrics=["idf1", "mota"])
    whose = [counts.most_common(1)[0][0] if counts else "" for counts in on]
    mixed = sum(sum(n >= MIXED for who, n in counts.items() if who) > 1 for counts in on)
    own = {
        name: [t for t, who in zip(tracks, whose, strict=True) if who == name] for name in people
    }
    known = [name for name in people if name in enrolled]

    def ranked_first(key: str) -> int:
        chosen = {name: max(own[name], key=attrgetter(key)) for name in known if own[name]}
        return sum(track.candidates[0].subject == name for name, track in chosen.items())

    return [
        len(people),
        sum(map(bool, whose)),
        mixed,
        whose.count(""),
        f"{100 * summary.idf1.item():.0f}",
        f"{100 * summary.mota.item():.0f}",
        len(known),
        ranked_first("size"),
        ranked_first("frames"),
        sum(any(track.subject == name for track in own[name]) for name in known),
        sum(
            bool(who and t.subject and t.subject != who)
            for t, who in zip(tracks, whose, strict=True)
        ),
    ]


def rows(root: Path, which: str, folder: Path) -> Iterator[list[object]]:
    """Search each clip, and score it."""
    model = crossres.fit_gallery(root / "portraits")
    clips = {
        root / f"crowd{suffix}.mp4": (root / "crowd.csv", width)
        for suffix, width in (("", 800), ("-400", 400), ("-200", 200))
    }
    if which == "staged":
        clips = {}
        for width in (400, 200):
            for seed, sequence in enumerate(sorted((root / "walks").iterdir())[1:5]):
                if not (clip := folder / f"{sequence.name}-{width}.mp4").exists():
                    stage_walks(sequence, clip, width, seed)
                clips[clip] = clip.with_suffix(".csv"), width
    for clip, (labels, width) in clips.items():
        truth = pd.read_csv(labels, dtype={"subject": str}, keep_default_na=False)
        tracks = model.identify_files(clip)
        yield [f"`{clip.name}`", *scored(tracks, truth, LABELLED_WIDTH / width, model.subjects)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("which", choices=("staged", "crowd"))
    parser.add_argument("--keep", type=Path, help="A folder that keeps the staged clips.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        found = rows(options.data / "chokepoint", options.which, options.keep or Path(scratch))
        print(table(COLUMNS, found))
