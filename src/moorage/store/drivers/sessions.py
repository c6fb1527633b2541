"""What the drivers of database servers share: batches, connections, deadlines and the wording of failures."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import ClassVar, TypeVar

from moorage.base.deadlines import within
from moorage.base.redaction import Redactor
from moorage.store.driver import StoreDriver, StoreError, StoreRecord
from moorage.store.drivers.address import Address

T = TypeVar("T")

_IDLE_SESSIONS = 4
_RETRY_PAUSE = 0.2
_UNSURE = "the write may or may not have happened"
_USUAL_CURE = "check that the server is up, and the URL and credentials"
_CURES = {
    "certificate verify failed": "check that ca= names the server's authority, and its certificate this host",
    "permission denied": "check the user and the password, and that user's rights to this store",
    "No space left on device": "free some space on the server",
}


class Refused(OSError):
    """The server said no, and is sure to have done nothing. After any other error, a write may have happened."""


class Transient(ConnectionError):
    """The server is up, and cannot serve just now: it has no leader, or too much to do."""


class Session(ABC):
    """One connection, used by one thread at a time. Each method is about one round trip, and may raise anything."""

    @abstractmethod
    def get(self, digests: list[bytes]) -> dict[bytes, bytes]: ...

    @abstractmethod
    def put(self, blobs: dict[bytes, bytes]) -> None: ...

    @abstractmethod
    def page(self, start: bytes) -> tuple[list[bytes], bytes]:
        """Some digests, and the `start` of the next page, which is empty for the first and after the last."""

    @abstractmethod
    def read(self, name: str) -> StoreRecord | None: ...

    @abstractmethod
    def swap(self, name: str, data: bytes, version: int, discard: list[bytes]) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


class ServerDriver(StoreDriver):
    """The base of the drivers for database servers.

    Threads do not share a connection, so that a large commit never holds up the renewal of a lease.
    """

    batch_blobs: int
    batch_bytes: int
    cures: ClassVar[Mapping[str, str]] = {}
    """What to do about a failure, by some words of the server's complaint."""

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._address = address
        self._lock = threading.Lock()
        self._idle: list[Session] = []

    @abstractmethod
    def connect(self) -> Session: ...

    def get_blobs(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        wanted = list(set(digests))
        found = {}
        for start in range(0, len(wanted), self.batch_blobs):
            found.update(self._get(wanted[start : start + self.batch_blobs]))
        return found

    def put_blobs(self, blobs: Mapping[bytes, bytes]) -> None:
        for batch in self._batches(blobs):
            self._put(batch)

    def list_blobs(self) -> list[bytes]:
        digests, start = self._page(b"")
        while start:
            more, start = self._page(start)
            digests += more
        return digests

    def read(self, name: str) -> StoreRecord | None:
        return self._call(lambda session: session.read(name))

    def swap(self, name: str, data: bytes, version: int, discard: Collection[bytes] = ()) -> bool:
        unsure = False

        def swap(session: Session) -> bool:
            nonlocal unsure
            earlier = unsure
            unsure = True
            try:
                swapped = session.swap(name, data, version, list(set(discard)))
            except Refused:
                unsure = earlier
                raise
            # The write that got in first may be our own earlier try, so this is no clean defeat.
            if earlier and not swapped:
                raise OSError("the connection broke")
            return swapped

        return self._call(swap, unsure=lambda: unsure)

    def close(self) -> None:
        with self._lock:
            sessions = self._idle
            self._idle = []
        for session in sessions:
            with suppress(TimeoutError):
                within(self._address.timeout, partial(_end, session))

    def _get(self, digests: list[bytes]) -> dict[bytes, bytes]:
        return self._call(lambda session: session.get(digests))

    def _put(self, blobs: dict[bytes, bytes]) -> None:
        self._call(lambda session: session.put(blobs))

    def _page(self, start: bytes) -> tuple[list[bytes], bytes]:
        return self._call(lambda session: session.page(start))

    def _batches(self, blobs: Mapping[bytes, bytes]) -> Iterator[dict[bytes, bytes]]:
        batch = dict[bytes, bytes]()
        size = 0
        # In one order for all writers, who would otherwise deadlock over the blobs that they share.
        for digest, data in sorted(blobs.items()):
            if len(batch) == self.batch_blobs or size + len(data) > self.batch_bytes:
                yield batch
                batch = {}
                size = 0
            batch[digest] = data
            size += len(data)
        if batch:
            yield batch

    def _call(self, request: Callable[[Session], T], unsure: Callable[[], bool] = lambda: False) -> T:
        given_up = threading.Event()
        try:
            return within(self._address.timeout, lambda: self._send(request, given_up))
        except Exception as error:
            # Before `unsure` is asked, so that no write starts afterwards.
            given_up.set()
            raise self._failure(error, unsure()) from None
        finally:
            given_up.set()

    def _send(self, request: Callable[[Session], T], given_up: threading.Event) -> T:
        deadline = time.monotonic() + self._address.timeout
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        if idle:
            # The server may have dropped it, or its login, while it was idle. A new one tells.
            with suppress(Exception):
                return self._use(idle, request, given_up)
        while not given_up.is_set():
            try:
                return self._use(self.connect(), request, given_up)
            except (ConnectionError, TimeoutError) as error:
                # While a cluster elects a leader, all its members turn clients away.
                passing = isinstance(error, Transient) or len(self._address.hosts) > 1
                # Early enough for the caller to hear the cause, and not only that time ran out.
                if not passing or time.monotonic() + 3 * _RETRY_PAUSE > deadline:
                    raise
                time.sleep(_RETRY_PAUSE)
        raise TimeoutError

    def _use(self, session: Session, request: Callable[[Session], T], given_up: threading.Event) -> T:
        keep = False
        try:
            if given_up.is_set():
                raise TimeoutError
            result = request(session)
            with self._lock:
                if keep := len(self._idle) < _IDLE_SESSIONS and not given_up.is_set():
                    self._idle.append(session)
            return result
        finally:
            if not keep:
                threading.Thread(target=_end, args=[session], daemon=True).start()

    def _failure(self, error: Exception, unsure: bool) -> StoreError:
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        cure = next((cure for words, cure in {**self.cures, **_CURES}.items() if words in cause), _USUAL_CURE)
        if isinstance(error, TimeoutError):
            cause = f"no answer within {self._address.timeout:g} s"
            cure = "check that the server is up, or raise timeout= in the URL"
        line = " ".join(Redactor([self._address.password])(cause).split())[:400].rstrip(".")
        if unsure:
            line += f", and {_UNSURE}"
        return StoreError(f"cannot use the store {self.name}: {line}; {cure}")


def _end(session: Session) -> None:
    with suppress(Exception):
        session.close()
