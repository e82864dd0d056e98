"""Reading the faces that a user gives: a gallery, one person's pictures, or strangers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from crossres.errors import ConfigError, InputError
from crossres.faces.catalogue import Catalogue
from crossres.faces.faces import Faces, listing
from crossres.faces.folder import scan
from crossres.faces.names import is_one_line, tidy
from crossres.faces.pictures import Picture, as_picture, is_picture
from crossres.faces.spec import DataSpec
from crossres.recognition.builder import Tools
from crossres.recognition.calibration.strangers import most_strangers
from crossres.records import Entry
from crossres.storage.digest import seeded

Source = str | Path | DataSpec | Faces


def checked(source: Source, keys: Mapping[str, Any]) -> DataSpec | Faces:
    """Return a source that is ready to be listed. A path gets these keys of ``[data]``."""
    if isinstance(source, Faces):
        return source
    spec = source if isinstance(source, DataSpec) else DataSpec.of({"source": source, **keys})
    spec.check()
    return spec


def newcomers(source: Any, name: str | None, keys: Mapping[str, Any]) -> Catalogue | Faces:
    """List the faces to add: a set, or one picture or a folder of them under one `name`."""
    path = Path(source) if isinstance(source, str | Path) else None
    one_file = path is not None and not path.is_dir() and is_picture(path)
    if name is None and not one_file:
        if not isinstance(source, Source):
            raise ConfigError("a picture in memory needs the name of its person")
        return listing(checked(source, keys))
    subject = path.stem if name is None and path else name or ""
    if not is_one_line(subject):
        raise ConfigError(f"the name is {subject!r}; it must be one line of visible text")
    pictures: dict[str, Picture] = {}
    if path is None and not isinstance(source, Source):
        pictures = {"the picture": as_picture(source, "source")}
    elif path and (one_file or not path.exists()):
        pictures = {path.name: str(path.absolute())}
    elif path and path.is_dir():
        pictures = {file: str(path.absolute() / file) for file in scan(path)[0]}
    if not pictures:
        raise ConfigError(
            f"a name goes with a picture, or a folder of pictures; {source} is neither"
        )
    entries = [Entry(file, tidy(subject)) for file in pictures]
    spec = DataSpec.of({"source": path or "the picture", **keys})
    return Catalogue(entries, list(pictures.values()), spec)


def read_gallery(listed: Catalogue | Faces, tools: Tools) -> Faces:
    """Return a set's usable faces, without its probes. Its notes say what was left out."""
    probes = np.array(listed.roles) == "probe"
    if probes.all():
        raise InputError(f"{listed.spec.source} has no face to enrol: every picture is a probe")
    faces = tools.read(listed.take(np.flatnonzero(~probes)))
    left_out = [f"Left out {probes.sum()} pictures whose role is probe."] if probes.any() else []
    usable = attrs.evolve(faces.take(np.flatnonzero(faces.usable)), notes=(*left_out, *faces.notes))
    if (usable.roles == "train").all():
        raise InputError(" ".join([f"{faces.spec.source} has no face to enrol.", *faces.notes]))
    return usable


def read_strangers(
    source: Source, keys: Mapping[str, Any], fpir: float, seed: int, tools: Tools
) -> Faces:
    """Return one usable picture of each of as many other people as are worth trying."""
    is_folder = isinstance(source, str | Path) and Path(source).is_dir()
    listed = listing(checked(source, {**keys, "layout": "any-names"} if is_folder else keys))
    subjects = list(listed.subjects)
    labelled = len(set(subjects)) > 1
    firsts: dict[object, int] = {}
    for row, subject in enumerate(subjects):
        firsts.setdefault(subject if labelled and subject else row, row)
    rows = seeded(seed, "others").permutation(list(firsts.values()))[: most_strangers(fpir)]
    others = tools.read(listed.take(np.sort(rows)))
    others = attrs.evolve(others, roles=np.full(len(others), "", "U10"))
    return others.take(np.flatnonzero(others.usable))
