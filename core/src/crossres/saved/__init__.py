"""Fit a method once, save it, and use it on new probes."""

from crossres.saved.calibration import Calibration
from crossres.saved.fitting import fit, fit_gallery
from crossres.saved.model import Answer, Model, load

__all__ = ["Answer", "Calibration", "Model", "fit", "fit_gallery", "load"]
