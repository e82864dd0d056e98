"""The ``[data]`` and ``[training]`` tables of an experiment."""

from pathlib import Path
from typing import Any, Literal

import attrs

from crossres.data.limits import MAX_SIDE
from crossres.errors import ConfigError
from crossres.methods.resolve import resolve
from crossres.params import number
from crossres.records import Aligner, Layout

DEFAULT_SIDE = 96
DEFAULT_LAYOUT = "folders"
DEFAULT_ALIGNER = "dlib-hog"


def _source(value: str | Path) -> Literal["orl"] | Path:
    return "orl" if value == "orl" else Path(value)


@attrs.frozen
class DataSpec:
    """Which faces to load, and how to crop them.

    Attributes
    ----------
    source
        ``"orl"`` for the built-in set, or a folder, a ``.csv`` manifest or a ``.mat`` file.
    size
        The side of the high-resolution crops: 96 by default, or a ``.mat`` set's own.
    align
        False if the pictures are crops already. A ``.mat`` set is never aligned.
    layout
        How a folder names its files: a name, or a table of ``name`` and parameters.
    aligner
        What finds the faces that have no coordinates, chosen in the same way.
    colour
        By default, true if any picture has colour in its pixels.
    pairs
        Verification trials in LFW's format; by default ``pairs.txt`` in the set's folder.
    """

    source: Literal["orl"] | Path = attrs.field(converter=_source)
    size: int | None = number(None, at_least=4, at_most=MAX_SIDE)
    align: bool = True
    layout: str | dict[str, Any] = DEFAULT_LAYOUT
    aligner: str | dict[str, Any] = DEFAULT_ALIGNER
    colour: bool | None = None
    pairs: Path | None = None

    @property
    def kind(self) -> Literal["orl", "folder", "csv", "mat"]:
        """What the source is."""
        if self.source == "orl":
            return "orl"
        if self.source.is_dir():
            return "folder"
        if not self.source.is_file():
            hint = " Did you mean 'orl'?" if self.source.name.lower() == "orl" else ""
            raise ConfigError(f"the source {self.source} does not exist.{hint}")
        if self.source.suffix.lower() in (".csv", ".tsv"):
            return "csv"
        if self.source.suffix.lower() == ".mat":
            return "mat"
        raise ConfigError(
            f"the source {self.source} must be a folder, a .csv manifest, a .mat file or 'orl'; "
            "unpack an archive, and save a spreadsheet as CSV UTF-8"
        )

    @property
    def folder(self) -> Path:
        """Where the set's names, and paths in the layout's and aligner's tables, start from."""
        if self.source == "orl":
            return Path()
        return self.source if self.source.is_dir() else self.source.parent

    def check(self) -> None:
        """Raise `ConfigError` for what is wrong with this table, without reading any picture."""
        if self.kind != "folder" and self.layout != DEFAULT_LAYOUT:
            raise ConfigError(f"a layout describes a folder, and {self.source} is not one")
        if self.pairs and not self.pairs.is_file():
            raise ConfigError(f"the pairs file {self.pairs} does not exist")
        if self.kind == "folder":
            self.make_layout()
        # The default is left until a picture needs it: most sets never do.
        if self.aligner != DEFAULT_ALIGNER:
            self.make_aligner()

    def make_layout(self) -> Layout:
        """Build the chosen layout."""
        layout: Layout = resolve(self.layout, "layout", where="layout", base=self.folder)
        return layout

    def make_aligner(self) -> Aligner:
        """Build the chosen aligner."""
        aligner: Aligner = resolve(self.aligner, "aligner", where="aligner", base=self.folder)
        return aligner
