"""Reading the text files and workbooks that describe a set."""

import re
from pathlib import Path

from crossres.errors import InputError
from crossres.faces.limits import MAX_LIST_BYTES

WORKBOOKS = (".xlsx", ".xlsm")

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16"]
_WINDOWS = [*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)), "gb18030"]
# The words with a byte beyond ASCII. A list's paths and numbers would drown what these few say.
_TELLING_WORD = re.compile(rb"(?<![@-\xff])[@-~]*+[\x80-\xff][0-9@-\xff]*")
_LEAST_CONFIDENCE, _CLEAR_LEAD = 0.2, 2
_REMEDY = 'Name the right one with the key encoding (--encoding), or save the file as "CSV UTF-8"'


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of a list, with ``\\n`` line ends. A workbook becomes CSV."""
    try:
        if (size := path.stat().st_size) > MAX_LIST_BYTES:
            raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_LIST_BYTES:,}")
        if path.suffix.lower() in WORKBOOKS:
            return _first_sheet(path)
        encoding = encoding or _encoding_of(path)
        return path.read_text(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError as error:
        raise InputError(f"{path} is not text in the encoding {encoding}. {_REMEDY}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def known_encoding(_instance: object, _field: object, name: str | None) -> None:
    """Validate the key ``encoding`` of a table."""
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise ValueError(f"encoding is {name!r}; it must be such as 'utf-8' or 'cp1252'") from None


def _encoding_of(path: Path) -> str:
    """Return chardet's answer if it is sure, or else raise `InputError` with its best guesses.

    A few names never make it sure. The Western encoding is by far the commonest, so it is taken
    unless another is clearly ahead, or it gives one of the letters that Turkish has replaced.
    """
    import chardet

    words = b" ".join(dict.fromkeys(_TELLING_WORD.findall(path.read_bytes()))) + b" "
    guesses = chardet.detect_all(
        words,
        max_bytes=len(words),
        ignore_threshold=True,
        include_encodings=[*_UNICODE, *_WINDOWS],
        no_match_encoding=None,
        compat_names=False,
    )
    readings: dict[str, tuple[str, float]] = {}  # Encodings that give the same text count as one.
    for guess in guesses:
        if name := guess["encoding"]:
            readings.setdefault(words.decode(name, "replace"), (name, guess["confidence"]))
    (name, best), (_, second), *_ = [*readings.values(), ("", 0.0), ("", 0.0)]
    if best >= max(_LEAST_CONFIDENCE, _CLEAR_LEAD * second):
        return name
    western = words.decode("cp1252", "replace")
    lone_letter = len(words.strip()) == 1
    close = western in readings and (lone_letter or _CLEAR_LEAD * readings[western][1] >= best)
    if close and not re.search("[ðþýÐÞÝ]", western):
        return "cp1252"
    samples = [f"{text[:24].strip()!r} in {name}" for text, (name, _) in readings.items()]
    could = f" It could hold {', or '.join(samples[:4])}." if samples else ""
    raise InputError(f"the encoding of {path} is in doubt.{could} {_REMEDY}")


def _first_sheet(path: Path) -> str:
    import pandas

    try:
        cells = pandas.read_excel(path, header=None, dtype=str, keep_default_na=False)
    except Exception as error:  # Its readers raise many types for a damaged file.
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    return str(cells.to_csv(header=False, index=False, lineterminator="\n"))
