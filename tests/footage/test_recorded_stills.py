"""Stills as recorders and players save them give the answers of a plain one."""

import numpy as np
import pytest
from PIL import Image

import crossres
from crossres.camera import through_h264
from crossres.faces.detail import enlargement
from crossres.faces.recorders import Aspect
from crossres.frames import Square
from filming import centre, room


def crowd(photos, side, size=(640, 360), rolls=(0,) * 4):
    places = [(size[0] * (n + 0.5) / 4, size[1] * (0.3 + 0.4 * (n % 2))) for n in range(4)]
    faces = zip(photos.values(), places, rolls, strict=False)
    return room([(photo, *place, side, roll) for photo, place, roll in faces], size)


def matched(model, picture, path, saving=None, **options):
    picture.save(path, **saving or {})
    return sorted(sighting.subject or "" for sighting in model.identify_files(path, **options))


@pytest.fixture(scope="module")
def everyone(photos):
    return list(photos)[:4]


@pytest.mark.parametrize("angle", [90, 180, 270])
@pytest.mark.parametrize("side", [22, 32])
def test_a_turned_camera(model, photos, everyone, tmp_path, angle, side):
    assert (
        matched(model, crowd(photos, side).rotate(angle, expand=True), tmp_path / "a.png")
        == everyone
    )


@pytest.mark.parametrize("rolls", [(0, 45, 135, 180), (70, 200, 250, 315)])
def test_a_camera_overhead(model, photos, everyone, tmp_path, rolls):
    assert matched(model, crowd(photos, 48, rolls=rolls), tmp_path / "a.png") == everyone


@pytest.mark.parametrize(
    ("scene", "stored", "saving", "aspect"),
    [
        ((1280, 720), (640, 720), None, None),
        ((768, 576), (704, 288), None, None),
        ((640, 720), (640, 720), None, None),
        ((640, 360), (320, 360), {"dpi": (100, 200)}, None),
        ((640, 360), (640, 360), {"dpi": (100, 200)}, None),
        ((640, 360), (320, 360), None, "16:9"),
        ((640, 360), (640, 180), None, 0.5),
    ],
)
def test_pixels_that_are_not_square(
    model, photos, everyone, tmp_path, scene, stored, saving, aspect
):
    picture = crowd(photos, 36, scene).resize(stored)
    assert matched(model, picture, tmp_path / "a.png", saving, aspect=aspect) == everyone
    boxes = {s.subject: s.box for s in model.identify_files(tmp_path / "a.png", aspect=aspect)}
    assert abs(centre(boxes[everyone[0]]) - complex(stored[0] / 8, 0.3 * stored[1])) < 6


@pytest.mark.parametrize(
    ("given", "shape"), [("16:9", 2), ("2", 2), ("2:1", 2), ("0,5", 0.5), ("4/3", 1.5)]
)
def test_an_aspect_is_that_of_a_screen_or_else_of_a_pixel(given, shape):
    assert Aspect.of(given).pixel_shape(960, 1080) == pytest.approx(shape)


@pytest.mark.parametrize(
    "options",
    [
        {"aspect": "wide"},
        {"aspect": "1:0"},
        {"aspect": 40},
        {"boxes": ["1,2,3"]},
        {"boxes": [(0, 0, 2, 2)]},
        {"boxes": ["1,2,9,nan"]},
    ],
)
def test_a_wrong_option_is_named(model, options):
    with pytest.raises(crossres.ConfigError, match=r"(aspect|box) is .*; give"):
        model.identify_files("a.png", **options)


def test_an_interlaced_still(model, photos, everyone, tmp_path):
    rows = np.array(crowd(photos, 32))
    rows[1::2] = np.roll(rows[1::2], 7, axis=1)
    assert matched(model, Image.fromarray(rows), tmp_path / "a.jpg", {"quality": 90}) == everyone


@pytest.mark.parametrize(
    ("zoom", "kernel"), [(4, "NEAREST"), (2.5, "NEAREST"), (3, "BILINEAR"), (6, "BICUBIC")]
)
def test_a_screenshot_is_judged_by_its_detail(model, photos, everyone, zoom, kernel):
    small = crowd(photos, 16, (240, 136))
    large = small.resize((round(240 * zoom), round(136 * zoom)), Image.Resampling[kernel])
    found = model.identify(large)
    assert sorted(sighting.candidates[0].subject for sighting in found) == everyone
    assert all(13 <= s.size <= 22 and abs(s.width / zoom - 16) < 3 for s in found)
    scores = [np.mean([s.score for s in own]) for own in (found, model.identify(small))]
    assert scores[0] > scores[1] - 0.05


def test_a_face_from_a_camera_is_not_taken_for_an_enlarged_one(photos):
    rng = np.random.default_rng(0)
    for photo in photos.values():
        for size in (24, 40):
            (seen,) = crossres.Camera().capture(
                np.asarray(photo), Square(200 + 205j, 188), size, rng
            )
            assert enlargement(*seen) is None


def test_a_thumbnail_with_two_faces(model, photos, everyone):
    first, second = (photos[name].crop((80, 0, 320, 400)) for name in everyone[:2])
    picture = Image.new("RGB", (64, 48), "grey")
    picture.paste(first.resize((29, 48)), (1, 0))
    picture.paste(second.resize((29, 48)), (34, 0))
    assert sorted(sighting.subject for sighting in model.identify(picture)) == everyone[:2]


def test_tiny_faces_in_a_large_and_compressed_frame(model, photos):
    people = [*photos.values()] * 2
    places = [(90 + 180 * (n % 7), 90 + 170 * (n // 7)) for n in range(28)]
    frame = room([(photo, *at, 15) for photo, at in zip(people, places, strict=True)], (1280, 720))
    found = np.array(
        [centre(s.box) for s in model.identify(through_h264([np.asarray(frame)], 38)[0])]
    )
    near = np.abs(np.subtract.outer([complex(*at) for at in places], found)) < 7
    assert near.any(axis=1).sum() >= 26
    assert near.any(axis=0).all()


def test_a_box_marks_the_face_to_search_for(model, photos, everyone, tmp_path):
    picture, path = crowd(photos, 30), tmp_path / "a.png"
    assert matched(model, picture, path, boxes=[(228, 236, 26, 33)]) == [everyone[1]]
    (wall,) = model.identify_files(path, boxes=["300,10,20,20"])
    assert wall.decision != "match"
    (outside,) = model.identify_files(path, boxes=["700,10,20,20"])
    assert (outside.face, "a.png: the box 700,10,20,20 lies outside" in outside.reason) == (0, True)
    with pytest.raises(crossres.ConfigError, match="one file"):
        model.identify_files([path, path], boxes=["1,1,9,9"])
