"""What operators have asked for that is not intent: requests that happen once, and holds that stand.

Each is an entry of Ceph's section of the ledger. A request names its target, and so is its own grant.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct


class Order(Struct, frozen=True, tag=str.lower, tag_field="order", omit_defaults=True):
    subject: str

    @property
    def key(self) -> str:
        return f"{type(self).__name__.lower()} {self.subject}"


class Removal(Order, frozen=True):
    """Of the OSD whose UUID is the subject. `weight` is what it had in the CRUSH map, to go back to."""

    host: str
    id: int
    weight: float = 0.0
    replace: bool = False
    force: bool = False
    zap: bool = False
    cancelled: bool = False


class DiskOrder(Order, frozen=True):
    """The subject is a host and a disk's identity. `path` is only what the disk was called then."""

    path: str

    @property
    def host(self) -> str:
        return self.subject.partition(" ")[0]

    @property
    def identity(self) -> str:
        return self.subject.partition(" ")[2]


class Creation(DiskOrder, frozen=True):
    service: str
    device_class: str = ""
    id: int | None = None


class Zap(DiskOrder, frozen=True):
    """It lapses if the disk no longer holds `content`, which is what was seen on it."""

    content: str


class Hold(DiskOrder, frozen=True):
    """No spec takes this disk until it is released."""


class Stop(Order, frozen=True):
    """The daemon stays stopped."""

    force: bool = False


class Restart(Order, frozen=True):
    force: bool = False
    begun: bool = False


class Maintenance(Order, frozen=True):
    """Of a host, which is not contacted between entering and leaving."""

    force: bool = False
    entered: bool = False
    leaving: bool = False


class Dismissal(Order, frozen=True):
    """The service was removed on purpose, so its daemons need no grant to go."""


class Departure(Order, frozen=True):
    """The host has left. Whatever the cluster still knows of it is removed."""

    offline: bool = False


class Pause(Order, frozen=True):
    """No step is taken."""


_ANY = Removal | Creation | Zap | Hold | Stop | Restart | Maintenance | Dismissal | Departure | Pause
O = TypeVar("O", bound=Order)  # noqa: E741


class Orders:
    def __init__(self, owned: Mapping[str, Any] | None = None) -> None:
        entries = (entry for _, entry in sorted((owned or {}).items()) if "order" in entry)
        self._by_kind: dict[type, dict[str, Any]] = {}
        for order in (msgspec.convert(entry, _ANY) for entry in entries):
            self._by_kind.setdefault(type(order), {})[order.subject] = order

    def __getitem__(self, kind: type[O]) -> dict[str, O]:
        """By subject."""
        return self._by_kind.get(kind, {})

    @property
    def away(self) -> set[str]:
        """The hosts that are not to be contacted."""
        resting = (name for name, order in self[Maintenance].items() if order.entered and not order.leaving)
        return {*resting, *(name for name, order in self[Departure].items() if order.offline)}
