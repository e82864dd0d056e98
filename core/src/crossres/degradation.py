"""How a large face becomes a small one."""

import json
from collections.abc import Mapping
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from crossres import params
from crossres.camera import Camera, Capture, through_jpeg
from crossres.frames import ARCFACE, Frame, Square, cut_finely
from crossres.numerics.pixels import Bytes, Images, Shape, shape_of, to_bytes, to_images
from crossres.numerics.resize import Kernel, resize, resize_matrix, separable
from crossres.records import Face


@attrs.frozen
class Degradation:
    """Misalignment, blur, shrinking, noise, rounding to 8 bits and JPEG, in that order.

    Attributes
    ----------
    kernel
        The shrinking filter. All but ``nearest`` are antialiased.
    blur
        Deviation of a Gaussian blur, in high-resolution pixels.
    noise
        Deviation of Gaussian noise on the small picture, as a fraction of the grey range.
    jpeg
        JPEG quality, or None for no compression.
    jitter
        Deviation of a random shift along each axis, in high-resolution pixels. Only probes
        are shifted: training pairs stay in register.
    camera
        A simulated camera, in place of all the steps above but `kernel`. It captures a loose box
        from the whole photograph, which then has to be aligned from its own pixels.
    """

    kernel: Kernel = "bicubic"
    blur: float = params.number(0.0, at_least=0, at_most=100)
    noise: float = params.number(0.0, at_least=0, at_most=1)
    jpeg: int | None = params.number(None, at_least=1, at_most=100)
    jitter: float = params.number(0.0, at_least=0, at_most=100)
    camera: Camera | None = None

    def __attrs_post_init__(self) -> None:
        for name in ("blur", "noise", "jpeg", "jitter") if self.camera else ():
            if getattr(self, name):
                own = "shift" if name == "jitter" else name
                raise ValueError(f"{name} does not apply to a camera; set camera.{own} instead")

    @property
    def frames(self) -> int:
        """How many small pictures it makes of each probe."""
        return self.camera.frames if self.camera else 1

    def single(self) -> Self:
        """Return the same degradation, with one frame a face and no jitter."""
        camera = self.camera and attrs.evolve(self.camera, frames=1)
        return attrs.evolve(self, jitter=0.0, camera=camera)

    def matrix(self, high: int, low: int) -> NDArray[np.float32]:
        """Return the (low, high) matrix that blurs and shrinks one axis; a camera's on average."""
        shrink = resize_matrix(high, low, self.kernel)
        deviation = np.mean(self.camera.blur) * high / low if self.camera else self.blur
        if not deviation:
            return shrink
        from scipy.ndimage import gaussian_filter1d

        blur = gaussian_filter1d(np.eye(high), deviation, axis=0, mode="reflect")
        return np.asarray(shrink @ blur, dtype=np.float32)

    def shrink(self, high: Images, shape: Shape) -> Images:
        """Apply the linear part alone: blur and shrinking, neither clipped nor rounded."""
        height, width = shape_of(high)
        return separable(high, self.matrix(height, shape[0]), self.matrix(width, shape[1]))

    def capture(
        self, photo: Bytes, face: Face, frame: Frame, size: int, rng: np.random.Generator
    ) -> list[Capture]:
        """Return the camera's frames of a face. The square of each is where `frame` truly lies.

        Every probe, training picture and copy that a camera takes is made here.
        """
        assert self.camera
        whole, own = ARCFACE.square(face), frame.square(face)
        captures = []
        for pixels, seen in self.camera.capture(photo, whole, size, rng, self.kernel):
            scale = seen.across / whole.across
            centre = seen.centre + scale * (own.centre - whole.centre)
            captures.append(Capture(pixels, Square(centre, scale * own.across)))
        return captures

    def apply(
        self, high: Images, shape: Shape, rng: np.random.Generator, frame: Frame = ARCFACE
    ) -> Images:
        """Return small 8-bit pictures, in register with `high`.

        `frame` is the one that `high` is cut in. A camera needs it, to know where the face is.
        """
        if self.camera:
            size, small = min(shape), np.empty((len(high), *shape, high.shape[3]), np.uint8)
            squares = to_bytes(resize(high, (max(shape_of(high)),) * 2))
            for picture, out in zip(squares, small, strict=True):
                (seen,) = self.single().capture(picture, frame.face_of(picture), frame, size, rng)
                out[:] = to_bytes(resize(to_images(cut_finely(*seen, size)[None]), shape))[0]
            return to_images(small)
        low = self.shrink(high, shape)
        if self.noise:
            low = low + rng.normal(0, self.noise, low.shape).astype(np.float32)
        levels = to_bytes(low)
        if self.jpeg is not None:
            for picture in levels:
                picture[:] = through_jpeg(picture, self.jpeg)
        return to_images(levels)

    def misalign(self, high: Images, rng: np.random.Generator) -> Images:
        """Shift each picture at random, as a detector that is off would."""
        if not self.jitter:
            return high
        from scipy.ndimage import shift

        offsets = rng.normal(0, self.jitter, (len(high), 2))
        moved = np.empty_like(high)
        for picture, offset, out in zip(high, offsets, moved, strict=True):
            shift(picture, (*offset, 0), output=out, order=1, mode="nearest")
        return moved

    def as_state(self) -> dict[str, NDArray[Any]]:
        """Return an entry for a method's state, which `from_state` reads back."""
        return {"degradation": np.array(json.dumps(attrs.asdict(self)))}

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> Self:
        """Return the degradation that `as_state` put in a state."""
        table = json.loads(str(state["degradation"]))
        if camera := table.get("camera"):
            ranges = {key: tuple(value) for key, value in camera.items() if isinstance(value, list)}
            table["camera"] = Camera(**camera | ranges)
        return cls(**table)
