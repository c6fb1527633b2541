"""A store under one ZooKeeper node. Blobs are spread over 256 children, so that no listing outgrows a packet."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from kazoo import exceptions, security  # type: ignore[import-untyped]
from kazoo.client import KazooClient  # type: ignore[import-untyped]
from kazoo.handlers.threading import SequentialThreadingHandler  # type: ignore[import-untyped]

from moorage.store.driver import StoreRecord
from moorage.store.drivers.address import namespace, parse
from moorage.store.drivers.sessions import Refused, ServerDriver, Session, Transient

_BUCKETS = 256
_BUCKETS_A_PAGE = 8
# Outside the tree of loggers, and off: kazoo logs every request, and the password is in one.
_NO_LOG = logging.Logger("kazoo")
_NO_LOG.disabled = True


class ZooKeeperDriver(ServerDriver):
    # ZooKeeper drops the connection over a request of 1 MiB, paths and access lists included.
    batch_blobs = 256
    batch_bytes = 768 << 10
    cures = MappingProxyType(
        {
            "quota is used up": "raise it with setquota, or run `moorage store prune`",
            "asks for SASL": "use a server that accepts digest logins",
        }
    )

    def __init__(self, url: str, base: Path) -> None:
        address = parse(url, base)
        super().__init__(address)
        self._path = f"/{namespace(address.path)}"
        self._servers = address.servers(2181)
        self._login = address.login()
        self._tls = address.tls_context()

    def connect(self) -> Session:
        timeout = self._address.timeout
        handler = _Handler(self._tls, timeout / len(self._servers))
        client = KazooClient(
            [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self._servers],
            timeout=timeout,
            handler=handler,
            default_acl=self._access_list(),
            auth_data=[("digest", ":".join(self._login))] if self._login else None,
            connection_retry={"max_tries": 1},
            logger=_NO_LOG,
        )
        client.add_listener(lambda state: handler.settled.set())
        session = _Session(client, self._path, timeout)
        client.start_async()
        settled = handler.settled.wait(timeout)
        if client.connected:
            return session
        with suppress(Exception):
            session.close()
        unknown = "the name does not resolve, or what answers is not ZooKeeper, is too slow, or has other TLS settings"
        raise handler.failure or (ConnectionError(unknown) if settled else TimeoutError())

    def _access_list(self) -> Any:
        """The ACL for new nodes, which admits the login alone.

        The server computes it where possible, since only it knows its `digestAlg`. With a client certificate it would
        admit that too, so then we compute it.
        """
        if not self._login:
            return None
        if "cert" in self._address.options:
            return [security.make_digest_acl(*self._login, all=True)]
        return security.CREATOR_ALL_ACL


class _Handler(SequentialThreadingHandler):  # type: ignore[misc]
    """Makes kazoo's sockets, so as to check certificates as the other drivers do, and to learn why it gave up."""

    def __init__(self, tls: ssl.SSLContext | None, patience: float) -> None:
        super().__init__()
        self._tls = tls
        self._patience = patience
        self.failure: OSError | None = None
        self.settled = threading.Event()
        """Set once kazoo has connected, or has given up."""

    def create_connection(self, address: tuple[str, int], hostname: str, **_: Any) -> socket.socket:
        try:
            plain = socket.create_connection(address, self._patience)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return self._tls.wrap_socket(plain, server_hostname=hostname) if self._tls else plain
        except OSError as error:
            self.failure = error
            raise

    def select(self, readers: list[Any], *others: Any) -> Any:
        # Answers that TLS has decrypted already do not make the socket readable.
        if waiting := [reader for reader in readers if isinstance(reader, ssl.SSLSocket) and reader.pending()]:
            return waiting, [], []
        return super().select(readers, *others)

    def spawn(self, work: Callable[[], None]) -> Any:
        def run() -> None:
            # The caller hears of a failure through its request, and needs no traceback from this thread.
            with suppress(Exception):
                work()
            self.settled.set()

        return super().spawn(run)


