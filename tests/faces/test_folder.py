import tracemalloc

import attrs
import numpy as np
import pytest
from PIL import Image

from crossres import ConfigError, ContractError, Faces, InputError
from crossres.faces.spec import DataSpec
from crossres.methods.structure import structure, unstructure
from crossres.records import Entry
from crossres.storage.outdir import output_folder
from support import originals


def load(folder, **keys):
    return Faces.read(folder, **{"size": 12, "align": False} | keys)


@pytest.mark.parametrize(("prefix", "suffix"), [("", ".png"), ("Zoë 张 ", ".PNG"), ("", "")])
def test_order_is_natural_whatever_the_prefix_or_suffix(tmp_path, put, prefix, suffix):
    order = [("s2", "a"), ("s2", "a-1"), ("s2", "a.2"), ("s10", "9"), ("s10", "10")]
    names = [f"{prefix}{subject}/{prefix}{stem}{suffix}" for subject, stem in order]
    pixels = {name: put(name) for name in reversed(names)}
    data = load(tmp_path)
    assert data.names.tolist() == names
    assert data.subjects.tolist() == [prefix + subject for subject, _ in order]
    assert np.array_equal(data.crops()[..., 0], [pixels[name] for name in names])
    assert data.notes == ()


def test_litter_is_ignored_and_counted(tmp_path, put):
    for name in ("a/1.png", "b/1.png", "__MACOSX/a/1.png", ".thumbs/1.png"):
        put(name)
    for name in (".DS_Store", "a/._1.jpg", "a/Thumbs.db", "README"):
        (tmp_path / name).write_text("BMW drivers")
    (tmp_path / "New folder").mkdir()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    with output_folder(tmp_path / "results") as staging:
        Image.new("L", (9, 9)).save(staging / "plot.png")
    data = load(tmp_path)
    assert data.names.tolist() == ["a/1.png", "b/1.png"]
    assert "(10)" in data.notes[0]


