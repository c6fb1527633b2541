"""Moving a whole store, as it was at one moment. Blobs travel as they are stored, so no key is needed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from moorage.base.errors import InputError, refusal
from moorage.store import archive
from moorage.store.blobs import pointers
from moorage.store.driver import StoreError
from moorage.store.store import ROOT, Snapshot, Store


def copy(source: Store, target: Store) -> int:
    """Copy a store into an empty one, and give its newest revision."""
    return source.consistently(lambda snapshot: _fill(target, snapshot.data, _blobs(source, snapshot)))


def backup(store: Store, path: Path) -> int:
    """Write a store to a file, and give its newest revision."""

    def write(snapshot: Snapshot) -> int:
        _spare_another_stores(store, snapshot.root.id, path)
        archive.write(path, snapshot.data, _blobs(store, snapshot))
        return snapshot.root.head

    return store.consistently(write)


def _spare_another_stores(store: Store, identity: str, path: Path) -> None:
    with suppress(StoreError):
        if identity and (earlier := archive.root_in(path)) and store.identity_in(earlier) != identity:
            raise refusal(f"{path} is the backup of another store", "name a new file, or delete that one first")


def restore(path: Path, store: Store) -> int:
    """Fill an empty store from a backup, and give its newest revision."""
    return _fill(store, *archive.read(path))


def _blobs(store: Store, snapshot: Snapshot) -> Iterator[dict[bytes, bytes]]:
    if not snapshot.version:
        raise refusal(f"the store {store.driver.name} is empty", "check that it is the one you mean, or commit first")
    return snapshot.reader.walk(pointers(snapshot.data), set())


def _fill(target: Store, root: bytes, batches: Iterable[dict[bytes, bytes]]) -> int:
    """Write the blobs and then the root. Until the root is written, the target counts as empty."""
    if target.driver.read(ROOT):
        raise _not_empty(target)
    snapshot = target.decode(root)
    for batch in batches:
        target.driver.put_blobs(batch)
    snapshot.reader.reach(pointers(root), set())
    if not target.driver.swap(ROOT, root, 0):
        raise _not_empty(target)
    return snapshot.root.head


def _not_empty(store: Store) -> InputError:
    return refusal(f"the store {store.driver.name} is not empty", "name a new file or namespace, or move it away first")
