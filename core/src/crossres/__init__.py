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
    from crossres.api import run
    from crossres.data.faces import Faces
    from crossres.data.pictures import read_picture
    from crossres.experiment.schema import Experiment
    from crossres.kit.checks import check
    from crossres.report.results import Results, load_results
    from crossres.saved.enrolling import enrol
    from crossres.saved.fitting import fit, fit_gallery
    from crossres.saved.loading import load
    from crossres.saved.model import Model
    from crossres.storage.cache import scratch_folder

# ONNX Runtime reports to its maker unless this is set before it is imported. No module above
# imports it, and the processes that crossres starts inherit the setting.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Array",
    "Camera",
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
    "Projector",
    "Results",
    "Shape",
    "State",
    "Synthesizer",
    "Templates",
    "Training",
    "Unavailable",
    "Unsupported",
    "check",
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
    "Experiment": "crossres.experiment.schema",
    "Faces": "crossres.data.faces",
    "Model": "crossres.saved.model",
    "Results": "crossres.report.results",
    "check": "crossres.kit.checks",
    "enrol": "crossres.saved.enrolling",
    "fit": "crossres.saved.fitting",
    "fit_gallery": "crossres.saved.fitting",
    "load": "crossres.saved.loading",
    "load_results": "crossres.report.results",
    "read_picture": "crossres.data.pictures",
    "run": "crossres.api",
    "scratch_folder": "crossres.storage.cache",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'crossres' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
