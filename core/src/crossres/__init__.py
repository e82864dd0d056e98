"""Fair comparisons of methods that recognise low-resolution faces.

A synthesized face is a guess, never evidence.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crossres import params
from crossres.camera import Camera
from crossres.contract import (
    Embedder,
    Matcher,
    Projector,
    Synthesizer,
    Templates,
    Training,
)
from crossres.degradation import Degradation
from crossres.errors import (
    ConfigError,
    ContractError,
    CrossresError,
    InputError,
    Unavailable,
    Unsupported,
)
from crossres.hookspecs import Offers, hookimpl
from crossres.numerics.pixels import Array, Images, Shape, State

if TYPE_CHECKING:
    from crossres.conformance.checks import check
    from crossres.faces.faces import Faces
    from crossres.faces.pictures import read_picture
    from crossres.recognition.probe_maker import ProbeMaker
    from crossres.recognition.searcher import Candidate
    from crossres.storage.cache import scratch_folder
    from crossres.study.api import run
    from crossres.study.experiment.schema import Experiment
    from crossres.study.report.results import Results, load_results
    from crossres.watchlist.changes import enrol
    from crossres.watchlist.compare import compare
    from crossres.watchlist.fit import fit, fit_gallery
    from crossres.watchlist.load import load
    from crossres.watchlist.model import Model
    from crossres.watchlist.sightings import Sighting

# ONNX Runtime reports to its maker unless this is set before it is imported. No module above
# imports it, and the processes that crossres starts inherit the setting.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Array",
    "Camera",
    "Candidate",
    "ConfigError",
    "ContractError",
    "CrossresError",
    "Degradation",
    "Embedder",
    "Experiment",
    "Faces",
    "Images",
    "InputError",
    "Matcher",
    "Model",
    "Offers",
    "ProbeMaker",
    "Projector",
    "Results",
    "Shape",
    "Sighting",
    "State",
    "Synthesizer",
    "Templates",
    "Training",
    "Unavailable",
    "Unsupported",
    "check",
    "compare",
    "enrol",
    "fit",
    "fit_gallery",
    "hookimpl",
    "load",
    "load_results",
    "params",
    "read_picture",
    "run",
    "scratch_folder",
]

# Every plugin imports this package, so the heavy half of it loads on first use.
_LAZY = {
    "Candidate": "crossres.recognition.searcher",
    "Experiment": "crossres.study.experiment.schema",
    "Faces": "crossres.faces.faces",
    "Model": "crossres.watchlist.model",
    "ProbeMaker": "crossres.recognition.probe_maker",
    "Results": "crossres.study.report.results",
    "Sighting": "crossres.watchlist.sightings",
    "check": "crossres.conformance.checks",
    "compare": "crossres.watchlist.compare",
    "enrol": "crossres.watchlist.changes",
    "fit": "crossres.watchlist.fit",
    "fit_gallery": "crossres.watchlist.fit",
    "load": "crossres.watchlist.load",
    "load_results": "crossres.study.report.results",
    "read_picture": "crossres.faces.pictures",
    "run": "crossres.study.api",
    "scratch_folder": "crossres.storage.cache",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'crossres' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
