"""The shipped calibration of `centred-net`, which ``scripts/measure_centred.py`` measured."""

import json
from functools import cache
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("weights") / "centred-net-calibration.json"

SIZES = (8, 16, 32, 64)
"""The sides of probe at which it is measured. Other sides lie between these, or take the last."""


@cache
def shipped(part: str) -> dict[str, Any]:
    """Return the ``thresholds``, the ``evidence``, or the hashes of the ``weights`` behind them."""
    found: dict[str, Any] = json.loads(FILE.read_text(encoding="utf-8"))[part]
    return found
