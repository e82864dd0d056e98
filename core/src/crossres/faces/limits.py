"""The largest inputs that crossres takes. Larger ones are refused before they are decoded."""

from crossres.errors import InputError

MAX_PICTURE_PIXELS = 250_000_000
HALVED_ABOVE_PIXELS = 80_000_000
"""A larger picture is read at half its width and height, which bounds the memory that it takes."""

SMALL = 64
"""A picture with no side above this is taken to be a loose crop of one face, and not a scene."""

MAX_PICTURES = 2_000_000
MAX_SIDE = 1024
MAX_LIST_BYTES = 1_000_000_000
MAX_PACKED_BYTES = 2_000_000_000
"""Of a file that is read at once: a picture, or one that holds a whole set."""

MAX_FRAME_PIXELS = 40_000_000
MAX_VIDEO_HOURS = 168
"""Of one file. Recorders write frames of up to 33 million pixels, and files of up to a day."""


def check_video(size: tuple[int, int], seconds: float) -> None:
    """Refuse a video whose frames are too large, or that is too long."""
    if size[0] * size[1] > MAX_FRAME_PIXELS:
        raise InputError(
            f"its frames are {size[0]} x {size[1]}; the limit is "
            f"{MAX_FRAME_PIXELS:,} pixels, so shrink or crop it"
        )
    if seconds > 3600 * MAX_VIDEO_HOURS:
        raise InputError(
            f"it lasts {seconds / 3600:,.0f} hours; the limit is {MAX_VIDEO_HOURS}, so "
            "cut it into parts"
        )


def check_count(source: object, count: int) -> None:
    """Refuse a set of too many pictures."""
    if count > MAX_PICTURES:
        raise InputError(
            f"{source} has more than {MAX_PICTURES:,} pictures, which is the limit; use a subset"
        )
