"""Models that release 0.1.0 saved answer as they did. Never regenerate the folder ``format-1``.

They were fitted to six drawn faces, and ``expected.csv`` holds what that release answered.
"""

import csv
from pathlib import Path

import pytest
from click.testing import CliRunner

from crossres.cli import app
from support import read_rows

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = read_rows(FOLDER / "expected.csv")


@pytest.mark.parametrize("name", sorted({row["model"] for row in EXPECTED}))
def test_a_format_1_model_gives_the_same_answers(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    wanted = [row for row in EXPECTED if row["model"] == name]
    probes = [row["probe"] for row in wanted]
    result = CliRunner().invoke(app, ["identify", f"{name}.npz", *probes, "--csv"])
    assert result.exit_code == 0, result.exception
    for row, old in zip(csv.DictReader(result.stdout.splitlines()), wanted, strict=True):
        assert (row["decision"], row["subject"]) == (old["decision"], old["subject"])
        assert float(row["score"]) == pytest.approx(float(old["score"]), abs=2e-4)
