"""What a page says of its own making, so that someone else can check it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Self

import attrs

from crossres.numerics.batching import in_threads
from crossres.storage.digest import file_digest
from crossres.watchlist.lookout import Lookout


@attrs.frozen(kw_only=True)
class Record:
    """The command, its time, and its files.

    Attributes
    ----------
    sources, inputs
        The SHA-256 of each file that the model comes from, and of each that was searched. That of
        a file which cannot be read is empty.
    empty
        The files and folders in which no face was found.
    """

    command: str
    version: str
    date: str
    sources: Mapping[Path, str]
    inputs: Mapping[Path, str] = attrs.Factory(dict)
    empty: Sequence[Path] = ()
    notes: Sequence[str] = ()

    @classmethod
    def begun(cls, command: str, sources: Sequence[Path]) -> Self:
        """Describe a search as it starts, because its model's file may change while it runs."""
        date, version = datetime.now().astimezone(), metadata.version("crossres")
        return cls(
            command=command,
            version=version,
            date=f"{date:%Y-%m-%d %H:%M %z}",
            sources=_hashes(sources),
        )

    def ended(self, lookout: Lookout) -> Self:
        """Add what was searched."""
        inputs, empty = _hashes(lookout.files), sorted(lookout.empty)
        return attrs.evolve(self, inputs=inputs, empty=empty, notes=lookout.notes)


def _hashes(files: Sequence[Path]) -> dict[Path, str]:
    def hashed(file: Path) -> str:
        try:
            return file_digest(file) if file.is_file() else ""
        except OSError:
            return ""

    return dict(zip(files, in_threads(hashed, files), strict=True))
