"""From a still to probes: undoing what its recorder did, and finding its faces."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from crossres.contract import Templates
from crossres.errors import InputError
from crossres.faces.decoding import opened
from crossres.faces.folder import scan
from crossres.faces.locating import evidence, is_small
from crossres.faces.pictures import content_of, decoded, reduction_of
from crossres.faces.recorders import Aspect, likely_pixel_shapes, restored, tagged_pixel_shape
from crossres.frames import ARCFACE, scaled_box
from crossres.methods.finders import CheckedDetector
from crossres.numerics.pixels import Bytes, with_channels
from crossres.recognition.exhibits import STILL_SIDE, Cutout, Exhibit, Scene
from crossres.recognition.footage.marks import Mark
from crossres.recognition.probes import File, Probe
from crossres.recognition.reader import Seen
from crossres.recognition.templater import Templater

SYNTHETIC = "crossres:synthetic"
"""The PNG text key that marks a synthesized face. Its value is the method."""


class Searched(NamedTuple):
    """A picture as it was searched, and its faces. `scale` turns its x and y into the file's."""

    picture: Bytes
    faces: Sequence[Seen]
    scale: tuple[float, float]


@attrs.frozen(kw_only=True)
class Stills:
    """Finds the faces of stills, and makes their templates. A bad file stops no other.

    Attributes
    ----------
    detector
        What finds the faces, if the model's aligner is not to.
    marks
        The only faces to search for, if the user has marked any.
    shows
        Whether a probe holds its face as it was captured.
    """

    own: Templater
    detector: CheckedDetector | None = None
    aspect: Aspect | None = None
    marks: Sequence[Mark] = ()
    shows: bool = False

    def in_picture(self, picture: Bytes, source: Path | int, name: object) -> list[Probe]:
        """Return the faces of a picture in memory, without templates."""
        return self._probes(source, self._searched(picture, name))

    def in_file(self, file: File) -> list[Probe]:
        """Return the faces of a picture file, without templates."""
        found = self.searched_file(file)
        return [found] if isinstance(found, Probe) else self._probes(file.path, found)

    def searched_file(self, file: File, *, finds: bool = True) -> Searched | Probe:
        """Read a picture file, or return its problem. Unless it `finds`, it has no faces."""
        try:
            if file.content is None and file.path.is_dir():
                scan(file.path)  # It raises if the folder cannot be listed.
                raise InputError(f"{file.path}: it holds no pictures or videos")
            content = bytes(content_of(str(file.path) if file.content is None else file.content))
            picture, header = decoded(content, file.path), opened(io.BytesIO(content))
            refuse_synthetic(header.info, file.path)
            tagged, reduction = tagged_pixel_shape(header), reduction_of(content)
            return self._searched(picture, file.path, tagged, reduction, finds=finds)
        except InputError as error:
            return Probe(file.path, 0, problem=str(error))

    def finished(self, probes: Sequence[Probe]) -> list[Probe]:
        """Return some probes with the templates that they lack, which are made together."""
        faces = [seen for probe in probes if probe.templates is None for seen in probe.frames]
        (values, ok), start, finished = self.own.templates(faces), 0, []
        for probe in probes:
            if probe.templates is None:
                rows = slice(start, start := start + len(probe.frames))
                probe = probe._replace(templates=Templates(values[rows], ok[rows]))
            finished.append(probe)
        return finished

    def _searched(
        self,
        stored: Bytes,
        name: object,
        tagged: float = 1.0,
        reduction: int = 1,
        *,
        finds: bool = True,
    ) -> Searched:
        """Return the picture at whichever shape of its pixels shows its faces best."""
        height, width = stored.shape[:2]
        if self.aspect:
            views = [restored(stored, self.aspect.pixel_shape(width, height))]
        elif self.own.reader.restores and not is_small(stored.shape):
            views = [restored(stored, s) for s in likely_pixel_shapes(width, height, tagged)]
        else:
            views = [stored]
        tried = []
        for view in views:
            scale = reduction * width / view.shape[1], reduction * height / len(view)
            tried.append(Searched(view, self._faces(view, scale, name) if finds else [], scale))
        return max(tried, key=lambda own: evidence([s.face for s in own.faces if not s.boxed]))

    def _faces(self, picture: Bytes, scale: tuple[float, float], name: object) -> list[Seen]:
        reader = self.own.reader
        try:
            if self.marks:
                return [reader.roughly_at(picture, m.square(picture, scale)) for m in self.marks]
            if self.detector and not is_small(picture.shape):
                found = self.detector.find(with_channels(picture, 3))
                return [reader.roughly_at(picture, ARCFACE.square(face)) for face in found]
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        return reader.faces(picture, name, every=True)

    def _probes(self, source: Path | int, searched: Searched) -> list[Probe]:
        picture, faces, scale = searched
        scene, probes = Scene.of(picture, STILL_SIDE) if self.shows and faces else None, []
        for number, seen in enumerate(faces, 1):
            exhibit = scene and Exhibit(
                scene.boxed(picture, seen.box), [Cutout.of(picture, seen.box)]
            )
            probes.append(Probe(source, number, [seen], scaled_box(seen.box, scale), exhibit))
        return probes


def refuse_synthetic(tags: Any, name: object) -> None:
    """Raise `InputError` if a picture's tags say that crossres drew it."""
    if method := tags.get(SYNTHETIC):
        raise InputError(
            f"{name}: it was synthesized by {method!r}, so it is a guess and not evidence; "
            "give the probe that it was made from"
        )