def test_all_bad_files_are_named_at_once(tmp_path, put, face):
    put("a/good.png")
    Image.fromarray(face).save(tmp_path / "a/cut.jpg")
    (tmp_path / "a/cut.jpg").write_bytes((tmp_path / "a/cut.jpg").read_bytes()[:900])
    (tmp_path / "a/empty.png").touch()
    (tmp_path / "a/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    (tmp_path / "a/link.png").symlink_to("nowhere")
    with pytest.raises(InputError) as caught:
        load(tmp_path)
    lines = str(caught.value).splitlines()
    expected = ["(4)", "cut.jpg: image file is trunc", "empty.png: the file is empty", "link.png"]
    for line, part in zip(lines, [*expected, "phone.HEIC: it is damaged, or not in"], strict=True):
        assert part in line


def test_copies_share_an_original_in_any_format(tmp_path, put):
    pixels, other = put("a/1.png"), put("a/3.png")
    put("a/2.png", np.dstack([pixels] * 3))
    put("b/1.png", other)
    numbers, notes = originals(load(tmp_path))
    assert numbers[0] == numbers[1] != numbers[2] == numbers[3]
    assert "a/1.png = a/2.png" in notes[0]
    assert "different subjects; check the labels (1): a/3.png = b/1.png" in notes[1]


def test_flat_pictures_are_kept_as_unusable(tmp_path, put, no_detector):
    put("a/1.png")
    put("a/2.png", np.full((200, 200, 3), (9, 80, 200), np.uint8))
    put("a/3.png", shape=(1, 1))
    data = load(tmp_path, align=True)
    assert data.usable.tolist() == [True, False, False]
    assert "(2): a/2.png, a/3.png" in data.notes[0]


def test_one_colour_picture_makes_a_colour_set(tmp_path, put):
    grey, colour = put("a/1.png"), put("b/1.png", shape=(12, 12, 3))
    put("c/1.png", shape=(6, 6))
    data = load(tmp_path)
    assert np.array_equal(data.crops()[:2], [np.dstack([grey] * 3), colour])
    luma = np.asarray(Image.fromarray(colour).convert("L"), int)
    assert np.abs(load(tmp_path, colour=False).crops()[1, ..., 0] - luma).max() <= 1
    assert load(tmp_path / "a/..", colour=True).crops().shape[3] == 3


def test_mixed_sizes_keep_their_central_square(tmp_path, put):
    large, small = put("a/1.png", shape=(48, 48)), put("a/2.png", shape=(8, 8))
    tall = put("a/3.png", shape=(17, 12))
    data = load(tmp_path)
    assert np.array_equal(data.crops()[0, ..., 0], Image.fromarray(large).resize((12, 12)))
    assert data.sides().tolist() == [48, 8, 12]
    assert np.array_equal(data.picture(1)[..., 0], small)
    assert np.array_equal(data.crops()[2, ..., 0], tall[2:14])
    assert "not square; the central square is used (1): a/3.png" in data.notes[0]


def test_nested_folders_say_which_one_is_the_subject(tmp_path, put):
    for name in ("ann/day/1.png", "ann/night/1.png", "bo/day/1.png"):
        put(f"unzipped/faces/{name}")
    data = load(tmp_path)
    assert data.subjects.tolist() == ["ann", "ann", "bo"]
    assert "ann/day/1.png shows ann" in data.notes[0]
    chosen = load(tmp_path, layout={"name": "folders", "level": 4})
    assert chosen.subjects.tolist() == ["day", "day", "night"]


def test_role_folders_give_roles(tmp_path, put):
    for name in ("Gallery/a/1.png", "probes/a/1.png", "train/b/1.png", "distractors/1.png"):
        put(name)
    data = load(tmp_path)
    assert data.subjects.tolist() == ["a", "a", "b", ""]
    assert data.roles.tolist() == ["gallery", "probe", "train", "distractor"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "holds no pictures"),
        (["train/a/1.png", "test/a/1.png"], "look like splits.*level = 2"),
        (["gallery/a.png", "probe/a/1.png"], r"a\.png has no subject"),
        (["gallery/a/1.png", "b.png"], r"b\.png has no role"),
    ],
)
def test_folders_that_name_no_subjects_are_refused(tmp_path, put, names, message):
    for name in names:
        put(name)
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_source_photos_are_not_held_together(tmp_path, put):
    ramp = np.add.outer(np.arange(600), np.arange(600))
    for index in range(30):
        put(f"a/{index}.png", (ramp + index).astype(np.uint8))
    load(tmp_path)
    tracemalloc.start()
    load(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600**2


def test_too_many_pictures_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("crossres.faces.limits.MAX_PICTURES", 4)
    (tmp_path / "a").mkdir()
    for index in range(5):
        (tmp_path / f"a/{index}.png").touch()
    with pytest.raises(InputError, match="more than 4 pictures"):
        load(tmp_path)


def test_a_folder_of_named_pictures_has_a_subject_for_each(tmp_path, put):
    for name in ("Ann Lee.jpg", "Bo.PNG", "agent 007.png"):
        put(name)
    assert load(tmp_path).subjects.tolist() == ["agent 007", "Ann Lee", "Bo"]


def test_a_picture_that_changes_after_it_was_read_is_named(tmp_path, put):
    put("a/1.png")
    data = load(tmp_path)
    put("a/1.png", shape=(13, 13))
    with pytest.raises(InputError, match=r"1\.png has changed"):
        data.crops()


def test_a_plugin_layout_is_used_and_checked(tmp_path, put, offer):
    @attrs.frozen
    class Initials:
        role: str = "gallery"

        def entries(self, root, pictures):
            return [Entry(name, name[0], self.role) for name in pictures]

    offer("layout", "initials", Initials)
    put("x1.png")
    assert load(tmp_path, layout="initials").subjects.tolist() == ["x"]
    with pytest.raises(ContractError, match=r"Initials.*known role"):
        load(tmp_path, layout={"name": "initials", "role": "query"})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"source": "missing"}, "does not exist"),
        ({"source": "ORL"}, "Did you mean 'orl'"),
        ({"source": "set.zip"}, "unpack an archive"),
        ({"source": ".", "layout": "scfase"}, "Did you mean 'scface'"),
        ({"source": ".", "layout": {"name": "scface", "distance": 4}}, "distance is 4"),
        ({"source": ".", "aligner": "dlib-hgo"}, "Did you mean 'dlib-hog'"),
        ({"source": ".", "pairs": "none.txt"}, "pairs file"),
        ({"source": "orl", "layout": "lfw"}, "describes a folder"),
        ({"source": "orl", "size": 5000}, "at most 1024"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, table, message):
    (tmp_path / "set.zip").touch()
    with pytest.raises(ConfigError, match=message):
        structure(DataSpec, table, "data", tmp_path).check()


