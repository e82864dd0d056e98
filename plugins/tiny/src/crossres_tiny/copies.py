"""Small copies of a gallery picture, made as probes are made."""

import numpy as np

from crossres import Array, Degradation, Images, Shape
from crossres.contract import CropAligner
from crossres.frames import Frame
from crossres.numerics.pixels import picture_id, to_bytes, to_images
from crossres.numerics.variation import varied

_SIDES = (8, 12, 16, 24, 32)


def small_copies(
    face: Array,
    shape: Shape,
    count: int,
    degradation: Degradation,
    frame: Frame,
    aligner: CropAligner,
) -> Images:
    """Return `count` small copies of one large face in `frame`. Every second one is mirrored.

    The picture itself is the seed, so its copies are the same in any batch and any gallery.
    """
    rng = np.random.default_rng([int(picture_id(face), 16), *shape])
    if not degradation.camera or shape[0] != shape[1]:
        return degradation.apply(varied(face, count, degradation.jitter, rng), shape, rng, frame)
    # A camera varies its pictures enough. Moving and relighting them as well costs accuracy.
    photo, crops = to_bytes(face), []
    for number in range(count):
        (seen,) = degradation.single().capture(photo, frame.face_of(photo), frame, shape[0], rng)
        crops.append(seen.pixels[:, ::-1] if number % 2 else seen.pixels)
    return to_images(aligner.align(crops, frame, shape[0])[0])


def pooled_shapes(shape: Shape, degradation: Degradation) -> dict[Shape, float]:
    """Return the shapes whose copies stand for probes of `shape`, with the weight of each.

    A camera's blur varies so much that copies of the next smaller and larger size look like probes
    too, and a model for any size has most of them anyway.
    """
    weights = {shape: 1.0}
    if degradation.camera and shape[0] == shape[1]:
        weights |= {(side, side): 0.5 for side in [s for s in _SIDES if s < shape[0]][-1:]}
        weights |= {(side, side): 1.0 for side in [s for s in _SIDES if s > shape[0]][:1]}
    return weights
