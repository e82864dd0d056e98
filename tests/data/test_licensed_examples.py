import csv
import tomllib
from pathlib import Path

import pytest

import crossres
from crossres.experiment.reader import parse_experiment
from data import licensed_trees as trees

EXAMPLES = Path(__file__).parents[2] / "examples" / "licensed"


def extended_gallery(put, root, people):
    rows = [("path", "subject", "role")]
    for person in range(people):
        for role, side in (("gallery", 60), ("probe", 20), ("distractor", 60)):
            put(root / f"{role}{person}.png", shape=(side, side))
            rows.append((f"{role}{person}.png", "" if role == "distractor" else person, role))
    with (root / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


MAKERS = {
    "cas-peal": trees.cas_peal,
    "extended-gallery": extended_gallery,
    "multi-pie": trees.multi_pie,
    "scface": trees.scface,
    "tinyface": trees.tinyface,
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
