import numpy as np
import pytest
from scipy.io import savemat

from crossres import Faces, InputError

PICTURES = np.random.default_rng(0).integers(0, 256, (3, 8, 8), np.uint8)
FEA = np.array([picture.ravel(order="F") for picture in PICTURES], float)
GND = np.array([[10.0], [2], [2]])


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_rows_are_column_major_and_never_aligned(tmp_path, scale):
    savemat(tmp_path / "set.mat", {"fea": FEA * scale, "gnd": GND})
    data = Faces.read(tmp_path / "set.mat")
    assert data.subjects.tolist() == ["2", "2", "10"]
    assert data.names.tolist() == ["row 2", "row 3", "row 1"]
    assert np.array_equal(data.crops()[..., 0], PICTURES[[1, 2, 0]])
    assert Faces.read(tmp_path / "set.mat", size=4).crops().shape == (3, 4, 4, 1)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": FEA, "gnd": GND}, "no variable fea; it holds X, gnd"),
        ({"fea": FEA[:, :60], "gnd": GND}, "60 values, which is not a square"),
        ({"fea": FEA.T, "gnd": GND}, "transpose fea"),
        ({"fea": FEA - 128, "gnd": GND}, "neither centred"),
        ({"fea": FEA / 2000, "gnd": GND}, "nor normalised"),
        ({"fea": FEA * np.nan, "gnd": GND}, "NaN"),
        ({"fea": FEA, "gnd": GND / 3}, "whole numbers"),
        ({"fea": FEA, "gnd": np.array(["a", "b", "c"], object)}, "real numbers"),
        ({"fea": np.zeros((1, 1025**2), np.uint8), "gnd": 1}, "limit is 1024"),
    ],
)
def test_wrong_contents_are_named(tmp_path, variables, message):
    savemat(tmp_path / "set.mat", variables)
    with pytest.raises(InputError, match=message):
        Faces.read(tmp_path / "set.mat")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "-v7"), (b"", "cannot be read")],
)
def test_other_files_are_named(tmp_path, content, message):
    (tmp_path / "set.mat").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Faces.read(tmp_path / "set.mat")


def test_real_faces_are_upright(real_data):
    data = Faces.read(real_data / "Yale_64x64.mat")
    assert (data.crops().shape, len(set(data.subjects))) == ((165, 64, 64, 1), 15)
    mean = data.crops().mean(axis=(0, 3))
    assert np.abs(mean - mean[:, ::-1]).mean() < np.abs(mean - mean[::-1]).mean() / 2
