"""One store for all of a server's threads."""

import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from moorage.server.log import log
from moorage.store.blobs import MissingBlob
from moorage.store.driver import StoreDriver, StoreRecord
from moorage.store.drivers.urls import open_driver
from moorage.store.leases import Lease
from moorage.store.revision import Revision
from moorage.store.store import Store


class _TwoConnections(StoreDriver):
    """A driver that reads over a connection of its own, so that reads do not queue behind a large write."""

    def __init__(self, reading: StoreDriver, writing: StoreDriver) -> None:
        self.name = reading.name
        self._reading = reading
        self._writing = writing

    def get_blobs(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        return self._reading.get_blobs(digests)

    def read(self, name: str) -> StoreRecord | None:
        return self._reading.read(name)

    def put_blobs(self, blobs: Mapping[bytes, bytes]) -> None:
        self._writing.put_blobs(blobs)

    def list_blobs(self) -> list[bytes]:
        return self._writing.list_blobs()

    def swap(self, name: str, data: bytes, version: int, discard: Collection[bytes] = ()) -> bool:
        return self._writing.swap(name, data, version, discard)

    def shrink(self) -> None:
        self._writing.shrink()

    def close(self) -> None:
        self._reading.close()
        self._writing.close()


class SharedStore(Store):
    """A store that many threads use. A lease belongs to the thread that took it.

    The newest revision is one object, which keeps what it has read and hands on to the next what still holds.
    """

    def __init__(self, url: str, base: Path) -> None:
        self._mine = threading.local()
        self._lock = threading.Lock()
        self._newest = Revision()
        super().__init__(
            _TwoConnections(open_driver(url, base), open_driver(url, base)), lambda text: log("notice", text=text)
        )
        self._newest_reader = self.reader

    @property
    def _lease(self) -> Lease | None:
        return getattr(self._mine, "lease", None)

    @_lease.setter
    def _lease(self, lease: Lease | None) -> None:
        self._mine.lease = lease

    def revision(self, number: int | None = None) -> Revision:
        # After a sweep there is a new reader, and what the old one points at would be checked again at each write.
        reader = self._latest[1]
        found = super().revision(number)
        kept = self._newest
        if number is None and found.number > kept.number and reader is self._newest_reader:
            # If it has been pruned already, whoever reads it is told so.
            with suppress(MissingBlob):
                found.inherit(kept)
        with self._lock:
            kept = self._newest
            if (found.number, found.time, reader) == (kept.number, kept.time, self._newest_reader):
                return kept
            if number is None:
                self._newest = found
                self._newest_reader = reader
                # A revision and its views point at each other, and would stay until a full collection.
                kept.__dict__.pop("views", None)
        return found
