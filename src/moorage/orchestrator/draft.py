"""The hosts, specs and orders of a site, as a copy that writes edit before anything is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from moorage.base.errors import Fault, refusal, suggest
from moorage.base.host import Host
from moorage.ceph.model import Cluster, Spec
from moorage.ceph.orders import AnOrder, Order
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, HostState
from moorage.views.labels import Labels


class Observer(Protocol):
    """What a write may ask of the world. A host that does not answer is an error."""

    def snapshot(self, draft: "Draft") -> CephSnapshot | None: ...

    def disks(self, hosts: Mapping[str, Host], paths: list[str]) -> dict[str, HostState]: ...

    def content_if_idle(self, name: str, host: Host, identity: str) -> str: ...

    def offers(self, hosts: Mapping[str, Host]) -> dict[str, Any]: ...


class Filed(NamedTuple):
    """What the site's files declare, without the orchestrator's overrides."""

    hosts: Mapping[str, Host]
    specs: Mapping[str, Spec]
    cluster: Cluster | None
    defaults: Host


@dataclass
class Draft:
    observer: Observer
    filed: Filed
    hosts: dict[str, Host]
    specs: dict[str, Spec]
    orders: dict[str, Order]
    """The orders, by their keys in the ledger."""
    members: dict[str, list[str]]
    """By service, the hosts that it is placed on, the longest-serving first."""
    formed: bool
    forgotten: set[str] = field(default_factory=set)
    warnings: list[Fault] = field(default_factory=list)
    labels: Labels = field(default_factory=Labels)

    def labelled_hosts(self) -> dict[str, Host]:
        """The hosts with their implied labels too. `hosts` has only their own, since it is written back."""
        return self.hosts | self.labels.gains(self.hosts)

    def copy(self) -> "Draft":
        tables = {name: getattr(self, name).copy() for name in ("hosts", "specs", "orders", "forgotten", "warnings")}
        return replace(self, **tables)

    def order(self, order: Order) -> None:
        self.orders[order.key] = order

    def ordered(self, kind: type[AnOrder]) -> dict[str, AnOrder]:
        """The orders of one kind, by subject."""
        return {order.subject: order for order in self.orders.values() if type(order) is kind}

    def withdraw(self, kind: type[Order], subject: str) -> None:
        self.orders.pop(kind.key_of(subject), None)

    def has(self, kind: type[Order], subject: str) -> bool:
        return kind.key_of(subject) in self.orders

    def host(self, name: str) -> Host:
        if not isinstance(name, str) or name not in self.hosts:
            raise refusal(f"there is no host '{name}'", suggest(str(name), self.hosts))
        return self.hosts[name]

    def snapshot(self) -> CephSnapshot:
        if not (snapshot := self.observer.snapshot(self)):
            raise refusal("the site has no Ceph cluster", "declare one, and run `moorage apply`")
        return snapshot

    def cluster(self) -> ClusterState:
        """The cluster's state. The write is refused if the monitors do not answer."""
        snapshot = self.snapshot()
        if not snapshot.cluster:
            cause = snapshot.answer.silence or "no monitor runs"
            raise refusal(f"the cluster does not answer ({cause})", "see `moorage status`")
        return snapshot.cluster
