"""Embeddings and scores that were computed elsewhere, looked up by each picture's path."""

import csv
import io
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.errors import CrossresError, InputError, Unsupported
from crossres.faces.lists import known_encoding, read_text
from crossres.faces.names import NameIndex
from crossres.methods.checked import Comparer
from crossres.numerics.distance import cosine, negative_distance
from crossres.numerics.pixels import Array, State
from crossres.recognition.recognizer import Recognizer, Route, Step, View
from crossres.storage.digest import file_digest


class _Embeddings(NamedTuple):
    names: NameIndex
    values: Array


class _Scores(NamedTuple):
    """Sorted keys, each a probe's number times the count of paths plus a gallery picture's."""

    names: NameIndex
    paths: list[str]
    keys: Array
    values: Array


@attrs.frozen
class Imported:
    """The parameters of an ``[[imported]]`` table. docs/researchers.md describes the files."""

    pairs_at_once: ClassVar = 1  # A file of scores need hold only the listed pairs.

    embeddings: Path | None = None
    scores: Path | None = None
    score: Literal["cosine", "euclidean"] = "cosine"
    lower_is_closer: bool = False
    exported: bool = False
    encoding: str | None = attrs.field(default=None, validator=known_encoding)

    def __attrs_post_init__(self) -> None:
        if (self.embeddings is None) == (self.scores is None):
            raise ValueError("embeddings or scores must name a file; give one of the two")

    def prepare(self) -> list[Path]:
        """Read the file, and return the list of paths beside it if it has one."""
        self._content()
        return [_paths_of(self._path)] if self._path.suffix.lower() == ".npy" else []

    def look_up(self, state: State, names: Array) -> Templates:
        """Return each picture's embedding, or its number in the file of scores."""
        content = self._content()
        rows = np.array([content.names.find(name, whole=self.exported) for name in names.tolist()])
        if (rows < 0).all():
            problem = Unsupported if self.exported else InputError
            raise problem(f"{self._path.name} has nothing for {names[0]} or the pictures beside it")
        if isinstance(content, _Scores):
            return Templates(rows, rows >= 0)
        values = content.values[rows]
        return Templates(values, (rows >= 0) & np.isfinite(values).all(axis=1) & values.any(axis=1))

    def compare(self, state: State, probes: Array, gallery: Array) -> Array:
        """Score embeddings, or look the scores up."""
        if not isinstance(table := self._content(), _Scores):
            return (cosine if self.score == "cosine" else negative_distance)(probes, gallery)
        found = np.full((len(probes), len(gallery)), np.nan)
        # A file for pairs may give each in either order.
        for first, second in ((gallery, probes[:, None]), (probes[:, None], gallery)):
            wanted = first * len(table.paths) + second
            places = np.searchsorted(table.keys, wanted).clip(max=len(table.keys) - 1)
            found = np.where(table.keys[places] == wanted, table.values[places], found)
        for row, column in np.argwhere(~np.isfinite(found))[:1]:
            both = f"{table.paths[probes[row]]} against {table.paths[gallery[column]]}"
            raise InputError(f"{self._path} has no score for {both}; it needs every comparison")
        return -found if self.lower_is_closer else found

    @property
    def _path(self) -> Path:
        return self.embeddings or self.scores or Path()

    def _content(self) -> _Embeddings | _Scores:
        files = [self._path, *filter(Path.is_file, [_paths_of(self._path)])]
        return _read(self._path, bool(self.scores), self.encoding, tuple(map(file_digest, files)))


@attrs.frozen
class ImportedMethod(Comparer):
    """An `Imported`, as the harness calls it."""

    kind = "matcher"
    required = ("look_up", "compare")

    def look_up(self, state: State, names: Array) -> Templates:
        """Return the templates of some pictures, by their names."""
        templates: Templates = self.instance.look_up(state, names)
        return templates

    def recognizer(self) -> Recognizer:
        """Return its row."""
        route = Route(
            View.EXPORTED if self.instance.exported else View.NAME, (Step("look_up", self),)
        )
        return Recognizer(route, route)


