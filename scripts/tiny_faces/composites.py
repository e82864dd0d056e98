"""Made-up people, so that the network cannot learn its few thousand real ones by heart.

They need no labels, because the teacher embeds each one as it is made.
"""

import numpy as np
from PIL import Image

from tiny_faces.scenes import Photo, Photos, square_of

_NEIGHBOURS = 400  # Photos on each side whose heads are turned about as far.
_STRIPS = 5


def composite(photos: Photos, index: int, rng: np.random.Generator) -> Photo:
    """Return a photo with some features of another face that is turned the same way."""
    own = photos[index]
    reach = min(_NEIGHBOURS, len(photos) // 20)
    other = photos[int(np.clip(index + rng.integers(-reach, reach + 1), 0, len(photos) - 1))]
    side, square = len(own.pixels), square_of(own.points)

    given, wanted = (np.column_stack([p.points.real, p.points.imag]) for p in (own, other))
    matrix = np.linalg.lstsq(np.column_stack([given, np.ones(5)]), wanted)[0].T.ravel()
    moved = Image.fromarray(other.pixels).transform(
        (side, side), Image.Transform.AFFINE, matrix.tolist(), Image.Resampling.BICUBIC
    )
    theirs, ours = np.asarray(moved, np.float32), own.pixels.astype(np.float32)

    steps = np.arange(side, dtype=np.float32)
    places = (steps + 1j * steps[:, None] - own.points.mean()) / square.across
    inside = np.clip((1 - np.hypot(places.real / 0.33, places.imag / 0.4)) * 3, 0, 1)
    inside = (inside * theirs.any(axis=2)).astype(np.float32)
    # The brows, the eyes, the nose and the mouth each come mostly from one of the two.
    bands = np.interp(places.imag, [-0.26, -0.14, 0.02, 0.2], rng.beta(0.4, 0.4, 4))
    own_skin, other_skin = (np.tensordot(inside, levels, 2) + 1 for levels in (ours, theirs))
    share = (inside * bands).astype(np.float32)[..., None]
    levels = ours + share * (theirs * (own_skin / other_skin) - ours)
    return Photo(levels.clip(0, 255).astype(np.uint8), own.points)


def reshaped(photo: Photo, rng: np.random.Generator) -> Photo:
    """Return a photo whose forehead, cheeks and jaw each have another height and width."""
    side, middle = len(photo.pixels), photo.points.real.mean()
    rows = np.linspace(0, side, _STRIPS + 1).round().astype(int)
    sources = np.append(0, np.cumsum(np.exp(rng.normal(0, 0.09, _STRIPS))))
    sources *= side / sources[-1]
    widths = np.exp(np.convolve(rng.normal(0, 0.06, _STRIPS + 2), [0.5, 0.5], "valid"))
    lefts, rights = middle - middle / widths, middle + (side - middle) / widths

    mesh = []
    for top, low in zip(range(_STRIPS), range(1, _STRIPS + 1), strict=True):
        corners = (lefts, top), (lefts, low), (rights, low), (rights, top)
        quad = [float(value) for edge, row in corners for value in (edge[row], sources[row])]
        mesh.append(((0, int(rows[top]), side, int(rows[low])), quad))
    # A margin keeps the strips that become narrower from having black ends.
    margin = side // 8
    padded = np.pad(photo.pixels, [(0, 0), (margin, margin), (0, 0)], mode="edge")
    mesh = [(box, np.add(quad, [margin, 0] * 4).tolist()) for box, quad in mesh]
    image = Image.fromarray(padded).transform(
        (side, side), Image.Transform.MESH, mesh, Image.Resampling.BICUBIC
    )
    across = middle + (photo.points.real - middle) * np.interp(photo.points.imag, sources, widths)
    return Photo(np.asarray(image), across + 1j * np.interp(photo.points.imag, sources, rows))
