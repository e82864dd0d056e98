"""Finding near copies: one photograph that was saved again, resized or lightly cropped.

Comparing every two pictures would take quadratic time, so the work narrows in three steps:

1. Each picture's nearest few, among its own person's pictures and in the whole set, by thumbnail.
2. Those pairs are registered by their thumbnails, and kept if they then look alike.
3. The few that remain are registered again from their files. A copy then agrees with its original
   everywhere, while a second photograph of the same pose differs somewhere, such as at the mouth.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from PIL import Image

from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array, Bytes, Rows, normalised, to_pillow
from crossres.numerics.resize import resize_matrix

THUMBNAIL = 20
SMALLEST = 28
"""A picture with a side below this holds too little detail to tell a copy from a look-alike."""

_NEIGHBOURS = 9
_GROUP = 2048  # Pictures that are compared with each other at once.
_CUTS = 3
_UNMOVED = np.array([1, 0, 1, 0], np.float32)
_LARGEST_CROP = 0.3
_ALIKE = 0.975
_DETAIL_SIDE = 96
_STRETCH = 0.025
_DIFFERENCE = 0.195  # JPEG at quality 50 leaves about 0.15; two press photos of one moment, 0.22.


def thumbnail(picture: Bytes, side: int = THUMBNAIL) -> Bytes:
    """Return a picture as a small grey square, whatever its shape."""
    grey = to_pillow(picture).convert("L")
    return np.asarray(grey.resize((side, side), Image.Resampling.LANCZOS, reducing_gap=3))


def near_copies(
    thumbnails: Bytes, people: Rows, shapes: Rows, read: Callable[[int], Bytes]
) -> list[tuple[int, int]]:
    """Return pairs of pictures that are one photograph.

    Parameters
    ----------
    thumbnails
        Of n pictures, no two of them identical.
    people
        Who each shows, or -1 for a distractor. Two distractors are never compared: both are
        only ever in the gallery.
    shapes
        The height and width of each.
    read
        Returns a picture, by its position.
    """
    sides, aspects = shapes.min(axis=1), shapes[:, 0] / shapes[:, 1]
    pairs = _candidates(thumbnails, people, np.flatnonzero(sides >= SMALLEST))
    found = []
    for block in batches(len(pairs), 512):
        first, second = (thumbnails[rows].astype(np.float32) for rows in pairs[block].T)
        blur, warps = _blur(THUMBNAIL, 2), np.tile(_UNMOVED, (len(first), 1, 1))
        warps = _register(blur @ first @ blur.T, blur @ second @ blur.T, warps, 3)
        warps = _register(first, second, warps, 4)
        alike = _correlation(first, second, warps) > _ALIKE
        for (one, other), warp in zip(pairs[block][alike].tolist(), warps[alike], strict=True):
            side = min(_DETAIL_SIDE, sides[one], sides[other])
            views = [thumbnail(read(row), side)[None].astype(np.float32) for row in (one, other)]
            soft = [_blur(side, 1.2) @ view @ _blur(side, 1.2).T for view in views]
            warp = _register(soft[0], soft[1], warp[None], 4)
            # Resizing a whole picture keeps the first ratio at 1, and cropping it keeps the second.
            stretch = warp[0, 0, 0] / warp[0, 0, 2]
            stretches = stretch * np.array([1, aspects[other] / aspects[one]])
            if (
                np.abs(stretches - 1).min() < _STRETCH
                and _difference(views[0], views[1], warp) < _DIFFERENCE
            ):
                found.append((one, other))
    return found


def _candidates(thumbnails: Bytes, people: Rows, rows: Rows) -> Rows:
    """Return (pairs, 2) positions: the nearest neighbours within each of several groupings."""
    coarse = resize_matrix(THUMBNAIL, 8, "bilinear")
    features = np.empty((len(thumbnails), 64), np.float32)
    for block in batches(len(thumbnails), 2**14):
        features[block] = normalised(coarse @ thumbnails[block] @ coarse.T)
    labelled = rows[people[rows] >= 0]
    order = labelled[np.argsort(people[labelled], kind="stable")]
    own = np.split(order, np.flatnonzero(np.diff(people[order])) + 1)
    rng, pairs = np.random.default_rng(0), [np.empty((0, 2), np.int64)]
    for members, count in [*((group, _NEIGHBOURS) for group in own), (rows, 1)]:
        for _ in range(_CUTS if len(members) > _GROUP else 1):
            for group in _halved(features, members, rng):
                asking = group[people[group] >= 0]
                likeness = features[asking] @ features[group].T
                likeness[asking[:, None] == group] = -1
                for _ in range(min(count, len(group) - 1)):
                    nearest = np.arange(len(asking)), likeness.argmax(axis=1)
                    near = likeness[nearest] > (0.3 if count > 1 else 0.9)
                    pairs.append(np.column_stack([asking, group[nearest[1]]])[near])
                    likeness[nearest] = -1
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _halved(features: Array, rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    """Cut rows in two along random directions until the groups are small. Copies stay together."""
    if len(rows) <= _GROUP:
        yield rows
        return
    one, other = features[rng.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(features[rows] @ (one - other))], 2):
        yield from _halved(features, half, rng)


def _register(first: Array, second: Array, warps: Array, steps: int) -> Array:
    """Return each axis's scale and shift that lay `second` over `first`, by Gauss-Newton."""
    count, side = first.shape[:2]
    places = (np.arange(side, dtype=np.float32) + 0.5) / side - 0.5
    for _ in range(steps):
        moved, inside = _warped(second, warps)
        down, across = (slope * side for slope in np.gradient(moved, axis=(1, 2)))
        # The last two terms absorb a change of contrast and of brightness.
        terms = down * places[:, None], down, across * places, across, moved, np.ones_like(moved)
        design = (np.stack(terms, axis=1) * inside[:, None]).reshape(count, 6, -1)
        normal = (design @ design.mT).astype(np.float64) + np.eye(6)
        step = np.linalg.solve(normal, design @ (first - moved).reshape(count, -1, 1)).mT[..., :4]
        warps = warps + step.clip(-0.08, 0.08).astype(np.float32)
        warps = warps.clip(_UNMOVED - _LARGEST_CROP, _UNMOVED + _LARGEST_CROP)
    return warps


