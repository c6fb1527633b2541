"""A site's store. One small root record points at everything, so any write is a single compare-and-swap."""

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import refusal
from moorage.store.blobs import Reader, Ref, Writer, pointers
from moorage.store.driver import MAX_DISCARDS, Driver, StoreError
from moorage.store.keys import Keyring
from moorage.store.leases import TERM, Lease, superseded
from moorage.store.revision import Revision
from moorage.store.table import REMOVED, Table

FORMAT = 1
ROOT = "root"
_CONTENTION_DEADLINE = 60

Edits = Mapping[str, Mapping[str, Any]]
"""For each section of the ledger, entries to set, or to take out with `REMOVED`."""


class Root(msgspec.Struct, frozen=True):
    format: int = FORMAT
    id: str = ""
    key: str = ""
    """The fingerprint of the key that its secrets are under."""
    fence: int = 0
    sweeps: int = 0
    """Rises whenever blobs are deleted, which tells a writer that those it has just put may be gone."""
    head: int = 0
    first: int = 1
    revisions: Table[Any] = msgspec.field(default_factory=Table)
    ledger: dict[str, Table[Any]] = {}
    observations: Table[Any] = msgspec.field(default_factory=Table)


class _Format(msgspec.Struct):
    format: int


class Store:
    def __init__(self, driver: Driver, notify: Callable[[str], None] = lambda message: None) -> None:
        self.driver = driver
        self._keyring = Keyring(notify)
        self.reader = Reader(driver, self._keyring, Table)
        self._lease: Lease | None = None

    def close(self) -> None:
        self.driver.close()

    def root(self) -> Root:
        return self._read()[0]

    def revision(self, number: int | None = None) -> Revision:
        """A revision, by default the newest."""
        root = self.root()
        if number is None:
            number = root.head
        if number == 0:
            return Revision()
        if not root.first <= number <= root.head:
            problem = "has been pruned" if 0 < number < root.first else "does not exist"
            cure = f"choose from {root.first} to {root.head}" if root.head else "nothing has been committed yet"
            raise refusal(f"revision {number} {problem}", cure)
        revision: Revision = root.revisions[str(number)].load(Revision)
        return revision

    def append(self, revision: Revision) -> bool:
        """Store the next revision, unless another writer was first."""

        def change(root: Root) -> Root | None:
            if root.head != revision.number - 1:
                return None
            revisions = root.revisions.updated({str(revision.number): Ref(revision)})
            return replace(root, head=revision.number, revisions=revisions)

        return self._update(change)

    def ledger(self, section: str, of: Any = Any) -> Table[Any]:
        return self.root().ledger.get(section, Table()).of(of)

    def record(self, edits: Edits) -> None:
        """Write to the ledger, atomically."""

        def change(root: Root) -> Root:
            edited = {name: root.ledger.get(name, Table()).updated(entries) for name, entries in edits.items()}
            return replace(root, ledger=root.ledger | edited)

        if any(edits.values()):
            self._update(change)

    def remember(self, observations: Mapping[str, Any]) -> None:
        """Keep observations, each with the time of now."""
        dated = {name: Ref([time.time(), value]) for name, value in observations.items()}
        if dated:
            self._update(lambda root: replace(root, observations=root.observations.updated(dated)))

    def recall(self, name: str) -> tuple[float, Any] | None:
        """An observation, and when it was made."""
        ref = self.root().observations.get(name)
        return (ref.load()[0], ref.load()[1]) if ref else None

    @contextmanager
    def applying(self, who: str, term: float = TERM) -> Iterator[Lease]:
        """Hold the lease. Once another process has taken it over, every write through this store is refused."""
        lease = Lease(self.driver, "apply", who, above=self.root().fence, term=term)
        try:
            if not self._update(lambda root: replace(root, fence=lease.fence) if root.fence < lease.fence else None):
                raise superseded()
            self._lease = lease
            yield lease
        finally:
            self._lease = None
            lease.release()

    def prune(self, keep: int) -> int:
        """Forget all but the newest revisions, delete what nothing points at, and say how many blobs that was."""

        def change(root: Root) -> Root | None:
            first = root.head - keep + 1
            gone = dict.fromkeys(map(str, range(root.first, first)), REMOVED)
            return replace(root, first=first, revisions=root.revisions.updated(gone)) if gone else None

        self._update(change)
        return self._sweep()

    def _sweep(self) -> int:
        unused, deleted = set(self.driver.list_blobs()), 0
        alive: set[bytes] = set()
        attempts = self._attempts()
        while record := self.driver.read(ROOT):
            before = len(alive)
            self.reader.reach(pointers(record.data), alive)
            if len(alive) > before:
                unused -= alive
            if not (batch := [unused.pop() for _ in range(min(len(unused), MAX_DISCARDS))]):
                break
            root = self._decode(record.data)
            data = Writer(self._keyring).encode(replace(root, sweeps=root.sweeps + 1))
            if self.driver.swap(ROOT, data, record.version, batch):
                deleted, attempts = deleted + len(batch), self._attempts()
            else:
                unused.update(batch)
                next(attempts)
        return deleted

    def _read(self) -> tuple[Root, int]:
        record = self.driver.read(ROOT)
        return (self._decode(record.data), record.version) if record else (Root(), 0)

    def _decode(self, data: bytes) -> Root:
        if (found := self.reader.decode(data, _Format).format) > FORMAT:
            message = f"the store {self.driver.name} has format {found}, and this Moorage reads up to {FORMAT}"
            raise StoreError(f"{message}; upgrade Moorage")
        root: Root = self.reader.decode(data, Root)
        self._keyring.expected = root.key
        return root

    def _update(self, change: Callable[[Root], Root | None]) -> bool:
        put: set[tuple[int, bytes]] = set()
        for _ in self._attempts():
            root, version = self._read()
            if self._lease and root.fence != self._lease.fence:
                raise superseded()
            if (changed := change(root)) is None:
                break
            writer = Writer(self._keyring)
            # Encoding seals the secrets, and only then is it known whether there is a key.
            changed = replace(changed, id=root.id or os.urandom(8).hex())
            data = writer.encode(changed)
            if not root.key and self._keyring.used:
                data = writer.encode(replace(changed, key=self._keyring.used))
            if new := {digest: blob for digest, blob in writer.blobs.items() if (root.sweeps, digest) not in put}:
                self.driver.put_blobs(new)
                put.update((root.sweeps, digest) for digest in new)
            if self.driver.swap(ROOT, data, version):
                return True
        return False

    def _attempts(self) -> Iterator[None]:
        return attempts(self.driver.name)


def attempts(store: str) -> Iterator[None]:
    """Go on trying against other writers, a little later each time, up to a deadline."""
    deadline, pause = time.monotonic() + _CONTENTION_DEADLINE, 0.002
    while time.monotonic() < deadline:
        yield
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.25)
    raise StoreError(f"others kept writing to the store {store} for {_CONTENTION_DEADLINE} s; try again")
