"""What a database must offer to be a store: immutable blobs, and small records with compare-and-swap.

Leases are built on the records, so that they behave alike on every database.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import NamedTuple

from moorage.base.errors import MoorageError

MAX_BLOB_BYTES = 256 << 10
MAX_DISCARDS = 100


class StoreError(MoorageError):
    """The store cannot be reached, read or written."""


class StoreRecord(NamedTuple):
    """A record's content and its version, which is above zero and differs after every swap."""

    data: bytes
    version: int


class StoreDriver(ABC):
    """The interface to one database.

    Every method may be called from any thread, ends within a deadline, and fails only with `StoreError`.
    """

    name: str
    """What messages call this store. It holds no password."""

    @abstractmethod
    def get_blobs(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        """The content of each of these blobs that exists."""

    @abstractmethod
    def put_blobs(self, blobs: Mapping[bytes, bytes]) -> None:
        """Store any number of blobs of up to `MAX_BLOB_BYTES`, durably but not atomically. Some may exist."""

    @abstractmethod
    def list_blobs(self) -> list[bytes]:
        """The digest of every blob."""

    @abstractmethod
    def read(self, name: str) -> StoreRecord | None:
        """A record, as the last swap that succeeded anywhere left it."""

    @abstractmethod
    def swap(self, name: str, data: bytes, version: int, discard: Collection[bytes] = ()) -> bool:
        """Write a record if it is still at `version` (0: absent), and say whether it was.

        Up to `MAX_DISCARDS` blobs are deleted in the same atomic step. After an error, either may have happened.
        """

    def shrink(self) -> None:  # noqa: B027
        """Give back the space of deleted blobs, where the database does not see to that itself."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connection."""
