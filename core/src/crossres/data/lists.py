"""Reading the text files and workbooks that describe a set."""

from pathlib import Path

from crossres.data.limits import MAX_LIST_BYTES
from crossres.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm")
# Among all encodings, most Western files with a few accents are taken for Central European ones.
_ENCODINGS = ["utf_16", "cp1252", "cp1251", "gb18030", "cp932"]


def read_text(path: Path) -> str:
    """Return the text of a list, with ``\\n`` line ends. A workbook becomes CSV."""
    try:
        if (size := path.stat().st_size) > MAX_LIST_BYTES:
            raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_LIST_BYTES:,}")
        if path.suffix.lower() in WORKBOOKS:
            return _first_sheet(path)
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:  # Only then: the library can take rare letters in UTF-8 for noise.
        import charset_normalizer

        text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path} is not text; save it as CSV or as plain text")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def _first_sheet(path: Path) -> str:
    import pandas

    try:
        cells = pandas.read_excel(path, header=None, dtype=str, keep_default_na=False)
    except Exception as error:  # Its readers raise many types for a damaged file.
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    return str(cells.to_csv(header=False, index=False, lineterminator="\n"))
