import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import crossres
from crossres import Faces
from crossres.faces.orl import read_orl
from support import originals

PHOTOS = [Image.fromarray(read_orl(f"s{n}/{k}.pgm")[..., 0]) for n in range(1, 21) for k in (1, 2)]


def saved_again(photo):
    photo.save(file := io.BytesIO(), "JPEG", quality=60)
    return Image.open(file)


CHANGES = {
    "saved again": saved_again,
    "halved": lambda photo: photo.resize((46, 56)),
    "enlarged": lambda photo: photo.resize((150, 183)),
    "cropped": lambda photo: photo.crop((3, 2, 90, 108)),
    "brightened": lambda photo: ImageEnhance.Brightness(photo).enhance(1.1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_near_copy_joins_its_original_and_no_other_photo(change):
    pictures = [*PHOTOS, *map(CHANGES[change], PHOTOS)]
    numbers, _ = originals(Faces.from_arrays(pictures, list(np.arange(20).repeat(2)) * 2))
    assert len(set(numbers[:40])) == 40
    assert np.array_equal(numbers[40:], numbers[:40])


def test_near_copies_do_not_raise_rank_1():
    def rank1(pictures, subjects):
        table = {"data": Faces.from_arrays(pictures, subjects), "sizes": [16], "quality": []}
        results = crossres.run(table | {"projectors": ["lowres-nn"], "faces": False}, jobs=0)
        return results.mean("lowres-nn", "", 16)

    subjects = list(np.arange(20).repeat(2))
    doubled = rank1([*PHOTOS, *map(saved_again, PHOTOS)], subjects * 2)
    assert doubled == pytest.approx(rank1(PHOTOS, subjects), abs=0.06)


@pytest.mark.parametrize("name", ["orl", "lfw-96", "YaleB_32x32.mat"])
def test_distinct_photos_are_never_merged(real_data, name):
    faces = Faces.read(real_data / name, align=False)
    assert len(set(originals(faces)[0])) == len(set(faces.ids))
