"""Output folders in which only files that crossres wrote are ever replaced or removed."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crossres.errors import ConfigError, CrossresError
from crossres.storage.atomic import atomic_write
from crossres.storage.digest import file_digest

LEDGER = ".crossres-files.json"
"""Lists what crossres wrote in a folder, with hashes, so that an edited file is the user's."""


def claim(folder: Path, names: Iterable[str]) -> None:
    """Raise `ConfigError` unless writing `names` in `folder` would destroy nothing."""
    ledger = _read_ledger(folder)
    for name in [*names, LEDGER]:
        path = folder / name
        if blocker := next((p for p in path.parents if p.exists() and not p.is_dir()), None):
            raise ConfigError(f"{blocker} is a file, not a folder. Choose another --out.")
        if name != LEDGER and (path.exists() or path.is_symlink()) and not _ours(path, ledger):
            why = "was changed after crossres wrote it" if path in ledger else "is not crossres's"
            raise ConfigError(f"{path} {why}, so it stays. Move it, or choose another --out.")


@contextmanager
def output_folder(folder: Path, sweep: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` once all are written.

    Earlier files of ours that match a pattern in `sweep`, and were not written again, are removed.
    """
    claim(folder, ())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".crossres-") as staging:
            yield Path(staging)
            _publish(Path(staging), folder, sweep)
    except OSError as error:
        raise CrossresError(f"cannot write in {folder}: {error.strerror or error}") from error


def _publish(staging: Path, folder: Path, sweep: Iterable[str]) -> None:
    names = [p.relative_to(staging).as_posix() for p in sorted(staging.rglob("*")) if p.is_file()]
    claim(folder, names)
    old = _read_ledger(folder)
    new = {folder / name: [file_digest(staging / name)] for name in names}
    # Both versions are listed first, so that a kill half-way leaves no file unrecognised.
    _write_ledger(folder, old | {path: old.get(path, []) + new[path] for path in new})
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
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
    with atomic_write(folder / LEDGER) as file:
        file.write(json.dumps(entries, indent=0, sort_keys=True).encode())
    (folder / LEDGER).chmod(folder.stat().st_mode & 0o666)
