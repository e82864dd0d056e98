import shutil

import pytest
from PIL import Image

import crossres


@pytest.fixture(scope="session")
def photos(real_data, modern):
    """The smiling photographs of 14 people by name. The first twelve are enrolled."""
    people = sorted(path for path in (real_data / "london").iterdir() if path.is_dir())[:14]
    return {person.name: Image.open(person / "smiling.jpg").convert("RGB") for person in people}


@pytest.fixture(scope="session")
def portraits(real_data, photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("portraits")
    for name in list(photos)[:12]:
        shutil.copy(real_data / "london" / name / "neutral.jpg", folder / f"{name}.jpg")
    return folder


@pytest.fixture(scope="session")
def saved(portraits):
    crossres.fit_gallery(portraits).save(path := portraits.parent / "footage.npz")
    return path


@pytest.fixture(scope="session")
def model(saved):
    return crossres.load(saved)
