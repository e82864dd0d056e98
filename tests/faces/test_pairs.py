import pytest

from crossres import Faces, InputError, run

PAIRS = "2\t1\nAl B\t1\t10\nAl B\t2\tCy\t1\n\nAl B\t2\t1\nCy\t1\tAl B\t10\n"


@pytest.fixture(autouse=True)
def pictures(put):
    for name in ("Al B/Al_0001.jpg", "Al B/Al_0002.jpg", "Al B/Al_0010.jpg", "Cy/Cy_0001.jpg"):
        put(name)


@pytest.mark.parametrize(
    ("text", "folds"),
    [
        (PAIRS, [0, 0, 1, 1]),
        ("\ufeff" + PAIRS.replace("\n", "\r\n"), [0, 0, 1, 1]),
        (PAIRS.replace("2\t1", "2", 1), [0, 0, 0, 0]),
    ],
)
def test_pairs_in_the_folder_are_found(tmp_path, text, folds):
    (tmp_path / "pairs.txt").write_bytes(text.encode())
    pairs = Faces.read(tmp_path).pairs
    assert pairs.rows.tolist() == [[0, 2], [1, 3], [1, 0], [3, 2]]
    assert pairs.folds.tolist() == folds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no pairs"),
        (PAIRS + "Cy 1 1", "lists 5 pairs; its header says 4"),
        ("1\nCy 1 1\nCy 1 Di 1", "line 3: the set has no pictures of Di"),
        ("1\nCy 1 x\nCy 1 1", "line 2: expected"),
    ],
)
def test_wrong_pairs_stop_only_those_who_asked_for_them(tmp_path, text, message):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        Faces.read(tmp_path, pairs=tmp_path / "pairs.txt")
    data = Faces.read(tmp_path)
    assert data.pairs is None
    assert message in data.notes[-1]


def test_uncropped_lfw_photos_verify(real_data):
    experiment = {
        "sizes": [16],
        "quality": [],
        "controls": False,
        "data": {"source": real_data / "lfw-fold1"},
        "protocol": {"name": "pairs"},
        "synthesizers": [{"name": "hr"}, {"name": "bicubic"}],
        "matchers": [{"name": "sface"}],
    }
    results = run(experiment, jobs=0)
    assert results.mean("hr", "sface", 16, "accuracy") >= 0.99
    assert results.mean("bicubic", "sface", 16, "accuracy") >= 0.94


@pytest.mark.parametrize(
    "text",
    [
        "Al_0001.jpg 1\nAl_0010.jpg 1\nAl_0002.jpg 0\nCy_0001.jpg 0\n",
        "name same_person\r\nAl_0001.jpg 7\r\nAl_0010.jpg 7\r\nAl_0002.jpg 0\r\nCy_0001.jpg 0\r\n",
        "Al B/Al_0001.jpg,Al B/Al_0010.jpg,1\nAl B\\al_0002.JPG,Cy/Cy_0001.jpg,0",
        "1 Al_0001.jpg Al_0010.jpg\n-1 Al_0002.jpg Cy_0001.jpg",
    ],
)
def test_other_formats_give_the_same_pairs(tmp_path, text):
    (tmp_path / "pairs_CPLFW.txt").write_bytes(text.encode())
    pairs = Faces.read(tmp_path).pairs
    assert (pairs.rows.tolist(), pairs.same.tolist()) == ([[0, 2], [1, 3]], [True, False])


def test_each_fold_takes_its_share_of_the_matches_and_of_the_others(tmp_path):
    lines = ["Al_0001.jpg 1\nAl_0002.jpg 1"] * 20 + ["Al_0001.jpg 0\nCy_0001.jpg 0"] * 20
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    assert Faces.read(tmp_path).pairs.folds.tolist() == [n // 2 for n in range(20)] * 2


def test_only_the_pictures_of_the_pairs_are_read(tmp_path):
    (tmp_path / "pairs.txt").write_text(PAIRS)
    (tmp_path / "Cy/Cy_0002.jpg").write_text("damaged")
    table = {
        "data": {"source": tmp_path, "align": False},
        "protocol": {"name": "pairs"},
        "sizes": [8],
    }
    assert not run(table | {"matchers": ["pixels"], "quality": []}, jobs=0).failed
