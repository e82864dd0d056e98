import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from crossres import Faces, InputError
from crossres.faces.pictures import read_picture
from crossres.study.report.crops import export_landmarks

# How to store upright pixels under each orientation, from the EXIF standard's table.
STORED = {
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).T,
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_turned_pictures_load_upright(tmp_path, face, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(STORED[orientation](face)).save(tmp_path / f"a{suffix}", exif=exif)
    assert np.array_equal(read_picture(tmp_path / f"a{suffix}")[..., 0], face)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_scaled_by_their_range(tmp_path, face, suffix):
    noise = np.random.default_rng(0).integers(-100, 101, face.shape)
    deep = (face.astype(int) * 257 + noise).clip(0, 65535).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / f"a{suffix}")
    assert np.array_equal(read_picture(tmp_path / f"a{suffix}")[..., 0], face)


def test_a_pgm_is_scaled_by_its_own_maximum(tmp_path):
    (tmp_path / "a.pgm").write_text("P2\n# twelve bits\n3 1\n4095\n0 819 4095\n")
    assert read_picture(tmp_path / "a.pgm").ravel().tolist() == [0, 51, 255]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "BMP"), ("RGBA", "PNG"), ("LA", "PNG"), ("CMYK", "TIFF"), ("L", "GIF"), ("L", "WEBP")],
)
def test_grey_stays_grey_in_any_mode(tmp_path, face, mode, kind):
    Image.fromarray(face).convert(mode).save(tmp_path / "a", kind, lossless=True)
    assert np.array_equal(read_picture(tmp_path / "a"), face[..., None])


def test_a_palette_is_looked_up(tmp_path, face):
    image = Image.fromarray(255 - face)
    image.putpalette(np.arange(256, dtype=np.uint8)[::-1].repeat(3).tobytes())
    image.save(tmp_path / "a.png", transparency=bytes([255] * 256))
    assert np.array_equal(read_picture(tmp_path / "a.png")[..., 0], face)


def test_colour_is_rgb(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6\n1 1\n255\n\xc8\x20\x08")
    assert read_picture(tmp_path / "a.ppm").tolist() == [[[200, 32, 8]]]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_samples_without_a_range_are_refused(tmp_path, face, dtype):
    Image.fromarray(face.astype(dtype)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: float, signed and 32-bit"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize("side", [15812, 20000, 60000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, put, side):
    put("a.png")
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    forged = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    (tmp_path / "a.png").write_bytes(forged)
    with pytest.raises(InputError, match=r"a\.png.*limit is 250,000,000 pixels"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("LA", "png"), ("RGBA", "webp"), ("RGBA", "tif"), ("P", "png"), ("P", "gif")],
)
def test_what_transparent_pixels_hold_is_not_seen(tmp_path, face, mode, suffix):
    hidden = np.arange(face.shape[1]) >= 40
    image, keys = Image.fromarray(face).convert(mode), {"lossless": True, "exact": True}
    if mode == "P":
        image.paste(0, (40, 0, *image.size))
        keys = {"transparency": 0}
    else:
        image.putalpha(Image.fromarray(np.tile(np.uint8(255) * ~hidden, (len(face), 1))))
    image.save(tmp_path / f"a.{suffix}", **keys)
    seen = read_picture(tmp_path / f"a.{suffix}")[..., 0]
    assert np.array_equal(seen, np.where(hidden, 255, face))


def test_half_transparent_pixels_are_blended_with_white(tmp_path):
    Image.new("RGBA", (1, 1), (0, 100, 255, 102)).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").tolist() == [[[153, 193, 255]]]


def test_a_heic_picture_is_read_upright():
    """The file holds four coloured fields on their side, with a note to turn them."""
    picture = read_picture(Path(__file__).with_name("turned.heic")).astype(int)
    assert picture.shape == (64, 96, 3)
    fields = [[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (128, 128, 128)]]
    assert np.abs(picture[16::32, 24::48] - fields).max() <= 3


KINDS_OF_JPEG = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}]


def jpeg_of(face, keys):
    Image.fromarray(np.dstack([face, face[::-1], face])).save(file := io.BytesIO(), "JPEG", **keys)
    return file.getvalue()


@pytest.mark.parametrize("keys", KINDS_OF_JPEG, ids=str)
@pytest.mark.parametrize("lost", [1, 2])
def test_a_jpeg_without_its_end_marker_has_all_its_pixels(tmp_path, face, keys, lost):
    (tmp_path / "a.jpg").write_bytes((content := jpeg_of(face, keys))[:-lost])
    assert np.array_equal(read_picture(tmp_path / "a.jpg"), Image.open(io.BytesIO(content)))


@pytest.mark.parametrize("keys", [{}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_that_lacks_pixels_is_damaged_wherever_it_ends(tmp_path, face, keys):
    content = jpeg_of(face, keys)
    restarts = [content.find(bytes([0xFF, 0xD0 + number])) for number in range(6)]
    for end in {*range(10, len(content) - 4, 29), *restarts} - {-1}:
        (tmp_path / "a.jpg").write_bytes(content[:end])
        with pytest.raises(InputError, match=r"a\.jpg"):
            read_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_huge_picture_is_halved_and_keeps_its_coordinates(tmp_path, face, monkeypatch, suffix):
    photo = Image.fromarray(face).resize((368, 448))
    photo.save(tmp_path / f"a.{suffix}", quality=98)
    rows = f"a.{suffix},a,40,80,200,200,,,,\na.{suffix},b,,,,,110,205,250,207"
    header = "path,subject,x,y,w,h,left_eye_x,left_eye_y,right_eye_x,right_eye_y"
    (tmp_path / "m.csv").write_text(f"{header}\n{rows}")
    whole = Faces.read(tmp_path / "m.csv", size=32)
    expected = whole.crops().astype(int)
    monkeypatch.setenv("CROSSRES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("crossres.faces.decoding.HALVED_ABOVE_PIXELS", 368 * 448 - 1)
    halved = Faces.read(tmp_path / "m.csv", size=32)
    assert halved.picture(0).shape == (224, 184, 1)
    assert np.abs(halved.crops() - expected).mean() < 1
    for name, faces in (("whole", whole), ("halved", halved)):
        export_landmarks(tmp_path / f"{name}.csv", faces, tmp_path)
    assert (tmp_path / "halved.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_a_phones_largest_photograph_is_read(tmp_path):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "a.jpg")
    assert read_picture(tmp_path / "a.jpg").shape == (6120, 8160, 1)
