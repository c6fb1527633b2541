"""What operators have asked for that is not intent: requests that happen once, and reservations that stand.

Each is an entry of Ceph's section of the ledger. A request names its target, and so is its own grant.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from moorage.ceph.versions import upstream


class _Dated(Struct, frozen=True, kw_only=True, tag=str.lower, tag_field="order", omit_defaults=True):
    revision: int = 0
    """The revision that it was written with. A run of an earlier revision would misread it."""


class Order(_Dated, frozen=True):
    subject: str

    @property
    def key(self) -> str:
        return self.key_of(self.subject)

    @classmethod
    def key_of(cls, subject: str) -> str:
        return f"{cls.__struct_config__.tag} {subject}"

    @property
    def title(self) -> str:
        return f"the {self.__struct_config__.tag} of {self.subject}"


class Manner(Struct, frozen=True, omit_defaults=True):
    """How an OSD is to be removed."""

    replace: bool = False
    force: bool = False
    zap: bool = False

    def joined(self, other: "Manner") -> "Manner":
        return Manner(self.replace or other.replace, self.force or other.force, self.zap or other.zap)


class Removal(Order, frozen=True):
    """Remove the OSD whose UUID is the subject. `weight` and `taken_in` are restored if that is cancelled."""

    host: str
    id: int
    weight: float = 0.0
    taken_in: bool = False
    replace: bool = False
    force: bool = False
    zap: bool = False
    cancelled: bool = False
    rebuilt: bool = False
    """Whether its data has nowhere to go, and is made again from the other copies once its host is back."""
    requested: Manner | None = None
    """What an operator requested for this OSD itself, which still holds if the drain of its host is stopped."""

    @property
    def manner(self) -> Manner:
        return Manner(self.replace, self.force, self.zap)

    def done_in(self, manner: Manner) -> "Removal":
        return msgspec.structs.replace(self, replace=manner.replace, force=manner.force, zap=manner.zap)

    @property
    def title(self) -> str:
        return f"the removal of osd.{self.id}"


def disk_subject(host: str, identity: str) -> str:
    return f"{host} {identity}"


class DiskOrder(Order, frozen=True):
    """An order about a disk. The subject is its host and identity, and `path` is only its name at the time."""

    path: str

    @property
    def host(self) -> str:
        return self.subject.partition(" ")[0]

    @property
    def identity(self) -> str:
        return self.subject.partition(" ")[2]


class Creation(DiskOrder, frozen=True):
    """Create OSDs on a disk, from an unmanaged spec."""

    service: str
    device_class: str = ""
    ids: tuple[int, ...] = ()
    """The ids that the new OSDs are to reuse."""
    replaces: tuple[str, ...] = ()
    """The UUIDs of the OSDs that are on this disk and must go first."""


class Zap(DiskOrder, frozen=True):
    """Erase a disk. It is tried once, and only while the disk has the `content` that was seen on it."""

    content: str


class Reservation(DiskOrder, frozen=True, tag="hold"):
    """Keep specs from taking a disk until it is released. It may still be a shared disk in the `role` that it had."""

    role: str = ""
    erased: bool = True
    """False while a zap is under way, and after one that did not succeed."""


class Stop(Order, frozen=True):
    """Keep a daemon stopped."""

    host: str
    force: bool = False


class Restart(Order, frozen=True):
    """Restart a daemon once."""

    host: str
    force: bool = False
    begun: bool = False


class Maintenance(Order, frozen=True):
    """Put a host in maintenance. It is not contacted between entering and leaving."""

    force: bool = False
    entered: bool = False
    leaving: bool = False


class Noout(Order, frozen=True):
    """The host's noout flag is ours, for a reboot. Any run unsets it once the host is no longer being rebooted."""

    @property
    def title(self) -> str:
        return f"the reboot of {self.subject}"


class ServiceRemoval(Order, frozen=True, tag="dismissal"):
    """The service was removed on purpose, or the monitors made fewer, so those daemons need no grant to go."""


class Departure(Order, frozen=True):
    """Remove whatever the cluster still knows of a host that has left."""

    offline: bool = False
    hosts: tuple[str, ...] = ()
    """The host again, if it is a machine. Its server is not deleted or made anew while this order holds it."""


class Pause(Order, frozen=True):
    """Take no step until `moorage orch resume`."""


