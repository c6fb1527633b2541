"""A store in one SQLite file, which is made by the first write."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from moorage.base.backoff import pauses
from moorage.store.driver import StoreDriver, StoreError, StoreRecord

_DEADLINE = 30
_BATCH = 500
_SMALLEST_PAGE = 512
_ROW_BYTES = 50
"""What a blob takes besides its data: its digest in the table and in the index, and their headers."""
_EMPTY_BYTES = 32 << 10
_SPARSE = 1.5
"""How many times larger than its content a file must be for `prune` to rewrite it."""
_OK = [("ok",)]
_TABLES = (
    "CREATE TABLE IF NOT EXISTS blobs (digest BLOB PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, data BLOB NOT NULL, version INTEGER NOT NULL)",
)


class SqliteDriver(StoreDriver):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._file: os.stat_result | None = None
        self._has_tables = False

    def get_blobs(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        wanted = list(digests)
        found = {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            marks = ",".join("?" * len(batch))
            found.update(dict(self._select(f"SELECT digest, data FROM blobs WHERE digest IN ({marks})", batch)))
        if set(map(type, found.values())) - {bytes}:
            raise self._damaged()
        return found

    def put_blobs(self, blobs: Mapping[bytes, bytes]) -> None:
        with self._transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())

    def list_blobs(self) -> list[bytes]:
        return [digest for digest, _ in self._select("SELECT digest, 0 FROM blobs", [])]

    def read(self, name: str) -> StoreRecord | None:
        rows = self._select("SELECT data, version FROM records WHERE name = ?", [name])
        if not rows:
            self._check_absence()
        elif tuple(map(type, rows[0])) != (bytes, int):
            raise self._damaged()
        return StoreRecord(*rows[0]) if rows else None

    def swap(self, name: str, data: bytes, version: int, discard: Collection[bytes] = ()) -> bool:
        with self._transaction() as connection:
            row = connection.execute("SELECT version FROM records WHERE name = ?", [name]).fetchone()
            if (row[0] if row else 0) != version:
                return False
            connection.execute("REPLACE INTO records VALUES (?, ?, ?)", [name, data, version + 1])
            connection.executemany("DELETE FROM blobs WHERE digest = ?", [[digest] for digest in discard])
            return True

    def shrink(self) -> None:
        """Rewrite the file without its free space. That is one transaction, so a crash or a full disk loses nothing."""
        if not self._is_worth_shrinking():
            return
        with self._using():
            connection = self._connect()
            with _only_writer(connection):
                try:
                    connection.execute("VACUUM")
                except sqlite3.OperationalError as error:
                    # With no room for the copy, the free pages stay in the file, where later writes use them.
                    if _code(error) & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                        raise
                # The new pages are in the log, which would keep its size for as long as a server has the file open.
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _is_worth_shrinking(self) -> bool:
        """Deleted blobs leave most pages partly full, so the count of free pages would not tell."""
        pages = "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)"
        sizes = self._select(f"SELECT {pages}, total(length(data) + {_ROW_BYTES}) FROM blobs", [])
        return any(file > _SPARSE * (needed + _EMPTY_BYTES) for file, needed in sizes)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._has_tables = False

    def _check_absence(self) -> None:
        """Raise if a record seems absent only because the store is damaged."""
        with self._using():
            size = self._path.stat().st_size if self._path.exists() else 0
            whole = not size or self._has_tables or self._connect().execute("PRAGMA quick_check").fetchall() == _OK
        if size % _SMALLEST_PAGE or not whole or self._select("PRAGMA integrity_check(records)", []) not in ([], _OK):
            raise self._damaged()

    def _damaged(self) -> StoreError:
        return StoreError(f"the store {self.name} is damaged; restore it from a backup")

    def _select(self, query: str, parameters: list[bytes] | list[str]) -> list[Any]:
        with self._using():
            if not self._connection and not self._path.exists():
                return []
            try:
                return self._rows(self._connect(), query, parameters)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_IOERR_SHMSIZE:
                    raise
            # A full disk has no room for the index that readers share. One who reads alone needs none.
            self._disconnect()
            with closing(sqlite3.connect(self._path, timeout=_DEADLINE)) as alone:
                alone.execute("PRAGMA locking_mode = EXCLUSIVE")
                return self._rows(alone, query, parameters)

    def _rows(self, connection: sqlite3.Connection, query: str, parameters: list[bytes] | list[str]) -> list[Any]:
        return connection.execute(query, parameters).fetchall() if self._is_set_up(connection) else []

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._using():
            if not self._connection:
                self._make_file()
            connection = self._connect()
            if fresh := not self._is_set_up(connection):
                _log_ahead(connection)
            with _only_writer(connection):
                connection.execute("BEGIN IMMEDIATE")
                with connection:
                    for statement in _TABLES if fresh else ():
                        connection.execute(statement)
                    yield connection

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", None) or error
            cure = "check its permissions and the free space, or restore it from a backup"
            if isinstance(error, TimeoutError) or _code(error) & 0xFF == sqlite3.SQLITE_BUSY:
                cure = f"another process has held its lock for {_DEADLINE} s: resume that process, or end it"
            raise StoreError(f"cannot use the store {self.name}: {cause}; {cure}") from None

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            self._connection = sqlite3.connect(
                self._path, timeout=_DEADLINE, isolation_level=None, check_same_thread=False
            )
            try:
                self._file = self._path.stat()
                self._connection.execute("PRAGMA synchronous = FULL")
                # What is pruned may have been a secret, and not every build of SQLite overwrites it.
                self._connection.execute("PRAGMA secure_delete = ON")
            except (sqlite3.Error, OSError):
                self._disconnect()
                raise
        elif self._was_moved():
            raise StoreError(f"the store {self.name} was deleted or replaced while in use; start this process again")
        return self._connection

    def _was_moved(self) -> bool:
        """Whether the file was deleted or replaced.

        SQLite would go on with the file that it has open, and acknowledge writes that nobody can read.
        """
        try:
            return not (self._file and os.path.samestat(self._file, self._path.stat()))
        except FileNotFoundError:
            return True

    def _is_set_up(self, connection: sqlite3.Connection) -> bool:
        if not self._has_tables:
            self._has_tables = bool(connection.execute("PRAGMA table_info(records)").fetchall())
        return self._has_tables

    def _make_file(self) -> None:
        folder = self._path.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.name == ".moorage" and not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        # Closing any descriptor of the file drops this process's locks on it, so an existing one is never opened.
        try:
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except FileExistsError:
            return


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0)


@contextmanager
def _only_writer(connection: sqlite3.Connection) -> Iterator[None]:
    """Keep other writers out until a commit's checkpoint has ended too.

    SQLite drops its own write lock before that checkpoint. Before 3.51.3, a write at that moment can make a later
    checkpoint skip pages: https://sqlite.org/wal.html#walresetbug. The checkpoint on closing excludes others itself.

    We lock the log. SQLite has no lock on it that closing would drop, and keeps it while a connection has read.
    """
    connection.execute("PRAGMA schema_version").fetchall()
    if connection.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
        yield
        return
    [(file,)] = connection.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'")
    with open(file + b"-wal", "rb") as log:
        _lock(log.fileno())
        try:
            yield
        finally:
            # A child that was forked meanwhile would keep the lock past our close.
            fcntl.flock(log, fcntl.LOCK_UN)


def _lock(descriptor: int) -> None:
    deadline = time.monotonic() + _DEADLINE
    for pause in pauses(0.0005, 0.01):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise TimeoutError("database is locked") from None
            time.sleep(pause)


def _log_ahead(connection: sqlite3.Connection) -> None:
    """Switch to write-ahead logging. SQLite does not wait for a lock here by itself."""
    deadline = time.monotonic() + _DEADLINE
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