class _Session(Session):
    def __init__(self, client: Any, path: str, timeout: float) -> None:
        self._client = client
        self._path = path
        self._timeout = timeout

    def get(self, digests: list[bytes]) -> dict[bytes, bytes]:
        found = self._fetch(digests)
        if missing := [digest for digest in digests if digest not in found]:
            self._catch_up()
            found |= self._fetch(missing)
        return found

    def put(self, blobs: dict[bytes, bytes]) -> None:
        transaction = self._client.transaction()
        for digest, data in blobs.items():
            transaction.create(self._blob(digest), data)
        if failure := self._commit(transaction):
            # One blob that exists undoes the whole transaction, so each goes by itself.
            if isinstance(failure[1], exceptions.NoNodeError):
                self._set_up()
            for request in [self._client.create_async(self._blob(digest), data) for digest, data in blobs.items()]:
                self._result(request, exceptions.NodeExistsError)

    def page(self, start: bytes) -> tuple[list[bytes], bytes]:
        if not start:
            self._catch_up()
        first = start[0] if start else 0
        end = first + _BUCKETS_A_PAGE
        requests = [self._client.get_children_async(self._bucket(number)) for number in range(first, end)]
        names = [name for request in requests for name in self._result(request, exceptions.NoNodeError) or ()]
        return list(map(bytes.fromhex, names)), bytes([end]) if end < _BUCKETS else b""

    def read(self, name: str) -> StoreRecord | None:
        self._catch_up()
        found = self._result(self._client.get_async(self._record(name)), exceptions.NoNodeError)
        return StoreRecord(found[0] or b"", found[1].version + 1) if found else None

    def swap(self, name: str, data: bytes, version: int, discard: list[bytes]) -> bool:
        transaction = self._client.transaction()
        if version:
            transaction.set_data(self._record(name), data, version - 1)
        else:
            transaction.create(self._record(name), data)
        for digest in discard:
            transaction.delete(self._blob(digest))
        if not (failure := self._commit(transaction)):
            return True
        index, error = failure
        if isinstance(error, exceptions.NoNodeError) and index:
            return self.swap(name, data, version, discard[: index - 1] + discard[index:])
        if isinstance(error, exceptions.NoNodeError) and not version:
            self._set_up()
            return self.swap(name, data, version, discard)
        if isinstance(error, exceptions.NoNodeError | exceptions.NodeExistsError | exceptions.BadVersionError):
            return False
        raise _worded(error)

    def close(self) -> None:
        try:
            self._client.stop()
        finally:
            self._client.close()

    def _bucket(self, number: int) -> str:
        return f"{self._path}/_blobs/{number:02x}"

    def _blob(self, digest: bytes) -> str:
        return f"{self._bucket(digest[0])}/{digest.hex()}"

    def _record(self, name: str) -> str:
        return f"{self._path}/_records/{name}"

    def _fetch(self, digests: list[bytes]) -> dict[bytes, bytes]:
        requests = {digest: self._client.get_async(self._blob(digest)) for digest in digests}
        results = {digest: self._result(request, exceptions.NoNodeError) for digest, request in requests.items()}
        return {digest: found[0] or b"" for digest, found in results.items() if found}

    def _catch_up(self) -> None:
        """Bring this server up to date, by a transaction that changes nothing but needs a quorum.

        Its reads can lag even after `sync`.
        """
        transaction = self._client.transaction()
        transaction.check(self._path, -1)
        self._commit(transaction)

    def _set_up(self) -> None:
        # The nodes above stay open to the sites of other users.
        shared = self._client.default_acl and [
            *self._client.default_acl,
            security.make_acl("world", "anyone", read=True, create=True),
        ]
        parts = self._path.split("/")
        for path in ("/".join(parts[:end]) for end in range(2, len(parts) + 1)):
            if not self._exists(path):
                request = self._client.create_async(path, acl=None if path == self._path else shared)
                self._result(request, exceptions.NodeExistsError)
        transaction = self._client.transaction()
        for path in [f"{self._path}/_records", f"{self._path}/_blobs", *map(self._bucket, range(_BUCKETS))]:
            transaction.create(path)
        failure = self._commit(transaction)
        if failure and not (failure[0] == 0 and isinstance(failure[1], exceptions.NodeExistsError)):
            raise _worded(failure[1])

    def _exists(self, path: str) -> bool:
        try:
            return bool(self._result(self._client.exists_async(path)))
        except Refused:
            # Newer servers say this of a node that is there, and that we may not read.
            return True

    def _commit(self, transaction: Any) -> tuple[int, Exception] | None:
        """Commit a transaction. If it fails, give the index of the operation that failed, and the error."""
        for index, result in enumerate(self._result(transaction.commit_async())):
            if isinstance(result, Exception) and not isinstance(result, exceptions.RolledBackError):
                return index, result
        return None

    def _result(self, request: Any, *harmless: type[Exception]) -> Any:
        try:
            return request.get(timeout=self._timeout)
        except harmless:
            return None
        except self._client.handler.timeout_exception:
            raise TimeoutError from None
        except exceptions.KazooException as error:
            raise _worded(error) from None


def _worded(error: Exception) -> Exception:
    """Kazoo's error with a message, since its own have only a name."""
    if isinstance(error, exceptions.NoAuthError | exceptions.AuthFailedError):
        return Refused("permission denied")
    if isinstance(error, exceptions.QuotaExceededError):
        return Refused("its quota is used up")
    if isinstance(error, exceptions.SessionClosedRequireSaslError):
        return Refused("the server asks for SASL")
    if isinstance(error, exceptions.ThrottledOpError):
        return Transient("the server has too many requests")
    if isinstance(error, exceptions.ConnectionLoss | exceptions.SessionExpiredError | exceptions.SessionMovedError):
        return ConnectionError("the connection was lost")
    return error
