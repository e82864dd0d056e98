"""Searching a video with OpenCV's own YuNet and SFace classes, with a pair of networks a core.

    python opencv_video.py YUNET SFACE PORTRAITS VIDEO

It looks at ten frames a second, skips those in which nothing has changed, enlarges the others
twice, and embeds every face. A face continues the nearest track, whose embeddings are summed.
PORTRAITS is a ``.npy`` file of unit embeddings. It prints each track's times and its best row.
"""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

YUNET, SFACE, PORTRAITS, VIDEO = sys.argv[1:]
OWN = threading.local()


def looks() -> Iterator[tuple[float, Any]]:
    """Yield the frames to search, with their times."""
    video, number, searched = cv2.VideoCapture(VIDEO), 0, None
    rate = video.get(cv2.CAP_PROP_FPS)
    while video.grab():
        if number % round(rate / 10) == 0:
            frame = video.retrieve()[1]
            small = cv2.resize(frame[..., 1], (200, 150), interpolation=cv2.INTER_AREA)
            if searched is None or np.count_nonzero(cv2.absdiff(small, searched) > 8) > 4:
                searched = small
                yield number / rate, frame
        number += 1


def faces_in(look: tuple[float, Any]) -> list[tuple[float, Any, Any]]:
    """Return the time, box and embedding of each face in a frame."""
    if not hasattr(OWN, "detector"):
        OWN.detector = cv2.FaceDetectorYN.create(YUNET, "", (320, 320), 0.6)
        OWN.matcher = cv2.FaceRecognizerSF.create(SFACE, "")
    picture = cv2.resize(look[1], None, fx=2, fy=2)
    OWN.detector.setInputSize(picture.shape[1::-1])
    faces = OWN.detector.detect(picture)[1]
    return [
        (look[0], face[:4], OWN.matcher.feature(OWN.matcher.alignCrop(picture, face))[0].copy())
        for face in (() if faces is None else faces)
    ]


cv2.setNumThreads(1)
tracks: list[dict[str, Any]] = []
with ThreadPoolExecutor(os.cpu_count()) as pool:
    for found in pool.map(faces_in, looks()):
        for time, box, embedding in found:
            recent = [track for track in tracks if 0 < time - track["end"] < 0.7]
            track = min(recent, key=lambda t: np.abs(t["box"] - box).sum(), default=None)
            if track is None or np.abs(track["box"] - box).sum() > 2 * box[3]:
                tracks.append(track := {"start": time, "sum": 0})
            track.update(end=time, box=box, sum=track["sum"] + embedding)
gallery = np.load(PORTRAITS)
for track in tracks:
    print(track["start"], track["end"], (gallery @ track["sum"]).argmax())
