import pytest

from crossres import Faces, InputError
from crossres.faces.folder import read_folder
from crossres.faces.pairs import read_pairs
from crossres_datasets.lfw import LFW
from faces import licensed_trees as trees

pytestmark = pytest.mark.usefixtures("no_detector")


@pytest.fixture
def load(tmp_path):
    return lambda name, **keys: Faces.read(tmp_path, layout={"name": name, **keys})


def stems(data):
    return [name.rpartition("/")[2].rpartition(".")[0] for name in data.names]


def test_scface(tmp_path, put, load):
    trees.scface(put, tmp_path)
    data = load("scface", distance=2)
    assert stems(data)[:4] == ["001_frontal", "001_cam1_2", "001_cam5_2", "002_frontal"]
    assert data.roles.tolist() == ["gallery", "probe", "probe"] * 3
    assert data.names[0].startswith("mugshot_frontal_cropped_all/")
    # Eyes 12 px apart span 0.35 of a crop.
    assert data.sides().tolist() == [103, 34, 34] * 3
    assert not any("all.txt" in note for note in data.notes)
    assert stems(load("scface", cameras=[6]))[1:4] == ["001_cam6_1", "001_cam6_2", "001_cam6_3"]
    (tmp_path / "eyes.txt").write_text("001_frontal 1 2 3")
    with pytest.raises(InputError, match=r"eyes\.txt, line 1"):
        load("scface", landmarks="eyes.txt")


def test_multi_pie(tmp_path, put, load):
    trees.multi_pie(put, tmp_path, people=1)
    assert stems(load("multi-pie")) == ["001_01_01_051_07", "001_04_01_051_07", "001_04_02_051_07"]
    chosen = load("multi-pie", expressions=["smile"], cameras=["14_0"])
    assert (stems(chosen), list(chosen.subjects)) == (["001_01_02_140_07"], ["001"])
    first = load("multi-pie", lights=[0, 19], per_subject=2)
    assert stems(first) == ["001_01_01_051_00", "001_01_01_051_19"]


def test_cas_peal(tmp_path, put, load):
    trees.cas_peal(put, tmp_path)
    data = load("cas-peal")
    assert data.subjects.tolist() == ["000001"] * 3 + ["000002"] * 3
    assert data.roles.tolist() == ["probe", "probe", "gallery"] * 2
    assert "IFD-45" in load("cas-peal", probes=["lighting"]).names[0]
    training = tmp_path / "Evaluation Prototype/Training Set/Training Set.txt"
    training.write_text(training.read_text() + data.names[2].removesuffix(".tif"))
    assert load("cas-peal", lists=True).roles.tolist() == ["probe", "train", "gallery"] * 2
    with pytest.raises(InputError, match="FRONTAL/Aging"):
        load("cas-peal", probes=["aging"])
    (tmp_path / data.names[0]).unlink()
    with pytest.raises(InputError, match="lists missing pictures"):
        load("cas-peal", lists=True)


def test_ar(tmp_path, put, load):
    for name in ("M-001-01.bmp", "m-001-14.tif", "M-001-08.bmp", "W-001-01.bmp", "F-01-7.ppm"):
        put(name)
    (tmp_path / "m-001-14.raw").touch()
    assert load("ar").subjects.tolist() == ["M-001", "M-001", "W-001", "W-001"]
    assert stems(load("ar", shots=[8])) == ["M-001-08"]


def test_yale(put, load):
    for name in ("subject01.gif", "subject01.sad", "subject01.sad.gif", "subject02.wink"):
        put(name)
    assert load("yale").subjects.tolist() == ["subject01", "subject01", "subject02"]


def test_extended_yale_b(put, load):
    for name in ("A+000E+00.pgm", "A-060E+20.pgm", "A+110E+65.pgm", "_Ambient.pgm"):
        put(f"CroppedYale/yaleB01/yaleB01_P00{name}", shape=(96, 84))
    put("CroppedYale/yaleB01/yaleB01_P00A+005E+10.pgm.bad")
    assert load("yale-b").subjects.tolist() == ["yaleB01"] * 3
    assert len(load("yale-b", light_angle=62).names) == 2
    assert len(load("yale-b", light_angle=61.9).names) == 1


