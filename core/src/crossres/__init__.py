"""Fair comparisons of methods that recognise low-resolution faces.

A synthesized face is a guess, never evidence.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crossres import params
from crossres.contract import (
    Array,
    Embedder,
    Matcher,
    Projector,
    State,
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
from crossres.numerics.pixels import Images, Shape

if TYPE_CHECKING:
    from crossres.api import run
    from crossres.data.pictures import read_picture
    from crossres.experiment.schema import Experiment
    from crossres.results.model import Results
    from crossres.results.store import load_results
    from crossres.saved import Model, fit, fit_gallery, load

__all__ = [
    "Array",
    "ConfigError",
    "ContractError",
    "CrossresError",
    "Degradation",
    "Embedder",
    "Experiment",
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
    "fit",
    "fit_gallery",
    "hookimpl",
    "load",
    "load_results",
    "params",
    "read_picture",
    "run",
]

# Every plugin imports this package, so the heavy half of it loads on first use.
_LAZY = {
    "Experiment": "crossres.experiment.schema",
    "Model": "crossres.saved",
    "Results": "crossres.results.model",
    "fit": "crossres.saved",
    "fit_gallery": "crossres.saved",
    "load": "crossres.saved",
    "load_results": "crossres.results.store",
    "read_picture": "crossres.data.pictures",
    "run": "crossres.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'crossres' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
