"""A fitted model, and its way to and from a file."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from crossres.contract import Array
from crossres.errors import ConfigError, InputError
from crossres.methods.resolve import resolve
from crossres.methods.structure import structure, unstructure
from crossres.numerics.pixels import Images, to_images
from crossres.saved.archive import damaged, read_model, write_model
from crossres.saved.calibration import Calibration
from crossres.saved.engine import Engine
from crossres.saved.header import Header, refuse_programs


class Answer(NamedTuple):
    """The outcome of one search. A match is a lead to check, never proof.

    Attributes
    ----------
    subject
        Who matched. None for ``no-match``: the closest stranger is not a candidate.
    score
        The best score in the gallery, or None if the probe is flat or failed to enrol.
    """

    decision: Literal["match", "no-match"]
    subject: str | None
    score: float | None


@attrs.frozen(eq=False, repr=False)
class Model:
    """A method fitted at one size. `fit`, `fit_gallery` and `load` return one.

    Attributes
    ----------
    header
        Its method, matcher, shapes, subjects and calibration.
    notes
        What `fit` left out or could not do. They are not saved.
    """

    header: Header
    engine: Engine
    notes: tuple[str, ...] = ()

    def synthesize(self, low: ArrayLike) -> Images:
        """Guess large faces. A guess is never evidence.

        Parameters
        ----------
        low : (n, height, width[, channels])
            Probes of the fitted size, as floats in 0..1 or as uint8.

        Returns
        -------
        float32 (n, height, width, channels) in 0..1, rounded to 8 bits.
        """
        self.check_synthesizes()
        return self.engine.synthesize(self._probes(low))

    def identify(self, low: ArrayLike) -> list[Answer]:
        """Search the gallery for each probe, given as for `synthesize`."""
        calibration = self.calibration
        found = self.engine.search(self._probes(low))
        return [
            Answer("match", self.header.subjects[subject], score)
            if accepted
            else Answer("no-match", None, score if np.isfinite(score) else None)
            for accepted, subject, score in zip(
                calibration.accepts(found), found.subjects, found.best.tolist(), strict=True
            )
        ]

    def save(self, path: str | Path) -> None:
        """Write the model atomically, readable by its owner only.

        Raises
        ------
        ConfigError
            If `path` exists and is not a crossres model.
        """
        engine = self.engine
        arrays = {f"method/{key}": array for key, array in engine.state.items()}
        arrays |= {f"matcher/{key}": array for key, array in engine.matcher_state.items()}
        arrays |= {"gallery": engine.gallery, "owners": engine.owners}
        write_model(Path(path), unstructure(self.header), arrays)

    @cached_property
    def calibration(self) -> Calibration:
        """The threshold. Raises `ConfigError` if the model cannot identify."""
        if self.header.calibration is None:
            raise ConfigError(
                "this model has no gallery, so it only synthesizes. Fit it again with two or more "
                "people and a matcher, such as --matcher lgbp."
            )
        # Checked this late so that a machine without the matcher's files can still synthesize.
        if self.header.matcher and self.engine.matcher:
            self.header.matcher.verify(self.engine.matcher)
        return self.header.calibration

    def check_synthesizes(self) -> None:
        """Raise `ConfigError` if the model draws no faces."""
        if self.header.kind == "projector":
            name = self.engine.method.name
            raise ConfigError(f"{name} is a projector, which draws no faces; use identify")

    def __repr__(self) -> str:
        low, high, people = self.header.low, self.header.high, len(self.header.subjects)
        return f"<Model {self.engine.method.name}, {low} to {high}, {people} people enrolled>"

    def _probes(self, low: ArrayLike) -> Images:
        probes, wanted = as_images(low, "low"), (*self.header.low, self.header.channels)
        if probes.shape[1:] != wanted:
            raise InputError(f"each probe has shape {probes.shape[1:]}; this model takes {wanted}")
        return probes


def load(path: str | Path, *, allow_programs: bool = False) -> Model:
    """Read a saved model. No code in the file is run.

    Parameters
    ----------
    allow_programs
        Consent for a model whose matcher is an outside program, such as ``command``.

    Raises
    ------
    InputError
        If the file is damaged, foreign, newer or too large.
    ConfigError
        If it needs consent, a plugin, or an outside file that is missing or has changed.
    """
    path = Path(path)
    table, arrays = read_model(path)
    try:
        header = structure(Header, table)
        _check_gallery(header, arrays)
    except ValueError as error:
        raise damaged(path, error) from error
    try:
        method = resolve(header.method.table, header.kind)
        matcher = resolve(header.matcher.table, "matcher") if header.matcher else None
        if not allow_programs:
            refuse_programs(method)
            refuse_programs(matcher)
        header.method.verify(method)
    except ConfigError as error:
        raise type(error)(f"{path}: {error}") from error
    states = _below(arrays, "method/"), _below(arrays, "matcher/")
    gallery, owners = arrays["gallery"], arrays["owners"]
    return Model(
        header, Engine(method, states[0], header.high, matcher, states[1], gallery, owners)
    )


def as_images(pictures: ArrayLike, name: str) -> Images:
    """Return a user's batch of pictures as `Images`, or raise `InputError`."""
    array: Any = np.asarray(pictures)
    if array.ndim == 3:
        array = array[..., None]
    if array.ndim != 4 or array.shape[3] not in (1, 3) or 0 in array.shape[1:]:
        wanted = "(n, height, width) or (n, height, width, 1 or 3)"
        raise InputError(f"{name} has shape {np.shape(pictures)}; it must be {wanted}")
    if array.dtype == np.uint8:
        return to_images(array)
    if array.dtype.kind != "f" or not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"{name} must be uint8, or floats within 0..1; scale or clip it")
    return np.asarray(array, dtype=np.float32)


def _below(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def _check_gallery(header: Header, arrays: Mapping[str, Array]) -> None:
    gallery, owners = arrays.get("gallery"), arrays.get("owners")
    if gallery is None or owners is None or gallery.dtype.kind not in "biuf":
        raise ValueError("it has no gallery of numbers")
    if owners.dtype != np.int64 or owners.ndim != 1 or owners.shape != gallery.shape[:1]:
        raise ValueError("its gallery does not have one owner a row")
    known = (owners >= 0) & (owners < len(header.subjects))
    if not known.all() or (np.diff(owners) < 0).any() or (header.subjects and not len(owners)):
        raise ValueError("its gallery does not agree with its subjects")
