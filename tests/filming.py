"""Clips for tests: people of the London set who move about a grey room."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

FACE_SHARE = 0.47
"""The side of ArcFace's frame, as a share of a London picture's."""


def room(faces, size=(320, 180), shade=128):
    """Return a picture with each (photo, x, y, side) of `faces`, whose face is centred on x, y."""
    picture = Image.new("RGB", size, (shade,) * 3)
    for photo, x, y, side, *roll in faces:
        tile = photo.resize((round(side / FACE_SHARE),) * 2, Image.Resampling.LANCZOS)
        tile = tile.convert("RGBA").rotate(*roll or [0], Image.Resampling.BICUBIC, expand=True)
        picture.paste(tile, (round(x - tile.width / 2), round(y - tile.height / 2)), tile)
    return picture


def film(path, frames, rate=25, *, times=None, codec="libx264", kind=None, prepare=None, **stream):
    """Write pictures as a video. `times` are in seconds, and `prepare` may tag the stream."""
    muxing = {"movflags": "+faststart"} if str(path).endswith(".mp4") else {}
    with av.open(str(path), "w", format=kind, container_options=muxing) as container:
        options = {"crf": "20", "preset": "veryfast"} if codec == "libx264" else {}
        video = container.add_stream(codec, rate, options | stream.pop("options", {}), **stream)
        video.cctx.thread_count = 1
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
            if not number:
                video.cctx.width, video.cctx.height = frame.width, frame.height
                prepare and prepare(video)
            if video.cctx.color_range == 2:
                frame = frame.reformat(format=video.cctx.pix_fmt, dst_color_range="JPEG")
            frame.pts = number if times is None else round(times[number] * rate)
            frame.time_base = Fraction(1, rate)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def centre(box):
    return complex(box[0] + box[2] / 2, box[1] + box[3] / 2)
