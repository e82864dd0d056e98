"""Model files that others made, pinned by hash."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from crossres.errors import Unavailable
from crossres.storage.atomic import settle
from crossres.storage.cache import cache_folder
from crossres.storage.digest import digest, file_digest
from crossres.storage.download import DownloadError, download
from crossres.storage.scratch import Scratch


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
    mirrors
        Further addresses of the same download, which are tried after `url`.
    """

    name: str
    sha256: str
    url: str
    bz2_sha256: str | None = None
    mirrors: tuple[str, ...] = ()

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
        with Scratch(cached.parent) as scratch:
            fetched = self._download(scratch)
            if not self._is_at(fetched):
                raise Unavailable(
                    f"{self.url} does not unpack to a file with SHA-256 {self.sha256}"
                )
            settle(fetched, cached)
        return cached

    def _is_at(self, path: Path) -> bool:
        try:
            return file_digest(path) == self.sha256
        except OSError as error:
            raise Unavailable(f"cannot read {path}: {error.strerror}") from error

    def _download(self, folder: Path) -> Path:
        addresses, packed = (self.url, *self.mirrors), bool(self.bz2_sha256)
        try:
            return download(addresses, self.bz2_sha256 or self.sha256, folder, bzip2=packed)
        except DownloadError as error:
            remedy = self._remedy("a folder, and set CROSSRES_MODELS to that folder")
            raise Unavailable(f"cannot download {self.name} ({error}). {remedy}") from error

    def _remedy(self, place: str) -> str:
        return f"Get {self.url} and {'unpack' if self.bz2_sha256 else 'put'} it in {place}."


def derived(
    name: str, write: Callable[[Path], object], *sources: object, beside: Sequence[str] = ()
) -> Path:
    """Return a cached file, which `write` makes at the path that it is given.

    It also makes the files that `beside` names. All are made again when one of `sources` changes:
    the content of a path, or any other plain value.
    """
    key = digest(name, [file_digest(part) if isinstance(part, Path) else part for part in sources])
    target = cache_folder("models") / key / name

    def whole() -> bool:
        return all(target.with_name(file).is_file() for file in (name, *beside))

    if not whole():
        with Scratch(target.parents[1]) as scratch:
            (made := scratch / key).mkdir()
            write(made / name)
            try:
                made.rename(target.parent)
            except OSError:
                # Another process was first, or else somebody has removed a part of the folder.
                if not whole():
                    shutil.rmtree(target.parent, ignore_errors=True)
                    made.rename(target.parent)
    return target
