import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from crossres import ConfigError, Faces, InputError
from crossres.faces.lists import read_text
from crossres.faces.manifest import read_manifest, write_manifest
from crossres.records import Entry, Face
from support import originals

PLAIN = """\
path,subject,role,left_eye_x,left_eye_y,right_eye_x,right_eye_y
a/1.png,007,gallery,27.5,52,61.25,51
b/é 2.png,NA,probe,,,,
c.png,,distractor,,,,
"""
ENTRIES = [
    Entry("a/1.png", "007", "gallery", Face(((27.5, 52), (61.25, 51)))),
    Entry("b/é 2.png", "NA", "probe"),
    Entry("c.png", "", "distractor"),
]
SEMICOLONS = PLAIN.replace(",", ";")
SAVED = {
    "plain": PLAIN,
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".5", ",5").replace(".25", ",25"),
    "quoted decimal comma": PLAIN.replace("27.5", '"27,5"'),
    "tabs": PLAIN.replace(",", "\t"),
    "title rows": "Faces, by subject;;\n\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "backslashes": PLAIN.replace("/", "\\"),
    "case": PLAIN.replace("path", "Path").replace("left_eye_x", "Left Eye X").replace("pro", "Pro"),
    "empty rows": PLAIN.replace("\nb", "\n,,,,,,\n\nb") + ",,,,,,\n",
    "spaces": PLAIN.replace(",", " , "),
    "short rows": PLAIN.replace(",,,,", ""),
    "trailing commas": PLAIN.replace("\n", ",,\n"),
}


@pytest.fixture
def manifest(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return tmp_path / "m.csv"

    return write


@pytest.mark.parametrize("way", SAVED)
def test_spreadsheet_habits_change_nothing(manifest, way):
    assert read_manifest(manifest(SAVED[way])) == (ENTRIES, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("left,right\na,b", "found 'left', 'right'"),
        ("file,image,person\na,b,c", "could be in 'file' or 'image'"),
        ("path,subject\n", "lists no pictures"),
        ("path,subject,Path\na,b,c", "two columns for path"),
        ("path,subject,x,y,w\na,b,1,2,3", "needs height"),
        ("path,subject\n\na,", "line 3: 'a' has no subject"),
        ("title\npath,subject,role\na,b,galery", "line 3: .*Did you mean 'gallery'"),
        ("path,subject\na,Smith, J", "more cells than the header"),
        ('path,subject\na,"b\nc,d', "quotation marks"),
        ("path;subject;x;y;w;h\na;b;1.024;0;9;9", "x is '1.024', which could be thousands"),
        ("path,subject,x,y,w,h\na,b,1,,9,9", "y is ''"),
        ("path,subject,x,y,w,h\na,b,nan,1,9,9", "finite"),
        ("path,subject,x1,y1,x2,y2\na,b,9,9,5,20", "box is -4 x 11"),
        (PLAIN.replace("27.5,52,61.25,51", ".3,.4,.7,.4"), "not fractions"),
    ],
)
def test_mistakes_are_named(manifest, text, message):
    with pytest.raises(InputError, match=message):
        read_manifest(manifest(text))


@pytest.mark.parametrize("name", ["Boë Nägâ-Buçnätö", "Bubi 👨‍💻 ✅"])
def test_rare_letters_in_utf_8_are_kept(tmp_path, name):
    (tmp_path / "m.csv").write_text(text := f"path,subject\na.jpg,{name}\nb.jpg,{name}\n", "utf-8")
    assert read_text(tmp_path / "m.csv") == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_read_the_same(manifest, encoding):
    assert read_manifest(manifest(PLAIN, encoding)) == (ENTRIES, [])


def test_the_row_limit_counts_filled_rows_only(manifest, monkeypatch):
    monkeypatch.setattr("crossres.faces.manifest.MAX_PICTURES", 250)
    with pytest.raises(InputError, match="250 rows"):
        read_manifest(manifest("path,subject\n" + "a,b\n" * 251))
    assert len(read_manifest(manifest("path,subject\na,b\n" + ",\n" * 251))[0]) == 1


def test_other_columns_are_kept_and_reported(manifest):
    entries, notes = read_manifest(manifest("path,subject,rol,width,height\na,b,probe,640,480"))
    assert entries == [Entry("a", "b", columns={"rol": "probe", "width": "640", "height": "480"})]
    assert "rol, width, height" in notes[0]


def test_labels_that_look_alike_are_joined_or_reported(manifest, put):
    put("1.png")
    rows = ["Zoë A", "Zoe\u0308\u00a0A", "007", "7"]
    data = Faces.read(manifest("path,subject" + "".join(f"\n1.png,{r}" for r in rows)))
    assert data.subjects.tolist() == ["007", "7", "Zoë A", "Zoë A"]
    assert "007 and 7" in data.notes[-1]


def test_boxes_cut_the_upright_picture(manifest, tmp_path):
    photo = np.random.default_rng(0).integers(0, 256, (40, 70), np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(photo)).save(tmp_path / "group.png", exif=exif)
    rows = "group.png,a,5,8,17,20\ngroup.png,b,51,20,58,32\ngroup.png,c,6,8,18,20"
    data = Faces.read(manifest(f"path,subject,x1,y1,x2,y2\n{rows}"), size=12)
    assert np.array_equal(data.crops()[0, ..., 0], photo[8:20, 5:17])
    assert np.array_equal(data.crops()[1, ..., 0], photo[20:32, 49:61])
    numbers = originals(data)[0]
    assert numbers[0] == numbers[2] != numbers[1]


