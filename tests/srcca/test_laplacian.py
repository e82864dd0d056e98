import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from crossres_srcca import laplacian

sides = st.integers(2, 7)


def matrix(height, width, channels=1):
    units = np.eye(height * width * channels).reshape(-1, height, width, channels)
    spectra = laplacian.to_spectrum(units) * laplacian.eigenvalues(units.shape[1:])
    return laplacian.from_spectrum(spectra).reshape(len(units), -1)


@given(sides, sides)
def test_is_symmetric_and_its_rows_sum_to_zero(height, width):
    found = matrix(height, width)
    np.testing.assert_allclose(found, found.T, atol=1e-12)
    np.testing.assert_allclose(found.sum(axis=1), 0, atol=1e-12)


@given(sides, sides)
def test_diagonal_counts_each_pixels_neighbours(height, width):
    wanted = np.full((height, width), -4)
    wanted[[0, -1], :] += 1
    wanted[:, [0, -1]] += 1
    np.testing.assert_allclose(np.diag(matrix(height, width)), wanted.ravel())


@given(sides, sides, st.sampled_from([1, 3]))
def test_only_constant_pictures_have_no_penalty(height, width, channels):
    found = matrix(height, width, channels)
    assert np.linalg.matrix_rank(found, tol=1e-9) == len(found) - channels
    constants = np.tile(np.eye(channels), height * width)
    np.testing.assert_allclose(constants @ found, 0, atol=1e-12)


@given(st.integers(1, 7), st.integers(1, 7))
def test_equals_scipys_filter(height, width):
    picture = np.random.default_rng(0).random((height, width))
    wanted = ndimage.laplace(picture, mode="reflect")
    np.testing.assert_allclose(matrix(height, width) @ picture.ravel(), wanted.ravel(), atol=1e-12)
