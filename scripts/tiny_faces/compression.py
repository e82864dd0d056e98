"""The losses of JPEG and of H.264, for a whole batch in torch.

Both round the frequencies of small blocks, and keep colour at half the resolution. For JPEG that is
all there is. H.264 also predicts each block and smooths the edges between them, so this imitates
only the kind and the size of its errors.
"""

import io
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from scipy.fft import dct
from torch.nn import functional

from crossres.numerics.pixels import LUMA

_BLOCK = 8
_TO_YCBCR = [LUMA.ravel().tolist(), [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]


def through_jpeg(pictures: Any, qualities: Any) -> Any:
    """Return pictures, whose side is a multiple of 16, as JPEG leaves them."""
    steps = _jpeg_steps(pictures.device)[qualities.flatten().long() - 1]
    return _rounded(pictures, steps[:, :1], steps[:, 1:], up_from=0.5)


def through_h264(pictures: Any, quantisers: Any) -> Any:
    """Return pictures much as H.264 leaves them. Its step doubles with every six quantisers."""
    steps = 0.625 * 2 ** (quantisers / 6) * 255 / 219
    return _rounded(pictures, steps, steps, up_from=0.6)


def _rounded(pictures: Any, grey_steps: Any, colour_steps: Any, up_from: float) -> Any:
    def plane(levels: Any, steps: Any) -> Any:
        blocks = levels.shape[-1] // _BLOCK
        cosines = _cosines(blocks, levels.device)
        steps = steps.expand(-1, -1, _BLOCK, _BLOCK).tile(blocks, blocks)
        counts = cosines @ levels @ cosines.T / steps
        return cosines.T @ (counts.sign() * (counts.abs() + 1 - up_from).floor() * steps) @ cosines

    there, back = _colour_matrices(pictures.device)
    grey, colour = torch.einsum("dc,ncyx->ndyx", there, pictures - 128).split([1, 2], dim=1)
    colour = plane(functional.avg_pool2d(colour, 2), colour_steps)
    colour = functional.interpolate(colour, scale_factor=2, mode="bilinear")
    planes = torch.cat([plane(grey, grey_steps), colour], dim=1)
    return torch.einsum("dc,ncyx->ndyx", back, planes) + 128


@cache
def _cosines(blocks: int, device: Any) -> Any:
    matrix = np.kron(np.eye(blocks), dct(np.eye(_BLOCK), norm="ortho", axis=0))
    return torch.tensor(matrix, dtype=torch.float32, device=device)


@cache
def _colour_matrices(device: Any) -> Any:
    matrices = np.array([_TO_YCBCR, np.linalg.inv(_TO_YCBCR)], np.float32)
    return torch.tensor(matrices, device=device)


@cache
def _jpeg_steps(device: Any) -> Any:
    """Return Pillow's tables for grey and for colour, at each quality from 1 to 100."""
    tables = []
    for quality in range(1, 101):
        file = io.BytesIO()
        Image.new("RGB", (1, 1)).save(file, "JPEG", quality=quality)
        tables.append(list(JpegImageFile(io.BytesIO(file.getvalue())).quantization.values()))
    return torch.tensor(tables, dtype=torch.float32, device=device).unflatten(2, (_BLOCK, _BLOCK))