def test_lfw(put, load):
    for name in ("Al_Gore_0001", "Al_Gore_0002", "Jo_0001"):
        put(f"faces/{name}.ppm")
    assert load("lfw").subjects.tolist() == ["Al_Gore", "Al_Gore", "Jo"]
    assert load("lfw", at_least=2).subjects.tolist() == ["Al_Gore", "Al_Gore"]


def test_lfw_on_real_files(real_data):
    entries, _ = read_folder(real_data / "lfw-fold1", LFW())
    pairs = read_pairs(real_data / "lfw-fold1" / "pairs.txt", entries)
    mated = [entries[first].subject == entries[second].subject for first, second in pairs.rows]
    assert (len(entries), mated) == (807, [True] * 300 + [False] * 300)


def test_tinyface(tmp_path, put, load):
    trees.tinyface(put, tmp_path / "tinyface")
    data = load("tinyface")
    assert data.subjects.tolist() == ["1", "1", "2", "2", "train-1", "train-2", "", ""]
    assert data.roles.tolist() == ["gallery", "probe"] * 2 + ["train"] * 2 + ["distractor"] * 2
    assert data.picture(1).shape == (18, 14, 1)
    assert load("tinyface", distractors=1, training=0).subjects.tolist() == ["1", "1", "2", "2", ""]


def test_the_wrong_layout_says_so(put, load):
    put("a/1.png")
    with pytest.raises(InputError, match=r"none of the 1 pictures.*a/1\.png.*MultiPie"):
        load("multi-pie")


def test_a_set_beside_a_copy_of_itself_is_refused(tmp_path, put, load):
    for folder in ("tinyface", "aligned"):
        trees.tinyface(put, tmp_path / folder)
    with pytest.raises(InputError, match=r"aligned.*tinyface"):
        load("tinyface")


def test_scface_with_a_comment_in_its_list_and_people_for_training(tmp_path, put, load):
    trees.scface(put, tmp_path)
    (tmp_path / "all.txt").write_text(
        "# name, eyes, nose, mouth\n" + (tmp_path / "all.txt").read_text()
    )
    data = load("scface", distance=1, train=1)
    assert data.roles.tolist() == ["train"] * 3 + ["gallery", "probe", "probe"] * 2
    assert data.columns["camera"][3:6].tolist() == ["", "1", "5"]


def test_droneface(tmp_path, put, load):
    trees.droneface(put, tmp_path, people=1)
    data = load("droneface")
    assert stems(data) == ["a_gp_0_ef_00", "a_gp_3_ef_15", "a_gp_5_ef_30", "a_cam_0_porF_00"]
    assert data.roles.tolist() == ["probe", "probe", "probe", "gallery"]
    assert data.columns["distance"][:3].tolist() == ["17", "9.5", "2"]
    assert data.columns["height"][:3].tolist() == ["1.5", "3", "5"]


def test_survface(tmp_path, put, load):
    trees.survface(put, tmp_path, people=1)
    data = load("survface")
    assert list(zip(data.subjects, data.roles, strict=True)) == [
        *[("1", "gallery")] * 2,
        ("1", "probe"),
        ("train-1", "train"),
        ("unmated-1", "probe"),
        ("unmated-distractors_1", "probe"),
    ]


def test_flat_numbered_files_need_a_layout_unless_they_have_pairs(tmp_path, put):
    for name in ("Ann_Lee_1.jpg", "Ann_Lee_2.jpg", "Bo_1.jpg"):
        put(f"images/{name}")
    with pytest.raises(InputError, match="does the picture 'Ann_Lee_1' show 'Ann_Lee'"):
        Faces.read(tmp_path)
    (tmp_path / "pairs_CPLFW.txt").write_text("Ann_Lee_1.jpg 1\nAnn_Lee_2.jpg 1")
    assert Faces.read(tmp_path).subjects.tolist() == ["Ann_Lee", "Ann_Lee", "Bo"]
