"""Model files that others made, pinned by hash."""

import bz2
import hashlib
import io
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import attrs

from crossres.errors import Unavailable
from crossres.storage.atomic import atomic_write
from crossres.storage.cache import cache_folder
from crossres.storage.digest import digest, file_digest

_TIMEOUT_SECONDS = 5


@attrs.frozen
class ModelFile:
    """A file of weights, and where its maker publishes it.

    Attributes
    ----------
    name
        Its name in the folder that ``CROSSRES_MODELS`` names, and in the cache.
    sha256
        The hash of its content.
    url
        Where to download it.
    bz2_sha256
        The hash of the download, if that is the file compressed with bzip2.
    """

    name: str
    sha256: str
    url: str
    bz2_sha256: str | None = None

    def path(self) -> Path:
        """Return the verified file, or raise `Unavailable`.

        With ``CROSSRES_MODELS`` set, nothing is downloaded: the file must be in that folder or in
        the cache already.
        """
        folder = os.environ.get("CROSSRES_MODELS")
        if folder and (given := Path(folder, self.name).absolute()).is_file():
            if not self._is_at(given):
                raise Unavailable(
                    f"{given} is damaged or another version: its SHA-256 must be {self.sha256}. "
                    f"{self._remedy('that folder')}"
                )
            return given
        cached = cache_folder("models") / self.name
        if cached.is_file() and self._is_at(cached):
            return cached
        if folder:
            raise Unavailable(
                f"{self.name} is not in {folder} (CROSSRES_MODELS). {self._remedy('that folder')}"
            )
        content = self._download()
        with atomic_write(cached) as file:
            file.write(content)
        if not self._is_at(cached):
            raise Unavailable(f"{self.url} does not unpack to a file with SHA-256 {self.sha256}")
        return cached

    def converted(self, name: str, convert: Callable[[bytes], bytes], code: Path) -> Path:
        """Return a cached file that `convert` makes from this one's content.

        It is made again when `code`, the source file of `convert`, changes. Processes that race
        to make it each write a whole file.
        """
        source = self.path()
        target = cache_folder("models") / f"{digest(self.sha256, file_digest(code))}-{name}"
        if not target.is_file():
            content = convert(source.read_bytes())
            with atomic_write(target) as file:
                file.write(content)
        return target

    def _is_at(self, path: Path) -> bool:
        try:
            status = path.stat()
            return _hash(path, status.st_mtime_ns, status.st_size) == self.sha256
        except OSError as error:
            raise Unavailable(f"cannot read {path}: {error.strerror}") from error

    def _download(self) -> bytes:
        import pooch

        received = io.BytesIO()
        remedy = self._remedy("a folder, and set CROSSRES_MODELS to that folder")
        try:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(self.url, received, None)
        except OSError as error:
            why = type(error).__name__
            raise Unavailable(f"cannot download {self.name} ({why}). {remedy}") from error
        content = received.getvalue()
        if hashlib.sha256(content).hexdigest() != (self.bz2_sha256 or self.sha256):
            raise Unavailable(f"the download of {self.name} has the wrong hash. {remedy}")
        return bz2.decompress(content) if self.bz2_sha256 else content

    def _remedy(self, place: str) -> str:
        return f"Get {self.url} and {'unpack' if self.bz2_sha256 else 'put'} it in {place}."


@lru_cache(maxsize=32)
def _hash(path: Path, *_version: int) -> str:
    return file_digest(path)
