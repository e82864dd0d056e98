"""Footage in studies: ChokePoint's layout, labelled videos, and H.264 in the camera."""

import numpy as np
import pytest
from PIL import Image

import crossres
from crossres import Camera, Faces
from crossres.frames import Square
from filming import film, room


@pytest.fixture
def chokepoint(tmp_path):
    rng = np.random.default_rng(0)
    for folder in ("P1E_S1_C1/0001", "P1E_S1_C1/0002", "P2L_S2_C3/P2L_S2_C3.1/0001"):
        (tmp_path / folder).mkdir(parents=True)
        for frame in (233, 234):
            Image.fromarray(rng.integers(256, size=(9, 9), dtype=np.uint8)).save(
                tmp_path / folder / f"{frame:08}.pgm"
            )
    return tmp_path


def test_each_walk_of_chokepoint_is_a_track(chokepoint):
    faces = Faces.read(
        chokepoint, layout={"name": "chokepoint", "gallery": ["p1e_s1_c1"]}, align=False
    )
    assert [
        *zip(faces.subjects, faces.tracks, faces.roles, faces.columns["direction"], strict=True)
    ][::2] == [
        ("0001", "P1E_S1_C1", "gallery", "entering"),
        ("0001", "P2L_S2_C3.1", "probe", "leaving"),
        ("0002", "P1E_S1_C1", "gallery", "entering"),
    ]
    assert (
        len(
            Faces.read(
                chokepoint, layout={"name": "chokepoint", "sequences": ["P2L_S2_C3"]}, align=False
            )
        )
        == 2
    )
    assert not any(
        Faces.read(chokepoint / "P1E_S1_C1", layout="chokepoint", align=False, tracks=False).tracks
    )
    with pytest.raises(crossres.InputError, match="P1E_S9_C1"):
        Faces.read(chokepoint, layout={"name": "chokepoint", "sequences": ["P1E_S9_C1"]})


def test_the_real_walks_and_portraits_are_read(real_data):
    faces = Faces.read(real_data / "chokepoint", layout="chokepoint", align=False)
    probes = faces.take(np.flatnonzero(faces.roles == "probe"))
    assert (len(faces) - len(probes), len({*zip(probes.subjects, probes.tracks, strict=True)})) == (
        25,
        157,
    )


@pytest.fixture
def labelled(photos, tmp_path):
    names = list(photos)[:3]
    places = [
        [(name, 50 + 100 * n + 3 * step, 90) for n, name in enumerate(names)] for step in range(4)
    ]
    film(tmp_path / "a.mp4", (room([(photos[n], x, y, 24) for n, x, y in own]) for own in places))
    rows = [
        f"{frame};{name};{2 * x - 22};{2 * y - 26};44;52;east"
        for frame, own in enumerate(places)
        for name, x, y in own
    ]
    lines = ["Boxes at 640 px", "Frame No;Person;X;Y;W;H;Door", *rows, "", "3;;1;1;20;20;"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    return {"source": str(tmp_path / "a.mp4"), "boxes_width": 640}


@pytest.mark.parametrize(("tracks", "probes"), [(True, 3), (False, 12)])
def test_a_study_takes_a_video_with_boxes(labelled, portraits, tmp_path, tracks, probes):
    study = {
        "sizes": [24],
        "quality": [],
        "controls": False,
        "synthesizers": ["bicubic"],
        "matchers": ["sface"],
        "data": labelled | {"gallery": str(portraits), "tracks": tracks},
        "protocol": {"name": "fixed", "probes": "real"},
    }
    table = crossres.run(study, out=tmp_path / "out", jobs=0).to_frame()
    (row,) = table[table.metric == "rank1"].itertuples()
    (stored,) = (tmp_path / "out" / "stored").glob("[0-9a-f]" * 32 + ".npz")
    ranks = [array for name, array in np.load(stored).items() if name.endswith("ranks")]
    assert (row.value, [array.size for array in ranks]) == (1, [probes])


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("9,a,1,1,20,20", "frame 9, and .* ends"),
        ("0,a,900,1,20,20", "boxes_width"),
        ("x,a,1,1,9,9", "frame's number"),
    ],
)
def test_a_wrong_table_is_named(tmp_path, row, why):
    clip = film(tmp_path / "a.mp4", [room([])] * 3)
    with pytest.raises(crossres.ConfigError, match="needs a table"):
        Faces.read(clip)
    (tmp_path / "a.csv").write_text(f"frame,subject,x,y,width,height\n{row}")
    with pytest.raises(crossres.InputError, match=why):
        Faces.read(clip)


@pytest.mark.parametrize("channels", [1, 3])
def test_h264_loses_more_with_its_quantiser_and_moves_no_other_draw(orl, channels):
    photo = np.rint(255 * orl[0, 0]).astype(np.uint8).repeat(channels, axis=2)

    def captured(h264):
        camera = Camera(h264=h264, jpeg=0, frames=3)
        return camera.capture(photo, Square(48 + 48j, 80), 24, np.random.default_rng(0))

    plain, errors = captured(0), []
    for quantiser in (5, 25, 40):
        pairs = list(zip(plain, captured(quantiser), strict=True))
        assert all(one.square == other.square for one, other in pairs)
        errors.append(np.mean([np.abs(a.pixels.astype(int) - b.pixels).mean() for a, b in pairs]))
    assert 0 < errors[0] < errors[1] < errors[2] < 20
    assert all(
        np.array_equal(a.pixels, b.pixels) for a, b in zip(captured(25), captured(25), strict=True)
    )
