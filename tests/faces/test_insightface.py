import io
import pickle

import numpy as np
import pytest
from PIL import Image

import crossres
from support import made_up_faces

PICTURES = made_up_faces(20, 2, 112)


def encoded(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def content(as_arrays):
    """Ten folds of one match and one other pair."""
    pairs = [(PICTURES[n, 0], PICTURES[n - n % 2, 1]) for n in range(20)]
    files = [encoded(picture) for pair in pairs for picture in pair]
    same = np.arange(20) % 2 == 0
    return (
        ([np.frombuffer(f, np.uint8)[:, None].copy() for f in files], list(same))
        if as_arrays
        else (files, same.tolist())
    )


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("as_arrays", [False, True])
def test_each_way_of_writing_gives_the_same_pairs(tmp_path, protocol, as_arrays):
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(content(as_arrays), protocol))
    faces = crossres.Faces.read(tmp_path / "lfw.bin")
    assert faces.pairs.same.tolist() == [True, False] * 10
    assert faces.pairs.folds.tolist() == np.arange(10).repeat(2).tolist()
    crops = faces.crops("arcface", 112)[faces.pairs.rows[3], ..., 0]
    assert np.array_equal(crops, [PICTURES[3, 0], PICTURES[2, 1]])


def test_the_deviation_is_over_the_ten_folds(tmp_path):
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps(content(False)))
    table = {
        "data": tmp_path / "lfw.bin",
        "protocol": {"name": "pairs"},
        "sizes": [8],
        "quality": [],
    }
    results = crossres.run(table | {"matchers": ["pixels"]}, jobs=0)
    right = results.arrays(results.series("bicubic", "pixels", 8, "accuracy")[0])["right"]
    by_fold = 100 * right.reshape(10, 2).mean(axis=1)
    assert f"{by_fold.mean():.1f} ± {by_fold.std(ddof=1):.1f}" in repr(results)
    assert "over the 10 folds" in repr(results)


def test_nothing_that_the_file_names_is_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    (tmp_path / "set.bin").write_bytes(pickle.dumps(([Maker()] * 2, [True])))
    with pytest.raises(crossres.InputError, match=r"names _?io\.open"):
        crossres.Faces.read(tmp_path / "set.bin")
    assert not (tmp_path / "made").exists()
