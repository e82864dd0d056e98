import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from crossres import InputError
from crossres.data.pictures import read_picture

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
    image.save(tmp_path / "a.png", transparency=bytes([128] * 256))
    assert np.array_equal(read_picture(tmp_path / "a.png")[..., 0], face)


def test_colour_is_rgb(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6\n1 1\n255\n\xc8\x20\x08")
    assert read_picture(tmp_path / "a.ppm").tolist() == [[[200, 32, 8]]]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_samples_without_a_range_are_refused(tmp_path, face, dtype):
    Image.fromarray(face.astype(dtype)).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif: float, signed and 32-bit"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, put, side):
    put("a.png")
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    forged = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    (tmp_path / "a.png").write_bytes(forged)
    with pytest.raises(InputError, match=r"a\.png.*limit is 80,000,000 pixels"):
        read_picture(tmp_path / "a.png")
