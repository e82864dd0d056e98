import zlib

import numpy as np
import pytest
from PIL import Image

from crossres.faces.orl import read_orl
from crossres.methods import registry


@pytest.fixture
def face():
    """One grey (112, 92) face."""
    return read_orl("s1/1.pgm")[..., 0]


@pytest.fixture
def put(tmp_path):
    """Write a picture below tmp_path: the given pixels, or noise that its name decides."""

    def write(name, pixels=None, shape=(12, 12)):
        path = tmp_path / name
        if pixels is None:
            rng = np.random.default_rng(zlib.crc32(path.relative_to(tmp_path).as_posix().encode()))
            pixels = rng.integers(0, 256, shape, np.uint8)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, "PNG", compress_level=1)
        return pixels

    return write


@pytest.fixture
def offer(monkeypatch):
    """Install a class as a layout or an aligner."""

    def install(kind, name, cls):
        offers = (*registry.discover().offers, registry.Offer(kind, "test", name, cls))
        extended = registry.Registry(offers, {})
        monkeypatch.setattr("crossres.methods.resolve.discover", lambda: extended)

    return install


@pytest.fixture
def no_detector(monkeypatch, tmp_path):
    (tmp_path / ".models").mkdir()
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path / ".models"))
    monkeypatch.setenv("CROSSRES_CACHE", str(tmp_path / ".cache"))
