"""From the content of a picture file to the pixels that a viewer shows."""

import io
import warnings
from functools import cache
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageChops, ImageOps, UnidentifiedImageError

from crossres.faces.limits import HALVED_ABOVE_PIXELS, MAX_PICTURE_PIXELS
from crossres.numerics.pixels import Bytes, to_bytes

_TOO_LARGE = f"the limit is {MAX_PICTURE_PIXELS:,} pixels, so shrink it"

# Pillow knows more, but some of those start other programs or mistake text for pictures.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF", "HEIF")
_END_OF_JPEG = b"\xff\xd9"
# Bytes that decode as pixels, between the markers from which a JPEG's decoder would start afresh.
_FILLER = b"".join(bytes(range(85, 213)) + bytes([0xFF, 0xD0 + number]) for number in range(8))

# Pillow warns of large pictures and odd metadata. We limit the first; the second is harmless.
warnings.filterwarnings("ignore", module=r"PIL\.")
# It refuses twice this number of pixels, which by default is less than a phone takes.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PICTURE_PIXELS // 2)


def opened(file: IO[bytes]) -> Image.Image:
    """Read a picture's header."""
    _register_heif()
    return Image.open(file, formats=_FORMATS)


def is_readable(file: IO[bytes]) -> bool:
    """Tell whether a file starts as a picture does."""
    try:
        opened(file)
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def reduction(content: bytes) -> int:
    """Return how many of a picture's pixels lie along each side of one that `decode` returns."""
    return _reduction(opened(io.BytesIO(content)))


def decode(content: bytes) -> Bytes:
    """Return upright uint8 (height, width, 1 or 3) pixels. Pillow's errors pass through."""
    try:
        image = _loaded(content)
    except OSError:
        if (whole := _without_end_marker(content)) is None:
            raise
        image = whole
    return np.atleast_3d(np.asarray(image))


def as_shown(image: Image.Image) -> Image.Image:
    """Return a picture upright, in mode L or RGB. The one that is given may be changed."""
    if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
        raise ValueError("float, signed and 32-bit samples have no fixed range; save 8 or 16 bits")
    bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = Image.fromarray(to_bytes(np.asarray(image) / np.float32(2**bits - 1)))
    elif image.has_transparency_data:
        image = _on_white(image.convert("RGBA"))
    elif image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return image


def reason(error: Exception) -> str:
    """Say why `decode` failed."""
    if isinstance(error, Image.DecompressionBombError):
        return f"it is too large; {_TOO_LARGE}"
    if isinstance(error, UnidentifiedImageError):
        return f"it is damaged, or not in a format that crossres reads ({', '.join(_FORMATS)})"
    return getattr(error, "strerror", None) or str(error).strip() or type(error).__name__


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener()


def _reduction(image: Image.Image) -> int:
    return 2 if image.width * image.height > HALVED_ABOVE_PIXELS else 1


def _loaded(content: bytes) -> Image.Image:
    image = opened(io.BytesIO(content))
    if image.width * image.height > MAX_PICTURE_PIXELS:
        raise ValueError(f"it is {image.width} x {image.height}; {_TOO_LARGE}")
    factor = _reduction(image)
    if factor > 1 and image.format in ("JPEG", "MPO"):  # Its decoder never holds the full size.
        image.draft(None, (image.width // factor, image.height // factor))
        factor = 1
    image = as_shown(image)
    return image.reduce(factor) if factor > 1 else image


def _on_white(image: Image.Image) -> Image.Image:
    """Hide what transparent pixels hold, which in a cut-out is the rest of the photograph."""
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    return page


def _without_end_marker(content: bytes) -> Image.Image | None:
    """Return a JPEG that lacks its closing marker and nothing else, as some cameras write them.

    With a marker added, the decoder would also make up any pixels that are missing. So the file is
    ended in two ways, and it is whole if the ending makes no difference.
    """
    if not content.startswith(b"\xff\xd8"):
        return None
    # A file that was cut short on a disk may have zeros in the place of the rest.
    body = content.rstrip(b"\0") if content.endswith(bytes(16)) else content
    try:
        one, other = (_loaded(body.rstrip(b"\xff") + end + _END_OF_JPEG) for end in (b"", _FILLER))
    except OSError:
        return None
    return None if ImageChops.difference(one, other).getbbox() else one
