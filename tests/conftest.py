import importlib
import os
import shutil
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from crossres import Degradation, Faces, Training
from crossres.methods.registry import discover
from crossres.numerics.pixels import to_images
from crossres.numerics.resize import resize
from crossres_matchers import sface
from crossres_tiny import yunet_network
from support import write_faces, write_plugin

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keep tests out of the user's cache and off the network, on one thread each."""
    models = tmp_path_factory.mktemp("models")
    for file in metadata.files("face_recognition_models"):
        if file.name.startswith(("dlib_face_recognition", "shape_predictor_5")):
            (models / file.name).symlink_to(file.locate())
    if data := os.environ.get("CROSSRES_TEST_DATA"):
        for file in (Path(data).parent / "models").iterdir():
            shutil.copyfile(file, models / file.name)
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("CROSSRES_MODELS", str(models))
        patch.setenv("CROSSRES_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of research face sets."""
    if not os.environ.get("CROSSRES_TEST_DATA"):
        pytest.skip("CROSSRES_TEST_DATA is not set")
    return Path(os.environ["CROSSRES_TEST_DATA"]).resolve()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSRES_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def face_folder(tmp_path_factory):
    """Eight made-up people with four pictures each. Tests must not change it."""
    return write_faces(tmp_path_factory.mktemp("faces"))


@pytest.fixture
def add_plugin(tmp_path, monkeypatch):
    """Install a plugin for this process and its children. Returns a reader of what it logs."""
    site, log, names = tmp_path / "site", tmp_path / "plugin.log", []
    site.mkdir()
    log.touch()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PLUGIN_LOG", str(log))

    def forget():
        discover.cache_clear()
        importlib.invalidate_caches()
        for name in names:
            sys.modules.pop(name, None)

    def add(name, source, **hooks):
        write_plugin(site, name, source, **hooks)
        names.append(name)
        forget()
        return lambda: log.read_text().splitlines()

    yield add
    forget()


@pytest.fixture(scope="session")
def modern():
    """Skip a test unless the weights of SFace and YuNet are at hand."""
    for weights in (sface.WEIGHTS, yunet_network.WEIGHTS):
        if not Path(os.environ["CROSSRES_MODELS"], weights.name).exists():
            pytest.skip(f"{weights.name} is not in the models folder beside CROSSRES_TEST_DATA")


@pytest.fixture(scope="session")
def orl():
    """ORL's aligned faces as (40 people, 10 pictures, 96, 96, 1)."""
    dataset = Faces.read(source="orl")
    order = np.argsort(dataset.subjects, kind="stable")
    return to_images(dataset.crops()[order]).reshape(40, 10, 96, 96, 1)


@pytest.fixture(scope="session")
def orl_32(orl):
    """The same at 32 px, which is quicker."""
    small = resize(orl.reshape(400, 96, 96, 1), (32, 32))
    return np.clip(small, 0, 1).reshape(40, 10, 32, 32, 1)


@pytest.fixture(scope="session")
def training():
    """Make a Training from (people, pictures, height, width, channels) faces."""

    def make(people, shape=(8, 8), gallery=True, **degradation):
        high, degradation = np.concatenate(people), Degradation(**degradation)
        low = degradation.apply(high, shape, np.random.default_rng(0))
        subjects = np.repeat(np.arange(len(people)), [len(pictures) for pictures in people])
        return Training(low, high, subjects, np.broadcast_to(gallery, len(high)), degradation)

    return make
