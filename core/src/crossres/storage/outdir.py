"""Output folders in which only files that crossres wrote are ever replaced or removed.

They hold faces and scores, so only their owner can read what is new in them.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crossres.errors import ConfigError, CrossresError
from crossres.storage.atomic import atomic_write, partial_file
from crossres.storage.digest import file_digest
from crossres.storage.scratch import Scratch

LEDGER = ".crossres-files.json"
"""Lists what crossres wrote in a folder, with hashes, so that an edited file is the user's."""


def claim(folder: Path, names: Iterable[str]) -> None:
    """Raise `ConfigError` unless `names` can be written in `folder`, and would destroy nothing."""
    ledger = _read_ledger(folder)
    for name in [*names, LEDGER]:
        path = folder / name
        if blocker := next((p for p in path.parents if p.exists() and not p.is_dir()), None):
            raise ConfigError(f"{blocker} is a file, not a folder. Choose another --out.")
        if name != LEDGER and (path.exists() or path.is_symlink()) and not _ours(path, ledger):
            why = "was changed after crossres wrote it" if path in ledger else "is not crossres's"
            raise ConfigError(f"{path} {why}, so it stays. Move it, or choose another --out.")
    require_writable(folder)


def require_writable(folder: Path) -> None:
    """Raise `ConfigError` unless files can be made in a folder, which need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with partial_file(existing):
            pass
    except OSError as error:
        why = error.strerror
        raise ConfigError(f"cannot write in {existing}: {why}. Choose another --out.") from error


@contextmanager
def output_folder(
    folder: Path, sweep: Iterable[str] = (), *, keep_permissions: bool = False
) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` once all are written.

    Earlier files of ours that match a pattern in `sweep`, and were not written again, are removed.
    With `keep_permissions`, a file that replaces another takes over its permissions.
    """
    claim(folder, ())
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with Scratch(folder) as staging:
            yield staging
            names = [p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file()]
            for name in names:
                (staging / name).chmod(0o600)
                if keep_permissions and (folder / name).is_file():
                    shutil.copymode(folder / name, staging / name)
            _publish(staging, sorted(names), folder, sweep)
    except OSError as error:
        raise CrossresError(f"cannot write in {folder}: {error.strerror or error}") from error


def _publish(staging: Path, names: list[str], folder: Path, sweep: Iterable[str]) -> None:
    claim(folder, names)
    old = _read_ledger(folder)
    new = {folder / name: [file_digest(staging / name)] for name in names}
    # Both versions are listed first, so that a kill half-way leaves no file unrecognised.
    _write_ledger(folder, old | {path: old.get(path, []) + new[path] for path in new})
    for name in names:
        for parent in reversed(Path(name).parents):
            (folder / parent).mkdir(mode=0o700, exist_ok=True)
        (staging / name).replace(folder / name)
    for path in [path for pattern in sweep for path in folder.glob(pattern)]:
        if path not in new and _ours(path, old):
            path.unlink()
    _write_ledger(folder, {path: old[path] for path in old if path.exists()} | new)


def _ours(path: Path, ledger: dict[Path, list[str]]) -> bool:
    plain = path.is_file() and not path.is_symlink()
    return plain and path in ledger and file_digest(path) in ledger[path]


def _read_ledger(folder: Path) -> dict[Path, list[str]]:
    if not (folder / LEDGER).exists():
        return {}
    try:
        entries = json.loads((folder / LEDGER).read_bytes())
        return {folder / name: list(digests) for name, digests in entries.items()}
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise ConfigError(f"{folder / LEDGER} is damaged. Choose another --out.") from error


def _write_ledger(folder: Path, ledger: dict[Path, list[str]]) -> None:
    entries = {path.relative_to(folder).as_posix(): digests for path, digests in ledger.items()}
    path = folder / LEDGER
    mode = path.stat().st_mode if path.exists() else 0o600
    with atomic_write(path) as file:
        file.write(json.dumps(entries, indent=0, sort_keys=True).encode())
    path.chmod(mode)
