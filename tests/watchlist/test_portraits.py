"""Galleries as people really make them: nobody is enrolled under another's name."""

import shutil

import pytest
from PIL import Image, ImageFilter

import crossres
from crossres import InputError
from crossres.faces.survey import quietly
from crossres.recognition.builder import Tools
from crossres.watchlist.portraits import faces_of


@pytest.fixture
def london(real_data, modern):
    return real_data / "london"


@pytest.fixture
def gallery(london, tmp_path):
    """Return a function that copies London's pictures to some names, and fits a quick model."""

    def fit(pictures, **keys):
        for name, source in pictures.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(london / f"{source}.jpg", tmp_path / name)
        return crossres.fit_gallery(tmp_path, "bicubic", 32, **keys)

    return fit


def montage(london, *placed):
    """Lay out neutral portraits, each given as a person, a corner and a side."""
    picture = Image.new("RGB", (1000, 600), (200, 200, 200))
    for person, corner, side in placed:
        picture.paste(Image.open(london / person / "neutral.jpg").resize((side, side)), corner)
    return picture


def test_the_subject_is_enrolled_and_not_a_bystander(london, gallery, tmp_path):
    montage(london, ("001", (-60, 0), 600), ("005", (440, 200), 130)).save(tmp_path / "Ann.jpg")
    montage(london, ("003", (0, 50), 500), ("004", (500, 50), 500)).save(tmp_path / "Cy.jpg")
    model = gallery({"Bo.jpg": "002/neutral"})
    assert model.subjects == ["Ann", "Bo"]
    assert any("plainly the subject" in note and "Cy.jpg" in note for note in model.notes)
    subject, bystander = model.identify_files(london / p / "smiling.jpg" for p in ("001", "005"))
    assert subject.candidates[0].subject == "Ann"
    assert subject.score > 0.6 > bystander.score


@pytest.mark.parametrize(
    "shown",
    [
        ["001/neutral", "002/neutral"],
        ["001/neutral", "001/smiling", "003/neutral"],
        ["001/neutral", "001/smiling", "004/neutral", "004/smiling"],
        [f"00{person}/neutral" for person in range(1, 9)],
    ],
    ids=len,
)
def test_a_folder_of_different_people_gets_a_question(gallery, shown):
    pictures = {f"staff/{number}.jpg": source for number, source in enumerate(shown)}
    pictures |= {"Di/1.jpg": "009/neutral", "Di/2.jpg": "009/smiling"}
    with pytest.raises(InputError, match=r"(?s)one person\?.*\(1\):\s+'staff': staff/\d"):
        gallery(pictures)


def test_the_user_can_vouch_for_the_labels(gallery):
    pictures = {"a/1.jpg": "001/neutral", "a/2.jpg": "002/neutral", "A_/1.jpg": "003/neutral"}
    assert set(gallery(pictures, trust_labels=True).subjects) == {"a", "A_"}


@pytest.mark.parametrize("other", ["ann_lee", "Ann Lee (2)", "Ann Lee - Copy"])
def test_two_folders_that_may_be_one_person_get_a_question(gallery, other):
    with pytest.raises(InputError, match="is each of these one person"):
        gallery({"Ann Lee/1.jpg": "001/neutral", f"{other}/1.jpg": "001/smiling"})


def test_a_newcomer_who_may_be_enrolled_already_gets_a_question(london, gallery, tmp_path):
    model = gallery({"Ann Lee.jpg": "001/neutral", "Bo.jpg": "002/neutral"})
    (new := tmp_path / "new").mkdir()
    shutil.copyfile(london / "001/smiling.jpg", new / "ann lee.jpg")
    with pytest.raises(InputError, match="'Ann Lee' and 'ann lee'"):
        crossres.enrol(model, new)
    assert crossres.enrol(model, new, remove="Ann Lee").subjects == ["Bo", "ann lee"]


def test_the_names_of_strangers_raise_no_question(london, gallery, tmp_path_factory):
    others = tmp_path_factory.mktemp("others")
    for number, name in enumerate(["shop_1", "shop_2", "street_1", "street_2"], 4):
        shutil.copyfile(london / f"00{number}/neutral.jpg", others / f"{name}.jpg")
    model = gallery({"Ann.jpg": "001/neutral", "Bo.jpg": "002/neutral"}, strangers=others)
    assert "4 other people serve as strangers." in model.notes


def test_one_person_under_two_names_gets_a_question(london, gallery):
    with pytest.raises(InputError, match=r"(?s)two names.*'Ann' and 'Cy'"):
        gallery({"Ann.jpg": "001/neutral", "Bo.jpg": "002/neutral", "Cy.jpg": "001/smiling"})


def test_a_further_picture_must_show_the_same_person(london, gallery):
    model = gallery({"Ann.jpg": "001/neutral", "Bo.jpg": "002/neutral"})
    assert "Ann" in crossres.enrol(model, london / "001/smiling.jpg", name="Ann").notes[0]
    with pytest.raises(InputError, match=r"'Ann': as enrolled, and smiling\.jpg"):
        crossres.enrol(model, london / "004/smiling.jpg", name="Ann")
    with pytest.raises(InputError, match="two names"):
        crossres.enrol(model, london / "001/smiling.jpg", name="Cy")


def test_a_poor_portrait_is_noted(london, gallery):
    model = gallery({"Ann.jpg": "001/neutral", "Bo.jpg": "002/neutral"})
    photo = Image.open(london / "004/neutral.jpg").resize((400, 400))
    small, blurred = photo.resize((80, 80)), photo.filter(ImageFilter.GaussianBlur(4))
    notes = [" ".join(crossres.enrol(model, p, name="Cy").notes) for p in (photo, small, blurred)]
    found = [("are too small" in note, "are too blurred" in note) for note in notes]
    assert found == [(False, False), (True, False), (False, True)]


def test_a_kept_picture_gives_the_face_that_was_enrolled(london, tmp_path):
    Image.open(london / "001/neutral.jpg").rotate(20).save(tmp_path / "Ann.jpg")
    model = crossres.fit_gallery(tmp_path)
    with Tools.opened(quietly) as tools:
        kept = faces_of(model.contents.roll, model.header, tools)
    assert max(kept.picture(0).shape) <= 256
    assert model.search(kept.crops("arcface", 112))[0].score > 0.95


def test_an_enrolled_person_among_the_strangers_is_left_out(london, gallery, tmp_path_factory):
    others = tmp_path_factory.mktemp("others")
    for person in ("001", "004", "005"):
        shutil.copyfile(london / person / "smiling.jpg", others / f"{person}.jpg")
    model = gallery({"Ann.jpg": "001/neutral", "Bo.jpg": "002/neutral"}, strangers=others)
    assert "2 other people serve as strangers." in model.notes
