"""A store in two PostgreSQL tables, which all namespaces share and the first write makes.

Every write is a single statement, so a client that is paused holds no lock.
"""

import math
from pathlib import Path
from types import MappingProxyType
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout, InsufficientPrivilege, UndefinedTable

from moorage.store.driver import StoreRecord
from moorage.store.drivers.address import Address, bad_url, namespace, parse
from moorage.store.drivers.sessions import Refused, ServerDriver, Session

_PAGE = 10_000
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
# Without the lock, IF NOT EXISTS fails for the second of two that start at once.
_TABLES = """
    SELECT pg_advisory_xact_lock(hashtext('moorage'));
    CREATE TABLE IF NOT EXISTS moorage_blobs (
        namespace text, digest bytea, data bytea NOT NULL, PRIMARY KEY (namespace, digest));
    CREATE TABLE IF NOT EXISTS moorage_records (
        namespace text, name text, data bytea NOT NULL, version bigint NOT NULL, PRIMARY KEY (namespace, name))
"""
_SETTINGS = """
    SELECT set_config('statement_timeout', %s, false),
        set_config('default_transaction_isolation', 'read committed', false),
        CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END
"""
_OUT_OF_SIGHT = """
    SELECT relnamespace::regnamespace::text FROM pg_class
    WHERE relname = 'moorage_records' AND to_regclass('moorage_records') IS NULL
"""
_GET = "SELECT digest, data FROM moorage_blobs WHERE namespace = %(namespace)s AND digest = ANY(%(digests)b)"
_PUT = """
    INSERT INTO moorage_blobs SELECT %(namespace)s, * FROM unnest(%(digests)b::bytea[], %(blobs)b::bytea[])
    ON CONFLICT DO NOTHING
"""
_LIST = """
    SELECT digest FROM moorage_blobs WHERE namespace = %(namespace)s AND digest > %(start)s
    ORDER BY digest LIMIT %(most)s
"""
_READ = "SELECT data, version FROM moorage_records WHERE namespace = %(namespace)s AND name = %(name)s"
_CREATE = "INSERT INTO moorage_records VALUES (%(namespace)s, %(name)s, %(data)s, 1) ON CONFLICT DO NOTHING"
_UPDATE = """
    UPDATE moorage_records SET data = %(data)s, version = version + 1
    WHERE namespace = %(namespace)s AND name = %(name)s AND version = %(version)s
"""
_SWAP = """
    WITH swapped AS ({} RETURNING 1), discarded AS (
        DELETE FROM moorage_blobs
        WHERE namespace = %(namespace)s AND digest = ANY(%(discard)s::bytea[]) AND EXISTS (SELECT FROM swapped))
    SELECT * FROM swapped
"""


class PostgresDriver(ServerDriver):
    batch_blobs = 500
    batch_bytes = 4 << 20
    cures = MappingProxyType(
        {"does not search": "grant USAGE on it and add it to the user's search_path, or use another database"}
    )

    def __init__(self, url: str, base: Path) -> None:
        address = parse(url, base, ["namespace", "sslmode"])
        super().__init__(address)
        self._namespace = namespace(address.options.get("namespace", ""))
        self._parameters = _parameters(address)

    def connect(self) -> Session:
        try:
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
        except ConnectionTimeout:
            raise TimeoutError from None
        try:
            connection.execute(_SETTINGS, [str(math.ceil(self._address.timeout * 1000))])
        except psycopg.Error:
            connection.close()
            raise
        return _Session(connection, self._namespace)


def _parameters(address: Address) -> dict[str, Any]:
    """The connection's parameters for libpq, which takes what the URL leaves out from its own variables and files."""
    parameters = {
        "host": ",".join(host for host, _ in address.hosts),
        "port": any(port for _, port in address.hosts) and ",".join(str(port or 5432) for _, port in address.hosts),
        "dbname": address.path,
        "user": address.user,
        "password": address.password,
        "connect_timeout": math.ceil(address.timeout / max(len(address.hosts), 1)),
        "keepalives_idle": 30,
        "application_name": "moorage",
        # A standby would give stale reads.
        "target_session_attrs": "read-write",
        **_tls_parameters(address),
    }
    return {name: value for name, value in parameters.items() if value}


def _tls_parameters(address: Address) -> dict[str, str | None]:
    options = address.options
    mode = options.get("sslmode", "verify-full" if address.tls else None)
    if options.get("tls") == "off":
        mode = "disable"
    modes = _SSL_MODES[3:] if address.tls else _SSL_MODES
    if mode and mode not in modes:
        raise bad_url("has an 'sslmode' that is not valid here", f"choose from {', '.join(modes)}")
    authority = options.get("ca")
    if address.tls_context() and not authority and mode == "verify-full":
        import ssl

        authority = ssl.get_default_verify_paths().cafile
    key = options.get("key", options.get("cert"))
    return {"sslmode": mode, "sslrootcert": authority, "sslcert": options.get("cert"), "sslkey": key}


class _Session(Session):
    def __init__(self, connection: psycopg.Connection[tuple[Any, ...]], space: str) -> None:
        self._connection = connection
        self._namespace = space

    def get(self, digests: list[bytes]) -> dict[bytes, bytes]:
        return dict(self._select(_GET, digests=digests))

    def put(self, blobs: dict[bytes, bytes]) -> None:
        self._write(_PUT, digests=list(blobs), blobs=list(blobs.values()))

    def page(self, start: bytes) -> tuple[list[bytes], bytes]:
        digests = [row[0] for row in self._select(_LIST, start=start, most=_PAGE)]
        return digests, digests[-1] if len(digests) == _PAGE else b""

    def read(self, name: str) -> StoreRecord | None:
        rows = self._select(_READ, name=name)
        return StoreRecord(*rows[0]) if rows else None

    def swap(self, name: str, data: bytes, version: int, discard: list[bytes]) -> bool:
        statement = _SWAP.format(_UPDATE if version else _CREATE)
        return bool(self._write(statement, name=name, data=data, version=version, discard=discard))

    def close(self) -> None:
        self._connection.close()

    def _select(self, query: str, **values: Any) -> list[Any]:
        try:
            return self._execute(query, values).fetchall()
        except UndefinedTable:
            self._check_absence()
            return []

    def _write(self, statement: str, **values: Any) -> int:
        try:
            try:
                return self._execute(statement, values).rowcount
            except UndefinedTable:
                self._check_absence()
                self._connection.execute(_TABLES)
                return self._execute(statement, values).rowcount
        except InsufficientPrivilege as error:
            raise Refused(str(error)) from None

    def _check_absence(self) -> None:
        """Raise if the tables exist outside the user's `search_path`.

        The store would seem empty, and a write would start a second one.
        """
        if found := self._connection.execute(_OUT_OF_SIGHT).fetchone():
            raise Refused(f"its tables are in the schema {found[0]}, which this user does not search")

    def _execute(self, query: str, values: dict[str, Any]) -> psycopg.Cursor[tuple[Any, ...]]:
        return self._connection.execute(query, {"namespace": self._namespace, **values}, binary=True)
