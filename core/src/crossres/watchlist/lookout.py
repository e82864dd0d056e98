"""`Lookout`: one search, of files, pictures or crops. One bad file stops no other."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs
import numpy as np

from crossres.errors import ConfigError
from crossres.faces.pictures import as_picture, decoded
from crossres.faces.survey import Progress, quietly
from crossres.numerics.batching import batches, core_count, in_threads
from crossres.numerics.pixels import Array
from crossres.recognition.footage.footage import Footage
from crossres.recognition.probes import Probe
from crossres.recognition.reader import Seen
from crossres.recognition.recognizer import joined_templates
from crossres.recognition.searcher import Searcher
from crossres.recognition.stills import Stills, refuse_synthetic
from crossres.watchlist.defaults import footage_for
from crossres.watchlist.items import Item, items_in
from crossres.watchlist.sightings import Sighting

_PROBES_AT_ONCE, _PEOPLE_A_PROBE = 256, 100
"""A search of a large gallery waits for up to so many probes: one for each so many people."""

Thing = TypeVar("Thing")


@attrs.frozen(kw_only=True)
class Lookout:
    """Finds faces, and has a searcher decide on each.

    Attributes
    ----------
    top
        How many candidates each sighting lists.
    tracker
        The user's choice for footage, or None.
    files, empty, notes
        They gather every file that it was given, the sound files and folders in which no face was
        found, and what the user should be told.
    """

    searcher: Searcher
    stills: Stills
    top: int
    tracker: Any = None
    progress: Progress = quietly
    files: list[Path] = attrs.Factory(list)
    empty: list[Path] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)

    def in_files(
        self, paths: Iterable[str | Path], *, tracks: bool, scheduler: str | None = None
    ) -> Iterator[Sighting]:
        """Search files, and folders at any depth. With `tracks`, a folder's pictures are frames."""
        items = items_in(paths, tracks=tracks)
        self.files.extend(file.path for item in items for file in item.files)
        if self.stills.marks and len(items) > 1:
            raise ConfigError(
                f"a box marks a face in one file or track, and there are {len(items)}"
            )
        footage = None
        if kinds := {item.kind for item in items} - {"still"}:
            videos = "video" in kinds
            footage = footage_for(self.stills, self.tracker, videos=videos, tell=self.notes.append)
        if scheduler:
            from crossres.watchlist.spreading import on_cluster

            found = on_cluster(items, self.stills, footage, scheduler, self.progress)
        else:
            found = itertools.chain.from_iterable(
                self._in_videos(list(run), footage)
                if are_videos
                else self._in_blocks(list(run), lambda item: item.probes(self.stills, footage))
                for are_videos, run in itertools.groupby(items, lambda item: item.kind == "video")
            )
        return self._noting_empty(items, self._decided(found))

    def in_pictures(self, pictures: Sequence[Any]) -> Iterator[Sighting]:
        """Search arrays or Pillow images."""

        def read(place: int) -> list[Probe]:
            name = f"pictures[{place}]"
            refuse_synthetic(getattr(pictures[place], "info", {}), name)
            picture = decoded(as_picture(pictures[place], name), name)
            return self.stills.in_picture(picture, place, name)

        return self._decided(self._in_blocks(range(len(pictures)), read))

    def in_crops(self, crops: Sequence[Array]) -> Iterator[Sighting]:
        """Search crops that are as the model takes them."""

        def read(place: int) -> list[Probe]:
            seen = Seen.aligned(crops[place])
            return [Probe(place, 1, [seen], seen.box)]

        return self._decided(self._in_blocks(range(len(crops)), read))

    def _in_blocks(
        self, things: Sequence[Thing], read: Callable[[Thing], Iterable[Probe]]
    ) -> Iterator[list[Probe]]:
        """Make templates on every core. Yield enough of them at a time to be worth a search."""

        def prepared(block: slice) -> list[Probe]:
            return self.stills.finished([probe for thing in things[block] for probe in read(thing)])

        size = int(np.clip(len(things) // (4 * core_count()), 1, 16))
        blocks, waiting = list(batches(len(things), size)), list[Probe]()
        enough = min(_PROBES_AT_ONCE, self.searcher.gallery.count / _PEOPLE_A_PROBE)
        for done, probes in enumerate(in_threads(prepared, blocks, min(core_count(), len(blocks)))):
            if len(blocks) > 4 * core_count():
                self.progress(
                    "Searching pictures", min(len(things), (done + 1) * size), len(things)
                )
            if len(waiting := waiting + probes) >= enough:
                yield waiting
                waiting = []
        yield waiting

    def _in_videos(self, videos: Sequence[Item], footage: Footage | None) -> Iterator[list[Probe]]:
        """Search one video at a time on every core, so that each track is answered as it ends."""
        assert footage
        for video in videos:
            for probe in footage.in_video(video.files[0], self._seconds_of(video.path)):
                yield self.stills.finished([probe])

    def _seconds_of(self, video: Path) -> Callable[[float, float], None]:
        last = -1

        def tell(done: float, total: float) -> None:
            nonlocal last
            if int(done) != last:
                last = int(done)
                self.progress(
                    f"Seconds of {video.name}", last, max(last, round(total)) if total else 0
                )

        return tell

    def _decided(self, found: Iterable[list[Probe]]) -> Iterator[Sighting]:
        for probes in filter(None, found):
            tracks, others = [p.frames for p in probes], [p.others for p in probes]
            templates = joined_templates([p.templates for p in probes if p.templates])
            verdicts = self.searcher.decide(tracks, templates, self.top, others)
            yield from itertools.starmap(Sighting.of, zip(probes, verdicts, strict=True))

    def _noting_empty(self, items: Sequence[Item], found: Iterable[Sighting]) -> Iterator[Sighting]:
        heard_of = set()
        for sighting in found:
            heard_of.add(sighting.probe)
            yield sighting
        self.empty.extend(
            item.path
            for item in items
            if item.path not in heard_of and any(f.path not in heard_of for f in item.files)
        )
