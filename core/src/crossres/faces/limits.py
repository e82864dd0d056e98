"""The largest inputs that crossres takes. Larger ones are refused before they are decoded."""

from crossres.errors import InputError

MAX_PICTURE_PIXELS = 250_000_000
HALVED_ABOVE_PIXELS = 80_000_000
"""A larger picture is read at half its width and height, which bounds the memory that it takes."""

MAX_PICTURES = 2_000_000
MAX_SIDE = 1024
MAX_LIST_BYTES = 1_000_000_000
MAX_PACKED_BYTES = 2_000_000_000
"""Of a file that is read at once: a picture, or one that holds a whole set."""


def check_count(source: object, count: int) -> None:
    """Refuse a set of too many pictures."""
    if count > MAX_PICTURES:
        raise InputError(
            f"{source} has more than {MAX_PICTURES:,} pictures, which is the limit; use a subset"
        )
