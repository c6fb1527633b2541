"""Values as blobs: MessagePack, named by their digest, and pointing at each other.

Every pointer is an extension value, so what a blob keeps alive can be found without knowing what it means.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import IntEnum
from typing import Any

import msgspec
from msgspec.msgpack import Decoder, Ext

from moorage.base.errors import refusal
from moorage.base.values import Pending, Secret, same
from moorage.store.driver import MAX_BLOB_BYTES, StoreDriver, StoreError
from moorage.store.keys import Keyring

DIGEST_BYTES = 16
_WALK_BATCH = 256
# MessagePack never uses this byte, so it can mark a list of the chunks of a large blob.
_CHUNKED = b"\xc1"
PIECE_BYTES = MAX_BLOB_BYTES - 16
"""The most bytes that fit in one blob as a value."""
_MOST_HELD = 8 << 20


class Code(IntEnum):
    SECRET = 1
    PENDING = 2
    REF = 3
    TABLE = 4


class MissingBlob(StoreError):
    """What a pointer names is not there: it was pruned after the pointer was read, or the store is damaged."""


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:DIGEST_BYTES]


class Ref:
    """A value that has a blob of its own, and is read only when it is needed."""

    __slots__ = ("_kind", "_value", "digest", "reader", "source")

    def __init__(self, value: Any, digest: bytes = b"", reader: "Reader | None" = None) -> None:
        self._value = value
        self.digest = digest
        self.reader = reader
        self._kind: Any = Any
        self.source: Callable[[], bytes] | None = None

    @classmethod
    def deferred(cls, data: bytes, source: Callable[[], bytes]) -> "Ref":
        """For bytes that are not stored yet, and are not held in memory: `source` reads them again."""
        ref = cls(None, digest_of(msgspec.msgpack.encode(data)))
        ref.source = source
        return ref

    def peek(self) -> Any:
        """The value, which is not kept in memory afterwards."""
        if not self.source:
            return Ref(self._value, self.digest, self.reader).load()
        data = self.source()
        if digest_of(msgspec.msgpack.encode(data)) != self.digest:
            raise refusal("a file that a task copies has changed since it was read", "run this again")
        return data

    def load(self, kind: Any = Any) -> Any:
        """The value. Without a type, it comes as whatever it was last read as."""
        if self.reader and self._lacks(kind):
            self._value = self.reader.load([self.digest], kind)[0]
            self._kind = kind
        return self._value

    @property
    def is_read(self) -> bool:
        return self._value is not None

    def _lacks(self, kind: Any) -> bool:
        return self._value is None or not (kind is self._kind or kind is Any or kind == self._kind)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ref):
            return False
        return self.digest == other.digest if self.digest and other.digest else same(self.load(), other.load())


def load_all(refs: Iterable[Ref], kind: Any = Any) -> None:
    """Read many values in one round trip."""
    unread = [ref for ref in refs if ref.reader and ref._lacks(kind)]
    if unread and (reader := unread[0].reader):
        for ref, value in zip(unread, reader.load([ref.digest for ref in unread], kind), strict=True):
            ref._value = value
            ref._kind = kind


class Reader:
    """Reads blobs and checks them against their digests."""

    def __init__(self, driver: StoreDriver, keyring: Keyring, make_table: Callable[[Ref | None], Any]) -> None:
        self._driver = driver
        self._keyring = keyring
        self._make_table = make_table
        self._decoders: dict[Any, Decoder[Any]] = {}

    def load(self, digests: list[bytes], kind: Any) -> list[Any]:
        found = self.fetch(digests)
        return [self.decode(found[digest], kind) for digest in digests]

    def decode(self, data: bytes, kind: Any) -> Any:
        if kind not in self._decoders:
            self._decoders[kind] = Decoder(kind, ext_hook=self._from_extension, dec_hook=lambda _, value: value)
        try:
            return self._decoders[kind].decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise self.damaged("holds data of an unknown shape") from None

    def fetch(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        return {digest: self._whole(digest, data)[0] for digest, data in self._stored(digests).items()}

    def reach(self, roots: Iterable[bytes], seen: set[bytes]) -> None:
        """Add to `seen` every blob that `roots` keep alive. After an error, `seen` is of no use."""
        for _ in self.walk(roots, seen):
            pass

    def walk(self, roots: Iterable[bytes], seen: set[bytes]) -> Iterator[dict[bytes, bytes]]:
        """The blobs that `reach` adds, as they are stored, checked, and a few at a time."""
        waiting = list(set(roots) - seen)
        seen.update(waiting)
        while waiting:
            batch = self._stored(waiting[-_WALK_BATCH:])
            del waiting[-_WALK_BATCH:]
            for digest, stored in batch.items():
                data, chunks = self._whole(digest, stored)
                if unseen := {name: chunk for name, chunk in chunks.items() if name not in seen}:
                    seen.update(unseen)
                    yield unseen
                new = set(pointers(data)) - seen
                seen |= new
                waiting += new
            yield batch

    def _stored(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        found = self._driver.get_blobs(digests)
        for digest in digests:
            if digest not in found:
                raise self.damaged(f"has no blob {digest.hex()}, which may have been pruned just now", MissingBlob)
        return found

    def _whole(self, digest: bytes, data: bytes) -> tuple[bytes, dict[bytes, bytes]]:
        """A blob's content, and the chunks that it was put together from."""
        chunks: dict[bytes, bytes] = {}
        if data[:1] == _CHUNKED:
            names = _chunks(data)
            chunks = self._stored(names)
            data = b"".join(self.decode(self._checked(name, chunks[name]), bytes) for name in names)
        return self._checked(digest, data), chunks

    def _checked(self, digest: bytes, data: bytes) -> bytes:
        if digest_of(data) != digest:
            raise self.damaged(f"holds a damaged blob {digest.hex()}")
        return data

    def _from_extension(self, code: int, payload: memoryview) -> Any:
        data = bytes(payload)
        if code == Code.REF:
            return Ref(None, data, self)
        if code == Code.SECRET:
            return Secret.sealed(data, self._keyring.open)
        if code == Code.TABLE:
            return self._make_table(Ref(None, data, self) if data else None)
        return Pending(data.decode())

    def damaged(self, how: str, error: type[StoreError] = StoreError) -> StoreError:
        cure = "try again, or else restore it from a backup" if error is MissingBlob else "restore it from a backup"
        return error(f"the store {self._driver.name} {how}; {cure}")