def test_a_table_survives_being_written_back(tmp_path):
    table = {"source": "faces", "layout": {"name": "ar", "shots": [1, 14]}, "pairs": "p.txt"}
    spec = structure(DataSpec, table, "data", tmp_path)
    assert spec.source == tmp_path / "faces"
    assert structure(DataSpec, unstructure(spec)) == spec


def test_folders_that_differ_only_in_spelling_stay_two_people_with_a_note(tmp_path, put):
    put("Ann Lee/1.png")
    put("ann_lee/1.png")
    data = load(tmp_path)
    assert len(set(data.subjects)) == 2
    assert "Ann Lee and ann_lee" in data.notes[0]


def test_an_avif_picture_is_read(tmp_path, face):
    Image.fromarray(face).save(tmp_path / "a.avif", quality=100)
    assert np.abs(load(tmp_path).picture(0)[..., 0].astype(int) - face).max() <= 2


@pytest.mark.parametrize(
    "stems",
    [
        ["Ann Lee", "Ann Lee (2)"],
        ["Ann Lee", "Ann Lee - Copy"],
        ["Ann Lee", "Ann Lee - Copy (2)", "Ann Lee copy 2"],
        ["Ann Lee", "Copy of Ann Lee"],
        ["Ann Lee", "Ann Lee - Kopie"],
        ["Ann Lee(1)"],
        ["Ann Lee 1", "Ann Lee 2"],
        ["Ann Lee", "Ann Lee2"],
        ["Ann Lee_001", "Ann Lee_002"],
    ],
    ids=str,
)
@pytest.mark.parametrize("others", [[], ["Bo"]], ids=["alone", "among others"])
def test_further_pictures_of_one_person_get_a_question(tmp_path, put, stems, others):
    for stem in stems + others:
        put(f"{stem}.jpg")
    with pytest.raises(InputError, match=r"show 'Ann Lee', or someone.*--layout"):
        load(tmp_path)
    assert set(load(tmp_path, layout="numbered").subjects) == {"Ann Lee", *others}
    assert set(load(tmp_path, layout="names").subjects) == {*stems, *others}


@pytest.mark.parametrize("other", ["ann_lee", "Ann Lee profile", "Ann Lee-edited", "AnnLee"])
def test_a_name_that_may_be_anothers_gets_a_question(tmp_path, put, other):
    put("Ann Lee.jpg")
    put(f"{other}.png")
    with pytest.raises(InputError, match="or someone of its own name"):
        load(tmp_path)


@pytest.mark.parametrize(
    "stems",
    [
        ["001", "002", "010"],
        ["s1", "s2", "s10"],
        ["EMP001", "EMP002"],
        ["person 1", "person 2"],
        ["Ann Lee", "Ann Leeson", "Ann Park", "Lee"],
        ["1-1", "11-0", "Copycat", "Xerox Copyland"],
    ],
    ids=str,
)
def test_plain_names_get_no_question(tmp_path, put, stems):
    for stem in stems:
        put(f"{stem}.jpg")
    assert sorted(load(tmp_path).subjects) == sorted(stems)


@pytest.mark.parametrize("above", ["", "unzipped/"])
def test_files_beside_folders_are_people_too(tmp_path, put, above):
    for name in ("Ann/1.jpg", "Ann/2.jpg", "Ann/3.jpg", "Ann/4.jpg", "Ann.jpg", "Bo.jpg", "Cy.jpg"):
        put(above + name)
    assert load(tmp_path).subjects.tolist() == ["Ann"] * 5 + ["Bo", "Cy"]
    only_folders = {"name": "folders", "level": 1 + bool(above)}
    assert load(tmp_path, layout=only_folders).subjects.tolist() == ["Ann"] * 4


def test_files_beside_a_folder_of_photos_are_people_too(tmp_path, put):
    for name in ("photos/Ann.jpg", "Bo.jpg"):
        put(name)
    assert load(tmp_path).subjects.tolist() == ["Ann", "Bo"]


def test_invisible_marks_do_not_split_a_person(tmp_path, put):
    for folder in ("Ann Lee", "\u200eAnn\xa0Lee", "Ann Lee\u200b"):
        put(f"{folder}/1.png")
    assert set(load(tmp_path).subjects) == {"Ann Lee"}
