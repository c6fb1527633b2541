"""The part of a store that no file can give again, sealed under the store's key so that hosts may keep it."""

import base64
import zlib
from typing import Any

import msgspec

from moorage.store.blobs import Writer, digest_of, pointers
from moorage.store.intent import LAYERS, Declarations
from moorage.store.keys import fingerprint_at_hand
from moorage.store.revision import Revision
from moorage.store.store import Store
from moorage.store.table import Table


class SpareCopy(msgspec.Struct, frozen=True):
    layers: dict[str, dict[str, Declarations]] = {}
    """The intent, without the files."""
    outputs: dict[str, Table[Any]] = {}
    members: Table[Any] = msgspec.field(default_factory=Table)


def copy_of(store: Store, revision: Revision, outputs: list[str]) -> bytes:
    """The spare copy of a stored revision with these kinds of output. It is small: it only points at their blobs."""
    layers = {layer: kinds for layer, kinds in revision.intent.layers.items() if layer in LAYERS[1:]}
    kept = {kind: revision.outputs[kind] for kind in outputs}
    return Writer(store.keyring).encode(SpareCopy(layers, kept, revision.members))


def version_of(copy: bytes) -> str:
    return digest_of(copy).hex()


def sealed(store: Store, copy: bytes) -> str:
    """The copy with its blobs, as text that starts with the fingerprint of the key that opens it."""
    blobs = [each for batch in store.reader.walk(pointers(copy), set()) for each in batch.items()]
    packed = zlib.compress(msgspec.msgpack.encode((copy, blobs)), 1)
    token = store.keyring.seal(packed)
    return f"{store.keyring.used} {base64.b64encode(token).decode()}"


def can_open(text: str) -> bool:
    return text.partition(" ")[0] == fingerprint_at_hand()


def opened(store: Store, text: str) -> SpareCopy:
    """Open a sealed copy, which fails if it was altered. Its blobs go into the store, where nothing points at them."""
    packed = base64.b64decode(store.keyring.open(base64.b64decode(text.partition(" ")[2])))
    copy, blobs = msgspec.msgpack.decode(zlib.decompress(packed), type=tuple[bytes, list[tuple[bytes, bytes]]])
    store.driver.put_blobs(dict(blobs))
    spare: SpareCopy = store.reader.decode(copy, SpareCopy)
    return spare
