"""The three calls that search a loaded model. None of this needs test data."""

from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

import crossres
from crossres import InputError, Sighting
from crossres.numerics.pixels import to_bytes
from crossres.numerics.resize import resize


@pytest.fixture(scope="module")
def any_size(faces):
    gallery = crossres.Faces.from_arrays(faces(range(30))[1], [f"p{n}" for n in range(30)])
    return crossres.fit_gallery(gallery, matcher="pixels", fpir=0.1)


@pytest.fixture(scope="module")
def probes(faces):
    """People 0 to 4 at rising sizes, the last of which is above the gallery's."""
    high = faces(range(5), seed=1)[1]
    sizes = zip(high, (8, 11, 16, 24, 40), strict=True)
    return [to_bytes(resize(face[None], (side, side)))[0, ..., 0] for face, side in sizes]


def test_files_pictures_and_crops_give_the_same_answers(any_size, probes, tmp_path):
    for number, probe in enumerate(probes):
        Image.fromarray(probe).save(tmp_path / f"{number}.png")
    files = any_size.identify_files(tmp_path, top=3)
    assert [face.subject for face in files] == [f"p{number}" for number in range(5)]
    assert all(
        type(f) is Sighting and f.score >= f.threshold and len(f.candidates) == 3 for f in files
    )
    wanted = [attrs.evolve(face, probe=number) for number, face in enumerate(files)]
    assert any_size.identify(probes, top=3) == wanted
    assert any_size.identify([Image.fromarray(p).convert("RGBA") for p in probes], top=3) == wanted
    assert any_size.identify([probe / 255 for probe in probes], top=3) == wanted
    crops = any_size.search(probes, top=3)
    assert [(f.subject, f.score) for f in crops] == [(f.subject, f.score) for f in wanted]
    assert any_size.identify(probes[0])[0].subject == "p0"
    assert any_size.identify([]) == any_size.search([]) == any_size.identify_files([]) == []


def test_a_bad_file_loses_no_other_answer(any_size, probes, tmp_path):
    Image.fromarray(probes[2]).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_bytes(b"no picture")
    (tmp_path / "empty").mkdir()
    names = "bad.png", "gone.png", "empty", "good.png"
    *bad, good = any_size.identify_files(tmp_path / name for name in names)
    assert good.subject == "p2"
    assert [(f.probe.name, f.face, f.decision) for f in bad] == [
        (n, 0, "undecided") for n in names[:3]
    ]
    assert all(face.probe.name in face.reason for face in bad)


def test_a_whole_frame_is_no_crop(any_size):
    with pytest.raises(InputError, match="call identify"):
        any_size.search([np.zeros((480, 640, 3), np.uint8)])
    with pytest.raises(InputError, match="call identify_files"):
        any_size.identify("still.jpg")


def test_threads_share_a_model_and_leave_the_limits_as_they_were(any_size, probes, tmp_path):
    any_size.save(tmp_path / "model")
    model, wanted = crossres.load(tmp_path / "model"), [any_size.identify([p]) for p in probes]
    with threadpool_limits(2), ThreadPoolExecutor(8) as pool:
        before = threadpool_info()
        assert list(pool.map(lambda probe: model.identify([probe]), probes * 20)) == wanted * 20
        assert threadpool_info() == before
