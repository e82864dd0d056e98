"""Decoding with FFmpeg, through PyAV.

FFmpeg is handed an open file, and never a name. It may read only the containers that recorders
write, none of which is a playlist, and it may use no protocol. So it can open nothing else.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any

import attrs
import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from crossres.errors import InputError
from crossres.faces.limits import MAX_FRAME_PIXELS
from crossres.faces.recorders import stretched_size
from crossres.numerics.batching import core_count
from crossres.numerics.pixels import Bytes

_WITHOUT_TIMES = ("h264", "hevc", "jpeg_pipe", "m4v", "mjpeg", "mpegvideo", "mpjpeg")
_WITH_TIMES = "asf avi dhav dv flv ifv ivf matroska mov mpeg mpegts mxf nut ogg yuv4mpegpipe"
_ASSUMED_RATE = 25.0
_SLACK = 0.5  # Seconds by which a whole file may fall short of the length that it states.
_RESTART = 1.0  # A clock that runs back by more seconds than this has started again.
_KEY_FRAME_WITHIN = 10.0


@attrs.frozen(slots=False)
class Decoded:
    """One frame, as a `crossres.faces.video.Still`.

    `matrix` has the signs of the display matrix a, b, c, d, which moves x, y to ax + cy, bx + dy.
    """

    frame: av.VideoFrame
    pixel_shape: float
    matrix: tuple[int, ...]

    @cached_property
    def picture(self) -> Bytes:
        return self._converted(*self.size, "rgb24", "BICUBIC")

    @property
    def size(self) -> tuple[int, int]:
        width, height = stretched_size(self.frame.width, self.frame.height, self.pixel_shape)
        return (width, height) if self.matrix[0] else (height, width)

    def glance(self, width: int, height: int) -> Bytes:
        return self._converted(width, height, "gray", "AREA")

    def _converted(self, width: int, height: int, kind: str, kernel: str) -> Bytes:
        a, b, c, d = self.matrix
        size = (width, height) if a else (height, width)
        frame = self.frame.reformat(*size, kind, interpolation=kernel, threads=1)
        pixels = np.asarray(frame.to_ndarray(), np.uint8)
        return pixels[:: d or 1, ::a] if a else pixels.swapaxes(0, 1)[:: b or 1, :: c or 1]


@attrs.define
class Recording:
    """The video of one file. Iterating decodes it as far as it can be, and notes what was wrong.

    Attributes
    ----------
    damaged_at
        The time of the last sound frame before the first damage, if there was any.
    """

    container: InputContainer
    stream: av.VideoStream
    damaged_at: float | None = None
    _time: float | None = None
    _packets: int = 0
    _end: float = 0.0

    @classmethod
    def opened(cls, file: IO[bytes]) -> "Recording":
        """Read a file's header. Raises `InputError`, with a message that lacks the file's name."""
        file.seek(0)
        allowed = {
            "format_whitelist": ",".join([*_WITH_TIMES.split(), *_WITHOUT_TIMES]),
            "protocol_whitelist": "none",
        }
        try:
            container = av.open(_Nameless(file), "r", container_options=allowed)
        except av.FFmpegError as error:
            raise InputError(
                "it is damaged, or not a video that crossres reads. A playlist is never followed, "
                "so give the files that it lists"
            ) from error
        streams = [
            stream
            for stream in container.streams.video
            if stream.cctx and not stream.disposition & Disposition.attached_pic
        ]
        areas = [stream.cctx.width * stream.cctx.height for stream in streams]
        if not any(areas):
            container.close()
            raise InputError("it holds no video that can be decoded")
        # A smaller stream beside the main one shows the same scene. An equal one may not.
        if (count := areas.count(max(areas))) > 1:
            container.close()
            raise SeveralVideos(f"it holds {count} videos; export each to a file of its own")
        return cls(container, streams[areas.index(max(areas))])

    @property
    def seconds(self) -> float:
        """The length that it states, or 0."""
        return 0.0 if self.assumed_rate else (self.container.duration or 0) / av.time_base

    @property
    def pixel_shape(self) -> float:
        """How many times as wide as high it says that its pixels are."""
        return float(self.stream.sample_aspect_ratio or 1)

    @property
    def assumed_rate(self) -> float | None:
        """The frames a second that its times rest on, if it holds none."""
        return self._rate if self.container.format.name in _WITHOUT_TIMES else None

    @property
    def is_cut_short(self) -> bool:
        """Whether it has ended before the frames or the time that its header promises."""
        promised = self.stream.frames
        if self.container.format.name == "avi":  # FFmpeg scales its length to the file's size.
            return self._end < promised * (self.stream.time_base or 0) - _SLACK
        if promised and self._packets >= promised:
            return False
        return self._end < self.seconds - _SLACK or bool(promised and self.damaged_at is not None)

    def __iter__(self) -> Iterator[tuple[float, Decoded]]:
        """Yield each frame with its time, which never falls, whatever the timestamps do."""
        origin, matrix = (self.container.start_time or 0) / av.time_base, None
        for frame in self._frames():
            following = 0.0 if self._time is None else self._time + 1 / self._rate
            if self.assumed_rate or frame.pts is None:
                time = following
            elif (
                time := float(frame.pts * (self.stream.time_base or 0)) - origin
            ) < following - _RESTART:
                origin, time = origin + time - following, following
            if self._time is None and time < _KEY_FRAME_WITHIN:
                self.damaged_at = None  # It only starts between two key frames.
            if frame.is_corrupt:
                self._note_damage()
            self._time, matrix = max(time, self._time or 0.0), matrix or _display_matrix(frame)
            yield self._time, Decoded(frame, self.pixel_shape, matrix)

    def close(self) -> None:
        """Free the decoder."""
        self.container.close()

    @property
    def _rate(self) -> float:
        return float(self.stream.guessed_rate or _ASSUMED_RATE)

    def _frames(self) -> Iterator[av.VideoFrame]:
        decoder = self.stream.cctx
        decoder.thread_type, decoder.thread_count = "AUTO", core_count()
        decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        for packet in self._own_packets():
            try:
                yield from decoder.decode(packet)
            except av.FFmpegError:
                self._note_damage()

    def _own_packets(self) -> Iterator[Any]:
        """Yield the stream's packets, and then None, which empties the decoder."""
        try:
            for packet in self.container.demux():
                if packet.size and (stamp := packet.pts or packet.dts) is not None:
                    end = (stamp + (packet.duration or 0)) * packet.time_base
                    self._end = max(self._end, float(end))
                if packet.size and packet.stream_index == self.stream.index:
                    self._packets += 1
                    yield packet
        except av.FFmpegError:
            self._note_damage()
        yield None

    def _note_damage(self) -> None:
        if self.damaged_at is None:
            self.damaged_at = self._time or 0.0


class SeveralVideos(InputError):
    """A file holds the videos of several cameras, say."""


class _Nameless:
    """A file without its name, so that FFmpeg goes by the content alone."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):  # A damaged index can point anywhere.
            return -1


def _display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """Return the nearest quarter turn or mirroring to the one that a frame is tagged with."""
    if (tag := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1, 0, 0, 1
    a, b, c, d = np.frombuffer(bytes(tag), np.int32)[[0, 1, 3, 4]].tolist()
    kept = (a or 1, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return tuple(np.sign(kept).tolist())