def _paths_of(path: Path) -> Path:
    return path.with_suffix(".txt")


@lru_cache(maxsize=4)
def _read(
    path: Path, scores: bool, encoding: str | None, _version: object
) -> _Embeddings | _Scores:
    reader = _from_numpy if path.suffix.lower() in (".npy", ".npz") else _from_text
    try:
        texts, numbers = reader(path, scores, encoding)
    except CrossresError:
        raise
    except Exception as error:  # Each reader has errors of its own.
        raise InputError(f"{path} cannot be read: {error}") from error
    if not scores:
        if len(texts) != 1 or len(texts[0]) != len(numbers) or numbers.ndim < 2:
            raise InputError(f"{path} must hold one path and one row of numbers for each picture")
        return _Embeddings(NameIndex(texts[0], path), numbers.reshape(len(numbers), -1))
    if numbers.ndim == 2 and len(texts) == 1:
        texts *= 2
    if len(texts) != 2 or numbers.shape not in (tuple(map(len, texts)), (len(texts[0]),)):
        raise InputError(
            f"{path} must hold the paths of the probes and the gallery, and their scores"
        )
    paths, places = np.unique([*texts[0], *texts[1]], return_inverse=True)
    probes, gallery = np.split(places, [len(texts[0])])
    keys = ((probes[:, None] if numbers.ndim == 2 else probes) * len(paths) + gallery).ravel()
    order = np.argsort(keys)
    return _Scores(
        NameIndex(paths.tolist(), path), paths.tolist(), keys[order], numbers.ravel()[order]
    )


def _from_numpy(path: Path, scores: bool, encoding: str | None) -> tuple[list[list[str]], Array]:
    if path.suffix.lower() == ".npy":
        if not _paths_of(path).is_file():
            raise InputError(
                f"{path} needs {_paths_of(path).name} beside it, with a path for each row"
            )
        lines = read_text(_paths_of(path), encoding).split("\n")
        return [[line.strip() for line in lines if line.strip()]], np.load(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    texts = sorted(
        (key for key in arrays if arrays[key].dtype.kind in "US"), key=lambda key: "prob" not in key
    )
    if not texts:  # Each array is named after its picture.
        return [list(arrays)], np.stack([array.ravel() for array in arrays.values()])
    largest = max((array for key, array in arrays.items() if key not in texts), key=np.size)
    if not scores:
        texts = [max(texts, key=lambda key: len(np.unique(arrays[key])))]  # Not the labels.
    elif len(texts) == 2 and "prob" not in texts[0]:
        raise InputError(f"{path}: call the array of the probes' paths 'probes'")
    return [arrays[key].astype(str).tolist() for key in texts], largest


def _from_text(path: Path, scores: bool, encoding: str | None) -> tuple[list[list[str]], Array]:
    lines = [line for line in read_text(path, encoding).split("\n") if line.strip(" \t,;")]
    delimiter = next((mark for mark in "\t;," if mark in lines[-1]), " ")
    rows = list(
        csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True)
    )

    def is_number(cell: str) -> bool:
        try:
            return float(cell.replace(",", ".")) is not None
        except ValueError:
            return False

    names = sum(not is_number(cell) for cell in rows[-1][:2]) or 1
    # pandas calls unnamed columns 0, 1, 2...
    heading = [
        not is_number(row[-1]) or row[-2:] == [str(len(row) - n) for n in (3, 2)] for row in rows
    ]
    start = heading.index(False)
    texts = [[row[column] for row in rows[start:]] for column in range(names)]
    numbers = np.array(
        [[cell.replace(",", ".") or "nan" for cell in row[names:]] for row in rows[start:]], float
    )
    if scores and names == 1:  # A matrix, with the gallery's paths above it.
        return [texts[0], rows[start - 1][-numbers.shape[1] :]], numbers
    return (texts, numbers[:, -1]) if scores else (texts[:1], numbers)
