"""A site's store. One small root record points at everything, so any write is a single compare-and-swap."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from moorage.base.errors import Absent, Fault, refusal
from moorage.store.attempts import attempts
from moorage.store.blobs import DIGEST_BYTES, MissingBlob, Reader, Ref, Writer, digest_of, load_all, pointers
from moorage.store.driver import MAX_DISCARDS, StoreDriver, StoreError
from moorage.store.keys import Keyring
from moorage.store.revision import Revision
from moorage.store.table import REMOVED, Table
from moorage.store.tokens import expired

if TYPE_CHECKING:
    from moorage.store.leases import Lease

FORMAT = 1
ROOT = "root"
_REVISIONS_AT_ONCE = 100
_RACES_FOR_THE_ROOT = 3

T = TypeVar("T")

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
    checksum: bytes = b""
    """Ends the record, and is the digest of all before it."""


class Snapshot(NamedTuple):
    """The root record at one moment. An empty store has version 0."""

    root: Root
    data: bytes
    version: int
    reader: Reader


class _Header(msgspec.Struct):
    """As much of a root as can be read whatever its format."""

    format: int
    id: Any = ""
    sweeps: Any = 0


class Store:
    def __init__(self, driver: StoreDriver, notify: Callable[[str], None] = lambda message: None) -> None:
        self.driver = driver
        self._notify = notify
        self.keyring = Keyring(notify)
        self.reader = Reader(driver, self.keyring, Table)
        self._latest = (0, self.reader)
        self._lease: Lease | None = None

    def close(self) -> None:
        self.driver.close()

    def root(self) -> Root:
        return self.snapshot().root

    def snapshot(self) -> Snapshot:
        record = self.driver.read(ROOT)
        return self.decode(*record) if record else Snapshot(Root(), b"", 0, self.reader)

    def identity_in(self, root: bytes) -> str:
        """The identity of the store whose root record this is."""
        return str(self.reader.decode(root, _Header).id)

    def decode(self, data: bytes, version: int = 0) -> Snapshot:
        """What a root record says."""
        header = self.reader.decode(data, _Header)
        if not _is_whole(data):
            raise self.reader.damaged("has a damaged root record")
        if header.format > FORMAT:
            message = f"the store {self.driver.name} has format {header.format}, and this Moorage reads up to {FORMAT}"
            raise StoreError(f"{message}; upgrade Moorage")
        # A new reader after each sweep, so that a pointer's reader tells whether its blob can have been deleted.
        sweeps, reader = self._latest
        if sweeps != header.sweeps:
            reader = Reader(self.driver, self.keyring, Table)
            self._latest = (header.sweeps, reader)
        root: Root = reader.decode(data, Root)
        self.keyring.expected = root.key
        return Snapshot(root, data, version, reader)

    def consistently(self, read: Callable[[Snapshot], T]) -> T:
        """Read from one snapshot, and start again on a newer one if pruning takes a part of it away."""
        tries = attempts(self.driver.name)
        while True:
            next(tries)
            snapshot = self.snapshot()
            with self._unless_swept(snapshot):
                return read(snapshot)

    def despite_pruning(self, work: Callable[[], T]) -> T:
        """Do work that takes its own snapshots, and start again if pruning deletes what it reads."""
        tries = attempts(self.driver.name)
        sweeps = None
        while True:
            next(tries)
            try:
                return work()
            except MissingBlob:
                # If nothing was pruned since the last try, the blob is missing for good.
                sweeps_before = sweeps
                sweeps = self.root().sweeps
                if sweeps == sweeps_before:
                    raise

    def committing(
        self,
        attempt: Callable[[], T | None],
        check: Callable[[], None] = lambda: None,
        longest_turn: float | None = None,
    ) -> T:
        """Repeat an attempt to compute and append a revision until it gives a result, in turns with other writers.

        `check` is called while this one waits, and raises to give up.
        """
        from moorage.store.turns import Queue

        return Queue(self.driver, "commit", self._notify, check, longest_turn).run(attempt, races=1)

    def revision(self, number: int | None = None) -> Revision:
        """A revision, by default the newest."""
        return self.consistently(lambda snapshot: _revision(snapshot.root, number))

    def revisions_after(self, number: int) -> Iterator[Revision]:
        """The later ones that have not been pruned, the oldest first. Only a few are held at a time."""
        root = self.root()
        numbers = range(max(number + 1, root.first), root.head + 1)
        for start in range(0, len(numbers), _REVISIONS_AT_ONCE):
            names = list(map(str, numbers[start : start + _REVISIONS_AT_ONCE]))
            stored = root.revisions.some(names)
            refs = [Ref(None, stored[name].digest, stored[name].reader) for name in names]
            load_all(refs, Revision)
            yield from (ref.load() for ref in refs)

    def append(self, revision: Revision, edits: Edits | None = None) -> bool:
        """Store the next revision, and with it edits of the ledger, unless another writer was first."""
        entry = {str(revision.number): Ref(revision)}

        def change(root: Root) -> Root | None:
            if root.head != revision.number - 1:
                return None
            return replace(_edited(root, edits or {}), head=revision.number, revisions=root.revisions.updated(entry))

        return self._update(change)

    def ledger(self, section: str, of: Any = Any) -> Table[Any]:
        return self.root().ledger.get(section, Table()).of(of)

    def record(self, edits: Edits, basis: Edits | None = None) -> None:
        """Write to the ledger, atomically. An entry that no longer has its value in `basis` is left as it is."""

        def change(root: Root) -> Root:
            current = {name: dict(entries) for name, entries in edits.items()}
            for name, entries in (basis or {}).items():
                stored = root.ledger.get(name, Table())
                for key in (key for key, value in entries.items() if stored.get(key, REMOVED) != value):
                    del current[name][key]
            return _edited(root, current)

        if any(edits.values()):
            self._update(change)

    def remember(self, observations: Mapping[str, Any]) -> None:
        """Keep observations, each with the time of now."""
        dated = {name: Ref([time.time(), value]) for name, value in observations.items()}
        if dated:
            self._update(lambda root: replace(root, observations=root.observations.updated(dated)))

    def recall(self, name: str) -> tuple[float, Any] | None:
        """An observation, and when it was made."""

        def read(snapshot: Snapshot) -> tuple[float, Any] | None:
            ref = snapshot.root.observations.get(name)
            return (ref.load()[0], ref.load()[1]) if ref else None

        return self.consistently(read)

    @contextmanager
    def applying(self, who: str, term: float | None = None) -> "Iterator[Lease]":
        """Hold the lease. Once another process has taken it over, every write through this store is refused."""
        from moorage.store.leases import TERM, Lease, superseded

        lease = Lease(self.driver, "apply", who, above=self.root().fence, term=term or TERM)
        try:
            if not self._update(lambda root: replace(root, fence=lease.fence) if root.fence < lease.fence else None):
                raise superseded()
            self._lease = lease
            yield lease
        finally:
            self._lease = None
            lease.release()

    def prune(self, keep: int) -> int:
        """Forget old revisions and expired tokens, delete what nothing points at, and say how many blobs that was."""
        if keep < 1:
            raise refusal(f"cannot keep {keep} revisions", "keep at least 1, which is the site as it is now")

        def change(root: Root) -> Root | None:
            first = root.head - keep + 1
            gone = dict.fromkeys(map(str, range(root.first, first)), REMOVED)
            return replace(root, first=first, revisions=root.revisions.updated(gone)) if gone else None

        self._update(change)
        self.record(self.consistently(lambda snapshot: expired(snapshot.root.ledger, time.time())))
        return self._sweep()

    def _sweep(self) -> int:
        unused = set(self.driver.list_blobs())
        alive: set[bytes] = set()

        def discard_some() -> int | None:
            snapshot = self.snapshot()
            if not self._mark(snapshot, alive, unused):
                return None
            if not (snapshot.version and unused):
                return 0
            batch = [unused.pop() for _ in range(min(len(unused), MAX_DISCARDS))]
            data = _encoded(replace(snapshot.root, sweeps=snapshot.root.sweeps + 1), Writer(self.keyring))
            if self.driver.swap(ROOT, data, snapshot.version, batch):
                return len(batch)
            unused.update(batch)
            return None

        # The first marking reads the whole store, and nobody should wait for that.
        self._mark(self.snapshot(), alive, unused)
        deleted = 0
        while discarded := self._swapping(discard_some):
            deleted += discarded
        self.driver.shrink()
        return deleted

    def _mark(self, snapshot: Snapshot, alive: set[bytes], unused: set[bytes]) -> bool:
        """Move what a snapshot points at from `unused` to `alive`, unless another sweep gets in the way."""
        with self._unless_swept(snapshot):
            for blobs in snapshot.reader.walk(pointers(snapshot.data) if snapshot.version else [], alive):
                unused.difference_update(blobs)
            return True
        alive.clear()
        return False

    def _update(self, change: Callable[[Root], Root | None]) -> bool:
        from moorage.store.leases import superseded

        writers: dict[tuple[int, str], Writer] = {}

        def attempt() -> bool | None:
            snapshot = self.snapshot()
            root = snapshot.root
            if (lease := self._lease) and root.fence != lease.fence:
                raise superseded()
            # What was put for an attempt serves the next, so that only the first attempt of a large write is slow.
            if (era := (root.sweeps, root.key)) not in writers:
                writers.clear()
                writers[era] = Writer(self.keyring, self.driver.put_blobs)
            with self._unless_swept(snapshot):
                if (changed := change(root)) is None:
                    return False
                if self.driver.swap(ROOT, self._put(changed, writers[era], snapshot.reader), snapshot.version):
                    return True
            return None

        return self._swapping(attempt)

    def _swapping(self, attempt: Callable[[], T | None]) -> T:
        """Repeat an attempt to swap the root. That has its own queue, so the ledger never waits for a computation."""
        from moorage.store.turns import Queue

        return Queue(self.driver, ROOT, self._notify, lambda: None).run(attempt, races=_RACES_FOR_THE_ROOT)

    def _put(self, root: Root, writer: Writer, reader: Reader) -> bytes:
        """Store every blob that a root points at, and give the encoded root."""
        root = replace(root, id=root.id or os.urandom(8).hex())
        data = _encoded(root, writer)
        # Encoding seals the secrets, and only then is it known whether there is a key.
        if not root.key and self.keyring.used:
            data = _encoded(replace(root, key=self.keyring.used), writer)
        # What was read before a sweep, such as an old revision to revert to, may be gone.
        reader.reach([ref.digest for ref in writer.borrowed if ref.reader is not reader], set())
        if writer.blobs:
            self.driver.put_blobs(writer.blobs)
        writer.blobs = {}
        writer.borrowed = []
        return data

    @contextmanager
    def _unless_swept(self, snapshot: Snapshot) -> Iterator[None]:
        """Leave the block quietly if it misses a blob, and a sweep since the snapshot explains that."""
        try:
            yield
        except MissingBlob:
            if self.root().sweeps == snapshot.root.sweeps:
                raise


def _encoded(root: Root, writer: Writer) -> bytes:
    body = writer.encode(replace(root, checksum=bytes(DIGEST_BYTES)))[:-DIGEST_BYTES]
    return body + digest_of(body)


def _is_whole(record: bytes) -> bool:
    return record[-DIGEST_BYTES:] == digest_of(record[:-DIGEST_BYTES])


def _edited(root: Root, edits: Edits) -> Root:
    edited = {name: root.ledger.get(name, Table()).updated(entries) for name, entries in edits.items() if entries}
    return replace(root, ledger=root.ledger | edited)


def _revision(root: Root, number: int | None) -> Revision:
    if number is None:
        number = root.head
    if number == 0:
        return Revision()
    if not root.first <= number <= root.head:
        problem = "has been pruned" if 0 < number < root.first else "does not exist"
        cure = f"choose from {root.first} to {root.head}" if root.head else "nothing has been committed yet"
        raise Absent(Fault(None, f"revision {number} {problem}", cure))
    revision: Revision = root.revisions[str(number)].load(Revision)
    return revision
