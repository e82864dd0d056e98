"""The training's batches in torch, against the libraries and the product code that they imitate."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, stats

from crossres import camera, read_picture
from crossres.frames import ARCFACE, Square, cut
from crossres_tiny import tiny_aligner

torch = pytest.importorskip("torch")


@pytest.fixture
def faces(real_data):
    files = sorted((real_data / "fairface").glob("*.jpg"))[:12]
    return np.stack([Image.fromarray(read_picture(file)).resize((32, 32)) for file in files])


def levels(pictures):
    return torch.tensor(pictures, dtype=torch.float32).permute(0, 3, 1, 2)


def pixels(tensor):
    return tensor.round().clamp(0, 255).permute(0, 2, 3, 1).numpy()


def each(value, count=12):
    return torch.tensor(value).expand(count, 1, 1, 1)


def apart(one, other):
    return np.sqrt(np.square(np.subtract(one, other, dtype=float)).mean())


@pytest.mark.parametrize("quality", [35, 70, 90])
def test_jpeg_makes_the_errors_of_pillows(part, faces, quality):
    ours = pixels(part("compression").through_jpeg(levels(faces), each(quality)))
    real = [camera.through_jpeg(face, quality) for face in faces]
    assert apart(ours, real) < 0.4 * apart(faces, real)


@pytest.mark.parametrize("quantiser", [18, 28, 38])
def test_h264_makes_errors_as_large_as_those_of_x264(part, faces, quantiser):
    ours = pixels(part("compression").through_h264(levels(faces), each(quantiser)))
    real = [camera.through_h264([face], quantiser)[0] for face in faces]
    assert apart(ours, faces) == pytest.approx(apart(real, faces), rel=0.2)


def test_blur_and_motion_are_those_of_scipy(part):
    blurred, steps = part("recorders").blurred, np.arange(32) * np.pi / 16
    waves = np.sin(steps[:, None]) + np.cos(2 * steps)
    given = torch.tensor(waves)[None, None]
    wanted = ndimage.gaussian_filter(waves, 1.2, mode="wrap")
    np.testing.assert_allclose(blurred(given, each(1.2, 1))[0, 0], wanted, atol=1e-3)
    shifts = np.linspace(-0.5, 0.5, 41)[1::2, None] * [1, 3]
    wanted = np.mean([ndimage.shift(waves, shift, mode="grid-wrap") for shift in shifts], axis=0)
    np.testing.assert_allclose(blurred(given, 0, each(3 + 1j, 1))[0, 0], wanted, atol=1e-3)


def test_sizes_form_a_triangle_in_the_logarithm(part):
    drawn = part("dice").Dice(4000, 0, "cpu").size(10, 20, 80).log().flatten()
    assert stats.kstest(drawn, stats.triang(1 / 3, np.log(10), np.log(8)).cdf).statistic < 0.03


@pytest.mark.parametrize("side", [11, 16])
def test_a_round_trip_through_the_canvas_is_pillows(part, faces, side):
    squares = part("squares")
    ours = squares.enlarged(squares.shrunk(levels(faces), each(side)), each(side), 56)
    theirs = [Image.fromarray(face).resize((side, side)).resize((56, 56)) for face in faces]
    # Pillow rounds to whole levels after each of its four passes.
    assert apart(pixels(ours), np.stack(theirs)) < 1


@pytest.mark.parametrize("side", [23, 24])
def test_a_cut_on_the_canvas_is_that_of_the_product(part, faces, side):
    squares, square = part("squares"), Square(15 + 17.3j, side * np.exp(0.2j).item())
    places = squares.Squares(each(square.centre), each(square.across)).places(64, each(side))
    ours = squares.enlarged(squares.sampled(levels(faces), places), each(side), side)
    assert apart(pixels(ours), [cut(face, square, side) for face in faces]) < 2


def test_faces_are_found_where_the_product_finds_them(part, faces):
    box = Square.central(faces[0])
    theirs = [ARCFACE.square(face) for face in tiny_aligner.faces_in([*faces], [box] * 12)]
    locator = part("locating").Locator(np.load(tiny_aligner.WEIGHTS), "cpu")
    ours = locator(levels(faces), part("squares").Squares(each(box.centre), each(32 + 0j)))
    for name, found in ours._asdict().items():
        wanted = np.array([getattr(square, name) for square in theirs])
        assert np.abs(found.flatten().numpy() - wanted).mean() < 0.7
