"""Writes that either finish or leave the old file as it was."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crossres.errors import CrossresError


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """Yield a new, empty file that only its owner can read. It is removed unless it was moved.

    `tempfile` is no use here: on Windows, before Python 3.13, it takes a folder that cannot be
    written for a name that is taken, and tries others without end.
    """
    path = folder / f".crossres-{secrets.token_hex(8)}.part"
    path.touch(0o600, exist_ok=False)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def atomic_write(
    path: Path, place: Callable[[Path, Path], object] = Path.replace
) -> Iterator[IO[bytes]]:
    """Yield a file that `place` moves to `path` once it is whole. Only its owner can read it."""
    try:
        with partial_file(path.parent) as temporary:
            with temporary.open("wb") as file:
                yield file
            place(temporary, path)
    except OSError as error:
        raise CrossresError(f"cannot write {path}: {error.strerror or error}") from error


def settle(source: Path, target: Path) -> None:
    """Move a file to a name that its content decides, so that any file of that name will do.

    Windows refuses to replace a file that another process has open. That process made the same one.
    """
    try:
        source.replace(target)
    except PermissionError:
        if not target.is_file():
            raise
