"""The largest inputs that crossres takes. Larger ones are refused before they are decoded."""

from crossres.errors import InputError

MAX_PICTURE_PIXELS = 80_000_000
MAX_PICTURES = 250_000
MAX_SIDE = 1024
MAX_SET_PIXELS = 2_000_000_000
MAX_LIST_BYTES = 100_000_000


def check_count(source: object, count: int, side: int = 1) -> None:
    """Refuse a set of `count` crops of `side` pixels that is too large to hold."""
    if count > MAX_PICTURES:
        raise InputError(
            f"{source} has more than {MAX_PICTURES:,} pictures, which is the limit; use a subset"
        )
    if count * side**2 > MAX_SET_PIXELS:
        raise InputError(
            f"{source}: {count:,} crops of {side} x {side} exceed the limit of "
            f"{MAX_SET_PIXELS:,} pixels in all; lower the size or use a subset"
        )
