"""Reading a saved model, and bringing it up to date if its methods have new weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from crossres.errors import ConfigError, Unavailable
from crossres.faces.survey import Progress, quietly
from crossres.methods.checked import CheckedMatcher
from crossres.recognition.builder import Tools
from crossres.recognition.recognizer import Recognizer, View
from crossres.watchlist.format_1 import in_dlib_frame
from crossres.watchlist.from_faces import calibrator_of, made_again, signed_again
from crossres.watchlist.header import SavedMethod, programs_in
from crossres.watchlist.model import Model, outdated
from crossres.watchlist.store import read_contents

_ROUNDING = 1e-4  # Of a threshold that another machine worked out.


def load(
    path: str | Path,
    *,
    allow_programs: bool = False,
    methods: Sequence[object] = (),
    progress: Progress = quietly,
) -> Model:
    """Read a saved model. No code in the file is run, and the file is not changed.

    If a method's weights have changed since, everyone is enrolled again from the pictures that the
    model keeps. Its `Model.notes` then say so, and saving it spares the next load that work.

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
        If it needs consent, a plugin, or an outside file that is missing.
    """
    return read_model(Path(path), allow_programs, methods, progress, searched=True)


def read_model(
    path: Path,
    allow_programs: bool,
    methods: Sequence[object],
    progress: Progress,
    *,
    searched: bool,
) -> Model:
    """Do the work of `load`. A model that is only to be changed is quicker to read."""
    contents, revision = read_contents(path, searched=searched)
    header = contents.header
    try:
        built = [saved.build(methods, allow_programs=allow_programs) for saved in header.methods]
        aligner: Any = header.aligner and header.aligner.build(
            methods, allow_programs=allow_programs
        )
        built = list(map(in_dlib_frame, built)) if header.first_format else built
        recognizer = Recognizer.of(built[0], View(header.gallery))
        for method in built[1:]:
            recognizer = recognizer.then(Recognizer.of(method))
        model = Model(contents, recognizer, aligner, revisions={path.resolve(): revision})
        model = _up_to_date(model, path, progress)
        first = model.recognizer.methods[0]
        files = (
            None
            if isinstance(first, CheckedMatcher)
            else model.header.methods[0].changed_files(first)
        )
        if files is not None:
            raise outdated(first, files)
        return model
    except ConfigError as error:
        raise type(error)(f"{path}: {error}") from error


def _up_to_date(model: Model, path: Path, progress: Progress) -> Model:
    """Enrol everyone again if files have changed. If that cannot be done, a search says so."""
    try:
        changes = model.changed_files()
    except Unavailable:
        return model
    to_store = f"To store that, run: crossres enrol {path}"
    if not changes:
        return _with_current_thresholds(model, to_store)
    # Consent to run a program was given for the one that the model was fitted with.
    if any(programs_in(method) for method, _ in changes):
        return model
    if model.aligner and all(method is model.aligner for method, _ in changes):
        header = attrs.evolve(model.header, aligner=SavedMethod.of(model.aligner))
        change = (
            f"The weights of the aligner {model.aligner.name} have changed. The templates do not "
            "depend on them, so the model now uses the new ones, with its old thresholds."
        )
        contents = attrs.evolve(model.contents, header=header)
        return attrs.evolve(model, contents=contents, notes=(change, to_store))
    if not model.contents.roll.has_pictures:
        return model
    with Tools.opened(progress) as tools:
        made = made_again(model, signed_again(model, model.contents.roll, tools), tools)
    names = " and ".join(method.name for method, _ in changes)
    notes = (
        f"The weights of {names} have changed, so everyone was enrolled again from their pictures.",
        to_store,
    )
    return attrs.evolve(made, notes=(*notes, *made.notes))


def _with_current_thresholds(model: Model, to_store: str) -> Model:
    """Take the thresholds that the method ships now, because they go with its scores."""
    if not ((old := model.contents.calibration) and old.shipped):
        return model
    shipped = calibrator_of(model, model.contents.roll, quietly).shipped
    new = shipped.with_margins_of(old) if shipped else old
    if new.sizes == old.sizes and np.allclose(new.thresholds, old.thresholds, atol=_ROUNDING):
        return model
    change = f"{model.recognizer.comparer.name} now ships other thresholds, which the model uses."
    contents = attrs.evolve(model.contents, calibration=new)
    return attrs.evolve(model, contents=contents, notes=(change, to_store))
