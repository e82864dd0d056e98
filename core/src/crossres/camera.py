"""A simulated camera: how a face in a photograph would have been captured from far away."""

import cmath
import io
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np
from PIL import Image, ImageFilter

from crossres import params
from crossres.frames import Square, around, reduced
from crossres.numerics.pixels import Bytes, to_pillow, with_channels
from crossres.numerics.resize import Kernel

Range: TypeAlias = float | tuple[float, float]
"""One value, or the ends of a range from which each probe draws its own, uniformly."""

_BLOCK = 16  # That of H.264, and that in which JPEG compresses colour.
_MOTION_STEPS = 7


class Capture(NamedTuple):
    """One small picture from the camera.

    Attributes
    ----------
    pixels : uint8 (side, side, channels)
        The loose box around the face.
    square
        Where the face's frame truly lies in those pixels. Only the makers of training pairs may
        look at it; the harness drops it from probes.
    """

    pixels: Bytes
    square: Square


@attrs.frozen
class Camera:
    """Blur, shrinking, noise and compression on the whole photograph, and then a loose box.

    A probe's size is the side of its ArcFace frame in the captured picture, so its eyes are about
    0.315 times that apart. The face is not turned upright.

    Attributes
    ----------
    blur
        Deviation of a Gaussian blur, in captured pixels.
    motion
        How far the face moves during the exposure, in captured pixels, in a random direction.
    light
        The share of the light that reaches the sensor. Noise is added afterwards.
    noise
        Deviation of Gaussian noise, as a fraction of the grey range.
    jpeg
        JPEG quality. The blocks fall anywhere on the face. 0 means no compression.
    box
        The side of the upright square that is cut around the face, as a multiple of the size.
    shift
        Deviation of that square's centre along each axis, as a fraction of the size.
    frames
        Frames of one face. They share a camera, and each has a new offset, noise and box.
    h264
        The quantiser of H.264, from 1 (best) to 51; recorders use about 25 to 40. The frames of a
        face are compressed as one clip, before any JPEG. 0 means no such compression.
    """

    blur: Range = params.number((0.0, 0.6), at_least=0, at_most=10)
    motion: Range = params.number(0.0, at_least=0, at_most=20)
    light: Range = params.number(1.0, above=0, at_most=4)
    noise: Range = params.number((0.0, 0.02), at_least=0, at_most=1)
    jpeg: Range = params.number((60.0, 95.0), at_least=0, at_most=100)
    box: Range = params.number((0.9, 1.3), at_least=0.5, at_most=4)
    shift: float = params.number(0.05, at_least=0, at_most=0.5)
    frames: int = params.number(1, at_least=1, at_most=100)
    h264: Range = params.number(0.0, at_least=0, at_most=51)

    def __attrs_post_init__(self) -> None:
        for name, value in attrs.asdict(self).items():
            if np.ndim(value) and value[0] > value[1]:
                raise ValueError(f"{name} is {list(value)}; give the lower end of the range first")

    def capture(
        self,
        photo: Bytes,
        square: Square,
        size: float,
        rng: np.random.Generator,
        kernel: Kernel = "bicubic",
    ) -> list[Capture]:
        """Return the frames of one face.

        Parameters
        ----------
        photo : uint8 (height, width, channels)
            Beyond its edges, its last pixels repeat.
        square
            ArcFace's frame in the photograph.
        size
            The side of that frame in the captured picture.
        kernel
            The filter that shrinks.
        """
        blur, motion, light, noise, jpeg = (
            _draw(value, rng)
            for value in (self.blur, self.motion, self.light, self.noise, self.jpeg)
        )
        path = cmath.rect(motion, rng.uniform(0, math.pi)) * np.linspace(-0.5, 0.5, _MOTION_STEPS)
        boxes = [self._box(size, rng) for _ in range(self.frames)]
        # The picture need only be made as far as the blocks that touch the box.
        reach = math.ceil(max(side / 2 + abs(shift) for side, shift in boxes)) + _BLOCK // 2
        image, square = reduced(to_pillow(photo), square, math.ceil(size))
        pixel = abs(square.across) / size
        image, square = around(image, square, math.ceil((reach + motion / 2 + 2) * pixel) + 1)
        image = image.filter(ImageFilter.GaussianBlur(blur * pixel)) if blur else image
        pictures, centres, block_offsets = [], [], []
        for _ in boxes:
            centre = complex(*(reach + rng.uniform(-0.5, 0.5, 2)))
            corners = square.centre - pixel * (centre + (path if motion else np.zeros(1)))
            views = [_shrink(image, corner, pixel, 2 * reach, kernel) for corner in corners]
            levels = light * np.mean(views, axis=0, dtype=np.float32)
            levels += 255 * noise * rng.standard_normal(levels.shape, np.float32)
            pictures.append(np.rint(levels).clip(0, 255).astype(np.uint8))
            centres.append(centre)
            block_offsets.append(rng.integers(_BLOCK, size=2) if jpeg else (0, 0))
        if np.any(self.h264):
            # A generator of its own leaves every other draw as it is without this step.
            pictures = _recorded(pictures, self.h264, rng.spawn(1)[0])

        captures = []
        for small, centre, (down, right), (side, shift) in zip(
            pictures, centres, block_offsets, boxes, strict=True
        ):
            if jpeg:
                padded = np.pad(small, [(down, 0), (right, 0), (0, 0)], mode="edge")
                small = through_jpeg(padded, round(jpeg))[down:, right:]
            left, top = (
                round(x - side / 2) for x in ((centre + shift).real, (centre + shift).imag)
            )
            place = Square(centre - complex(left, top), square.across / pixel)
            captures.append(Capture(small[top : top + side, left : left + side].copy(), place))
        return captures

    def _box(self, size: float, rng: np.random.Generator) -> tuple[int, complex]:
        side = max(2, round(size * _draw(self.box, rng)))
        return side, complex(*rng.normal(0, self.shift * size, 2))


