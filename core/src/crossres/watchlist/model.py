"""`Model`: a fitted method with its gallery and its thresholds, as programs use it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from crossres.errors import ConfigError, InputError, Unavailable
from crossres.faces.pictures import as_images, as_picture
from crossres.faces.recorders import Aspect
from crossres.faces.survey import Progress, quietly
from crossres.frames import Square
from crossres.methods.finders import CheckedAligner
from crossres.methods.method import Method
from crossres.methods.resolve import Choice, resolve
from crossres.numerics.pixels import Array, Images, to_images, with_channels
from crossres.recognition.calibration.thresholds import Calibration
from crossres.recognition.footage.marks import Mark
from crossres.recognition.reader import Reader
from crossres.recognition.recognizer import Fitted, Recognizer, Route
from crossres.recognition.searcher import Searcher
from crossres.recognition.stills import Stills
from crossres.watchlist.contents import Contents
from crossres.watchlist.format_1 import Format1Reader
from crossres.watchlist.header import Header
from crossres.watchlist.lookout import Lookout
from crossres.watchlist.sightings import Sighting
from crossres.watchlist.store import write_contents


@attrs.frozen(eq=False, repr=False, slots=False)
class Model:
    """A method fitted to a gallery. `fit`, `fit_gallery`, `enrol` and `load` return one.

    It never changes, and several threads may search it at once.

    Attributes
    ----------
    notes
        What the call that returned it has to tell the user. They are not saved.
    """

    contents: Contents
    recognizer: Recognizer
    aligner: CheckedAligner | None
    notes: tuple[str, ...] = ()
    # The revision of each file that it, or a model that it came from, was read from or saved to.
    revisions: dict[Path, str] = attrs.Factory(dict)

    def identify_files(
        self, paths: str | Path | Iterable[str | Path], *, top: int = 5, **options: Any
    ) -> list[Sighting]:
        """Search pictures, videos and folders, and return all that `sightings` yields."""
        return list(self.sightings(paths, top=top, **options))

    def sightings(
        self,
        paths: str | Path | Iterable[str | Path],
        *,
        top: int = 5,
        tracks: bool = False,
        scheduler: str | None = None,
        **options: Any,
    ) -> Iterator[Sighting]:
        """Yield the answer for each face of a picture, and for each track of a video as it ends.

        A file with nobody in it gives nothing. One that cannot be used gives a sighting that is
        ``undecided``, with the face 0 and the cause as its reason. A damaged video gives that after
        the tracks of its readable part.

        Parameters
        ----------
        paths
            Files, or folders that are searched at any depth.
        tracks
            Whether each folder's pictures are frames. It then gives one answer for each person.
        scheduler
            The address of a Dask scheduler whose workers find the faces. The files go to them.
        options
            `boxes`, `aspect`, `detector`, `tracker` and `progress`, as `lookout` describes them.
        """
        given = [paths] if isinstance(paths, str | Path) else paths
        return self.lookout(top, **options).in_files(given, tracks=tracks, scheduler=scheduler)

    def identify(self, pictures: Any, top: int = 5) -> list[Sighting]:
        """Do the same for pictures in memory: find and align every face, and search for each.

        Parameters
        ----------
        pictures
            A list of Pillow images or of arrays, which may differ in size. An array has the shape
            (height, width) or (height, width, 1 or 3), in RGB, as uint8 or as floats in 0..1.
        """
        return list(self.lookout(top).in_pictures(_listed(pictures, "pictures")))

    def search(self, crops: Any, top: int = 5) -> list[Sighting]:
        """Search for crops that are aligned already, in the matcher's frame. Each gives one answer.

        They are given as for `identify`. They are square, or have the size that was fitted.
        """
        crops = _listed(crops, "crops")
        ready = [self._crop(crop, f"crops[{place}]") for place, crop in enumerate(crops)]
        return list(self.lookout(top).in_crops(ready))

    def synthesize(self, low: ArrayLike) -> Images:
        """Guess large faces. A guess is never evidence.

        Parameters
        ----------
        low : (n, height, width[, channels])
            Aligned crops, as floats in 0..1 or as uint8. They have the fitted size, if there is
            one.

        Returns
        -------
        float32 (n, height, width, channels) in 0..1, rounded to 8 bits.
        """
        self.check_synthesizes()
        probe, crops = self.recognizer.probe, [self._crop(c, "low") for c in as_images(low, "low")]
        faces = self.fitted.run(Route(probe.view, probe.steps[:1]), crops).values
        return to_images(faces).reshape(len(crops), *self.header.high, self.header.channels)

    def save(self, path: str | Path) -> None:
        """Write the model whole or not at all, readable by its owner only.

        Raises
        ------
        ConfigError
            If `path` exists and is not a crossres model.
        CrossresError
            If the model came from `path`, and something else has changed that file since.
        """
        known = Path(path).resolve()
        self.revisions[known] = write_contents(Path(path), self.contents, self.revisions.get(known))

    @property
    def subjects(self) -> list[str]:
        """The enrolled people. Distractors have no names, and are not among them."""
        return list(self.contents.roll.named)

    @property
    def calibration(self) -> Calibration:
        """The thresholds, and what they rest on. Raises `ConfigError` if it only synthesizes."""
        if self.contents.calibration is None:
            raise ConfigError(
                "this model has no gallery, so it only synthesizes. Fit it again with a matcher."
            )
        return self.contents.calibration

    @property
    def header(self) -> Header:
        """Its methods, and the pictures that it is built for."""
        return self.contents.header

    @property
    def fitted(self) -> Fitted:
        """Its methods, with what they have learned."""
        return Fitted(self.recognizer, self.contents.states, self.header.high)

    @property
    def reader(self) -> Reader:
        """What cuts its probes."""
        kind = Format1Reader if self.header.first_format else Reader
        return kind(self.header, self.recognizer.frame, self.aligner)

    @cached_property
    def searcher(self) -> Searcher:
        """What decides on its probes."""
        calibration, roll = self.calibration, self.contents.roll
        # Checked this late so that a machine without the matcher's files can still synthesize.
        self.require_current()
        return Searcher(self.fitted, self.reader, roll.gallery(), roll.subjects, calibration)

    def lookout(
        self,
        top: int,
        *,
        boxes: Sequence[str | Sequence[float]] = (),
        aspect: str | float | None = None,
        detector: Choice = None,
        tracker: Choice = None,
        progress: Progress = quietly,
        shows: bool = False,
    ) -> Lookout:
        """Return one search, which lists `top` candidates for each face.

        Parameters
        ----------
        boxes
            The only faces to search for, each as ``(x, y, width, height)``. In a video, a fifth
            number gives the time in seconds from which the face is followed.
        aspect
            The true shape of the pictures: a screen's, such as ``"16:9"``, or a pixel's width over
            its height.
        detector
            What finds the faces, as a name, a table or an instance. By default the model's aligner
            does in stills, and ``yunet-video`` in videos.
        tracker
            What follows them; by default ``path-and-colour``.
        progress
            Called with what is being done, how much of it is done, and how much there is.
        shows
            Whether each sighting holds its face as it was captured, for a page.
        """
        if top < 1:
            raise ConfigError(f"top is {top}; it must be at least 1")
        stills = Stills(
            own=self.searcher.templater,
            detector=resolve(detector, "detector") if detector else None,
            aspect=None if aspect is None else Aspect.of(aspect),
            marks=[Mark.of(box) for box in boxes],
            shows=shows,
        )
        tracker = tracker and resolve(tracker, "tracker")
        return Lookout(
            searcher=self.searcher, stills=stills, top=top, tracker=tracker, progress=progress
        )

    def changed_files(self) -> list[tuple[Method, list[Path]]]:
        """Return the methods whose files are not those that it was built with, and those files."""
        methods = [*zip(self.header.methods, self.recognizer.methods, strict=True)]
        if self.header.aligner and self.aligner:
            methods.append((self.header.aligner, self.aligner))
        changes = ((method, saved.changed_files(method)) for saved, method in methods)
        return [(method, files) for method, files in changes if files is not None]

    def require_current(self) -> None:
        """Raise `Unavailable` unless its methods have the files that it was built with."""
        for method, files in self.changed_files():
            raise outdated(method, files)

    def check_synthesizes(self) -> None:
        """Raise `ConfigError` if the model draws no faces."""
        if not self.recognizer.synthesizes:
            method = self.recognizer.comparer
            raise ConfigError(
                f"{method.name} is a {method.kind}, which draws no faces; use identify, or fit a "
                "synthesizer such as sdsr-plus"
            )

    def __repr__(self) -> str:
        return f"<Model: {self.header.description}, {len(self.subjects)} people enrolled>"

    def _crop(self, crop: Any, name: str) -> Array:
        """Return a user's aligned crop as the model takes it, or raise `InputError`."""
        low, channels, picture = self.header.low, self.header.channels, as_picture(crop, name)
        if low and picture.shape != (*low, channels):
            raise InputError(
                f"{name} has shape {picture.shape}; this model takes {(*low, channels)}"
            )
        if low:  # Floats are not rounded, as those that it was fitted to were not.
            exact = isinstance(crop, np.ndarray) and crop.dtype.kind == "f"
            return np.atleast_3d(crop).astype(np.float32) if exact else to_images(picture)
        if picture.shape[0] != picture.shape[1]:
            raise InputError(
                f"{name} has shape {picture.shape}, and an aligned crop is square. To find the "
                "faces in a picture, call identify"
            )
        if len(picture) > min(self.header.high):
            picture = self.reader.cut(picture, Square.central(picture))
        return with_channels(picture, channels)


def outdated(method: Method, files: list[Path]) -> Unavailable:
    """Return the error for a model that cannot be brought up to date."""
    return Unavailable(
        f"{method.name}'s files changed after this model was fitted: {', '.join(map(str, files))}. "
        "Restore them, or fit the model again."
    )


def _listed(pictures: Any, name: str) -> list[Any]:
    """Return one picture, a stack of them or a list of them as a list."""
    if isinstance(pictures, str | Path):
        raise InputError(f"{name} is a path; to search files, call identify_files")
    shape = list(pictures.shape) if isinstance(pictures, np.ndarray) else []
    single = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4 < min(shape[:2]))
    return [pictures] if single or isinstance(pictures, Image.Image) else list(pictures)
