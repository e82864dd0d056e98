"""Verification with DeepFace's YuNet and SFace, with one process for each core.

    python deepface_script.py YUNET SFACE PICTURE...   prints the accuracy

The pictures come two by two, and the first half of the pairs match.
"""

import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from verification import accuracy

_CENTRE = 125  # Of a photograph in LFW.


def start() -> None:
    """Keep to one thread. DeepFace has no setting for that."""
    import cv2
    import onnxruntime

    cv2.setNumThreads(1)
    options, session = onnxruntime.SessionOptions(), onnxruntime.InferenceSession
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    onnxruntime.InferenceSession = lambda path, **_: session(path, options)


def embedding(file: str) -> Any:
    """Return that of the face nearest the centre."""
    from deepface import DeepFace

    def distance(face: Any) -> Any:
        x, y, width, height = (face["facial_area"][key] for key in "xywh")
        return np.hypot(x + width / 2 - _CENTRE, y + height / 2 - _CENTRE)

    keys = {"enforce_detection": False, "color_face": "bgr", "normalize_face": False}
    central = min(DeepFace.extract_faces(file, "yunet", **keys), key=distance)["face"]
    return DeepFace.represent(central, "SFace", detector_backend="skip")[0]["embedding"]


if __name__ == "__main__":
    yunet, sface, *files = sys.argv[1:]
    with TemporaryDirectory() as home:
        # The ONNX engine spares it the import of TensorFlow.
        os.environ.update(DEEPFACE_HOME=home, DEEPFACE_BACKEND_ENGINE="onnx")
        os.environ.update(DEEPFACE_LOG_LEVEL="40", yunet_score_threshold="0.6")
        (weights := Path(home, ".deepface", "weights")).mkdir(parents=True)
        shutil.copy(yunet, weights / "face_detection_yunet_2023mar.onnx")
        shutil.copy(sface, weights / "face_recognition_sface_2021dec.onnx")
        with ProcessPoolExecutor(initializer=start) as pool:
            distinct = list(dict.fromkeys(files))
            found = dict(zip(distinct, pool.map(embedding, distinct, chunksize=8), strict=True))
    print(accuracy(np.array([found[name] for name in files])))
