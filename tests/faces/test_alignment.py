import sys

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crossres import ContractError, Faces, InputError, Unavailable, read_picture
from crossres.faces.locating import subject_among
from crossres.faces.orl import orl_entries, read_orl
from crossres.frames import DLIB, Square, cut
from crossres.records import Face
from crossres_matchers import landmarks
from support import originals


@pytest.fixture
def dlib():
    return pytest.importorskip("dlib")


@pytest.fixture
def spy(offer, empty_cache):
    """An aligner that finds two faces in dark-cornered photographs, and counts its calls."""
    calls = []

    @attrs.frozen
    class Spy:
        side: int = 12

        def prepare(self):
            return []

        def locate(self, crops):
            return [None] * len(crops)

        def detect(self, picture):
            calls.append(picture.shape)
            boxes = (0, 0, self.side, self.side), (30, 35, 30, 30)
            return [] if picture[0, 0, 0] else [Face(box=box) for box in boxes]

    offer("aligner", "spy", Spy)
    return calls


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_crops_follow_dlibs_chips(dlib):
    for entry in orl_entries(with_landmarks=True)[::57]:
        picture = np.pad(read_orl(entry.name), [(40, 40), (40, 40), (0, 0)], mode="edge")
        points = [(int(x) + 40, int(y) + 40) for x, y in entry.face.points]
        shape = dlib.full_object_detection(dlib.rectangle(), [dlib.point(*p) for p in points])
        chip = dlib.get_face_chip(picture.repeat(3, axis=2), shape, size=96, padding=0.25)[..., 0]
        ours = cut(read_orl(entry.name), DLIB.square(entry.face), 96)[..., 0]
        assert likeness(ours, chip) > 0.99
        assert likeness(ours, chip) > max(
            likeness(np.roll(ours, step, axis), chip) for step in (-1, 1) for axis in (0, 1)
        )


@given(st.floats(-1.2, 1.2), st.sampled_from([30, 75, 200]), st.booleans())
def test_eyes_land_on_the_template(angle, gap, swapped):
    eyes = 200.3 + 190.6j + np.array([-0.5, 0.5]) * gap * np.exp(1j * angle)
    grid = np.add.outer(1j * np.arange(400), np.arange(400))
    spots = np.exp(-((np.abs(grid[..., None] - eyes) / (gap / 8)) ** 2)).sum(axis=2, keepdims=True)
    points = tuple((eye.real, eye.imag) for eye in (eyes[::-1] if swapped else eyes))
    crop = cut(np.rint(spots * 250).astype(np.uint8), DLIB.square(Face(points)), 64)[..., 0]
    places = (np.add.outer(1j * np.arange(64), np.arange(64)) + 0.5 + 0.5j) / 64
    for half, expected in ((np.s_[:, :32], 0.318 + 0.314j), (np.s_[:, 32:], 0.669 + 0.314j)):
        assert abs(np.average(places[half], weights=crop[half]) - expected) < 0.004


@pytest.mark.parametrize("across", [50 + 9j, 290 + 40j, 300])
def test_shrinking_does_not_alias(across):
    checks = (np.indices((400, 400)).sum(axis=0) % 2 * 200).astype(np.uint8)[..., None]
    assert np.abs(cut(checks, Square(200 + 200j, across), 16).astype(int) - 100).max() <= 3


def test_detection_takes_the_subject_and_is_cached_by_content(tmp_path, put, spy):
    photo = np.random.default_rng(0).integers(1, 256, (100, 100), np.uint8)
    put("set/a/none.png", photo.copy())
    photo[0, 0] = 0
    put("set/a/two.png", photo)
    put("set/b/tiny.png", shape=(10, 10))
    data = Faces.read(tmp_path / "set", size=12, aligner="spy")
    assert data.usable.tolist() == [False, True, True]
    assert np.array_equal(data.crops(side=30)[1, ..., 0], photo[35:65, 30:60])
    expected = {"No face": "a/none", "Several": "a/two", "At most 64 px": "b/tiny"}
    for note, (start, name) in zip(data.notes, expected.items(), strict=False):
        assert note.startswith(start)
        assert name in note
    crops = data.crops()
    (tmp_path / "set/a/two.png").rename(tmp_path / "set/a/z.png")
    assert np.array_equal(Faces.read(tmp_path / "set", size=12, aligner="spy").crops(), crops)
    assert len(spy) == 2
    Faces.read(tmp_path / "set", aligner={"name": "spy", "side": 20})
    assert len(spy) == 4


