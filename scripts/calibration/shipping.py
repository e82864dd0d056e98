"""Measuring the whole calibration, and writing the file that ships."""

import json
from collections.abc import Sequence

import numpy as np

from calibration.levels import Levels, Strangers, as_shipped
from calibration.material import Material
from calibration.ratios import Pairs, fit_ratios
from calibration.searches import searches, without_doubles
from crossres.numerics.batching import in_threads
from crossres.recognition.recognizer import Scorer
from crossres.storage.digest import file_digest
from crossres_matchers import sface
from crossres_tiny import calibration, thresholds

_DRAWS, _PROBES = 150, 500
_MOST_ENROLLED = 0.8  # Of a set, so that some of its people are left as strangers.
_SMALL_BELOW = 100  # People in a set.
_RATIOS_AT = (1, 3, 10, 30, 300)


def weights_now() -> dict[str, str]:
    """Return the SHA-256 of each file of weights that the default method's scores depend on."""
    files = sorted(calibration.FILE.parent.glob("*.npz"))
    return {file.name: file_digest(file) for file in files} | {"sface": sface.WEIGHTS.sha256}


def write_calibration(sets: Sequence[Material], scorer: Scorer) -> None:
    """Fit the thresholds and the ratios to some sets, each of which counts the same."""
    sets = [without_doubles(own, scorer) if _is_small(own) else own for own in sets]
    # FairFace has one picture of each person, so it says nothing of how one person's differ.
    mated = [material.name != "fairface" for material in sets]

    def measure(people: int) -> tuple[Levels, list[Pairs]]:
        large, small, pairs = list[Strangers](), list[Strangers](), []
        for material, has_mates in zip(sets, mated, strict=True):
            if people <= _MOST_ENROLLED * len(material.subjects):
                found = list(searches(material, scorer, people, _DRAWS, _PROBES))
                (small if _is_small(material) else large).append(Strangers.of(found))
                pairs += [Pairs.of(found)] if has_mates and people in _RATIOS_AT else []
        return Levels.of(large, small), pairs

    levels, pairs = zip(*in_threads(measure, thresholds.PEOPLE), strict=True)
    people = [len(m.subjects) for m, has_mates in zip(sets, mated, strict=True) if has_mates]
    measured = {
        "thresholds": as_shipped(levels),
        "evidence": fit_ratios([group for own in pairs for group in own], people),
    }
    parts = [f' "weights": {json.dumps(weights_now())}']
    for name, part in measured.items():
        lines = (f'  "{key}": {np.round(value, 4).tolist()}' for key, value in part.items())
        parts.append(f' "{name}": {{\n' + ",\n".join(lines) + "\n }")
    calibration.FILE.write_text("{\n" + ",\n".join(parts) + "\n}\n", encoding="utf-8")


def _is_small(material: Material) -> bool:
    return len(material.subjects) < _SMALL_BELOW
