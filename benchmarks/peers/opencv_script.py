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
    if small := max(picture.shape) <= 64:  # A loose box, in which YuNet finds nothing as it is.
        box = cv2.resize(picture, (64, 64), interpolation=cv2.INTER_CUBIC)
        picture = cv2.copyMakeBorder(box, 16, 16, 16, 16, cv2.BORDER_REPLICATE)
    OWN.detector.setScoreThreshold(0.2 if small else 0.6)
    OWN.detector.setInputSize(picture.shape[1::-1])
    centre, faces = np.array(picture.shape[1::-1]) / 2, OWN.detector.detect(picture)[1]
    faces = [] if faces is None else faces
    faces = sorted(faces, key=lambda face: np.hypot(*(face[:2] + face[2:4] / 2 - centre)))
    wanted = faces if TASK == "identify" and not small else faces[:1]
    crops = [OWN.matcher.alignCrop(picture, face) for face in wanted]
    crops = crops or [cv2.resize(box, (112, 112))]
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
