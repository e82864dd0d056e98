"""From a video, or a folder of frames, to a probe for each person's track."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import attrs
import numpy as np

from crossres.errors import InputError
from crossres.faces.video import Still, Video, clock
from crossres.frames import ARCFACE, outline
from crossres.methods.finders import CheckedDetector, CheckedTracker
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Bytes, with_channels
from crossres.recognition.exhibits import FRAME_SIDE, Cutout, Exhibit, Scene
from crossres.recognition.footage import marks
from crossres.recognition.footage.cast import with_others
from crossres.recognition.footage.glimpses import Glimpse
from crossres.recognition.footage.judge import Judge
from crossres.recognition.footage.looks import Look, looks_at, plain_looks
from crossres.recognition.footage.marks import Mark
from crossres.recognition.footage.tracks import Track, tracks_in
from crossres.recognition.probes import File, Probe
from crossres.recognition.stills import Stills
from crossres.recognition.templater import Templater
from crossres.records import Face, Follower

_FOLDER_RATE = 10  # The frames a second that a folder's pictures are taken to have.
_IN_A_SCENE = 0.25  # The most of a picture's longer side that its largest face fills.


@attrs.frozen
class Footage:
    """Finds and follows faces, and makes their templates. It needs no gallery.

    Attributes
    ----------
    stills
        It reads a folder's frames, and has the model's templater and the user's options.
    referee
        What tells whether frames show one person, if anything can.
    """

    stills: Stills
    detector: CheckedDetector
    tracker: CheckedTracker
    referee: Templater | None

    def in_folder(self, files: Sequence[File]) -> list[Probe]:
        """Return a track for each person in some pictures that are frames."""
        folder, problems, paths = files[0].path.parent, list[Probe](), list[Path]()

        def looks() -> Iterator[Look]:
            paths.clear()
            read = partial(self.stills.searched_file, finds=not self.stills.marks)
            for file, found in zip(files, in_threads(read, files), strict=True):
                if isinstance(found, Probe):
                    problems.append(found)
                elif found.faces or self.stills.marks:
                    picture, faces, scale = found
                    largest = max((seen.box[2] for seen in faces), default=0)
                    faces = faces if largest < _IN_A_SCENE * max(picture.shape[:2]) else faces[:1]
                    number, places = len(paths), [seen.face for seen in faces]
                    paths.append(file.path)
                    yield Look(number, number / _FOLDER_RATE, picture, places, scale, faces)

        judge = Judge(self.stills.own, self.referee, doubts=False, thorough=True)
        try:
            if self.stills.marks:
                tracks = list(self._marked(lambda _: looks(), judge))
            else:
                moments = tracks_in(
                    self._shown(looks()), _one_or_many(self.tracker), judge, gap=np.inf
                )
                tracks = list(with_others(moments, judge))
        except InputError as error:
            return [Probe(folder, 0, problem=f"{folder}: {error}")]
        probes = [
            self._of_track(folder, number, track, others, judge)._replace(
                box=(),
                exhibit=self._exhibit(track, lambda glimpse: paths[glimpse.frame].name),
                path=(),
                time=None,
                files=[paths[place.frame] for place in track.path],
            )
            for number, (track, others) in enumerate(tracks, 1)
        ]
        return [*{problem.source: problem for problem in problems}.values(), *probes]

    def in_video(self, file: File, progress: Callable[[float, float], None]) -> Iterator[Probe]:
        """Yield a video's tracks as they end. `progress` is told the seconds done, and of all."""
        video, problems = Video(*file), list[str]()

        def frames() -> Iterator[tuple[float, Still]]:
            try:
                for time, still in video:
                    progress(time, video.seconds)
                    yield time, still
            except InputError as error:
                problems.append(str(error))

        judge = Judge(self.stills.own, self.referee, doubts=not self.stills.marks)
        try:
            self.stills.own.reader.require_square()
            if self.stills.marks:
                tracks = self._marked(
                    lambda mark: plain_looks(video, frames(), self.stills.aspect, mark.time), judge
                )
            else:
                looks = self._shown(looks_at(video, frames(), self.detector, self.stills.aspect))
                tracks = with_others(tracks_in(looks, self.tracker.start(), judge), judge)
            for number, (track, others) in enumerate(tracks, 1):
                probe = self._of_track(file.path, number, track, others, judge)
                exhibit = self._exhibit(track, lambda glimpse: clock(glimpse.time))
                yield probe._replace(exhibit=exhibit, assumed_rate=video.assumed_rate)
        except InputError as error:
            problems = problems or [f"{file.path}: {error}"]
        yield from (Probe(file.path, 0, problem=problem) for problem in problems[:1])

    def _marked(
        self, looks_for: Callable[[Mark], Iterable[Look]], judge: Judge
    ) -> Iterator[tuple[Track, list[Track]]]:
        """Yield the track that starts at each mark."""
        for mark in self.stills.marks:
            looks = self._shown(
                marks.followed(mark, looks_for(mark), self.stills.own.reader.aligner)
            )
            tracks = (t for m in tracks_in(looks, lambda *_: [0], judge) for t in m.ended)
            # Whoever else the box may have slipped to was not marked.
            if not (first := min(tracks, key=lambda track: track.start, default=None)):
                raise InputError(f"there is nothing to follow in the box at {clock(mark.time)}")
            yield first, []

    def _shown(self, looks: Iterable[Look]) -> Iterator[Look]:
        """Give each look that has faces its scene, if there is to be a page."""
        for look in looks:
            wanted = self.stills.shows and look.faces
            yield look._replace(scene=Scene.of(look.picture, FRAME_SIDE)) if wanted else look

    def _exhibit(self, track: Track, label: Callable[[Glimpse], str]) -> Exhibit | None:
        if not self.stills.shows:
            return None
        frames = []
        for glimpse in track.best:
            patch, face = glimpse.shot.patch, glimpse.shot.face
            frames.append(
                Cutout.of(patch, outline(ARCFACE.square(face), patch.shape), label(glimpse))
            )
        return Exhibit(track.best[0].scene, frames)

    def _of_track(
        self, source: Path, number: int, track: Track, others: Sequence[Track], judge: Judge
    ) -> Probe:
        frames, templates = judge.as_probe(track.shots)
        scorer, best = self.stills.own.fitted.scorer, track.best[0]
        pooled = [scorer.pool(judge.as_probe(other.shots)[1].values) for other in others]
        return Probe(
            *(source, number, frames, best.box),
            templates=templates,
            frame_count=track.frames,
            others=np.array(pooled) if pooled else None,
            path=track.path,
            time=best.time,
        )


def _one_or_many(tracker: CheckedTracker) -> Follower:
    """Return a follower that takes a folder for one face's frames, until a frame shows several."""
    follow, crowded = tracker.start(), False

    def follower(time: float, picture: Bytes, faces: Sequence[Face]) -> Sequence[int | None]:
        nonlocal crowded
        crowded = crowded or len(faces) > 1
        return follow(time, with_channels(picture, 3), faces) if crowded else [-1]

    return follower
