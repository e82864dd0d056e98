"""The frames of a local video file, with their times, as a player shows them."""

import io
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Protocol

import attrs
from PIL import Image

from crossres.errors import InputError
from crossres.faces import decoding
from crossres.faces.animation import Page, animation_in, frames_of
from crossres.faces.limits import check_video
from crossres.faces.pictures import PICTURE_SUFFIXES
from crossres.numerics.pixels import Bytes

_SUFFIXES = (
    ".264 .265 .3gp .asf .avi .dav .dv .flv .h264 .h265 .hevc .ifv .m2ts .m2v .m3u .m3u8 .m4v "
    ".mjpeg .mjpg .mkv .mov .mp4 .mpd .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m"
)
VIDEO_SUFFIXES = frozenset(_SUFFIXES.split())
"""Files with these suffixes are meant as videos, so one that cannot be read is an error."""

_THE_REST = "Only what could be read was searched"


class Still(Protocol):
    """One frame of a video. Its pixels are converted only if they are asked for."""

    @property
    def picture(self) -> Bytes:
        """Its uint8 (height, width, 3) pixels: upright, and stretched if they are not square."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of `picture`."""

    def glance(self, width: int, height: int) -> Bytes:
        """Return its (height, width) grey levels, shrunk to that size."""


@attrs.define
class Video:
    """A video, or a picture of several frames. Iterating gives each frame's time and its still.

    Times are seconds from the start. If the file is damaged, all that can be read comes first, and
    then an `InputError` that names the place.

    Attributes
    ----------
    content
        The file's bytes, for a machine that cannot read it at `path`.
    seconds
        The length that it states, or 0. This and the rest are known once a frame has been read.
    pages
        The number of its frames if it is a picture, and otherwise 0.
    tagged
        Whether it says that its pixels are not square.
    assumed_rate
        The frames a second that were assumed, because the file holds no times.
    """

    path: Path
    content: bytes | None = attrs.field(default=None, repr=False)
    seconds: float = 0.0
    pages: int = 0
    tagged: bool = False
    assumed_rate: float | None = None

    def __iter__(self) -> Iterator[tuple[float, Still]]:
        try:
            with self._open() as file:
                image = animation_in(file)
                self.pages = getattr(image, "n_frames", 0)
                yield from self._pages(image) if image else self._frames(file)
        except OSError as error:
            raise InputError(f"{self.path}: {decoding.reason(error)}") from error
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def _open(self) -> IO[bytes]:
        if self.content is not None:
            return io.BytesIO(self.content)
        if self.path.exists() and not self.path.is_file():
            raise InputError("it is not a file, and live streams are not read")
        return self.path.open("rb")

    def _pages(self, image: Image.Image) -> Iterator[tuple[float, Still]]:
        time = 0.0
        try:
            for frame in frames_of(image):
                check_video(frame.size, time)
                page = Page(decoding.as_shown(frame.copy()))
                if not (milliseconds := frame.info.get("duration")):
                    self.assumed_rate, milliseconds = 1.0, 1000
                yield time, page
                time += milliseconds / 1000
        except InputError:
            raise
        except Exception as error:  # Pillow's decoders raise many types for a damaged file.
            raise InputError(f"it is damaged, and stops at {clock(time)}. {_THE_REST}") from error

    def _frames(self, file: IO[bytes]) -> Iterator[tuple[float, Still]]:
        from crossres.faces.ffmpeg import Recording

        with closing(Recording.opened(file)) as recording:
            self.seconds, self.assumed_rate = recording.seconds, recording.assumed_rate
            self.tagged, time = recording.pixel_shape != 1, None
            check_video((recording.stream.cctx.width, recording.stream.cctx.height), self.seconds)
            for time, still in recording:
                check_video((still.frame.width, still.frame.height), time)
                yield time, still
            if time is None:
                raise InputError("none of its frames can be decoded")
            if recording.is_cut_short:
                raise InputError(f"it is cut short, and stops at {clock(time)}. {_THE_REST}")
            if recording.damaged_at is not None:
                raise InputError(
                    f"it is damaged, first at {clock(recording.damaged_at)}. {_THE_REST}"
                )


def is_video(path: Path) -> bool:
    """Tell whether a file is meant as a video, or is a picture of several frames."""
    if (suffix := path.suffix.lower()) in VIDEO_SUFFIXES:
        return True
    if suffix in (".jpg", ".jpeg") or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            if animation_in(file):
                return True
            if suffix in PICTURE_SUFFIXES or decoding.is_readable(file):
                return False
            from crossres.faces.ffmpeg import Recording, SeveralVideos

            with suppress(SeveralVideos):
                Recording.opened(file).close()
    except (OSError, InputError):
        return False
    return True


def clock(seconds: float) -> str:
    """Write a time as a player does, such as 1:02:03.4."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{tenths / 10:04.1f}"
