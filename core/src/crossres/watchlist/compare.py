"""Comparing one probe with one person, without a model file."""

from pathlib import Path
from typing import Any

from crossres.faces.survey import quietly
from crossres.recognition.builder import Tools
from crossres.watchlist.fit import fit_gallery
from crossres.watchlist.model import Model
from crossres.watchlist.sightings import Sighting
from crossres.watchlist.sources import newcomers, read_gallery


def compare(probe: Any, portrait: Any) -> list[Sighting]:
    """Compare each face or track of a probe with one person, by the default method.

    Each answer has one candidate, with a likelihood ratio. It never proves identity.

    Parameters
    ----------
    probe
        A picture, a folder of frames or a video; or an array or a Pillow image.
    portrait
        A sharp picture of the person, or a folder of several; or an array or a Pillow image.
    """
    model = model_of(portrait)
    if isinstance(probe, str | Path):
        return model.identify_files(probe, tracks=Path(probe).is_dir())
    return model.identify(probe)


def model_of(portrait: Any) -> Model:
    """Return the default model of one person, who is named after their file or folder."""
    name = "the portrait's person"
    if isinstance(portrait, str | Path):
        path = Path(portrait)
        name = path.resolve().name if path.is_dir() else path.stem
    with Tools.opened(quietly) as tools:
        faces = read_gallery(newcomers(portrait, name, {}), tools)
    return fit_gallery(faces)