class Rotation(Order, frozen=True):
    """Rotate the key of the entity that is the subject, or the keys of all daemons."""

    old: str = ""
    """The digest of the key that is to go, once it has been seen."""

    @property
    def title(self) -> str:
        return "the rotation of the daemons' keys" if self.subject == WHOLE else f"a new key for {self.subject}"


class OptionChange(Order, frozen=True):
    """Have daemons read an option that they read only when they start. The subject is its section and name."""

    readers: tuple[str, ...]
    """The types of daemon that read it."""
    before: str = ""
    """A digest of the value that every daemon runs with, until the change is `made`."""
    made: bool = False
    processes: dict[str, dict[str, str]] = {}
    """By host and daemon, systemd's invocation id of each process that still has the old value."""
    unseen: tuple[str, ...] = ()
    """The hosts that have not answered since the change."""
    deferred: bool = False
    """Whether the restarts are left to an operator."""

    @property
    def title(self) -> str:
        return f"the restarts for {self.subject.split()[1]}"


class Ranks(Struct, frozen=True):
    """How many MDS daemons serve a file system."""

    max_mds: int = 1
    standby_replay: bool = False


class Upgrade(Order, frozen=True):
    """Upgrade to a version of Ceph. It pauses after `patience` seconds without a step, and `paused` says why."""

    version: str
    noout: bool = True
    """Whether the upgrade sets and unsets the noout flag."""
    patience: float = 900.0
    held_since: float = 0.0
    paused: str = ""
    cancelled: bool = False
    superseded: dict[str, str] = {}
    """By host, its packages' version, where a newer build of the same Ceph is to replace them."""
    ranks: dict[str, Ranks] = {}
    """By file system, what it had before it was reduced to one MDS, and is to have again."""

    def is_met_by(self, host: str, version: str) -> bool:
        return upstream(version) == upstream(self.version) and version != self.superseded.get(host)


WHOLE = "cluster"
"""The subject of an order about the whole cluster."""

_ANY = (
    Removal
    | Creation
    | Zap
    | Reservation
    | Stop
    | Restart
    | Maintenance
    | Noout
    | ServiceRemoval
    | Departure
    | Pause
    | Rotation
    | OptionChange
    | Upgrade
)
AnOrder = TypeVar("AnOrder", bound=Order)
ADiskOrder = TypeVar("ADiskOrder", bound=DiskOrder)


class Orders:
    def __init__(self, owned: Mapping[str, Any] | None = None, revision: int = 0) -> None:
        self._by_kind: dict[type, dict[str, Any]] = {}
        self._by_host: dict[tuple[str, type], list[Any]] = {}
        stored = [entry for _, entry in sorted((owned or {}).items()) if "order" in entry]
        for order in msgspec.convert(stored, list[_ANY]):
            if order.revision <= revision:
                self._by_kind.setdefault(type(order), {})[order.subject] = order
            elif isinstance(order, DiskOrder):
                # The order is for a later revision's run to carry out, but its disk is reserved already.
                order = Reservation(order.subject, order.path)
            if isinstance(order, DiskOrder):
                self._by_host.setdefault((order.host, type(order)), []).append(order)

    def __getitem__(self, kind: type[AnOrder]) -> dict[str, AnOrder]:
        """The orders of one kind, by subject."""
        return self._by_kind.get(kind, {})

    def __iter__(self) -> Iterator[Order]:
        return (order for orders in self._by_kind.values() for order in orders.values())

    def on(self, host: str, kind: type[ADiskOrder]) -> list[ADiskOrder]:
        return self._by_host.get((host, kind), [])

    def unfinished(self) -> list[str]:
        """The requests that a run would go on with."""
        in_maintenance = [it for it in self[Maintenance].values() if it.entered and not it.leaving]
        standing: list[Order] = [*in_maintenance, *(it for it in self[Upgrade].values() if it.paused)]
        standing += [it for it in self[OptionChange].values() if it.deferred or not it.processes]
        return [it.title for it in self if not isinstance(it, Reservation | Stop | Pause) and it not in standing]

    @property
    def upgrade(self) -> Upgrade | None:
        return self[Upgrade].get(WHOLE)

    @property
    def away(self) -> set[str]:
        """The hosts that are not to be contacted."""
        in_maintenance = (name for name, order in self[Maintenance].items() if order.entered and not order.leaving)
        return {*in_maintenance, *(name for name, order in self[Departure].items() if order.offline)}
