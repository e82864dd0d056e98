"""What a search is given, as a list of stills, folders of frames and videos."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from crossres.errors import InputError
from crossres.faces.folder import scan
from crossres.faces.pictures import is_picture
from crossres.faces.video import is_video
from crossres.recognition.footage.footage import Footage
from crossres.recognition.probes import File, Probe
from crossres.recognition.stills import Stills


class Item(NamedTuple):
    """One thing to search: a still, a video, or the pictures of a folder that are its frames."""

    kind: Literal["still", "video", "frames"]
    files: list[File]

    @property
    def path(self) -> Path:
        """The file, or the folder of the frames."""
        return self.files[0].path.parent if self.kind == "frames" else self.files[0].path

    def probes(self, stills: Stills, footage: Footage | None) -> Iterable[Probe]:
        """Return all that is found in it."""
        if self.kind == "still":
            return stills.in_file(self.files[0])
        assert footage
        if self.kind == "frames":
            return footage.in_folder(self.files)
        return footage.in_video(self.files[0], lambda *_: None)


def items_in(paths: Iterable[str | Path], *, tracks: bool) -> list[Item]:
    """List some files, and folders at any depth. With `tracks`, a folder's pictures are frames."""
    items: dict[object, Item] = {}
    for place, path in enumerate(files_in(paths, lambda path: is_picture(path) or is_video(path))):
        if is_video(path):
            items[place] = Item("video", [File(path)])
        elif tracks:
            items.setdefault(path.parent, Item("frames", [])).files.append(File(path))
        else:
            items[place] = Item("still", [File(path)])
    return list(items.values())


def files_in(paths: Iterable[str | Path], wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield each file, and the `wanted` ones at any depth in each folder, or else that folder."""
    for path in map(Path, paths):
        names: list[str] = []
        with suppress(InputError):
            names = scan(path, wanted)[0] if path.is_dir() else []
        yield from [path / name for name in names] or [path]
