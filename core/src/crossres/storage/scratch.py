"""Private temporary folders. One that a killed process left behind is removed by the next."""

import re
import secrets
import shutil
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

_NAME = re.compile(r"\.crossres-[a-z0-9_]{8}")


class Scratch:
    """A folder that lasts until the end of its ``with`` block, or else as long as this object.

    Its owner holds a lock on a file beside it. The system releases that lock when the owner dies,
    however it dies, which is how others know that the folder can go.
    """

    def __init__(self, parent: Path) -> None:
        remove_abandoned(parent)
        self.path = parent / f".crossres-{secrets.token_hex(4)}"
        lock = _lock(self.path)
        # On Windows, filelock would wait for ever for a lock file that it may not create.
        Path(lock.lock_file).touch(0o600)
        lock.acquire()
        self.close = weakref.finalize(self, _remove, self.path, lock)
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def remove_abandoned(parent: Path) -> None:
    """Remove the temporary folders in `parent` whose owners are dead."""
    for path in parent.glob(".crossres-*"):
        if _NAME.fullmatch(path.name) and path.is_dir() and not path.is_symlink():
            with suppress(OSError):  # filelock's Timeout is one: the owner lives.
                lock = _lock(path)
                lock.acquire(blocking=False)
                _remove(path, lock)


def _lock(folder: Path) -> Any:
    from filelock import FileLock

    return FileLock(f"{folder}.lock", mode=0o600, thread_local=False)


def _remove(folder: Path, lock: Any) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