def _warped(pictures: Array, warps: Array) -> tuple[Array, Array]:
    """Return (n, side, side) pictures scaled and shifted, and where they still have pixels."""
    side = pictures.shape[1]
    pixels = np.arange(side, dtype=np.float32)
    scales, shifts = warps[:, 0, ::2, None], warps[:, 0, 1::2, None]
    source = (scales * ((pixels + 0.5) / side - 0.5) + shifts + 0.5) * side - 0.5
    apart = np.abs(source.clip(0, side - 1)[..., None] - pixels)
    # Keys' cubic kernel.
    near = (1.5 * apart - 2.5) * apart**2 + 1
    far = -0.5 * (apart - 1) * np.minimum(apart - 2, 0) ** 2
    weights = np.where(apart < 1, near, far)
    weights /= weights.sum(axis=-1, keepdims=True)
    inside = (source > 0.3) & (source < side - 1.3) & (pixels > 0) & (pixels < side - 1)
    moved = weights[:, 0] @ pictures @ weights[:, 1].mT
    return moved, inside[:, 0, :, None] & inside[:, 1, None, :]


def _correlation(first: Array, second: Array, warps: Array) -> Array:
    """Return the correlation of each pair, where the two overlap."""
    moved, inside = _warped(second, warps)
    area = inside.sum(axis=(1, 2), keepdims=True) + 1e-9
    one, other = (
        normalised((view - (view * inside).sum((1, 2), keepdims=True) / area) * inside)
        for view in (first, moved)
    )
    return np.asarray(np.vecdot(one, other))


def _difference(first: Array, second: Array, warps: Array) -> float:
    """Return the largest local difference of one pair, as a share of the detail in that place.

    Contrast and sharpness are matched first, and the finest grain is left out of account.
    """
    (moved,), (inside,) = _warped(second, warps)
    side = len(moved)

    def blurred(values: Array, deviation: float) -> Array:
        return np.asarray(_blur(side, deviation) @ (values * inside) @ _blur(side, deviation).T)

    def detail(values: Array) -> Array:
        values = values - values[inside].mean()
        return np.asarray(blurred(values, 1) - blurred(values, 2.5))

    if inside.mean() < 0.4:
        return np.inf
    wanted = detail(first[0])
    bends = (np.gradient(np.gradient(moved, axis=a), axis=a) for a in (0, 1))
    terms = np.stack([detail(view) for view in (moved, *bends)], axis=-1)
    missed = wanted - terms @ np.linalg.lstsq(terms[inside], wanted[inside])[0]
    energy = blurred(wanted**2, side / 16)
    shares = blurred(missed**2, side / 16) / (energy + 0.3 * energy.mean() + 1e-6)
    return float(np.sqrt(shares[inside].max()))


@cache
def _blur(side: int, deviation: float) -> Array:
    apart = np.abs(np.arange(side) - np.arange(side)[:, None]) / deviation
    weights = np.exp(-0.5 * apart**2) * (apart < 5)  # Tinier weights would be slow to multiply.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
