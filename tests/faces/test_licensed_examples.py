import csv
import pickle
import tomllib
from pathlib import Path

import pytest

import crossres
from crossres.study.experiment.reader import parse_experiment
from faces import licensed_trees as trees

EXAMPLES = Path(__file__).parents[2] / "examples" / "licensed"


def extended_gallery(put, root, people):
    rows = [("path", "subject", "role")]
    for person in range(people):
        for role, side in (("gallery", 60), ("probe", 20), ("distractor", 60)):
            put(root / f"{role}{person}.png", shape=(side, side))
            rows.append((f"{role}{person}.png", "" if role == "distractor" else person, role))
    with (root / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def pairs(put, root, people):
    """Pictures named as in LFW and its relatives, and a list in the format of the set's name."""
    names = [f"Person_{number}" for number in range(10)]
    lines, files = [], []
    for name, other in zip(names, [*names[1:], names[0]], strict=True):
        for shot in (1, 2):
            folder = name if root.name in ("lfw", "xqlfw") else "images"
            put(path := root / folder / f"{name}_{shot:04}.jpg", shape=(60, 60))
            files.append(path.read_bytes())
        lines += [f"{name}\t1\t2", f"{name}\t1\t{other}\t2"]
        if root.name in ("calfw", "cplfw"):
            mates = [f"{name}_0001.jpg 1", f"{name}_0002.jpg 1"]
            lines[-2:] = [*mates, f"{name}_0001.jpg 0", f"{other}_0002.jpg 0"]
    listing = {"lfw": "pairs", "xqlfw": "xqlfw_pairs"}.get(root.name, f"pairs_{root.name.upper()}")
    header = ["10\t1"] * (root.name in ("lfw", "xqlfw"))
    (root / f"{listing}.txt").write_text("\n".join([*header, *lines]))
    if root.name == "insightface":
        listed = [files[(2 * n + step) % 20] for n in range(10) for step in (0, 1, 0, 3)]
        (root / "lfw.bin").write_bytes(pickle.dumps((listed, [True, False] * 10)))


MAKERS = {
    "cas-peal": trees.cas_peal,
    "extended-gallery": extended_gallery,
    "multi-pie": trees.multi_pie,
    "scface": trees.scface,
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_example_runs_on_a_made_up_tree(path, tmp_path, put):
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    for key in {"data", "training"} & table.keys():
        name = table[key]["source"].split("/")[3]
        MAKERS[name](put, tmp_path / "data" / name, people=4)
    table["sizes"] = table["sizes"][:1]
    if "train_subjects" in table["protocol"]:
        table["protocol"] |= {"train_subjects": 1, "repeats": 1}
    (tmp_path / "examples/licensed").mkdir(parents=True)
    results = crossres.run(parse_experiment(table, tmp_path / "examples/licensed"), jobs=0)
    found = {(row.method, row.metric) for row in results.rows() if row.status == "ok"}
    assert {("sdsr", "rank1"), ("sdsr", "top20pct"), ("bicubic", "rank1")} <= found
    assert all(row.status != "failed" for row in results.rows())


@pytest.mark.parametrize(
    ("name", "make", "metric"),
    [
        ("tinyface", trees.tinyface, "rank5"),
        ("survface", trees.survface, "rank1"),
        ("scface", trees.scface, "rank1"),
        ("droneface", trees.droneface, "rank1"),
        *((name, pairs, "accuracy") for name in ("lfw", "xqlfw", "calfw", "cplfw", "insightface")),
    ],
)
def test_the_benchmark_runs_on_a_made_up_tree(name, make, metric, tmp_path, put, modern):
    table = tomllib.loads((EXAMPLES.parent / f"benchmarks/{name}.toml").read_text("utf-8"))
    make(put, tmp_path / "data" / name, people=3)
    table |= {"sizes": table["sizes"][:1], "projectors": table["projectors"][:1]}
    if name == "scface":
        table["data"]["layout"]["train"] = 1
    (tmp_path / "examples/benchmarks").mkdir(parents=True)
    results = crossres.run(parse_experiment(table, tmp_path / "examples/benchmarks"), jobs=0)
    found = {(row.method, row.metric) for row in results.rows() if row.status == "ok"}
    assert {("probe-net", metric), ("bicubic", metric)} <= found
    assert all(row.status != "failed" for row in results.rows())