def test_bad_files_are_named_before_any_detection(tmp_path, put, spy):
    put("set/a/1.png", shape=(100, 100))
    (tmp_path / "set/a/2.png").touch()
    with pytest.raises(InputError, match=r"2\.png"):
        Faces.read(tmp_path / "set", aligner="spy")
    assert spy == []


def test_a_faulty_aligner_is_blamed(tmp_path, put, offer):
    @attrs.frozen
    class Tuples:
        def detect(self, picture):
            return [(0, 0, 9, 9)]

    offer("aligner", "tuples", Tuples)
    put("a/1.png", shape=(100, 100))
    with pytest.raises(ContractError, match=r"a/1\.png: tuples\.detect"):
        Faces.read(tmp_path, aligner="tuples")


def test_without_a_detector_both_remedies_are_named(tmp_path, put, face, monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    landmarks._models.cache_clear()
    put("a/1.png", face)
    with pytest.raises(Unavailable, match=r"(?s)a/1\.png.*\[align\].*align = false.*eye"):
        Faces.read(tmp_path, aligner="dlib-hog")


def test_given_eyes_need_no_detector_and_yield_to_align_false(tmp_path, put, face, no_detector):
    put("1.png", face)
    (tmp_path / "m.csv").write_text(
        "path,subject,left_eye_x,left_eye_y,right_eye_x,right_eye_y\n1.png,a,27,52.5,61.5,51.5"
    )
    aligned = Faces.read(tmp_path / "m.csv").crops()[0]
    assert likeness(aligned, Faces.read("orl").crops()[0]) > 0.98
    plain = Faces.read(tmp_path / "m.csv", size=92, align=False)
    assert np.array_equal(plain.crops()[0, ..., 0], face[10:102])
    assert "Landmarks ignored" in plain.notes[-1]


@pytest.mark.parametrize("aligner", ["dlib-hog", "yunet"])
@pytest.mark.parametrize("zoom", [0.4, 1, 9])
def test_a_face_is_found_at_any_scale(tmp_path, put, face, zoom, aligner, request):
    request.getfixturevalue("dlib" if aligner == "dlib-hog" else "modern")
    scene = Image.fromarray(np.pad(face, [(20, 40), (70, 20)], mode="edge"))
    put("a/photo.png", np.asarray(scene.resize([round(zoom * side) for side in scene.size])))
    expected = cut(face[..., None], DLIB.square(orl_entries(with_landmarks=True)[0].face), 16)
    assert likeness(Faces.read(tmp_path, aligner=aligner).crops(side=16), expected) > 0.85


@pytest.mark.parametrize("aligner", ["dlib-hog", "yunet"])
def test_real_photos_are_all_found(real_data, dlib, aligner):
    data = Faces.read(real_data / "yale-original", layout="yale", aligner=aligner)
    assert (len(set(data.subjects)), data.usable.sum()) == (15, 165)
    assert len(set(originals(data)[0])) == 165 - 9


@pytest.mark.parametrize(
    ("squares", "subject"),
    [
        pytest.param([(240, 270), (620, 60)], 0, id="a small bystander nearer the centre"),
        pytest.param([(150, 200), (500, 90)], 0, id="a small bystander at the very centre"),
        pytest.param([(500, 350), (880, 400)], 0, id="a press photograph"),
        pytest.param([(420, 200), (800, 130)], 0, id="larger and nearer the centre"),
        pytest.param([(200, 270), (500, 170)], None, id="one larger and one central"),
        pytest.param([(330, 270), (690, 270)], None, id="side by side"),
        pytest.param([(500, 150), (200, 150), (800, 150)], None, id="a group"),
    ],
)
def test_the_subject_is_the_face_that_plainly_leads(squares, subject):
    faces = [Face(box=(x - side / 2, 300 - side / 2, side, side)) for x, side in squares]
    for order in (faces, faces[::-1]):
        assert subject_among(order, (600, 1000)) == (None if subject is None else faces[subject])


def test_the_subject_of_an_lfw_photograph_is_its_central_face(real_data, modern):
    """Each of these has a second face that is larger, or close to the centre."""
    aligner = Faces.read("orl").spec.make_aligner()
    for name in ("p0595/3", "p0470/2", "p1173/3", "p0346/2", "p0882/1", "p0415/1", "p1083/3"):
        faces = aligner.detect(photo := read_picture(real_data / f"lfw-photos/{name}.jpg"))
        assert len(faces) > 1
        assert subject_among(faces, photo.shape) == faces[0]
