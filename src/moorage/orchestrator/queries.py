"""Each read: what it looks at, and what it may take from the cache."""

from collections.abc import Mapping
from dataclasses import asdict

import msgspec

from moorage.base.host import Host
from moorage.ceph.scene import call
from moorage.ceph.state import HostState
from moorage.orchestrator import reports
from moorage.orchestrator.batch import FACTS
from moorage.orchestrator.desk import Desk
from moorage.orchestrator.pending import rehearsed
from moorage.orchestrator.records import InventoryFilter, InventoryNode, Json, ServiceDescription
from moorage.orchestrator.wishes import hosts as host_wishes

_OLDEST_DISKS, _OLDEST_DAEMONS = 600, 30


def hosts(desk: Desk, chosen: Mapping[str, Host] | None = None) -> list[InventoryNode]:
    return [
        InventoryNode(name, [], host.address, list(host.labels), reports.host_status(desk.orders, name))
        for name, host in sorted((desk.draft().hosts if chosen is None else chosen).items())
    ]


def inventory(desk: Desk, only: InventoryFilter | None, refresh: bool) -> list[InventoryNode]:
    draft, only = desk.draft(), only or InventoryFilter()
    named = draft.hosts if only.nodes is None else {name: draft.host(name) for name in only.nodes}
    chosen = {name: it for name, it in named.items() if only.labels is None or set(only.labels) & set(it.labels)}
    known = {} if refresh else {name: it for name in chosen if (it := desk.recalled(f"disks {name}", _OLDEST_DISKS))}
    due = {name: chosen[name] for name in chosen.keys() - known.keys() - desk.orders.away}
    replies = desk.ask(due, call("host:disks", paths=[]), "looking at its disks")
    seen = {name: reply.value for name, reply in replies.items() if reply.state == "done"}
    desk.remember({f"disks {name}": value for name, value in seen.items()})
    known |= {name: (0.0, value) for name, value in seen.items()}
    nodes = hosts(desk, chosen)
    for node in nodes:
        if node.name in known:
            node.age, state = known[node.name]
            node.devices = reports.devices(desk.orders, node.name, msgspec.convert(state, HostState))
        else:
            node.error = replies[node.name].error if node.name in replies else "it is in maintenance"
    return nodes


def facts(desk: Desk, name: str | None) -> list[Json]:
    draft = desk.draft()
    chosen = {name: draft.host(name)} if name else {it: draft.hosts[it] for it in draft.hosts.keys() - desk.orders.away}
    return [
        {"hostname": host} | found for host, found in sorted(desk.answers(chosen, FACTS, "gathering facts").items())
    ]


def daemons(desk: Desk, refresh: bool) -> list[ServiceDescription]:
    if not refresh and (known := desk.recalled("ceph daemons", _OLDEST_DAEMONS)):
        return [ServiceDescription(**fields) for fields in known[1]]
    found = reports.daemons(scene) if (scene := desk.scene(desk.draft())) else []
    desk.remember({"ceph daemons": list(map(asdict, found))})
    return found


def described(
    desk: Desk, kind: str | None, identifier: str | None, host: str | None, refresh: bool
) -> list[ServiceDescription]:
    return [
        it
        for it in daemons(desk, refresh)
        if kind in (None, it.service_type)
        and host in (None, it.nodename)
        and (identifier is None or str(identifier) in (it.service_instance, it.service))
    ]


def services(desk: Desk, refresh: bool) -> list[Json]:
    draft = desk.draft()
    return reports.services(draft.specs, draft.members, daemons(desk, refresh))


def ok_to_stop(desk: Desk, name: str) -> str:
    rehearsed(desk, [lambda draft: host_wishes.enter_maintenance(draft, name, False)])
    return f"{name} can be stopped"
