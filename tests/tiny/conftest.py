import importlib
from pathlib import Path

import pytest


@pytest.fixture
def part(monkeypatch):
    """Import one module of the training script."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return lambda name: importlib.import_module(f"tiny_faces.{name}")
