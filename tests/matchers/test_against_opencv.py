"""SFace and YuNet give what OpenCV's own classes give."""

import numpy as np
import onnx
import pytest
from PIL import Image

from crossres import Faces, read_picture
from crossres.frames import ARCFACE, cut
from crossres.methods.resolve import resolve
from crossres.numerics.distance import cosine
from crossres.numerics.pixels import to_images
from crossres_matchers import sface
from crossres_tiny import yunet_network

cv2 = pytest.importorskip("cv2")


@pytest.fixture(scope="module")
def photos(real_data, modern):
    return [read_picture(path) for path in sorted(real_data.glob("lfw-photos/p03[01]*/1.jpg"))]


def their_face(photo):
    detector = cv2.FaceDetectorYN.create(str(yunet_network.WEIGHTS.path()), "", (250, 250), 0.6)
    faces = detector.detect(np.ascontiguousarray(photo[..., ::-1]))[1]
    return min(faces, key=lambda face: np.hypot(*(face[:2] + face[2:4] / 2 - 125)))


def test_landmarks_are_within_a_pixel(photos):
    for photo in photos:
        ours = resolve("yunet", "aligner").detect(photo)[0].points
        assert np.abs(np.ravel(ours) - their_face(photo)[4:14]).max() < 1


def test_embeddings_and_crops_agree(photos, tmp_path):
    # OpenCV 5 refuses the file until the inputs that nothing feeds are dropped.
    model = onnx.load(sface.WEIGHTS.path())
    del model.graph.input[1:]
    onnx.save(model, tmp_path / "sface.onnx")
    theirs = cv2.FaceRecognizerSF.create(str(tmp_path / "sface.onnx"), "")
    ours = resolve("sface", "matcher")
    for photo in photos:
        crop = theirs.alignCrop(np.ascontiguousarray(photo[..., ::-1]), their_face(photo))
        own = cut(photo, ARCFACE.square(resolve("yunet", "aligner").detect(photo)[0]), 112)
        found = ours.embed({}, to_images(np.stack([crop[..., ::-1], own])))
        same_crop, own_crop = cosine(theirs.feature(crop), found)[0]
        assert same_crop > 1 - 1e-3
        assert own_crop > 0.97


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_is_turned_back_or_unusable(photos, turns):
    upright, turned = (
        Faces.from_arrays([np.rot90(photo, k) for photo in photos], range(20), align=True)
        for k in (0, turns)
    )
    engine = resolve("sface", "matcher")
    likeness = cosine(*(engine.embed({}, faces.crops(ARCFACE)) for faces in (upright, turned)))
    assert turned.usable.sum() >= 18
    assert likeness.diagonal()[turned.usable].min() > 0.8


def test_a_face_that_fills_a_huge_picture_is_found(photos):
    close = Image.fromarray(photos[0][55:200, 60:190]).resize((2600, 2900))
    face = resolve("yunet", "aligner").detect(np.asarray(close))[0]
    expected = their_face(photos[0])[4:14].reshape(5, 2)
    assert np.abs(np.array(face.points) / 20 + [60, 55] - expected).max() < 5