def test_missing_files_and_stray_coordinates_are_named_together(manifest, put):
    put("1.png")
    path = manifest("path,subject,x,y,w,h\n1.png,a,100,100,9,9\n2.png,b,,,,")
    with pytest.raises(InputError, match=r"(?s)1\.png.*do not fit its 12 x 12.*2\.png: No such"):
        Faces.read(path)


@given(
    st.text("=+-@'\",;07aé", min_size=1, max_size=5),
    st.lists(st.floats(-5000, 5000), min_size=2, max_size=2),
)
def test_a_written_manifest_reads_back_exactly(tmp_path_factory, subject, place):
    x, y = place
    entries = [
        Entry("=a.png", subject, "probe", Face(box=(x, y, 10.125, 20))),
        Entry("b.png", subject, "", Face(((x, y), (x + 9, y)))),
        Entry("c.png", subject, "", Face(tuple((x + 3 * i, y) for i in range(5)))),
        Entry("e.png", subject, "", Face(tuple((x + 3 * i, y) for i in range(5)), None, "arcface")),
        Entry("d.png", "", "distractor", usable=False),
    ]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_manifest(path, entries)
    assert read_manifest(path) == (entries, [])
    assert "\n'=a.png," in path.read_text(encoding="utf-8")


def test_a_workbook_reads_as_its_csv(tmp_path):
    book = openpyxl.Workbook()
    for line in ["Our faces", "", *PLAIN.splitlines()]:
        book.active.append(
            [
                float(cell) if cell[:1] in "256" and cell else cell or None
                for cell in line.split(",")
            ]
        )
    book.save(tmp_path / "m.xlsx")
    assert read_manifest(tmp_path / "m.xlsx") == (ENTRIES, [])


def test_the_column_names_of_public_sets_are_read(manifest):
    header = "image_id,identity,Role,lefteye_x,lefteye_y,righteye_x,righteye_y"
    assert read_manifest(manifest(header + PLAIN[PLAIN.index("\n") :])) == (ENTRIES, [])


@pytest.mark.parametrize(
    "names", [["Zoë Müller"], ["Zoë Müller", "José Núñez", "Søren Å", "François"]]
)
@pytest.mark.parametrize("rows", [1, 20])
def test_names_from_excels_ansi_files_stay_intact(manifest, names, rows):
    text = "path,subject\r\n" + "".join(
        f"p/{n}.jpg,{name}\r\n" for name in names for n in range(rows)
    )
    assert {entry.subject for entry in read_manifest(manifest(text, "cp1252"))[0]} == set(names)


NAMES = {
    "gb18030": ["陈静", "王伟", "李娜", "杨磊", "赵丽颖"],
    "cp932": ["山田", "佐藤 花子", "鈴木", "田中", "さくら"],
    "cp949": ["김민수", "이지은", "박서준"],
    "cp950": ["陳靜", "林志玲", "張偉"],
    "cp1250": ["Łukasz Wójcik", "Jiří Dvořák", "Paweł", "Erdős Pál"],
    "cp1251": ["Юлия", "Иван Петров", "Анна"],
    "cp1253": ["Γιώργος", "Μαρία"],
    "cp1254": ["Gökhan Doğan", "Ayşe Yılmaz", "İbrahim"],  # noqa: RUF001
}


@pytest.mark.parametrize("encoding", NAMES)
def test_names_in_any_encoding_are_intact_or_stop_the_reading(manifest, encoding):
    known = NAMES[encoding]
    for names in [*([name] for name in known), known[:2], known]:
        text = "path,subject\n" + "".join(f"photos/{n}.jpg,{who}\n" for n, who in enumerate(names))
        for saved, told in [(encoding, encoding), ("utf-8", None), ("utf-16", None)]:
            assert read_text(manifest(text, saved), told) == text
        try:
            assert read_text(manifest(text, encoding)) == text
        except InputError as error:
            assert "is in doubt" in str(error)
            assert "the key encoding" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_list_is_kept(manifest, encoding):
    text = "path,subject\n" + "".join(f"photos/{n}.jpg,{n}\n" for n in range(20_000)) + "a,Müller"
    assert read_text(manifest(text, encoding)) == text


def test_the_key_encoding_settles_it_and_is_checked(manifest, put):
    put("1.png")
    path = manifest("path,subject\n1.png,陈静", "gb18030")
    with pytest.raises(InputError, match="'陈静' in gb18030"):
        Faces.read(path, align=False)
    assert Faces.read(path, align=False, encoding="gb18030").subjects.tolist() == ["陈静"]
    with pytest.raises(InputError, match="not text in the encoding utf-8"):
        Faces.read(path, encoding="utf-8")
    for wrong in ("klingon", "base64"):
        with pytest.raises(ConfigError, match=f"encoding is '{wrong}'"):
            Faces.read(path, encoding=wrong)


@pytest.mark.parametrize("titles", [["Cashier"] * 2, ["Trainee", ""], ["Gallery guide", "Tester"]])
def test_job_titles_are_a_plain_fact(manifest, titles):
    rows = "".join(f"p{number},{title},{number}.jpg\n" for number, title in enumerate(titles))
    entries, notes = read_manifest(manifest(f"Name,Role,Photo\n{rows}"))
    assert [(e.role, e.columns) for e in entries] == [("", {"Role": title}) for title in titles]
    assert "Role" in notes[0]


@pytest.mark.parametrize("roles", [["train", "test"], ["query", "val"], ["probe", "mugshot"]])
def test_a_mistaken_role_is_not_taken_for_a_job_title(manifest, roles):
    with pytest.raises(InputError, match=f"role is '{roles[1]}'"):
        read_manifest(manifest("path,subject,role" + "".join(f"\na,b,{role}" for role in roles)))