def pointers(data: bytes) -> list[bytes]:
    """The blobs that an encoded value points at."""
    found: list[bytes] = []

    def note(code: int, payload: memoryview) -> None:
        if code in (Code.REF, Code.TABLE) and payload:
            found.append(bytes(payload))

    msgspec.msgpack.decode(data, ext_hook=note)
    return found


def _chunks(data: bytes) -> list[bytes]:
    return [data[start : start + DIGEST_BYTES] for start in range(1, len(data), DIGEST_BYTES)]


class Writer:
    """Encodes a value, and gathers the new blobs that it points at."""

    def __init__(self, keyring: Keyring, spill: Callable[[dict[bytes, bytes]], None] | None = None) -> None:
        """`spill` stores the blobs a few megabytes at a time, so that they are never all in memory."""
        self._spill = spill
        self._held = 0
        self.blobs: dict[bytes, bytes] = {}
        self.borrowed: list[Ref] = []
        """The pointers at blobs that are taken to be stored already."""
        self._keyring = keyring
        # The objects are kept beside their encodings, so that no id is used twice.
        self._written: dict[int, tuple[Any, Ext]] = {}

    def encode(self, value: Any) -> bytes:
        try:
            return msgspec.msgpack.encode(value, enc_hook=self._to_extension)
        except OverflowError:
            raise refusal("an integer of more than 64 bits cannot be stored", "write it as a string") from None
        except UnicodeEncodeError:
            raise refusal("text that is not valid Unicode cannot be stored", "give it as UTF-8 or base64") from None

    def point_at(self, ref: Ref) -> bytes:
        if ref.source:
            return self.put(ref.peek())
        if not ref.digest:
            return self.put(ref.load())
        self.borrowed.append(ref)
        return ref.digest

    def put(self, value: Any) -> bytes:
        data = self.encode(value)
        digest = digest_of(data)
        if len(data) > MAX_BLOB_BYTES:
            starts = range(0, len(data), PIECE_BYTES)
            data = _CHUNKED + b"".join(self.put(data[start : start + PIECE_BYTES]) for start in starts)
        self.blobs[digest] = data
        self._held += len(data)
        if self._spill and self._held > _MOST_HELD:
            self._spill(self.blobs)
            self.blobs = {}
            self._held = 0
        return digest

    def _to_extension(self, value: Any) -> Ext:
        if id(value) not in self._written:
            self._written[id(value)] = (value, self._extension(value))
        return self._written[id(value)][1]

    def _extension(self, value: Any) -> Ext:
        if isinstance(value, Ref):
            return Ext(Code.REF.value, self.point_at(value))
        if isinstance(value, Secret):
            return Ext(Code.SECRET.value, value.token or self._keyring.seal(value.reveal()))
        if isinstance(value, Pending):
            return Ext(Code.PENDING.value, value.producer.encode())
        extension: Ext = value.write(self)
        return extension
