"""A model's file, in any released format. It is known by its content, whatever its suffix."""

import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crossres.errors import ConfigError, CrossresError, InputError
from crossres.storage.outdir import require_writable
from crossres.storage.scratch import Scratch
from crossres.watchlist import database, format_2
from crossres.watchlist.archive import distrusting
from crossres.watchlist.contents import Contents

_ARCHIVE = "archive"
"""The revision of a file in format 1 or 2. Any change turns such a file into a database."""


class Overtaken(CrossresError):
    """Another command has changed the file since this model was read from it."""


def read_contents(path: Path, *, searched: bool = False) -> tuple[Contents, str]:
    """Return what a file holds, and its revision. No method is built, and no code in it is run.

    A model that is to be `searched` gets all its templates now, and needs the file no longer.
    """
    with distrusting(path):
        if not path.is_file():
            raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
        # Held open, so that a command which turns it into a database cannot come between.
        with database.opened(path) as file:
            archived = None if database.is_database(file) else format_2.read(path, file)
        contents, revision = (
            (archived, _ARCHIVE) if archived else database.read(path, searched=searched)
        )
        contents.check()
        return contents, revision


def claim_model(path: Path) -> None:
    """Raise `ConfigError` unless `path` can be written, and is free or holds a crossres model."""
    if os.path.lexists(path):
        try:
            with distrusting(path), database.opened(path) as file:
                if not database.is_database(file):
                    format_2.read_header(path, zipfile.ZipFile(file))
        except InputError as error:
            raise ConfigError(
                f"{path} exists and is not a crossres model, so it stays. Choose another file name."
            ) from error
    require_writable(path.resolve().parent)


def write_contents(path: Path, contents: Contents, expected: str | None) -> str:
    """Write a model whole or not at all, and return the file's new revision.

    `expected` is the revision that the model was read at, if it comes from this file. Then only
    the difference is written, and `Overtaken` is raised if the file has another revision.
    """
    claim_model(path)
    target = path.resolve()
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _holds_database(target):
            with _turn_to_create(target):
                if not _holds_database(target):
                    return _create(target, contents)
        with suppress(OSError):
            target.chmod(0o600)
        with database.transaction(target, writes=True) as opened:
            if expected is None:
                database.clear(opened)
            elif database.revision_of(opened) != expected:
                raise Overtaken(
                    f"{path} has changed since this model was loaded, and saving would undo that. "
                    "Load it again, or give crossres.enrol the path"
                )
            return database.write(opened, contents, path)
    except (OSError, sqlite3.Error) as error:
        raise CrossresError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from error


def _holds_database(path: Path) -> bool:
    with suppress(FileNotFoundError), database.opened(path) as file:
        return database.is_database(file)
    return False


@contextmanager
def _turn_to_create(path: Path) -> Iterator[None]:
    """Keep other commands from making the same database. Once it is there, its own lock serves."""
    from filelock import FileLock

    lock = path.with_name(f".{path.name}.lock")
    try:
        with FileLock(lock, mode=0o600):
            yield
    finally:
        with suppress(OSError):
            lock.unlink()


def _create(path: Path, contents: Contents) -> str:
    # In a folder that the next save clears away, should this one be killed half-way.
    with Scratch(path.parent) as folder:
        (new := folder / "model").touch(0o600)
        database.create(new)
        with database.transaction(new, writes=True) as opened:
            revision = database.write(opened, contents, path)
        # SQLite would play the journal of an earlier file of this name into the new one.
        Path(f"{path}-journal").unlink(missing_ok=True)
        new.replace(path)
    return revision
