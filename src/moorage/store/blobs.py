"""Values as blobs: MessagePack, named by their digest, and pointing at each other.

Every pointer is an extension value, so what a blob keeps alive can be found without knowing what it means.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable
from enum import IntEnum
from typing import Any

import msgspec
from msgspec.msgpack import Decoder, Ext

from moorage.base.values import Pending, Secret, same
from moorage.store.driver import MAX_BLOB_BYTES, Driver, StoreError
from moorage.store.keys import Keyring

_DIGEST_BYTES = 16
# MessagePack never uses this byte, so it can mark a list of the chunks of a large blob.
_CHUNKED = b"\xc1"
_CHUNK_BYTES = MAX_BLOB_BYTES - 16


class Code(IntEnum):
    SECRET = 1
    PENDING = 2
    REF = 3
    TABLE = 4


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_DIGEST_BYTES]


class Ref:
    """A value that has a blob of its own, and is read only when it is needed."""

    __slots__ = ("_value", "digest", "reader")

    def __init__(self, value: Any, digest: bytes = b"", reader: "Reader | None" = None) -> None:
        self._value, self.digest, self.reader = value, digest, reader

    def load(self, kind: Any = Any) -> Any:
        if self._value is None and self.reader:
            self._value = self.reader.load([self.digest], kind)[0]
        return self._value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ref):
            return False
        return self.digest == other.digest if self.digest and other.digest else same(self.load(), other.load())


def load_all(refs: Iterable[Ref], kind: Any = Any) -> None:
    """Read many values in one round trip."""
    unread = [ref for ref in refs if ref._value is None and ref.reader]
    if unread and (reader := unread[0].reader):
        for ref, value in zip(unread, reader.load([ref.digest for ref in unread], kind), strict=True):
            ref._value = value


class Reader:
    """Reads blobs and checks them against their digests."""

    def __init__(self, driver: Driver, keyring: Keyring, make_table: Callable[[Ref | None], Any]) -> None:
        self._driver, self._keyring, self._make_table = driver, keyring, make_table
        self._decoders: dict[Any, Decoder[Any]] = {}

    def load(self, digests: list[bytes], kind: Any) -> list[Any]:
        found = self.fetch(digests)
        return [self.decode(found[digest], kind) for digest in digests]

    def decode(self, data: bytes, kind: Any) -> Any:
        if kind not in self._decoders:
            self._decoders[kind] = Decoder(kind, ext_hook=self._from_extension, dec_hook=lambda _, value: value)
        try:
            return self._decoders[kind].decode(data)
        except msgspec.DecodeError:
            raise self._damaged("holds data of an unknown shape") from None

    def fetch(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        found = self._driver.get_blobs(digests)
        for digest in digests:
            if digest not in found:
                raise self._damaged(f"has no blob {digest.hex()}, which may have been pruned just now")
            if found[digest][:1] == _CHUNKED:
                found[digest] = b"".join(self.load(_chunks(found[digest]), bytes))
            if digest_of(found[digest]) != digest:
                raise self._damaged(f"holds a damaged blob {digest.hex()}")
        return found

    def reach(self, roots: Iterable[bytes], seen: set[bytes]) -> None:
        """Add to `seen` every blob that `roots` keep alive."""
        level = set(roots) - seen
        while level:
            seen |= level
            batch, level = list(level), set()
            for start in range(0, len(batch), 1000):
                for digest, data in self._driver.get_blobs(batch[start : start + 1000]).items():
                    if data[:1] == _CHUNKED:
                        seen.update(_chunks(data))
                        data = self.fetch([digest])[digest]
                    elif digest_of(data) != digest:
                        raise self._damaged(f"holds a damaged blob {digest.hex()}")
                    level.update(pointers(data))
            level -= seen

    def _from_extension(self, code: int, payload: memoryview) -> Any:
        data = bytes(payload)
        if code == Code.REF:
            return Ref(None, data, self)
        if code == Code.SECRET:
            return Secret.sealed(data, self._keyring.open)
        if code == Code.TABLE:
            return self._make_table(Ref(None, data, self) if data else None)
        return Pending(data.decode())

    def _damaged(self, how: str) -> StoreError:
        return StoreError(f"the store {self._driver.name} {how}; try again, or else restore it from a backup")


def pointers(data: bytes) -> list[bytes]:
    """The blobs that an encoded value points at."""
    found: list[bytes] = []

    def note(code: int, payload: memoryview) -> None:
        if code in (Code.REF, Code.TABLE) and payload:
            found.append(bytes(payload))

    msgspec.msgpack.decode(data, ext_hook=note)
    return found


def _chunks(data: bytes) -> list[bytes]:
    return [data[start : start + _DIGEST_BYTES] for start in range(1, len(data), _DIGEST_BYTES)]


class Writer:
    """Encodes a value, and gathers the new blobs that it points at."""

    def __init__(self, keyring: Keyring) -> None:
        self.blobs: dict[bytes, bytes] = {}
        self._keyring = keyring
        # The objects are kept beside their encodings, so that no id is used twice.
        self._written: dict[int, tuple[Any, Ext]] = {}

    def encode(self, value: Any) -> bytes:
        return msgspec.msgpack.encode(value, enc_hook=self._to_extension)

    def put(self, value: Any) -> bytes:
        data = self.encode(value)
        digest = digest_of(data)
        if len(data) > MAX_BLOB_BYTES:
            starts = range(0, len(data), _CHUNK_BYTES)
            data = _CHUNKED + b"".join(self.put(data[start : start + _CHUNK_BYTES]) for start in starts)
        self.blobs[digest] = data
        return digest

    def _to_extension(self, value: Any) -> Ext:
        if id(value) not in self._written:
            self._written[id(value)] = (value, self._extension(value))
        return self._written[id(value)][1]

    def _extension(self, value: Any) -> Ext:
        if isinstance(value, Ref):
            return Ext(Code.REF.value, value.digest or self.put(value.load()))
        if isinstance(value, Secret):
            return Ext(Code.SECRET.value, value.token or self._keyring.seal(value.reveal()))
        if isinstance(value, Pending):
            return Ext(Code.PENDING.value, value.producer.encode())
        extension: Ext = value.write(self)
        return extension
