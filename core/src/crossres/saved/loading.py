"""Reading a saved model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crossres.errors import ConfigError
from crossres.methods.checked import CheckedMatcher
from crossres.methods.structure import structure
from crossres.numerics.pixels import Array, State
from crossres.recognition.gallery import Gallery
from crossres.recognition.recognizer import Fitted, Recognizer, View
from crossres.saved import format_1
from crossres.saved.archive import damaged, read_model
from crossres.saved.header import Header
from crossres.saved.model import Model
from crossres.saved.reading import Reader


def load(
    path: str | Path, *, allow_programs: bool = False, methods: Sequence[object] = ()
) -> Model:
    """Read a saved model. No code in the file is run.

    Parameters
    ----------
    allow_programs
        Consent for a model whose matcher is an outside program, such as ``command``.
    methods
        The instances that it was fitted with, if no installed plugin offers their classes.

    Raises
    ------
    InputError
        If the file is damaged, foreign, newer or too large.
    ConfigError
        If it needs consent, a plugin, or an outside file that is missing or has changed.
    """
    path = Path(path)
    version, stored, contents = read_model(path)
    try:
        table, arrays = (
            format_1.migrated(stored, contents) if version == 1 else (stored, dict(contents))
        )
        header = structure(Header, table)
        _check_gallery(header, arrays)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, error) from error
    try:
        built = [saved.build(methods, allow_programs=allow_programs) for saved in header.methods]
        aligner: Any = header.aligner and header.aligner.build(
            methods, allow_programs=allow_programs
        )
        if not isinstance(built[0], CheckedMatcher):
            header.methods[0].verify(built[0])
    except ConfigError as error:
        raise type(error)(f"{path}: {error}") from error
    built = list(map(format_1.in_dlib_frame, built)) if version == 1 else built
    recognizer = Recognizer.of(built[0], View(header.gallery))
    for method in built[1:]:
        recognizer = recognizer.then(Recognizer.of(method))
    states: dict[str, State] = {method.kind: _take(arrays, f"{method.kind}/") for method in built}
    gallery = Gallery(arrays.pop("gallery"), arrays.pop("owners"), len(header.subjects))
    fitted, reading = Fitted(recognizer, states, header.high), (header, recognizer.frame, aligner)
    if version == 1:
        parts = header, fitted, format_1.Format1Reader(*reading), gallery, arrays["thresholds"]
        return format_1.Format1Model(*parts, {}, stored=(stored, contents))
    return Model(header, fitted, Reader(*reading), gallery, arrays.pop("thresholds"), arrays)


def _take(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {
        key.removeprefix(prefix): arrays.pop(key) for key in list(arrays) if key.startswith(prefix)
    }


def _check_gallery(header: Header, arrays: Mapping[str, Array]) -> None:
    gallery, owners = arrays.get("gallery"), arrays.get("owners")
    if gallery is None or owners is None or gallery.dtype.kind not in "biuf":
        raise ValueError("it has no gallery of numbers")
    if owners.dtype != np.int64 or owners.ndim != 1 or owners.shape != gallery.shape[:1]:
        raise ValueError("its gallery does not have one owner a row")
    known = (owners >= 0) & (owners < len(header.subjects))
    if not known.all() or (np.diff(owners) < 0).any() or (header.subjects and not len(owners)):
        raise ValueError("its gallery does not agree with its subjects")
    sizes = [band.size for band in header.calibration.bands] if header.calibration else []
    thresholds = arrays["thresholds"]
    if thresholds.shape != (len(sizes), len(header.subjects)) or thresholds.dtype.kind != "f":
        raise ValueError("it does not have a threshold for each size and person")
    if sizes != sorted(set(sizes)) or bool(sizes) != bool(header.calibration):
        raise ValueError("its sizes are not in rising order")
