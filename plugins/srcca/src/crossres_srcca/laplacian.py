"""The discrete Laplacian of Cai et al., in the basis that makes it diagonal.

For r rows and c columns it is ``kron(D_r, I) + kron(I, D_c)``, where D is the second difference
with reflecting ends and no 1/h^2 factor. Its eigenvectors are those of the orthonormal DCT-II.
Colour channels are not coupled.

D. Cai, X. He, Y. Hu, J. Han, T. Huang, "Learning a spatially smooth subspace for face
recognition", CVPR 2007.
"""

import numpy as np

from crossres import Array


def eigenvalues(shape: tuple[int, ...]) -> Array:
    """Return the (height, width, channels) eigenvalues. Only those at [0, 0] are zero."""
    down, across = (-4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2 for n in shape[:2])
    return np.broadcast_to(np.add.outer(down, across)[..., None], shape)


def to_spectrum(pictures: Array) -> Array:
    """Express (n, height, width, channels) pictures in the eigenvectors, overwriting them."""
    from scipy.fft import dctn

    return np.asarray(dctn(pictures, axes=(1, 2), norm="ortho", overwrite_x=True))


def from_spectrum(spectra: Array) -> Array:
    """Undo `to_spectrum`, overwriting `spectra`."""
    from scipy.fft import idctn

    return np.asarray(idctn(spectra, axes=(1, 2), norm="ortho", overwrite_x=True))
