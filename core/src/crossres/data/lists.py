"""Reading the text files that describe a set."""

from pathlib import Path

from crossres.data.limits import MAX_LIST_BYTES
from crossres.errors import InputError


def read_text(path: Path) -> str:
    """Return a manifest, pairs file or landmark list, with every line ending as ``\\n``."""
    try:
        if (size := path.stat().st_size) > MAX_LIST_BYTES:
            raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_LIST_BYTES:,}")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')"
        ) from error
