"""Downloading a file whose hash is known. crossres makes no other use of the internet."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PAUSES_SECONDS = (1.0, 4.0)
"""The wait before each further round of the addresses."""

TIMEOUT_SECONDS = (10.0, 60.0)
"""The longest wait for a connection, and for the next bytes."""

_LONGEST_PAUSE_SECONDS = 30.0
_PASSING = (408, 425, 429)  # Besides these, every status from 500 on may pass.


class DownloadError(Exception):
    """No address gave the file. The message says what each one did."""


class _Setback(NamedTuple):
    """Why one try failed. `pause` is the wait that the server asked for, or None if it is final."""

    reason: str
    pause: float | None


def download(addresses: Sequence[str], sha256: str, folder: Path, *, bzip2: bool) -> Path:
    """Return the file from the first address that gives it, unpacked if it is in `bzip2`.

    Addresses that failed in a way that may pass are tried again, after all the others.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    setbacks = dict.fromkeys(addresses, _Setback("", 0.0))
    for pause in (0.0, *PAUSES_SECONDS):
        asked = {url: its.pause for url, its in setbacks.items() if its.pause is not None}
        if not asked:
            break
        time.sleep(min(max(pause, *asked.values()), _LONGEST_PAUSE_SECONDS))
        for url in asked:
            try:
                return Path(
                    pooch.retrieve(
                        url,
                        sha256,
                        path=folder,
                        processor=pooch.Decompress("bzip2") if bzip2 else None,
                        downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
                    )
                )
            except OSError as error:
                setbacks[url] = _setback(error)
            except ValueError:
                setbacks[url] = _Setback("the wrong hash", None)
    raise DownloadError("; ".join(f"{url}: {its.reason}" for url, its in setbacks.items()))


def _setback(error: OSError) -> _Setback:
    """Describe an error without its own text, which can hold the password of a proxy."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
        pause = float(wait) if wait.isdecimal() else 0.0
        reason = f"HTTP {status} {error.response.reason}".strip()
        return _Setback(reason, pause if status >= 500 or status in _PASSING else None)
    if isinstance(error, requests.exceptions.SSLError):
        return _Setback("no secure connection could be made", 0.0)
    if isinstance(error, requests.Timeout):
        return _Setback("no answer in time", 0.0)
    if isinstance(error, requests.RequestException):
        return _Setback("no connection, or it broke off", 0.0)
    return _Setback(error.strerror or type(error).__name__, None)
