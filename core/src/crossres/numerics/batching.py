"""Working through rows a few at a time."""

from collections.abc import Iterator

BATCH = 256
"""Pictures given to a method at a time, which bounds its memory."""


def batches(count: int, size: int = BATCH) -> Iterator[slice]:
    """Yield slices that cover `count` rows."""
    return (slice(start, start + size) for start in range(0, count, size))
