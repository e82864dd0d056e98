"""The ``[data]`` and ``[training]`` tables of an experiment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import attrs

from crossres.errors import ConfigError
from crossres.faces.limits import MAX_SIDE
from crossres.faces.lists import WORKBOOKS, known_encoding
from crossres.faces.pairs import pairs_in
from crossres.faces.video import is_video
from crossres.methods.finders import CheckedAligner
from crossres.methods.resolve import resolve
from crossres.methods.structure import structure
from crossres.params import number
from crossres.records import Layout

DEFAULT_SIDE = 96
DEFAULT_LAYOUT = "folders"
DEFAULT_ALIGNER = "yunet"


def _source(value: str | Path) -> Literal["orl"] | Path:
    return "orl" if value == "orl" else Path(value)


@attrs.frozen
class DataSpec:
    """Which faces to load, and how to crop them.

    Attributes
    ----------
    source
        ``"orl"`` for the built-in set, or a folder, a manifest, a video, or a ``.mat`` or ``.bin``
        file.
    size
        The side of the high-resolution crops: by default 96, or a ``.mat`` set's own. If it is
        not set, a matcher gets sharp pictures at the side of its own frame.
    align
        False if the pictures are crops already. A ``.mat`` set is never aligned.
    frame
        The frame that ready crops are in. A matcher with another frame gets them moved into its
        own.
    layout
        How a folder names its files: a name, or a table of ``name`` and parameters.
    aligner
        What finds the faces that have no coordinates, chosen in the same way.
    colour
        By default, true if any picture has colour in its pixels.
    pairs
        The list of verification pairs; by default the one in the set's folder.
    encoding
        That of the manifest and of the list of pairs, where it cannot be told from them.
    boxes, boxes_width
        A video's table of labelled boxes: by default the ``.csv`` file of the same name. If they
        were drawn on a larger or smaller copy of the video, the width of that copy.
    gallery
        A folder of portraits to enrol, beside a video. Its boxes are then the probes.
    tracks
        False makes every frame a probe of its own.
    """

    source: Literal["orl"] | Path = attrs.field(converter=_source)
    size: int | None = number(None, at_least=4, at_most=MAX_SIDE)
    align: bool = True
    layout: Any = DEFAULT_LAYOUT
    aligner: Any = DEFAULT_ALIGNER
    colour: bool | None = None
    pairs: Path | None = None
    frame: Literal["dlib", "arcface"] | None = None
    encoding: str | None = attrs.field(default=None, validator=known_encoding)
    boxes: Path | None = None
    boxes_width: int | None = number(None, at_least=1)
    gallery: Path | None = None
    tracks: bool = True

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Self:
        """Build one from its keys."""
        return structure(cls, table)

    @property
    def side(self) -> int:
        """The side of the large pictures that methods learn from and synthesize."""
        return self.size or DEFAULT_SIDE

    @property
    def aligns(self) -> bool:
        """Whether pictures without coordinates go to the aligner."""
        return (
            self.align
            and not self.frame
            and Path(self.source).suffix.lower() not in (".mat", ".bin")
        )

    @property
    def kind(self) -> Literal["orl", "folder", "manifest", "mat", "bin", "video"]:
        """What the source is."""
        if self.source == "orl":
            return "orl"
        if self.source.is_dir():
            return "folder"
        if not self.source.is_file():
            hint = " Did you mean 'orl'?" if self.source.name.lower() == "orl" else ""
            raise ConfigError(f"the source {self.source} does not exist.{hint}")
        suffix = self.source.suffix.lower()
        if suffix in (".csv", ".tsv", ".txt", *WORKBOOKS):
            return "manifest"
        if suffix in (".mat", ".bin"):
            return "mat" if suffix == ".mat" else "bin"
        if is_video(self.source):
            return "video"
        raise ConfigError(
            f"the source {self.source} must be a folder, a manifest (.csv, .tsv, .txt or .xlsx), a "
            "video, a .mat or .bin file, or 'orl'; unpack an archive, and save another spreadsheet "
            "as CSV"
        )

    @property
    def boxes_file(self) -> Path:
        """The table of a video's boxes."""
        return self.boxes or Path(self.source).with_suffix(".csv")

    @property
    def pairs_file(self) -> Path | None:
        """The list of pairs that it names, or the one that lies in its folder."""
        return self.pairs or (
            pairs_in(self.folder) if self.kind in ("folder", "manifest") else None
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
        if self.kind != "video" and (self.boxes or self.boxes_width or self.gallery):
            raise ConfigError(f"boxes and gallery go with a video, and {self.source} is not one")
        if self.kind == "video" and not self.boxes_file.is_file():
            raise ConfigError(
                f"{self.source} is a video, so it needs a table of labelled boxes, and "
                f"{self.boxes_file} does not exist. To search a video, use crossres identify"
            )
        if self.gallery and not self.gallery.is_dir():
            raise ConfigError(f"the gallery {self.gallery} is not a folder")
        if self.kind == "folder":
            self.make_layout()
        # The default is left until a picture needs it: most sets never do.
        if self.aligner != DEFAULT_ALIGNER:
            self.make_aligner()

    def make_layout(self) -> Layout:
        """Build the chosen layout."""
        layout: Layout = resolve(self.layout, "layout", where="layout", base=self.folder)
        return layout

    def make_aligner(self) -> CheckedAligner:
        """Build the chosen aligner."""
        aligner: CheckedAligner = resolve(
            self.aligner, "aligner", where="aligner", base=self.folder
        )
        return aligner
