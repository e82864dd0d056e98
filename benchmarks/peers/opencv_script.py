"""Recognition with OpenCV's own YuNet and SFace classes, with one pair of networks for each core.

    python opencv_script.py YUNET SFACE enrol GALLERY.npy PICTURE...
    python opencv_script.py YUNET SFACE identify GALLERY.npy PICTURE...   prints the best rows
    python opencv_script.py YUNET SFACE pairs - PICTURE...                prints the accuracy

For ``pairs``, the pictures come two by two, and the first half of the pairs match.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from verification import accuracy

YUNET, SFACE, TASK, GALLERY, *FILES = sys.argv[1:]
OWN = threading.local()


def embeddings(file: str) -> Any:
    """Return those of a picture's faces, or of its central face, the nearest the centre first."""
    if not hasattr(OWN, "detector"):
        OWN.detector = cv2.FaceDetectorYN.create(YUNET, "", (250, 250), 0.6)
        OWN.matcher = cv2.FaceRecognizerSF.create(SFACE, "")
    picture: Any = cv2.imread(file)
    OWN.detector.setInputSize(picture.shape[1::-1])
    centre, faces = np.array(picture.shape[1::-1]) / 2, OWN.detector.detect(picture)[1]
    faces = sorted(faces, key=lambda face: np.hypot(*(face[:2] + face[2:4] / 2 - centre)))
    crops = (OWN.matcher.alignCrop(picture, f) for f in faces[: None if TASK == "identify" else 1])
    rows = np.concatenate([OWN.matcher.feature(crop) for crop in crops])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


cv2.setNumThreads(1)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    distinct = list(dict.fromkeys(FILES))
    found = dict(zip(distinct, pool.map(embeddings, distinct), strict=True))
if TASK == "identify":
    gallery = np.load(GALLERY)
    for name, faces in found.items():
        print(name, *(faces @ gallery.T).argmax(axis=1))
elif TASK == "enrol":
    np.save(GALLERY, np.concatenate(list(found.values())))
else:
    print(accuracy(np.concatenate([found[name] for name in FILES])))
