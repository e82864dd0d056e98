import runpy
from pathlib import Path

import numpy as np
import pytest

from crossres import Faces
from crossres.faces.orl import orl_entries, read_orl
from crossres.faces.pictures import read_picture
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import to_images


def test_the_repair_restores_the_undamaged_set(real_data):
    names = [entry.name for entry in orl_entries(with_landmarks=False)]
    errors = np.abs([read_picture(real_data / "orl" / n) - read_orl(n).astype(int) for n in names])
    assert errors.max() <= 3
    assert np.count_nonzero(errors) <= 342


def test_orl_is_aligned_without_a_detector(no_detector):
    data = Faces.read("orl")
    assert data.crops().shape == (400, 96, 96, 1)
    assert data.names[8:11].tolist() == ["s1/9.pgm", "s1/10.pgm", "s2/1.pgm"]
    assert data.usable.all()
    assert data.notes == ()


def test_dlib_recognises_the_aligned_crops():
    vectors = resolve("dlib", "matcher").embed({}, to_images(Faces.read("orl").crops()))
    probes = np.flatnonzero(np.arange(400) % 10)
    nearest = np.linalg.norm(vectors[probes, None] - vectors[::10], axis=2).argmin(axis=1)
    assert np.mean(nearest == probes // 10) >= 0.985


def test_the_script_gives_the_shipped_landmarks():
    pytest.importorskip("dlib")
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "orl_landmarks.py"))
    found, shipped = (
        np.array([entry.face.points for entry in entries])
        for entries in (script["labelled"](), orl_entries(with_landmarks=True))
    )
    # Another build of dlib may round a few scores differently.
    assert np.mean(found == shipped) > 0.98