def through_jpeg(picture: Bytes, quality: int) -> Bytes:
    """Return one picture as it is after saving it as a JPEG."""
    file = io.BytesIO()
    to_pillow(picture).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file, formats=["JPEG"])).reshape(picture.shape)


def through_h264(pictures: Sequence[Bytes], quantiser: int) -> list[Bytes]:
    """Return pictures of one even shape as they are after recording them as a clip in H.264."""
    import av

    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    height, width, channels = pictures[0].shape
    encoder.height, encoder.width, encoder.pix_fmt = height, width, "yuv420p"
    encoder.thread_count = decoder.thread_count = 1
    # Recorders predict from earlier frames only. The rest makes the result the same everywhere.
    settings = f"qp={quantiser}:ipratio=1:bframes=0:cpu-independent=1"
    encoder.options = {"preset": "veryfast", "x264-params": settings}
    frames = [av.VideoFrame.from_ndarray(with_channels(p, 3), "rgb24") for p in pictures]
    packets = [packet for frame in (*frames, None) for packet in encoder.encode(frame)]
    decoded = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    return [
        with_channels(np.asarray(f.to_ndarray(format="rgb24"), np.uint8), channels) for f in decoded
    ]


def _recorded(pictures: list[Bytes], quantiser: Range, rng: np.random.Generator) -> list[Bytes]:
    """Compress a face's frames in H.264, whose blocks fall anywhere on it."""
    (down, right), side = rng.integers(_BLOCK, size=2), len(pictures[0])
    margins = [(down, _BLOCK - down), (right, _BLOCK - right), (0, 0)]
    padded = [np.pad(picture, margins, mode="edge") for picture in pictures]
    clip = through_h264(padded, max(1, round(_draw(quantiser, rng))))
    return [picture[down : down + side, right : right + side] for picture in clip]


def _draw(value: Range, rng: np.random.Generator) -> float:
    """Draw even for a single value, so that fixing one step leaves the others' draws alone."""
    low, high = value if isinstance(value, tuple | list) else (value, value)
    return float(rng.uniform(low, high))


def _shrink(image: Image.Image, corner: complex, pixel: float, side: int, kernel: Kernel) -> Bytes:
    box = corner.real, corner.imag, corner.real + side * pixel, corner.imag + side * pixel
    small = image.resize((side, side), Image.Resampling[kernel.upper()], box)
    return np.atleast_3d(np.asarray(small))
