"""`Faces`: the table of pictures that everything else works from."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres.errors import CrossresError, InputError
from crossres.faces.catalogue import Catalogue, catalogue_of, read_catalogue
from crossres.faces.limits import SMALL
from crossres.faces.locating import cannot_detect, is_small, locate
from crossres.faces.names import note
from crossres.faces.pairs import Pairs
from crossres.faces.pictures import content_of, read_again
from crossres.faces.spec import DataSpec
from crossres.faces.survey import Progress, given_face, quietly, survey
from crossres.frames import DLIB, FRAMES, Frame, Square, cut, square_of
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.structure import unstructure
from crossres.numerics.pixels import Array, Bytes, Rows, with_channels
from crossres.records import Face
from crossres.storage.cache import Cache, Key
from crossres.storage.digest import digest

_REMARKS = {
    "faceless": "No face found; never enrolled or trained on, and a miss as a probe",
    "flat": "Of one flat colour; never enrolled or trained on, and a miss as a probe",
    "unclear": "Several faces, and none is plainly the subject; never enrolled or trained on, and "
    "a miss as a probe. Crop the picture, or give the subject's box in a manifest",
    "several": "Several faces found; the one that plainly is the subject is used",
    "boxed": f"At most {SMALL} px, and no landmarks found; the central square is used",
    "oblong": "Crops that are not square; the central square is used",
    "unaligned": "Landmarks ignored, as align is false",
    "mixed": "Cut by a box while others are aligned by landmarks, so framed differently",
}


@attrs.frozen(eq=False, repr=False)
class Faces:
    """A table with one row for each face. Pixels are read when they are asked for.

    Make one with `read` or `from_arrays`. Each attribute below is an array with a value a row.

    Attributes
    ----------
    names
        Each picture's path within its set.
    subjects
        Who each shows. It is empty for a distractor without a label.
    roles
        ``train``, ``gallery``, ``probe``, ``distractor``, or empty.
    tracks
        Rows of one subject that share a track are frames of one sighting.
    usable
        False where the picture is flat, or no one face was found to be its subject.
    columns
        Further facts by name, such as a manifest's other columns.
    """

    names: Array
    subjects: Array
    roles: Array
    tracks: Array
    usable: NDArray[np.bool_]
    columns: Mapping[str, Array]
    # Where each picture is, what `survey` saw of it, where its face lies (None for the central
    # square), and the frame that a ready crop is in (None if nobody said).
    pictures: Array
    digests: Array
    ids: Array
    thumbnails: Bytes
    shapes: Rows
    reductions: Rows
    places: Array
    frames: Array
    channels: int
    spec: DataSpec
    pairs: Pairs | None = None
    notes: Sequence[str] = ()

    @classmethod
    def read(cls, source: str | Path, **keys: Any) -> Self:
        """Read a set: list it, check every picture, and find the faces that have no coordinates.

        Parameters
        ----------
        source
            A folder, a manifest, a ``.mat`` or ``.bin`` file, or ``"orl"``.
        keys
            The other keys of an experiment's ``[data]``, such as ``align=False`` or ``size=64``.
        """
        with closing(Cache()) as cache:
            return cls.of(read_catalogue(DataSpec.of({"source": source, **keys})), cache)

    @classmethod
    def from_arrays(
        cls,
        images: Any,
        subjects: Iterable[object],
        roles: Iterable[str] | None = None,
        *,
        size: int | None = None,
        frame: str | None = None,
        align: bool = False,
        **columns: Iterable[object],
    ) -> Self:
        """Make a table of pictures that are in memory.

        Parameters
        ----------
        images
            Crops, each (height, width) or (height, width, 1 or 3), as uint8 or as floats in 0..1.
            One array holds them all, or a list holds them at different sizes.
        subjects
            Who each shows.
        roles
            The role of each, for the ``fixed`` protocol.
        size
            The side of the high-resolution crops; by default, that of the largest picture.
        frame
            ``"dlib"`` or ``"arcface"``, if the crops are to be moved into each matcher's frame.
        align
            True if the pictures are photographs whose faces have to be found.
        columns
            Further columns. ``track`` groups frames, and ``path`` names the rows.
        """
        keys = {"size": size, "frame": frame, "align": align}
        given = {key: value for key, value in keys.items() if value is not None}
        with closing(Cache(lasting=False)) as cache:
            return cls.of(catalogue_of(images, subjects, roles, columns, given), cache)

    @classmethod
    def of(
        cls,
        catalogue: Catalogue | Self,
        cache: Cache,
        prints: Fingerprints | None = None,
        progress: Progress = quietly,
    ) -> Self:
        """Read the pictures of a catalogue, and find their faces. A table is read already."""
        if not isinstance(catalogue, Catalogue):
            return catalogue
        entries, spec, prints = catalogue.entries, catalogue.spec, prints or Fingerprints()
        seen = survey(catalogue, cache, prints.core(), progress)
        names, pictures = objects(entry.name for entry in entries), objects(catalogue.pictures)
        given = (given_face(entry, spec.align) for entry in entries)
        places = objects(
            face and face.scaled(1 / reduction)
            for face, reduction in zip(given, seen["reductions"].tolist(), strict=True)
        )
        listed, flat = np.array([entry.usable for entry in entries]), seen.pop("flat")
        ready = np.array([entry.cropped or not spec.align or bool(spec.frame) for entry in entries])
        bare = np.array([place is None for place in places])
        sought = bare & listed & ~flat & ~ready
        counts = np.zeros(len(entries), np.int64)
        if sought.any():
            try:
                key = prints.of(aligner := spec.make_aligner())
            except CrossresError as error:
                raise cannot_detect(names[sought][0], error) from error
            key = Key(digest(prints.core(), key.digest), key.lasting)
            arguments = pictures[sought], seen["digests"][sought], names[sought]
            found = locate(*arguments, aligner, key, cache, progress)
            places[sought], counts[sought] = objects(f for f, _ in found), [n for _, n in found]
        small = np.array([is_small(shape) for shape in seen["shapes"].tolist()])
        missed = sought & (counts == 0)
        unclear = (counts > 1) & np.array([place is None for place in places])
        by_points = np.array([bool(place and place.points) for place in places])
        usable = listed & ~flat & ~(missed & ~small) & ~unclear
        remarks = {
            "faceless": ~usable & ~flat & ~unclear,
            "flat": flat,
            "unclear": unclear,
            "several": (counts > 1) & ~unclear,
            "boxed": missed & small,
            "oblong": usable & bare & ready & (seen["shapes"][:, 0] != seen["shapes"][:, 1]),
            "unaligned": np.array(
                [bool(e.face and e.face.points) and not spec.align for e in entries]
            ),
            "mixed": usable & ~by_points & ~missed & by_points.any(),
        }
        notes = [
            line
            for key, rows in remarks.items()
            for line in note(_REMARKS[key], names[rows].tolist())
        ]
        colour = (seen["shapes"][:, 2] == 3).any() if spec.colour is None else spec.colour
        titles = dict.fromkeys(title for entry in entries for title in entry.columns)
        faces = cls(
            names=names,
            subjects=objects(entry.subject for entry in entries),
            roles=np.array([entry.role for entry in entries], "U10"),
            tracks=objects(entry.track for entry in entries),
            usable=usable,
            columns={title: objects(e.columns.get(title, "") for e in entries) for title in titles},
            pictures=pictures,
            places=places,
            frames=objects([FRAMES.get(spec.frame or "")] * len(entries)),
            channels=3 if colour else 1,
            spec=spec,
            pairs=catalogue.pairs,
            notes=(*notes, *catalogue.notes),
            **seen,
        )
        faces._check_tracks()
        return faces

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        people = len(set(self.subjects.tolist()) - {""})
        return f"<Faces: {len(self)} pictures of {people} people, from {self.spec.source}>"

    @property
    def side(self) -> int:
        """The side of the large pictures that methods learn from and synthesize."""
        return self.spec.side

    def take(self, rows: Rows) -> Self:
        """Return some rows, as a table of their own."""
        columns = {title: column[rows] for title, column in self.columns.items()}
        arrays = {name: array[rows] for name, array in self._arrays().items()}
        pairs = self.pairs and self.pairs.among(rows)
        return attrs.evolve(self, columns=columns, pairs=pairs, **arrays)

    def plus(self, other: Self) -> Self:
        """Return this table with another's rows after its own."""
        theirs = other._arrays()
        arrays: dict[str, Any] = {
            name: np.concatenate([own, theirs[name]]) for name, own in self._arrays().items()
        }
        blank = objects([""] * len(other))
        columns = {title: np.concatenate([own, blank]) for title, own in self.columns.items()}
        return attrs.evolve(self, columns=columns, **arrays)

    def picture(self, row: int) -> Bytes:
        """Return a whole picture, as uint8 (height, width, 1 or 3)."""
        return read_again(self.pictures[row], self.digests[row])

    def square(self, row: int, frame: Frame = DLIB) -> Square:
        """Return where a face's crop lies in its picture."""
        return square_of(self.places[row], self.shapes[row], self.frames[row], frame)

    def face(self, row: int) -> Face:
        """Return a face's landmarks, those that its crop's frame implies, or else its box."""
        place, given = self.places[row], self.frames[row]
        if given and not (place and place.points):
            place = given.face(self.square(row, given))
        return place or self.square(row).as_box()

    def crops(self, frame: Frame | str = DLIB, side: int | None = None) -> Bytes:
        """Return every face as uint8 (n, side, side, channels), cut in a frame."""
        frame, side = FRAMES[frame] if isinstance(frame, str) else frame, side or self.side
        crops = np.empty((len(self), side, side, self.channels), np.uint8)
        for row, out in enumerate(crops):
            out[:] = with_channels(
                cut(self.picture(row), self.square(row, frame), side), self.channels
            )
        return crops

    def sides(self) -> Rows:
        """Return how many pixels of its picture each face spans, in dlib's frame."""
        return np.array([self.square(row).side for row in range(len(self))], np.int64)

    def in_memory(self) -> Self:
        """Return the table with the content of its files, for a machine that cannot read them."""
        return attrs.evolve(self, pictures=objects(map(content_of, self.pictures)))

    def content(self) -> str:
        """Hash all that its crops depend on."""
        frames = [frame and frame.name for frame in self.frames]
        return digest(self.ids, self.places, frames, self.channels)

    def as_table(self) -> dict[str, Any]:
        """Return the ``[data]`` table that describes it."""
        return dict(unstructure(self.spec))

    def _arrays(self) -> dict[str, Any]:
        values = attrs.asdict(self, recurse=False)
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _check_tracks(self) -> None:
        roles: dict[tuple[str, str], str] = {}
        for row in np.flatnonzero(self.tracks.astype(bool)):
            track, role = (self.subjects[row], self.tracks[row]), str(self.roles[row])
            if roles.setdefault(track, role) != role:
                raise InputError(
                    f"track {track[1]!r} of {track[0]!r} has the roles {roles[track]!r} and "
                    f"{role!r}; the frames of a track stay on one side, so give them one role"
                )


def listing(source: DataSpec | Faces) -> Catalogue | Faces:
    """Return a set's subjects, roles and pairs, so that rows can be chosen before any is read."""
    return source if isinstance(source, Faces) else read_catalogue(source)


def objects(items: Iterable[Any]) -> Array:
    """Return a one-dimensional array of any objects, even of arrays or tuples."""
    return np.fromiter(items, dtype=object)
