"""A model as an SQLite database, in which a change writes only the rows that differ.

Every row is named by a hash of its content, and the header lists them all. So damage is noticed,
and the header's own hash names the *revision* of the whole file. docs/formats.md has the tables.
"""

import io
import json
import sqlite3
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import IO

from crossres.errors import InputError
from crossres.methods.structure import structure, unstructure
from crossres.numerics.pixels import Array
from crossres.recognition.calibration.strangers import Strangers
from crossres.recognition.calibration.thresholds import Calibration
from crossres.storage.arrays import flattened, under, write_arrays
from crossres.watchlist.archive import check_limits, distrusting, names_in, read_array
from crossres.watchlist.contents import VERSION, Contents
from crossres.watchlist.header import Header
from crossres.watchlist.roll import ArrayKind, Card, Roll, key_of

APPLICATION = b"xres"

_SCHEMA = (
    "CREATE TABLE model (header TEXT, key TEXT)",
    "CREATE TABLE cards (subject TEXT, role TEXT, picture TEXT, place TEXT, template TEXT, "
    "signature BLOB, key TEXT)",
    "CREATE TABLE blobs (key TEXT, content BLOB)",
    "CREATE TABLE templates (key TEXT, content BLOB)",
    "CREATE UNIQUE INDEX templates_by_key ON templates (key)",
    "CREATE INDEX cards_by_key ON cards (key)",
    "CREATE UNIQUE INDEX blobs_by_key ON blobs (key)",
)
_TURN = threading.RLock()
"""Closing a file ends all of a process's locks on it, SQLite's too. So threads take turns."""

_PATIENCE_SECONDS = 600
_CHUNK = 2**26
_FIRST_TEMPLATES = 5000  # A change needs those of the first people, for the thresholds.
_READ_WHOLE_UP_TO = 2**26
"""A larger file's pictures stay on the disk until they are needed."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that may be a database, to read its bytes."""
    with _TURN, path.open("rb") as file:
        yield file


def is_database(file: IO[bytes]) -> bool:
    """Tell whether a file starts as one of our databases does."""
    start = file.read(72)
    return start.startswith(b"SQLite format 3\0") and start[68:] == APPLICATION


def create(path: Path) -> None:
    """Make an empty database in an empty file."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        # Large pages waste little room between templates, and the file shrinks when people leave.
        database.executescript(
            "PRAGMA page_size = 32768; PRAGMA auto_vacuum = FULL; BEGIN;"
            f"PRAGMA application_id = {int.from_bytes(APPLICATION)};"
            f"PRAGMA user_version = {VERSION}; {';'.join(_SCHEMA)}; COMMIT"
        )


@contextmanager
def transaction(path: Path, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield the database as it is at one moment. Writes are kept only if the block ends well."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    with _TURN, closing(sqlite3.connect(address, _PATIENCE_SECONDS, uri=True)) as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise InputError(
                f"{path} has format version {version}, newer than the {VERSION} that this crossres "
                "reads. Upgrade crossres."
            )
        # So no view or trigger of somebody else's ever runs.
        if {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")} != set(_SCHEMA):
            raise sqlite3.DatabaseError("its tables are not those of a model")
        yield database
        database.commit()


def revision_of(database: sqlite3.Connection) -> str:
    """Return the name of a database's present content."""
    return "".join(key for (key,) in database.execute("SELECT key FROM model"))


def read(path: Path, *, searched: bool) -> tuple[Contents, str]:
    """Return what a database holds, and its revision.

    Unless the model is to be `searched`, most of a large file's templates stay on the disk too.
    """
    with transaction(path) as database:
        ((text, revision),) = database.execute("SELECT header, key FROM model")
        _require(key_of(text.encode()) == revision, "its header")
        table = json.loads(text)
        chunks = b"".join(_blob(database, key)[1:] for key in table["arrays"])
        cards = list(map(Card._make, database.execute("SELECT * FROM cards ORDER BY rowid")))
        small = path.stat().st_size <= _READ_WHOLE_UP_TO
        pictures = _whole(database, "blobs") if small else _OnDisk(path.absolute(), "blobs", {})
        templates = _whole(database, "templates", -1 if small or searched else _FIRST_TEMPLATES)
    if small:
        _require(pictures.keys() >= {card.picture for card in cards} - {""}, "the list of pictures")
    if small or searched:
        _require(templates.keys() >= {card.template for card in cards} - {""}, "a template")
    else:
        templates = _OnDisk(path.absolute(), "templates", templates)
    _require(all(card.checksum() == card.key for card in cards), "a card")
    _require(_key_of_all([card.key for card in cards]) == table["cards"], "the list of cards")
    with zipfile.ZipFile(io.BytesIO(chunks)) as archive:
        arrays = {name: read_array(archive, name) for name in names_in(path, archive)}
    header, calibration = structure(Header, table["model"]), under("calibration", arrays)
    kinds = {column: structure(ArrayKind, kind) for column, kind in table["kinds"].items()}
    contents = Contents(
        header,
        {method.kind: under(method.kind, arrays) for method in header.methods},
        Roll(cards, pictures, templates, kinds),
        Calibration.from_arrays(calibration) if calibration else None,
        Strangers.from_arrays(under("strangers", arrays)),
        writer=str(table["crossres"]),
    )
    return contents, revision


