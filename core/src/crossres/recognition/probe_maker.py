"""`ProbeMaker`: the benchmark's probes, one photograph at a time, to train a network with."""

import random
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from crossres import params
from crossres.camera import Camera
from crossres.degradation import Degradation
from crossres.errors import InputError
from crossres.faces.limits import MAX_SIDE
from crossres.faces.locating import faces_in, subject_among
from crossres.faces.pictures import as_picture, decoded, read_picture
from crossres.faces.spec import DEFAULT_ALIGNER
from crossres.frames import ARCFACE, FRAMES, cut
from crossres.methods.finders import CheckedAligner
from crossres.methods.resolve import Choice, resolve
from crossres.numerics.pixels import Bytes, picture_id, with_channels
from crossres.recognition.pipeline import crops
from crossres.records import Face


@attrs.frozen(slots=False)
class ProbeMaker:
    """Turns a photograph into a probe exactly as a study does, alignment errors included.

    It can be the transform of a PyTorch dataset, in a ``DataLoader`` with workers. It remembers
    where each photograph's face is, so a second pass over them is quicker.

    Attributes
    ----------
    size
        The side of the probes.
    degradation
        What they suffer; by default, the camera.
    frame
        The frame of the matcher that they are for.
    high_size
        The side of the sharp crops, from which a degradation without a camera starts.
    aligner
        What finds the faces, as a name, a table or an instance.
    """

    size: int = params.number(attrs.NOTHING, at_least=2, at_most=MAX_SIDE)
    degradation: Degradation = attrs.field(factory=lambda: Degradation(camera=Camera()))
    frame: Literal["arcface", "dlib"] = attrs.field(
        default="arcface", validator=attrs.validators.in_(tuple(FRAMES))
    )
    high_size: int = params.number(96, at_least=2, at_most=MAX_SIDE)
    aligner: Choice = DEFAULT_ALIGNER
    _faces: dict[str, Face] = attrs.field(init=False, factory=dict, eq=False, repr=False)

    def __call__(self, photo: Any, seed: int | None = None) -> Bytes:
        """Return a uint8 (size, size, 3) probe, or (frames, size, size, 3) if there are several.

        Parameters
        ----------
        photo
            A path, a Pillow image or an array.
        seed
            With the seed of a study, the probe is that study's own. Without one, each call draws
            anew from Python's ``random``, which a ``DataLoader`` seeds in each of its workers.

        Raises
        ------
        InputError
            If no one face is plainly the photograph's subject.
        """
        (picture, identity, face), frame = self._located(photo), FRAMES[self.frame]
        seed = random.getrandbits(62) if seed is None else seed
        if self.degradation.camera:
            rng = crops.camera_draw(identity, ARCFACE.square(face), seed)
            seen = self.degradation.capture(picture, face, frame, self.size, rng)
            probes = self._aligner.align([own.pixels for own in seen], frame, self.size)[0]
        else:
            crop = self.sharp(picture)
            sharp = {"values": crop[None], "ids": np.array([picture_id(crop)])}
            probes = crops.degrade(sharp, frame, self.size, self.degradation, seed)["values"]
        return np.array(with_channels(probes[0] if len(probes) == 1 else probes, 3))

    def sharp(self, photo: Any) -> Bytes:
        """Return the uint8 (high_size, high_size, 3) crop of the same face, as a gallery has it."""
        picture, _, face = self._located(photo)
        crop = cut(picture, FRAMES[self.frame].square(face), self.high_size)
        return np.array(with_channels(crop, 3))

    @cached_property
    def _aligner(self) -> CheckedAligner:
        aligner: CheckedAligner = resolve(self.aligner, "aligner")
        return aligner

    def _located(self, photo: Any) -> tuple[Bytes, str, Face]:
        is_file = isinstance(photo, str | Path)
        name = photo if is_file else "the photograph"
        picture = read_picture(photo) if is_file else decoded(as_picture(photo, name), name)
        if (identity := picture_id(picture)) not in self._faces:
            if not (face := subject_among(faces_in(picture, self._aligner, name), picture.shape)):
                raise InputError(f"{name} shows no face that is plainly its subject; leave it out")
            self._faces[identity] = face
        return picture, identity, self._faces[identity]