def write(database: sqlite3.Connection, contents: Contents, path: Path) -> str:
    """Make a database hold some contents and nothing else, and return its new revision."""
    roll, chunks = contents.roll, _chunks(contents, path)
    _write_cards(database, list(roll.cards))
    blobs = [*chunks, *(card.picture for card in roll.cards)]
    _write_by_key(database, "blobs", blobs, lambda key: chunks.get(key) or roll.pictures[key])
    templates = [card.template for card in roll.cards]
    _write_by_key(database, "templates", templates, roll.templates.__getitem__)
    table = {
        "crossres": metadata.version("crossres"),
        "model": unstructure(contents.header),
        "kinds": unstructure(roll.kinds),
        "arrays": list(chunks),
        "cards": _key_of_all([card.key for card in roll.cards]),
    }
    text = json.dumps(table)
    database.execute("DELETE FROM model")
    database.execute("INSERT INTO model VALUES (?, ?)", (text, revision := key_of(text.encode())))
    return revision


def clear(database: sqlite3.Connection) -> None:
    """Remove every row, so that none is taken on trust."""
    for table in ("cards", "blobs", "templates"):
        database.execute(f"DELETE FROM {table}")


class _OnDisk(Mapping[str, bytes]):
    """A table as it is in a file now, without the rows of anyone who has been removed since."""

    def __init__(self, path: Path, table: str, read: Mapping[str, bytes]) -> None:
        self._path, self._table, self._read = path, table, read

    def __getitem__(self, key: str) -> bytes:
        if key not in self._read:
            with distrusting(self._path), transaction(self._path) as database:
                if self._table == "templates":  # Whoever needs a later one needs them all.
                    self._read = _whole(database, self._table)
                elif database.execute("SELECT 1 FROM blobs WHERE key = ?", [key]).fetchone():
                    return _blob(database, key)
        if key not in self._read:
            raise _Gone(f"{self._path} has changed since it was loaded; load it again")
        return self._read[key]

    def __iter__(self) -> Iterator[str]:
        with distrusting(self._path), transaction(self._path) as database:
            return iter([key for (key,) in database.execute(f"SELECT key FROM {self._table}")])

    def __len__(self) -> int:
        return len(list(iter(self)))


class _Gone(InputError, KeyError):
    """A row has left the file since the model was loaded."""

    __str__ = Exception.__str__


def _write_cards(database: sqlite3.Connection, cards: list[Card]) -> None:
    """Keep the stored cards that are still wanted, as long as that keeps the order."""
    stored = sorted(database.execute("SELECT rowid, key FROM cards INDEXED BY cards_by_key"))
    keys = [card.key for card in cards]
    wanted = set(keys)
    kept = [key for _, key in stored if key in wanted]
    if kept != keys[: len(kept)]:
        kept, wanted = [], set()
    gone = ([row] for row, key in stored if key not in wanted)
    database.executemany("DELETE FROM cards WHERE rowid = ?", gone)
    database.executemany("INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, ?)", cards[len(kept) :])


def _write_by_key(
    database: sqlite3.Connection, table: str, keys: list[str], content: Callable[[str], bytes]
) -> None:
    wanted = dict.fromkeys(filter(None, keys))
    stored = {key for (key,) in database.execute(f"SELECT key FROM {table}")}
    database.executemany(f"DELETE FROM {table} WHERE key = ?", zip(stored.difference(wanted)))
    new = ((key, content(key)) for key in wanted if key not in stored)
    database.executemany(f"INSERT INTO {table} VALUES (?, ?)", new)


def _chunks(contents: Contents, path: Path) -> dict[str, bytes]:
    """Return the model's arrays as one archive, in pieces that SQLite takes, by their keys."""
    groups: dict[str, Mapping[str, Array]] = {
        **contents.states,
        "calibration": contents.calibration.arrays() if contents.calibration else {},
        "strangers": contents.strangers.arrays(),
    }
    arrays = flattened(groups)
    # Each member also has an .npy header, which counts when the file is read.
    check_limits(path, {name: array.nbytes + 1024 for name, array in arrays.items()})
    write_arrays(file := io.BytesIO(), arrays)
    content = file.getvalue()
    # A piece starts with its number, so that no two are the same.
    starts = enumerate(range(0, len(content), _CHUNK))
    pieces = (bytes([number]) + content[start : start + _CHUNK] for number, start in starts)
    return {key_of(piece): piece for piece in pieces}


def _blob(database: sqlite3.Connection, key: str) -> bytes:
    found = database.execute("SELECT content FROM blobs WHERE key = ?", [key]).fetchone()
    _require(found and key_of(found[0]) == key, "a picture or an array")
    return bytes(found[0])


def _whole(database: sqlite3.Connection, table: str, limit: int = -1) -> Mapping[str, bytes]:
    found = dict(database.execute(f"SELECT key, content FROM {table} LIMIT ?", [limit]))
    _require(list(map(key_of, found.values())) == list(found), f"one of its {table}")
    return found


def _key_of_all(keys: list[str]) -> str:
    return key_of("".join(keys).encode())


def _require(is_sound: object, what: str) -> None:
    if not is_sound:
        raise ValueError(f"{what} fails its checksum")
